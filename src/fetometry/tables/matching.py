"""Which rows of a user's table are about which exam."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fetometry.tables.reading import comparable, path_endings

# From the most exact to the least. `exam` may hold any of the others.
KEY_COLUMNS = {
    "study_uid": r"study(instance)?(uid)?",
    "accession": r"accession(number|no|nr)?",
    "folder": r"folder(name)?|directory|path",
    "exam": r"exam|key|id",
}


class RowKey(NamedTuple):
    column: str
    text: str


class ExamKey(NamedTuple):
    study_uid: str | None
    accession: str | None
    folders: tuple[Path, ...]


class RowIndex:
    """Rows' numbers, by the study UID, accession number or folder that they name."""

    def __init__(self) -> None:
        self._rows: dict[RowKey, list[int]] = defaultdict(list)

    def add(self, key: RowKey, number: int) -> None:
        self._rows[key].append(number)

    def rows_of(self, exams: Sequence[ExamKey]) -> list[list[int]]:
        """Return the numbers of each exam's rows."""
        found = [self._naming(own_keys(exam)) for exam in exams]
        outright = {number for numbers in found for number in numbers}
        for numbers, exam in zip(found, exams, strict=True):
            numbers += [each for each in self._naming(keys_above(exam)) if each not in outright]
        return [sorted(set(numbers)) for numbers in found]

    def _naming(self, keys: Iterator[RowKey]) -> list[int]:
        return [number for key in keys for number in self._rows.get(key, ())]


def own_keys(exam: ExamKey) -> Iterator[RowKey]:
    """Yield every key that names the exam outright."""
    named = [("study_uid", exam.study_uid), ("accession", exam.accession)]
    named += [("folder", ending) for folder in exam.folders for ending in path_endings(folder)]
    for kind, text in named:
        for column in (kind, "exam") if text else ():
            yield RowKey(column, comparable(text or ""))


def keys_above(exam: ExamKey) -> Iterator[RowKey]:
    """Yield the folders above a study's. Its files often lie in series folders, below its own."""
    above = {parent for folder in exam.folders for parent in folder.parents}
    return own_keys(ExamKey(None, None, tuple(above) if exam.study_uid else ()))


def anchored(key: RowKey, anchors: Iterable[Path]) -> list[RowKey]:
    """Return the keys for a row that is kept for later: a folder's name is made a whole path.

    That path starts at one of `anchors` or above it, so that `second` is not everyone's.
    """
    if key.column not in ("folder", "exam"):
        return [key]
    starts = {start for anchor in anchors for start in (anchor, *anchor.parents)}
    paths = {comparable(str(start / key.text)) for start in starts}
    others = ("study_uid", "accession") if key.column == "exam" else ()
    return [RowKey(kind, key.text) for kind in others] + [RowKey("folder", path) for path in paths]
