"""Reading the small tables that users type or save from a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fetometry.errors import UsageError

MAX_TABLE_BYTES = 200_000_000
MAX_TITLE_ROWS = 30


@dataclass(frozen=True)
class TableRow:
    """The cells of the known columns. `number` counts from 1, as a spreadsheet does."""

    table: Path
    number: int
    cells: dict[str, str]

    def refusal(self, problem: str) -> UsageError:
        return UsageError(f"{self.table}, row {self.number}: {problem}")


def comparable(name: str) -> str:
    """A name or path without the differences of case, accent encoding and slash."""
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").removeprefix("./")


def path_endings(path: Path | str) -> Iterator[str]:
    """The whole path, then ever fewer of its folders, down to its last part."""
    parts = comparable(str(path)).split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def read_table(
    path: Path, columns: dict[str, str], *, enough: Callable[[set[str]], bool], example: str
) -> Iterator[TableRow]:
    """Rows below the first line whose headings are `enough`.

    `columns` maps each column to a pattern for its heading, in lower-case letters and digits.
    """
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UsageError(f"{path} is over 200 MB; split the table.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            lines = enumerate(reader, start=1)
            for number, line in lines:
                places = _places(line, columns)
                if enough(set(places)):
                    has_odd_quote = text.count('"') % 2 == 1
                    yield from _rows(path, lines, places, len(line), has_odd_quote)
                    return
                if number > MAX_TITLE_ROWS:
                    break
    except OSError as error:
        raise UsageError(f"{path} cannot be opened ({error.strerror}); check the path.") from error
    except csv.Error as error:
        raise UsageError(f"{path} is no CSV table ({error}); save it as CSV UTF-8.") from error
    raise UsageError(
        f"{path} has no header row such as '{example}'; add one and save it as CSV UTF-8."
    )


def _places(headings: list[str], columns: dict[str, str]) -> dict[str, list[int]]:
    plain = [re.sub(r"[\W_]", "", heading.casefold()) for heading in headings]
    places = {
        column: [place for place, heading in enumerate(plain) if re.fullmatch(pattern, heading)]
        for column, pattern in columns.items()
    }
    return {column: found for column, found in places.items() if found}


def _rows(
    path: Path,
    lines: Iterator[tuple[int, list[str]]],
    places: dict[str, list[int]],
    width: int,
    has_odd_quote: bool,
) -> Iterator[TableRow]:
    for number, line in lines:
        cells = [unicodedata.normalize("NFKC", cell).strip() for cell in line] + [""] * (
            width - len(line)
        )
        row = TableRow(path, number, {column: cells[found[0]] for column, found in places.items()})
        if not any(row.cells.values()):
            continue
        if any(cells[width:]):
            raise row.refusal("there are more cells than headings; quote any value with a comma.")
        if any("\N{REPLACEMENT CHARACTER}" in cell for cell in row.cells.values()):
            raise row.refusal("the text is not UTF-8; save the table as CSV UTF-8.")
        # A note may run over lines, but one whose quotation mark is open swallows the rows below.
        if any("\n" in cell for cell in (line if has_odd_quote else row.cells.values())):
            raise row.refusal(
                "a cell runs over several lines; close its quotation mark, or retype it."
            )
        for column, found in places.items():
            if len({comparable(cells[place]).rsplit("/")[-1] for place in found}) > 1:
                raise row.refusal(f"two columns give a different {column}; remove one.")
        yield row
