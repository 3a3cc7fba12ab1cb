"""Reading out all that is stored of one patient."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from fetometry.biometry.record import Record
from fetometry.exams.facts import ExamFacts, PatientFacts
from fetometry.exams.identity import Identity
from fetometry.store.assignments import Assignments
from fetometry.store.database import Database
from fetometry.store.exams import Exams
from fetometry.store.images import StoredImage
from fetometry.store.statements import Statements

# A folder with more measured images than this is an archive, not an exam.
MAX_PICTURES = 200


@dataclass(frozen=True)
class ExamImage:
    """An image with its `records` in force, and the ids of all its `copies`, its own first."""

    stored: StoredImage
    records: list[Record]
    copies: list[int]


@dataclass(frozen=True)
class StoredExam:
    """`identify` and `dicom` are the output that was asked for. Version 1 kept no patient."""

    facts: ExamFacts
    images: list[ExamImage]
    identify: bool
    dicom: bool
    is_patient_unknown: bool

    @property
    def folder(self) -> str:
        """Where its first file was last seen, as the user spelt that."""
        spelt = (record.file for record in self.facts.records if record.file)
        return str(Path(min(spelt, default=self.images[0].stored.path)).parent)

    @property
    def pictured(self) -> list[Record]:
        """The records whose pictures its report shows."""
        return [record for record in self.facts.records if record.measurements][:MAX_PICTURES]

    @property
    def referenced(self) -> list[ExamImage]:
        """The files that its DICOM output names: the measured images, or else any one of the study."""
        in_study = [each for each in self.images if each.stored.header.study_uid]
        in_study.sort(key=lambda each: not each.records)
        measured = [each for each in in_study if any(one.measurements for one in each.records)]
        return measured or in_study[:1]


@dataclass(frozen=True)
class StoredPatient:
    """`exams` are by id, and leave out those with no file that could be read."""

    exams: dict[int, StoredExam]
    facts: PatientFacts


class Patients:
    """`in_force` applies the reviewer's decision and the site's adjustment to a record."""

    def __init__(self, database: Database, in_force: Callable[[Record], Record]) -> None:
        self._database = database
        self._exams = Exams(database)
        self._statements = Statements(database)
        self._assignments = Assignments(database)
        self._in_force = in_force

    def load(self, link: str, *, max_images: int | None = None) -> StoredPatient:
        """Return the exams under this link. Any with over `max_images` is left out."""
        with self._database.reading():
            rows = self._database.rows("SELECT * FROM exams WHERE link = ? ORDER BY id", link)
            exams = {row["id"]: exam for row in rows if (exam := self._exam(row, max_images))}
            statements = tuple(self._statements.of_patient(link))
        # It may be tomorrow where the scanner stands.
        latest_day = date.today() + timedelta(1)
        facts = PatientFacts(tuple(exam.facts for exam in exams.values()), statements, latest_day)
        return StoredPatient(exams, facts)

    def _exam(self, row: sqlite3.Row, max_images: int | None) -> StoredExam | None:
        statement = "SELECT count(*) FROM images WHERE exam = ?"
        if max_images and self._database.value(statement, row["id"]) > max_images:
            return None
        if not self._exams.with_results([row["id"]]):
            return None
        images = self._images(row["id"])
        records = tuple(record for each in images for record in each.records)
        facts = ExamFacts(
            number=row["id"],
            identity=Identity.merged({each.stored.identity for each in images}),
            records=records,
            scanner_reports=tuple(filter(None, (each.stored.scanner_report for each in images))),
            statements=tuple(self._exams.statements(row["id"])),
            assigned=self._assignments.among(records),
        )
        is_unknown = row["patient_id"] is None
        return StoredExam(facts, images, bool(row["identify"]), bool(row["dicom"]), is_unknown)

    def _images(self, exam: int) -> list[ExamImage]:
        """Return each once, by its latest copy, in an order that is the same however they came."""
        statement = """SELECT * FROM images WHERE exam = ? AND NOT is_superseded
            ORDER BY known_as, digest, revision DESC, id"""
        copies = defaultdict(list)
        for row in self._database.rows(statement, exam):
            copies[row["known_as"], row["digest"]].append(row)
        images = []
        for rows in copies.values():
            stored = StoredImage.of(rows[0])
            in_force = list(map(self._in_force, stored.records))
            images.append(ExamImage(stored, in_force, [row["id"] for row in rows]))
        return images
