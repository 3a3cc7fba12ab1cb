"""The table that gives many exams their dates, crown-rump lengths and links."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from fetometry.errors import UsageError
from fetometry.exams.pregnancy import MAX_LAG_DAYS
from fetometry.exams.supplied import Supplied
from fetometry.pipeline.table_rows import DATES, Row, Table, read_rows
from fetometry.tables.matching import KEY_COLUMNS, ExamKey, RowIndex, RowKey
from fetometry.tables.reading import comparable


class DatedExam(NamedTuple):
    """`patient` is the keyed hash of the ID in its files, where they have one."""

    key: ExamKey
    patient: str | None = None


@dataclass(frozen=True)
class DatesRow:
    """`key` is None for a row that names only a patient."""

    number: int
    key: RowKey | None
    supplied: Supplied


@dataclass(frozen=True)
class MatchedRows:
    """Each exam's rows; those that name only a patient, by her hashed ID; and all others."""

    of_exams: list[list[DatesRow]]
    of_patients: dict[str, list[DatesRow]]
    others: list[DatesRow]


class DatesTable:
    """A row names an exam, or else a patient and so her visits in the pregnancy that it dates."""

    def __init__(self, path: Path) -> None:
        self.path = path
        values = *DATES, "pregnancy", "patient"
        table = read_rows(path, [*KEY_COLUMNS, "patient"], values, example="accession,lmp")
        self._rows = [
            DatesRow(row.number, _exam_key(row), supplied_in(table, row)) for row in table.rows
        ]
        self._index = RowIndex()
        for row in self._rows:
            if row.key:
                self._index.add(row.key, row.number)
            elif not row.supplied.patient:
                raise self.refusal(
                    row.number,
                    "no exam is named; give its study UID, accession number, folder or patient ID.",
                )

    def match(self, exams: Sequence[DatedExam], hashed: Callable[[str], str]) -> MatchedRows:
        """Return the rows by what they name, or refuse those that cannot all be right.

        `hashed` is the store's keyed hash of a patient's ID.
        """
        unused = {row.number: self._hashed(row, hashed) for row in self._rows}
        of_exams = []
        for exam, numbers in zip(exams, self._index.rows_of([e.key for e in exams]), strict=True):
            if again := [number for number in numbers if number not in unused]:
                raise self.fits_several(again[0])
            of_exams.append([unused.pop(number) for number in numbers])
            self.check_agreement(of_exams[-1], exam)
        of_patients = defaultdict(list)
        for row in unused.values():
            if row.key is None:
                of_patients[str(row.supplied.patient)].append(row)
        for rows in of_patients.values():
            self._check_one_patients_rows(rows)
        return MatchedRows(of_exams, dict(of_patients), [row for row in unused.values() if row.key])

    def refusal(self, number: int, problem: str) -> UsageError:
        return UsageError(f"{self.path}, row {number}: {problem}")

    def fits_several(self, number: int) -> UsageError:
        remedy = "give a longer path, the study UID or the scan date."
        return self.refusal(number, f"this fits several exams; {remedy}")

    def check_agreement(self, rows: list[DatesRow], exam: DatedExam) -> None:
        """Refuse rows that fit one exam and differ, or that name another patient than its files."""
        folder = min(exam.key.folders)
        for row in rows:
            if exam.patient and row.supplied.patient not in (None, exam.patient):
                problem = f"the files in {folder} have another patient ID; check the row."
                raise self.refusal(row.number, problem)
        for one, other in combinations(rows, 2):
            if contradict(one.supplied, other.supplied):
                raise UsageError(
                    f"{self.path}, rows {one.number} and {other.number}: both fit the exam in "
                    f"{folder}, and they differ; keep one, or give longer paths."
                )

    def _check_one_patients_rows(self, rows: list[DatesRow]) -> None:
        # Repeats say nothing new, and there may be one for each of her images.
        distinct = {row.supplied: row for row in rows}.values()
        for one, other in combinations(distinct, 2):
            first, second = one.supplied, other.supplied
            is_one_visit = first.scan_date and first.scan_date == second.scan_date
            gap = abs((first.start - second.start).days) if first.start and second.start else 0
            are_for_all_visits = not (first.scan_date and second.scan_date)
            if (is_one_visit and contradict(first, second)) or (
                are_for_all_visits and 0 < gap <= MAX_LAG_DAYS
            ):
                raise UsageError(
                    f"{self.path}, rows {one.number} and {other.number}: both fit one pregnancy, "
                    "and they differ; keep one."
                )

    def _hashed(self, row: DatesRow, hashed: Callable[[str], str]) -> DatesRow:
        patient, label = row.supplied.patient, row.supplied.pregnancy
        # Another table's pregnancy "1" is another woman's.
        pregnancy = label and hashed(f"{os.path.abspath(self.path)} {comparable(label)}")
        supplied = replace(row.supplied, patient=patient and hashed(patient), pregnancy=pregnancy)
        return replace(row, supplied=supplied)


def _exam_key(row: Row) -> RowKey | None:
    """A folder's name may look like a file's, as `j.smith` and `study.zip` do."""
    return RowKey("folder", row.key.text) if row.key and row.key.column == "file" else row.key


def contradict(one: Supplied, other: Supplied) -> bool:
    """Return whether they give different values for anything."""
    first, second = (each.given | {"start": each.start} for each in (one, other))
    return any(first[name] and second.get(name) not in (None, first[name]) for name in first)


def supplied_in(table: Table, row: Row) -> Supplied:
    """Return a row's dates and links, or refuse those that disagree."""
    try:
        return Supplied.parse(row.values)
    except UsageError as error:
        raise table.refusal(row.number, str(error)) from None
