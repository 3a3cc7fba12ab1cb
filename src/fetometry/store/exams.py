"""The stored exams: whose each is, what links it to her other visits, and the output asked for."""

import json
import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from fetometry.exams.identity import links_visits
from fetometry.exams.supplied import Statement, Supplied
from fetometry.scans.scan import Patient
from fetometry.store.attachments import Attachments
from fetometry.store.changes import Changes
from fetometry.store.database import Database
from fetometry.store.images import MeasuredFile, identity_in
from fetometry.store.listings import Listings
from fetometry.tables.matching import ExamKey


class Exams:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._changes = Changes(database)

    def exists(self, exam: int) -> bool:
        return self.link(exam) is not None

    def link(self, exam: int) -> str | None:
        """Return what it shares with its patient's other visits: a hashed ID or label, or its id."""
        return self._database.value("SELECT link FROM exams WHERE id = ?", exam)

    def linked(self, link: str) -> list[int]:
        rows = self._database.rows("SELECT id FROM exams WHERE link = ? ORDER BY id", link)
        return [row["id"] for row in rows]

    def under_id(self, patient_id: str) -> list[int]:
        """Return those that have this hashed ID, in their files or from a table."""
        statement = "SELECT id FROM exams WHERE link = ?1 OR patient_id = ?1 ORDER BY id"
        return [row["id"] for row in self._database.rows(statement, patient_id)]

    def with_results(self, among: Iterable[int] | None = None) -> list[int]:
        """Return those of which a file could be read, of all exams or `among` some."""
        statement = (
            "SELECT 1 FROM images WHERE exam = ? AND digest > '' AND NOT is_superseded LIMIT 1"
        )
        with self._database.reading():
            if among is None:
                among = [
                    row["id"] for row in self._database.rows("SELECT id FROM exams ORDER BY id")
                ]
            return [exam for exam in among if self._database.rows(statement, exam)]

    def picture_count(self, exam: int) -> int:
        statement = "SELECT count(*) FROM images WHERE exam = ? AND shows_ultrasound"
        return int(self._database.value(statement, exam))

    def of_study(self, study_uid: str, patient_id: str) -> list[int]:
        """Return the study's exams under this ID, and then those of version 1, which kept no ID."""
        statement = """SELECT id FROM exams WHERE study_uid = ?1 AND coalesce(patient_id, ?2) = ?2
            ORDER BY patient_id IS NULL, id"""
        return [row["id"] for row in self._database.rows(statement, study_uid, patient_id)]

    def patient_id(self, exam: int) -> str | None:
        """Return the keyed hash of the ID in its files, unless many patients share that."""
        hashed = self._database.value("SELECT patient_id FROM exams WHERE id = ?", exam)
        return hashed if links_visits(hashed) else None

    def key(self, exam: int) -> ExamKey:
        """Return what a table's row can name it by. Its folders are those that still had its files."""
        study_uid = self._database.value("SELECT study_uid FROM exams WHERE id = ?", exam)
        listed = "SELECT max(study_uid) FROM images JOIN listings ON image = id WHERE exam = ?"
        study_uid = study_uid or self._database.value(listed, exam)
        statement = """SELECT folder, max(accession) AS accession, count(state) AS present
            FROM images WHERE exam = ? AND NOT is_superseded GROUP BY folder"""
        rows = self._database.rows(statement, exam)
        accession = max((row["accession"] for row in rows if row["accession"]), default=None)
        present = [row for row in rows if row["present"]] or rows
        folders = tuple(Path(os.fsdecode(row["folder"])) for row in present)
        return ExamKey(study_uid or None, accession, folders)

    def add(self, file: MeasuredFile) -> int:
        """Add an exam for this file's visit, and return its id."""
        return self._add(file.identity.patient_id, file.header.study_uid or "", file.occasion)

    def add_beside(self, exam: int) -> int:
        """Add an exam for another woman in the same study, and return its id."""
        return self._add(*self._visit(exam))

    def _visit(self, exam: int) -> sqlite3.Row:
        statement = "SELECT patient_id, study_uid, occasion FROM exams WHERE id = ?"
        (row,) = self._database.rows(statement, exam)
        return row

    def _add(self, patient_id: str, study_uid: str, occasion: str) -> int:
        exam = self._database.insert(
            "exams", patient_id=patient_id, study_uid=study_uid, occasion=occasion
        )
        self.relink(exam)
        return exam

    def claim(self, exam: int, file: MeasuredFile) -> bool:
        """Return whether the file may join it. One of version 1 becomes the first claimant's."""
        patient_id, study_uid, occasion = self._visit(exam)
        own = file.identity.patient_id, file.occasion
        if study_uid != (file.header.study_uid or ""):
            return False
        if patient_id is None:
            statement = "UPDATE exams SET patient_id = ?, occasion = ? WHERE id = ?"
            self._database.rows(statement, *own, exam)
            self.relink(exam)
            return True
        if (patient_id, occasion or "") != own:
            return False
        statement = "SELECT patient FROM images WHERE exam = ? AND NOT is_superseded LIMIT 1"
        return identity_in(self._database.value(statement, exam) or "").may_be(file.identity)

    def hand_over_if_empty(self, exam: int, successor: int) -> None:
        """Once all of an exam's images have moved, what the user said and asked of it follows them."""
        if self._has_images(exam):
            return
        self._database.rows("UPDATE statements SET exam = ? WHERE exam = ?", successor, exam)
        statement = (
            "UPDATE exams SET dicom = 1 WHERE id = ? AND (SELECT dicom FROM exams WHERE id = ?)"
        )
        self._database.rows(statement, successor, exam)
        self.relink(successor)

    def statements(self, exam: int) -> list[Statement]:
        statement = "SELECT turn, fields FROM statements WHERE exam = ? ORDER BY id"
        rows = self._database.rows(statement, exam)
        typed = [Statement(row["turn"], json.loads(row["fields"])) for row in rows]
        return Listings(self._database).statements(exam) + typed

    def relink(self, exam: int) -> None:
        """Work its link out again. That of a participant's exam comes from the manifest alone."""
        if self._database.value("SELECT participant FROM exams WHERE id = ?", exam):
            self._changes.mark_exam(exam)
            return
        supplied = Supplied.standing(self.statements(exam))
        link = self.patient_id(exam) or supplied.patient or supplied.pregnancy or f"exam {exam}"
        self.link_to(exam, link)

    def link_to(self, exam: int, link: str) -> None:
        """Mark both the patient that it leaves and the one that it joins."""
        if self.link(exam):
            self._changes.mark_exam(exam)
        self._database.rows("UPDATE exams SET link = ? WHERE id = ?", link, exam)
        self._changes.mark_exam(exam)

    def choose_output(self, exam: int, *, identify: bool | None, dicom: bool) -> None:
        """Set whether its report says whose it is; None leaves that. DICOM, once asked for, stays."""
        for before in self._database.rows("SELECT identify, dicom FROM exams WHERE id = ?", exam):
            after = before["identify"] if identify is None else identify, dicom or before["dicom"]
            if after == tuple(before):
                return
            self._database.rows(
                "UPDATE exams SET identify = ?, dicom = ? WHERE id = ?", *after, exam
            )
            self._changes.mark_exam(exam)
            if identify is False:
                Attachments(self._database).remove_identifying(exam)
            if before["identify"] and not after[0]:
                # An earlier release's page has her name on it, and so cannot stay.
                statement = "UPDATE publications SET has_own_pictures = 0 WHERE exam = ?"
                self._database.rows(statement, exam)

    def keep_output_of(self, former: int, exam: int) -> None:
        """Give an exam the output that was asked for of the one that its images come from."""
        statement = """UPDATE exams SET (identify, dicom) =
            (SELECT max(identify), max(dicom) FROM exams WHERE id IN (?1, ?2)) WHERE id = ?1"""
        self._database.rows(statement, exam, former)

    def identifies(self, exam: int) -> bool:
        return bool(self._database.value("SELECT identify FROM exams WHERE id = ?", exam))

    def identified(self) -> dict[int, Patient | None]:
        """Return the exams whose pages may say whose they are, with her name and ID if files had them."""
        statement = """SELECT exams.id, (
            SELECT max(names.patient) FROM images JOIN names ON image = images.id
            WHERE exam = exams.id AND NOT is_superseded
        ) AS patient FROM exams WHERE identify"""
        rows = self._database.rows(statement)
        return {row["id"]: row["patient"] and Patient(*json.loads(row["patient"])) for row in rows}

    def _has_images(self, exam: int) -> bool:
        return bool(self._database.rows("SELECT 1 FROM images WHERE exam = ? LIMIT 1", exam))

    def remove_if_empty(self, exam: int) -> None:
        if not self._has_images(exam):
            self._database.rows("DELETE FROM statements WHERE exam = ?", exam)
            self._database.rows("DELETE FROM exams WHERE id = ?", exam)
