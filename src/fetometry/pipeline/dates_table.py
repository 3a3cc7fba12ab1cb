"""The table that gives many exams their dates, crown-rump lengths and links."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from fetometry.errors import UsageError
from fetometry.exams.supplied import Supplied
from fetometry.formulas.age import MAX_PREGNANCY_DAYS
from fetometry.tables.matching import KEY_COLUMNS, ExamKey, RowIndex
from fetometry.tables.reading import TableRow, comparable, millimetres, name_unused_rows, read_table

_VALUE_COLUMNS = {
    "lmp": r"(lmp|lastmenstrual(period)?|lastperiod)(date)?",
    "edd": r"(edd|(estimated)?due)(date)?",
    "scan_date": r"(scan|exam|study)date|dateofscan",
    "crl_mm": r"(crl|crownrump(length)?)((in)?mm)?",
    "pregnancy": r"pregnancy(id|code|number|no)?",
    "patient": r"patient(id|number|no)|mrn",
}


class DatedExam(NamedTuple):
    """`patient` is the keyed hash of the ID in its files, where they have one."""

    key: ExamKey
    patient: str | None = None
    scan_date: date | None = None


class DatesTable:
    """A row names an exam, or else a patient and so her visits in the pregnancy that it dates."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows: dict[int, Supplied] = {}
        self._by_exam = RowIndex()
        self._by_patient: list[int] = []
        columns = KEY_COLUMNS | _VALUE_COLUMNS
        for row in read_table(path, columns, enough=_is_enough, example="accession,lmp"):
            self._rows[row.number] = _supplied(row)
            if self._by_exam.add(row):
                continue
            if not row.cells.get("patient"):
                raise row.refusal(
                    "no exam is named; give its study UID, accession number, folder or patient ID."
                )
            self._by_patient.append(row.number)
        if not self._rows:
            raise UsageError(f"{path} has no rows; add one for each exam.")

    def for_exams(self, exams: Sequence[DatedExam], hashed: Callable[[str], str]) -> list[Supplied]:
        """What the rows give each exam. `hashed` is the store's keyed hash of a patient's ID."""
        rows = {number: self._hashed(supplied, hashed) for number, supplied in self._rows.items()}
        of_patient = defaultdict(list)
        for number in self._by_patient:
            of_patient[rows[number].patient].append(number)
        found = []
        used: set[int] = set()
        for exam, numbers in zip(exams, self._by_exam.rows_of([e.key for e in exams]), strict=True):
            own = self._merged(rows, numbers, exam)
            scan_date = own.scan_date or exam.scan_date
            hers = of_patient[exam.patient or own.patient]
            dating = [number for number in hers if _covers(rows[number], scan_date)]
            # A crown-rump length is one visit's, where a due date is every visit's.
            for number in numbers + [number for number in dating if rows[number].crl_mm]:
                if number in used:
                    raise UsageError(
                        f"{self._path}, row {number}: this fits several exams; "
                        "give a longer path, the study UID or the scan date."
                    )
            used.update(numbers, dating)
            found.append(self._merged(rows, numbers + dating, exam))
        name_unused_rows(self._path, rows.keys() - used)
        return found

    def _hashed(self, supplied: Supplied, hashed: Callable[[str], str]) -> Supplied:
        # Another table's pregnancy "1" is another woman's.
        label = (
            supplied.pregnancy and f"{os.path.abspath(self._path)} {comparable(supplied.pregnancy)}"
        )
        patient = supplied.patient and hashed(supplied.patient)
        return replace(supplied, patient=patient, pregnancy=label and hashed(label))

    def _merged(self, rows: dict[int, Supplied], numbers: list[int], exam: DatedExam) -> Supplied:
        merged: dict[str, Any] = {}
        sources: dict[str, int] = {}
        for number in numbers:
            row = rows[number]
            if row.patient and exam.patient and row.patient != exam.patient:
                raise UsageError(
                    f"{self._path}, row {number}: the files in {exam.key.folder} have another "
                    "patient ID; check the row."
                )
            for name, value in (vars(row) | {"start": row.start}).items():
                if value is not None and merged.setdefault(name, value) != value:
                    raise UsageError(
                        f"{self._path}, rows {sources[name]} and {number}: both fit the exam in "
                        f"{exam.key.folder}, and they differ; keep one, or give longer paths."
                    )
                if value is not None:
                    sources.setdefault(name, number)
        merged.pop("start", None)
        return Supplied(**merged)


def _is_enough(columns: set[str]) -> bool:
    return len(columns) > 1 and bool(
        columns & {*KEY_COLUMNS, "patient"} and columns & {*_VALUE_COLUMNS}
    )


def _supplied(row: TableRow) -> Supplied:
    typed: dict[str, Any] = {
        name: row.cells[name] for name in _VALUE_COLUMNS if row.cells.get(name)
    }
    try:
        if "crl_mm" in typed:
            typed["crl_mm"] = millimetres(typed["crl_mm"])
        return Supplied.parse(typed)
    except ValueError:
        raise row.refusal(f"'{typed['crl_mm']}' is not a number; give millimetres.") from None
    except UsageError as error:
        raise row.refusal(str(error)) from None


def _covers(row: Supplied, scan_date: date | None) -> bool:
    """Whether a patient's row is about her visit on this day."""
    if scan_date is None:
        return True
    if row.scan_date:
        return row.scan_date == scan_date
    return row.start is None or 0 < (scan_date - row.start).days <= MAX_PREGNANCY_DAYS
