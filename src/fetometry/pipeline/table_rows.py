"""The one reader of manifests, and of tables of scales, dates or references, which have fewer columns."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fetometry.anatomy.catalogue import MEASURES, REFERENCED
from fetometry.anatomy.fetus_labels import letter_of
from fetometry.errors import UsageError
from fetometry.scans.scan import Scale
from fetometry.tables.dates import parse_date
from fetometry.tables.matching import KEY_COLUMNS, RowKey
from fetometry.tables.reading import TableRow, TableSource, comparable, millimetres, read_table

DATES = "lmp", "edd", "scan_date", "crl_mm"
_FILE_ENDING = re.compile(r"\.(?!zip)[a-z][a-z0-9]{2,4}$")
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}


def _size_heading(name: str) -> str:
    title = "".join(filter(str.isalpha, MEASURES[name].title.casefold()))
    return rf"(sonographer|reference)?({name.casefold()}|{title})((in)?mm)?"


# Each in lower-case letters and digits.
_HEADINGS = KEY_COLUMNS | {
    "file": r"(file|image|img|imagefile)(name|path)?",
    "participant": r"participant(id|code|number|no)?",
    "patient": r"patient(id|number|no)|mrn",
    "pregnancy": r"pregnancy(id|code|number|no)?",
    "lmp": r"(lmp|lastmenstrual(period)?|lastperiod)(date)?",
    "edd": r"(edd|(estimated)?due)(date)?",
    "scan_date": r"(scan|exam|study)date|dateofscan",
    "crl_mm": r"(crl|crownrump(length)?)((in)?mm)?",
    "mm_per_px": r"mm(per)?(px|pixel)|(pixel|px)(size|spacing)((in)?mm((per)?(px|pixel))?)?"
    r"|scale(mm(per)?(px|pixel))?",
    "fetus": r"fo?etus(id|label|letter)?",
    "operator": r"(operator|sonographer)s?(name|id)?",
    "scanner": r"scanner|machine",
    **{name: _size_heading(name) for name in REFERENCED},
}


@dataclass(frozen=True, slots=True)
class Row:
    """`values` are its filled cells, checked, and as JSON holds them. `others` are the user's own."""

    number: int
    key: RowKey | None
    values: dict[str, Any]
    others: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Table:
    """`name` is what messages call it, and its paths may start from `folder`."""

    name: str
    folder: str
    rows: list[Row]

    def refusal(self, number: int, problem: str) -> UsageError:
        return UsageError(f"{self.name}, row {number}: {problem}")


def read_rows(
    source: TableSource,
    keys: Collection[str],
    values: Collection[str],
    *,
    example: str,
    needs_one_of: Collection[str] | None = None,
    headings: Mapping[str, str] | None = None,
    keeps_others: bool = False,
) -> Table:
    """Return a table's rows, or refuse the first that holds an impossible value.

    Parameters
    ----------
    source : A CSV file or workbook, or rows in memory.
    keys : The columns that say what a row is about, from the most exact. The table needs one.
    values : The other columns that it may have.
    example : A header row, for the message if there is none.
    needs_one_of : The table needs one of these too; by default, any of `values`.
    headings : Patterns that replace the usual ones, for some columns.
    keeps_others : Whether unknown columns are wanted. If not, they are named as unused.
    """
    columns = {name: _HEADINGS[name] for name in (*keys, *values)} | dict(headings or {})
    needed = set(values if needs_one_of is None else needs_one_of)

    def is_enough(found: set[str]) -> bool:
        if keeps_others:
            return bool(found.intersection(keys))
        return len(found) > 1 and bool(found.intersection(keys) and found & needed)

    folder = os.path.dirname(os.path.abspath(source)) if isinstance(source, Path) else os.getcwd()
    lines = read_table(source, columns, enough=is_enough, example=example, warn=not keeps_others)
    rows = [
        Row(
            line.number,
            _key(line, folder),
            _values(line, values),
            line.others if keeps_others else (),
        )
        for line in lines
    ]
    if not rows:
        raise UsageError(f"{source} has no rows; add one for each file or exam.")
    return Table(str(source), folder, rows)


def _key(line: TableRow, table_folder: str) -> RowKey | None:
    """Only the most exact key counts, as studies share folders."""
    cells = line.cells
    column = next((name for name in ("file", *KEY_COLUMNS) if cells.get(name)), None)
    if column is None:
        return None
    text = comparable(cells[column]).rstrip("/")
    folder = comparable(cells.get("folder", "")).rstrip("/")
    # A column headed `path` may hold either.
    is_file = bool(_FILE_ENDING.search(folder))
    if column == "file" and folder and "/" not in text:
        text = folder if is_file else f"{folder}/{text}"
    if text.startswith("../"):
        text = comparable(os.path.normpath(os.path.join(table_folder, text)))
    return RowKey("file" if column == "folder" and is_file else column, text)


def _values(line: TableRow, columns: Collection[str]) -> dict[str, Any]:
    values = {}
    for column, cell in line.cells.items():
        if column in columns and cell.casefold() not in _NO_VALUE:
            try:
                values[column] = _PARSERS.get(column, str)(cell)
            except UsageError as error:
                raise line.refusal(str(error)) from None
    return values


def _date(cell: str) -> str:
    return parse_date(cell).isoformat()


def _number(cell: str, wanted: str) -> float:
    try:
        return millimetres(cell)
    except ValueError:
        raise UsageError(f"'{cell}' is not a number; give {wanted}.") from None


def _pixel_size(cell: str) -> float:
    size = _number(cell, "millimetres per pixel, such as 0.12")
    Scale.square(size, "table")
    return size


def _size(name: str, cell: str) -> float:
    size = _number(cell, f"{name} in millimetres")
    low, high = MEASURES[name].possible_mm
    if not low <= size <= high:
        raise UsageError(f"{cell} is no {name}; give millimetres, from {low} to {high}.")
    return size


def _fetus(cell: str) -> str:
    if letter := letter_of(cell):
        return letter
    raise UsageError(f"'{cell}' names no fetus; give a letter from A to F, or leave it empty.")


_PARSERS: dict[str, Callable[[str], object]] = {
    "lmp": _date,
    "edd": _date,
    "scan_date": _date,
    "crl_mm": partial(_size, "CRL"),
    "mm_per_px": _pixel_size,
    "fetus": _fetus,
    **{name: partial(_size, name) for name in REFERENCED},
}
