"""What each exam was last reported with, so that a later call can place it in its pregnancy."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from fetometry.biometry.record import Record
from fetometry.exams.supplied import Supplied
from fetometry.exams.visit import Visit
from fetometry.store.database import Database
from fetometry.store.identity import is_placeholder
from fetometry.store.images import path_of_row, records_in, scanner_report_in


@dataclass(frozen=True)
class Selection:
    """The ids of an exam's images that count, what the user supplied, and what its report shows."""

    images: list[int]
    supplied: Supplied = field(default_factory=Supplied)
    identify: bool = False
    dicom: bool = False


class Visits:
    def __init__(self, database: Database, in_force: Callable[[Record], Record]) -> None:
        self._database = database
        self._in_force = in_force

    def patient_id(self, exam: int) -> str | None:
        """The keyed hash of the ID in its files, unless that is one that many patients share."""
        hashed = self._database.value("SELECT patient_id FROM exams WHERE id = ?", exam)
        return hashed if hashed and not is_placeholder(hashed) else None

    def link(self, exam: int, supplied: Supplied) -> str:
        """What it has in common with the other visits of its patient."""
        return self.patient_id(exam) or supplied.patient or supplied.pregnancy or f"exam {exam}"

    def patient_name(self, exam: int) -> str:
        """As a keyed hash, or empty."""
        return self._database.value("SELECT patient_name FROM exams WHERE id = ?", exam) or ""

    def save(self, exam: int, selection: Selection) -> None:
        stored = json.dumps(asdict(selection), default=str)
        statement = "UPDATE exams SET selection = ?, link = ? WHERE id = ?"
        self._database.rows(statement, stored, self.link(exam, selection.supplied), exam)

    def selection(self, exam: int) -> Selection | None:
        stored = self._database.value("SELECT selection FROM exams WHERE id = ?", exam)
        if stored is None:
            return None
        fields = json.loads(stored)
        return Selection(**fields | {"supplied": Supplied.parse(fields["supplied"])})

    def typed(self, exam: int) -> Supplied:
        """The dates that a reviewer gave."""
        stored = self._database.value("SELECT typed FROM exams WHERE id = ?", exam)
        return Supplied.parse(json.loads(stored)) if stored else Supplied()

    def save_typed(self, exam: int, dates: Supplied) -> None:
        stored = json.dumps(asdict(dates), default=str)
        self._database.rows("UPDATE exams SET typed = ? WHERE id = ?", stored, exam)

    def linked(self, link: str) -> list[int]:
        """The exams that have been reported under this link, and that still have files."""
        statement = """SELECT id FROM exams
            WHERE link = ? AND EXISTS (SELECT 1 FROM images WHERE exam = exams.id) ORDER BY id"""
        return [row["id"] for row in self._database.rows(statement, link)]

    def load(self, exam: int, selection: Selection) -> tuple[Visit, dict[str | None, Path]]:
        """With where each record's file was last seen, by image code. None is the scanner's report."""
        records: list[Record] = []
        paths: dict[str | None, Path] = {}
        reports = []
        statement = "SELECT id, exam, folder, name, records, worksheet FROM images WHERE exam = ?"
        with self._database.reading():
            rows = {row["id"]: row for row in self._database.rows(statement, exam)}
            for row in filter(None, map(rows.get, selection.images)):
                path = Path(path_of_row(row))
                for record in records_in(row):
                    records.append(self._in_force(record))
                    paths[record.image_code] = path
                if worksheet := scanner_report_in(row):
                    reports.append((worksheet, path))
        latest = None
        if reports:
            # A scanner sends its report again as the exam goes on.
            latest, paths[None] = max(reversed(reports), key=lambda report: report[0].written)
        return Visit(tuple(records), latest, selection.supplied, exam), paths
