"""Exams with no study UID. A folder stays one exam for as long as it has mostly the same pictures."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable

from fetometry.exams.identity import Identity
from fetometry.files import file_state, is_present
from fetometry.store.database import Database
from fetometry.store.exams import Exams
from fetometry.store.images import Images, MeasuredFile, identity_in, place_of

# A title screen can recur in every exam of an archive, so only its longest unseen copies are tried.
MAX_COPIES_TRIED = 8


class FolderExams:
    """For one run. `serves_an_input` tells whether a stored image's file is among that run's."""

    def __init__(self, database: Database, serves_an_input: Callable[[sqlite3.Row], bool]) -> None:
        self._database = database
        self._images = Images(database)
        self._exams = Exams(database)
        self._serves_an_input = serves_an_input
        self._known: dict[tuple[bytes, Identity, str], int] = {}
        self._folder_of: dict[int, bytes] = {}

    def exam(self, file: MeasuredFile, batch: list[MeasuredFile]) -> int:
        """Return the exam of the file's folder, which the rest of `batch` helps to tell."""
        key = _key(file)
        if key not in self._known or not self._exams.exists(self._known[key]):
            beside = [each for each in batch if not each.header.study_uid and _key(each) == key]
            self._known[key] = self._continued_or_new(key[0], beside)
            self._folder_of[self._known[key]] = key[0]
        return self._known[key]

    def _continued_or_new(self, folder: bytes, files: list[MeasuredFile]) -> int:
        unchanged = self._unchanged(folder, files[0])
        # A blank screen tells nothing, as every patient's folder may have the same one.
        pictures = {row["name"]: {row["exam"]} for row in unchanged if row["shows_ultrasound"]}
        for file in files:
            if file.shows_ultrasound:
                pictures[place_of(file.path)[1]] = self._earlier_exams(file)
        pictures = pictures or {row["name"]: {row["exam"]} for row in unchanged}
        exam = self._continued(folder, pictures, files[0]) or self._exams.add(files[0])
        for row in unchanged:
            if row["exam"] != exam:
                # The file is the new exam's now, but the earlier one loses nothing by that.
                self._images.leave_copy(row["id"])
                self._images.move(row["id"], exam)
        return exam

    def _continued(
        self, folder: bytes, pictures: dict[bytes, set[int]], file: MeasuredFile
    ) -> int | None:
        """Return the exam that shares over half of its pictures, or of the folder's, if one does."""
        shared: dict[int, set[bytes]] = defaultdict(set)
        for name, exams in pictures.items():
            for exam in exams:
                shared[exam].add(name)
        for exam in sorted(shared, key=lambda exam: (-len(shared[exam]), exam)):
            is_most = 2 * len(shared[exam]) > min(self._exams.picture_count(exam), len(pictures))
            if is_most and self._can_move(exam, folder) and self._exams.claim(exam, file):
                return exam
        return None

    def _unchanged(self, folder: bytes, file: MeasuredFile) -> list[sqlite3.Row]:
        """Return the stored images that still lie in the folder, and are of the file's visit."""
        statement = """SELECT images.id, exam, folder, name, state, shows_ultrasound, patient
            FROM images CROSS JOIN exams ON exams.id = exam
            WHERE folder = ?1 AND study_uid = '' AND NOT is_superseded
                AND (patient_id IS NULL OR (patient_id = ?2 AND occasion = ?3))"""
        rows = self._database.rows(statement, folder, file.identity.patient_id, file.occasion)
        hers = (row for row in rows if identity_in(row["patient"]).may_be(file.identity))
        return list(filter(is_still_there, hers))

    def _earlier_exams(self, file: MeasuredFile) -> set[int]:
        same = [row for row in self._images.at(file.path) if is_same_image(row, file)]
        copies = copies_of(self._database, file)
        rows = same or [row for row in copies if not self._serves_an_input(row)]
        return {row["exam"] for row in rows}

    def _can_move(self, exam: int, folder: bytes) -> bool:
        """Not if another folder has it, nor if part of it stayed behind: the user has split it."""
        if self._folder_of.get(exam, folder) != folder:
            return False
        statement = "SELECT folder, name, state FROM images WHERE exam = ? AND folder != ?"
        return not any(
            is_still_there(row) and not is_present(os.path.join(folder, row["name"]))
            for row in self._database.rows(statement, exam, folder)
        )


def _key(file: MeasuredFile) -> tuple[bytes, Identity, str]:
    return place_of(file.path)[0], file.identity, file.occasion


def copies_of(database: Database, file: MeasuredFile, exam: int | None = None) -> list[sqlite3.Row]:
    """Return a few stored images that are the same as the file, in `exam` or else in any."""
    if exam is not None:
        statement = """SELECT * FROM images INDEXED BY images_by_exam
            WHERE exam = ? AND digest = ? AND known_as IN (?, ?) ORDER BY is_superseded LIMIT ?"""
        return database.rows(statement, exam, file.digest, *file.known_as, MAX_COPIES_TRIED)
    statement = "SELECT * FROM images WHERE digest = ? AND known_as = ? ORDER BY revision LIMIT ?"
    return [
        row
        for name in dict.fromkeys(file.known_as)
        for row in database.rows(statement, file.digest, name, MAX_COPIES_TRIED)
    ]


def is_same_image(row: sqlite3.Row, file: MeasuredFile) -> bool:
    return row["digest"] == file.digest and row["known_as"] in file.known_as


def is_still_there(row: sqlite3.Row) -> bool:
    return bool(row["state"] == file_state(os.path.join(row["folder"], row["name"])))
