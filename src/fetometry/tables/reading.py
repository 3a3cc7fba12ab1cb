"""Reading the small tables that users type: CSV as spreadsheets save it, or an Excel workbook."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fetometry.errors import UsageError
from fetometry.tables.workbooks import Sheet, cell_text, is_workbook, sheets_of

MAX_TABLE_BYTES = 200_000_000
MAX_TITLE_ROWS = 30
MAX_NAMED = 20

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableInMemory:
    """`records` are its rows, each by heading, and `name` is what messages call it."""

    name: str
    records: Sequence[Mapping[Any, object]]

    def __str__(self) -> str:
        return self.name


type TableSource = Path | TableInMemory


@dataclass(frozen=True)
class TableRow:
    """`cells` are the known columns', and `others` the rest, each with its heading as typed.

    `number` counts from 1, as a spreadsheet does.
    """

    table: TableSource
    number: int
    cells: dict[str, str]
    others: tuple[tuple[str, str], ...] = ()

    def refusal(self, problem: str) -> UsageError:
        return UsageError(f"{self.table}, row {self.number}: {problem}")


@dataclass(frozen=True)
class _Header:
    """`places` are where each known column stands. `lines` are those below, with their numbers."""

    sheet: Sheet
    headings: list[str]
    places: dict[str, list[int]]
    lines: Iterator[tuple[int, list[str]]]

    @property
    def others(self) -> dict[int, str]:
        """The headings of the unknown columns, by place."""
        used = {at for places in self.places.values() for at in places}
        headings = enumerate(heading.strip() for heading in self.headings)
        return {at: heading for at, heading in headings if heading and at not in used}


def comparable(name: str) -> str:
    """A name or path without the differences of case, accent encoding and slash."""
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").removeprefix("./")


def path_endings(path: Path | str) -> Iterator[str]:
    """The whole path, then ever fewer of its folders, down to its last part."""
    parts = comparable(str(path)).split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def millimetres(cell: str) -> float:
    """Nothing in a fetus is a thousand millimetres long, so a comma is always a decimal mark."""
    return float(cell.casefold().removesuffix("mm").replace(",", "."))


def read_table(
    path: TableSource,
    columns: dict[str, str],
    *,
    enough: Callable[[set[str]], bool],
    example: str,
    warn: bool = True,
) -> Iterator[TableRow]:
    """Rows below the first line whose headings are `enough`. With `warn`, other columns are logged.

    `columns` maps each column to a pattern for its heading, in lower-case letters and digits.
    """
    sheets = _sheets_in(path) if isinstance(path, Path) else iter([_as_sheet(path)])
    try:
        headers = filter(None, (_header(sheet, columns, enough) for sheet in sheets))
        header = next(headers, None)
        if header is None:
            raise UsageError(
                f"{path} has no header row such as '{example}'; "
                "add one, and save it as CSV UTF-8 or as .xlsx."
            )
        if header.sheet.name and (other := next(headers, None)):
            raise UsageError(
                f"{path} has such a table on both '{header.sheet.name}' and "
                f"'{other.sheet.name}'; keep one sheet."
            )
        if warn:
            _name_ignored_columns(path, header)
        yield from _rows(path, header)
    except csv.Error as error:
        raise UsageError(f"{path} is no CSV table ({error}); save it as CSV UTF-8.") from error


def name_unused_rows(
    path: Path | str, numbers: Iterable[int], *, fate: str = "are not used"
) -> None:
    if unused := sorted(numbers):
        named = first_few(list(map(str, unused)))
        logger.warning("%s: these rows fit no exam here, and %s: %s.", path, fate, named)


def first_few(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (" and more" if len(names) > MAX_NAMED else "")


def _sheets_in(path: Path) -> Iterator[Sheet]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UsageError(f"{path} is over 200 MB; split the table.")
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path} cannot be opened ({error.strerror}); check the path.") from error
    return sheets_of(path, content, MAX_TABLE_BYTES) if is_workbook(content) else _as_csv(content)


def _as_sheet(table: TableInMemory) -> Sheet:
    headings = list(dict.fromkeys(heading for record in table.records for heading in record))
    lines = ([cell_text(record.get(heading)) for heading in headings] for record in table.records)
    return Sheet(table.name, chain([list(map(str, headings))], lines), first_number=0)


def _as_csv(content: bytes) -> Iterator[Sheet]:
    """The text under each separator in turn."""
    text = content.decode("utf-8-sig", errors="replace")
    has_open_quote = text.count('"') % 2 == 1
    for separator in ",;\t|":
        lines = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        yield Sheet("", lines, has_open_quote)


def _header(
    sheet: Sheet, columns: dict[str, str], enough: Callable[[set[str]], bool]
) -> _Header | None:
    lines = enumerate(sheet.lines, start=sheet.first_number)
    for _, headings in islice(lines, MAX_TITLE_ROWS + 1):
        plain = [re.sub(r"[\W_]", "", heading.casefold()) for heading in headings]
        places = {}
        for column, pattern in columns.items():
            if found := [at for at, heading in enumerate(plain) if re.fullmatch(pattern, heading)]:
                places[column] = found
        if enough(set(places)):
            return _Header(sheet, headings, places, lines)
    return None


def _name_ignored_columns(path: TableSource, header: _Header) -> None:
    if ignored := [f"'{heading}'" for heading in header.others.values()]:
        logger.warning("%s: these columns are not used: %s.", path, first_few(ignored))


def _rows(path: TableSource, header: _Header) -> Iterator[TableRow]:
    width = len(header.headings)
    others = header.others
    for number, line in header.lines:
        cells = {at: unicodedata.normalize("NFKC", cell).strip() for at, cell in enumerate(line)}
        known = {column: cells.get(places[0], "") for column, places in header.places.items()}
        if not any(known.values()):
            continue
        # Users' own text keeps its symbols, such as a superscript. Only its accents are joined.
        unknown = tuple(
            (heading, unicodedata.normalize("NFC", line[at]).strip() if at < len(line) else "")
            for at, heading in others.items()
        )
        row = TableRow(path, number, known, unknown)
        # In a workbook, a comma cannot have pushed a cell out of its column.
        if not header.sheet.name and any(cell.strip() for cell in line[width:]):
            raise row.refusal("there are more cells than headings; quote any value with a comma.")
        if any("\N{REPLACEMENT CHARACTER}" in cell for cell in known.values()):
            raise row.refusal("the text is not UTF-8; save the table as CSV UTF-8.")
        # A note may run over lines, but one whose quotation mark is open swallows the rows below.
        if any("\n" in cell for cell in (line if header.sheet.has_open_quote else known.values())):
            raise row.refusal(
                "a cell runs over several lines; close its quotation mark, or retype it."
            )
        for column, places in header.places.items():
            if len({comparable(cells.get(at, "")).rsplit("/")[-1] for at in places}) > 1:
                raise row.refusal(f"two columns give a different {column}; remove one.")
        yield row
