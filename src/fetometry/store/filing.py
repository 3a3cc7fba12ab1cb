"""Recognising which image and which exam a file is, wherever it now lies.

An image is its pixels with its SOP Instance UID or, lacking one, its name. An exam is a patient's
study or, lacking one, a folder for as long as it holds mostly the same pictures.
"""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable

from fetometry.files import file_state
from fetometry.store.database import Database
from fetometry.store.identity import Owner
from fetometry.store.images import Images, Sighting, path_of_row, place_of

# A title screen can recur in every exam of an archive, so only its longest unseen copies are tried.
MAX_COPIES_TRIED = 8
_OF_OWNER = """study_uid = ?3
    AND (patient_id IS NULL OR (patient_id = ?1 AND patient_name = ?2 AND occasion = ?4))"""


class Filing:
    """For one run. `is_input` tells whether an absolute path is among that run's files."""

    def __init__(self, database: Database, is_input: Callable[[str], bool]) -> None:
        self._database = database
        self._images = Images(database)
        self._is_input = is_input
        self._folder_exams: dict[tuple[bytes, Owner], int] = {}
        self._taken_exams: set[int] = set()

    def file(self, sightings: list[Sighting]) -> list[int]:
        """Store them, and return their images' ids. A folder is judged by those of its first call."""
        if not sightings:
            return []
        with self._database.writing():
            revision = self._database.revise()
            return [self._file(each, self._exam(each, sightings), revision) for each in sightings]

    def _file(self, sighting: Sighting, exam: int, revision: int) -> int:
        statement = "SELECT * FROM images WHERE folder = ? AND name = ?"
        here = self._database.rows(statement, *place_of(sighting.path))
        same = [row for row in here if _is_same(row, sighting)]
        # A file that took another's place replaces its record only within one exam. Otherwise that
        # record is an earlier patient's, and stays.
        replaced = [row for row in here if row["exam"] == exam or not row["digest"]]
        earlier = same or self._moved(sighting, exam) or replaced
        for row in here:
            self._database.rows("UPDATE images SET state = NULL WHERE id = ?", row["id"])
        for row in replaced:
            self._database.rows("DELETE FROM images WHERE id = ?", row["id"])
        image = earlier[0]["id"] if earlier else None
        return self._images.put(sighting, image=image, exam=exam, revision=revision)

    def _moved(self, sighting: Sighting, exam: int) -> list[sqlite3.Row]:
        """The same image as it was seen elsewhere. Copies that are both inputs stay two."""
        statement = (
            "SELECT * FROM images WHERE exam = ? AND digest = ? AND identity IN (?, ?) LIMIT ?"
        )
        in_exam = self._database.rows(
            statement, exam, sighting.digest, *sighting.identities, MAX_COPIES_TRIED
        )
        free = [row for row in in_exam if not self._serves_an_input(row)]
        return free or [row for row in self._copies(sighting) if not _is_still_there(row)]

    def _copies(self, sighting: Sighting) -> list[sqlite3.Row]:
        statement = (
            "SELECT * FROM images WHERE digest = ? AND identity = ? ORDER BY revision LIMIT ?"
        )
        return [
            row
            for identity in dict.fromkeys(sighting.identities)
            for row in self._database.rows(statement, sighting.digest, identity, MAX_COPIES_TRIED)
        ]

    def _serves_an_input(self, row: sqlite3.Row) -> bool:
        path = path_of_row(row)
        return os.path.lexists(path) and self._is_input(path)

    def _exam(self, sighting: Sighting, batch: list[Sighting]) -> int:
        owner = sighting.owner
        if owner.study_uid:
            statement = f"SELECT id FROM exams WHERE {_OF_OWNER} ORDER BY patient_id IS NULL"
            return self._claim(self._database.value(statement, *owner), owner)
        key = _folder_key(sighting)
        if key not in self._folder_exams:
            neighbours = [each for each in batch if _folder_key(each) == key]
            self._folder_exams[key] = self._folder_exam(*key, neighbours)
            self._taken_exams.add(self._folder_exams[key])
        return self._folder_exams[key]

    def _claim(self, exam: int | None, owner: Owner) -> int:
        """A new exam for None. One from version 1 becomes the first patient's who is seen in it."""
        if exam is None:
            return self._database.insert("exams", **owner._asdict())
        statement = """UPDATE exams SET patient_id = ?1, patient_name = ?2, occasion = ?4
            WHERE id = ?5 AND study_uid = ?3 AND patient_id IS NULL"""
        self._database.rows(statement, *owner, exam)
        return exam

    def _folder_exam(self, folder: bytes, owner: Owner, sightings: list[Sighting]) -> int:
        statement = f"""SELECT images.id, exam, folder, name, state, shows_ultrasound
            FROM images CROSS JOIN exams ON exams.id = exam WHERE folder = ?5 AND {_OF_OWNER}"""
        unchanged = list(filter(_is_still_there, self._database.rows(statement, *owner, folder)))
        # For each file in the folder, the exams that it has been part of. A blank screen tells
        # nothing, as every patient's folder may have the same one.
        evidence = {row["name"]: {row["exam"]} for row in unchanged if row["shows_ultrasound"]}
        for sighting in sightings:
            if sighting.shows_ultrasound:
                evidence[place_of(sighting.path)[1]] = self._earlier_exams(sighting)
        if not evidence:
            evidence = {row["name"]: {row["exam"]} for row in unchanged}
        votes = Counter(exam for exams in evidence.values() for exam in sorted(exams))
        continued = (
            exam
            for exam, count in votes.most_common()
            if 2 * count > min(self._picture_count(exam), len(evidence))
            and self._can_move_to(exam, folder, owner)
        )
        exam = self._claim(next(continued, None), owner)
        for row in unchanged:
            if row["exam"] != exam:
                self._database.rows("UPDATE images SET exam = ? WHERE id = ?", exam, row["id"])
        return exam

    def _earlier_exams(self, sighting: Sighting) -> set[int]:
        statement = "SELECT * FROM images WHERE folder = ? AND name = ?"
        here = self._database.rows(statement, *place_of(sighting.path))
        same = [row for row in here if _is_same(row, sighting)]
        rows = same or [row for row in self._copies(sighting) if not self._serves_an_input(row)]
        return {row["exam"] for row in rows}

    def _picture_count(self, exam: int) -> int:
        statement = "SELECT count(*) FROM images WHERE exam = ? AND shows_ultrasound"
        return int(self._database.value(statement, exam))

    def _can_move_to(self, exam: int, folder: bytes, owner: Owner) -> bool:
        """Not if it is another's, nor if part of it stayed behind: then the user has split it."""
        statement = f"SELECT id FROM exams WHERE id = ?5 AND {_OF_OWNER}"
        if exam in self._taken_exams or self._database.value(statement, *owner, exam) is None:
            return False
        statement = "SELECT folder, name, state FROM images WHERE exam = ? AND folder != ?"
        return not any(
            _is_still_there(row) and not os.path.lexists(os.path.join(folder, row["name"]))
            for row in self._database.rows(statement, exam, folder)
        )


def _folder_key(sighting: Sighting) -> tuple[bytes, Owner]:
    return place_of(sighting.path)[0], sighting.owner


def _is_same(row: sqlite3.Row, sighting: Sighting) -> bool:
    return row["digest"] == sighting.digest and row["identity"] in sighting.identities


def _is_still_there(row: sqlite3.Row) -> bool:
    return bool(row["state"] == file_state(os.path.join(row["folder"], row["name"])))
