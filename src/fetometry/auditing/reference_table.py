"""The table of a department's own sizes, by file or by exam."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fetometry.anatomy.catalogue import MEASURES
from fetometry.errors import UsageError
from fetometry.tables.matching import KEY_COLUMNS, ExamKey, RowIndex
from fetometry.tables.reading import TableRow, comparable, millimetres, name_unused_rows, read_table

REFERENCED = "HC", "BPD", "OFD", "AC", "FL"
_NO_VALUE = "", "-", "na", "n/a", "nan", "none"
_OTHER_COLUMNS = {
    "file": r"(file|image)(name|path)?",
    "operator": r"(operator|sonographer)s?(name|id)?",
    "scanner": r"scanner|machine",
    "pregnancy": r"pregnancy(id|code|number|no)?",
    "patient": r"patient(id|number|no)?|mrn",
}


@dataclass(frozen=True)
class ReferenceRow:
    """`pregnancy` is a label that holds within its table only."""

    number: int
    sizes_mm: dict[str, float]
    operator: str | None = None
    scanner: str | None = None
    pregnancy: str | None = None


class ReferenceTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows: dict[int, ReferenceRow] = {}
        self._by_file = RowIndex()
        self._by_exam = RowIndex()
        sizes = {name: _heading_of(name) for name in REFERENCED}
        columns = KEY_COLUMNS | _OTHER_COLUMNS | sizes
        for row in read_table(path, columns, enough=_is_enough, example="accession,hc_mm,ac_mm"):
            self._rows[row.number] = _parsed(row)
            if file := row.cells.get("file") or _file_in(row.cells.get("folder")):
                self._by_file.add(replace(row, cells={"folder": file}))
            elif not self._by_exam.add(row):
                raise row.refusal("nothing is named; give a file, accession number or study UID.")
        if not self._rows:
            raise UsageError(f"{path} has no rows; add one for each exam or file.")

    def match(
        self, exams: Sequence[ExamKey], files: Sequence[Path]
    ) -> tuple[list[list[ReferenceRow]], list[list[ReferenceRow]]]:
        """The rows of each exam, and of each file. A file may be named without its suffix."""
        of_files = self._by_file.rows_of([ExamKey(None, None, (file,)) for file in files])
        of_stems = self._by_file.rows_of([ExamKey(None, None, (f.with_suffix(""),)) for f in files])
        of_files = [named or stems for named, stems in zip(of_files, of_stems, strict=True)]
        of_exams = self._by_exam.rows_of(exams)
        used: set[int] = set()
        for numbers in (*of_exams, *of_files):
            if again := used.intersection(numbers):
                raise UsageError(
                    f"{self.path}, row {min(again)}: this fits several exams or files; "
                    "give a longer path, or the study UID."
                )
            used.update(numbers)
        name_unused_rows(self.path, self._rows.keys() - used)
        return self._looked_up(of_exams), self._looked_up(of_files)

    def _looked_up(self, found: list[list[int]]) -> list[list[ReferenceRow]]:
        return [[self._rows[number] for number in numbers] for numbers in found]


def _heading_of(name: str) -> str:
    title = "".join(filter(str.isalpha, MEASURES[name].title.casefold()))
    return rf"(sonographer|reference)?({name.casefold()}|{title})((in)?mm)?"


def _file_in(path: str | None) -> str | None:
    """A column headed `path` may hold either."""
    return path if path and Path(path).suffix[1:].isalpha() else None


def _is_enough(columns: set[str]) -> bool:
    return bool(columns & {*KEY_COLUMNS, "file"} and columns & {*REFERENCED})


def _parsed(row: TableRow) -> ReferenceRow:
    sizes = {}
    for name in REFERENCED:
        cell = row.cells.get(name, "")
        if cell.casefold() in _NO_VALUE:
            continue
        try:
            sizes[name] = millimetres(cell)
        except ValueError:
            raise row.refusal(f"'{cell}' is not a number; give {name} in millimetres.") from None
        low, high = MEASURES[name].possible_mm
        if not low <= sizes[name] <= high:
            raise row.refusal(f"{cell} is no {name}; give millimetres, from {low} to {high}.")
    label = " ".join(filter(None, (row.cells.get("patient"), row.cells.get("pregnancy"))))
    operator, scanner = (row.cells.get(name) or None for name in ("operator", "scanner"))
    return ReferenceRow(row.number, sizes, operator, scanner, comparable(label) or None)
