"""Which rows of a user's table are about which exam."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fetometry.tables.reading import TableRow, comparable, path_endings

# From the most exact to the least. `exam` may hold any of the others.
KEY_COLUMNS = {
    "study_uid": r"study(instance)?(uid)?",
    "accession": r"accession(number|no|nr)?",
    "folder": r"folder(name)?|directory|path",
    "exam": r"exam|key|id",
}


class ExamKey(NamedTuple):
    study_uid: str | None
    accession: str | None
    folder: Path


class RowIndex:
    """Rows' numbers, by the study UID, accession number or folder that they name."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], list[int]] = defaultdict(list)

    def add(self, row: TableRow) -> bool:
        """Returns whether it names an exam. Only its most exact key counts, as studies share folders."""
        kind = next((kind for kind in KEY_COLUMNS if row.cells.get(kind)), None)
        if kind:
            self._rows[kind, comparable(row.cells[kind]).rstrip("/")].append(row.number)
        return kind is not None

    def rows_of(self, exams: Sequence[ExamKey]) -> list[list[int]]:
        found = [list(self._naming(exam)) for exam in exams]
        outright = {number for numbers in found for number in numbers}
        for numbers, exam in zip(found, exams, strict=True):
            # A study's files often lie in series folders, below the one that people call its own.
            for folder in exam.folder.parents if exam.study_uid else ():
                above = self._naming(ExamKey(None, None, folder))
                numbers += [number for number in above if number not in outright]
        return [sorted(set(numbers)) for numbers in found]

    def _naming(self, exam: ExamKey) -> Iterator[int]:
        keys = [("study_uid", exam.study_uid), ("accession", exam.accession)]
        keys += [("folder", ending) for ending in path_endings(exam.folder)]
        for kind, key in keys:
            for column in (kind, "exam") if key else ():
                yield from self._rows.get((column, comparable(key or "")), ())
