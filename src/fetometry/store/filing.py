"""Recognising which image a file is and whose exam it belongs to, wherever it now lies.

An image is its pixels with its SOP Instance UID or, lacking one, its name. An exam is one woman's
part of a study or, lacking one, a folder.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence

from fetometry.exams.identity import women_among
from fetometry.files import is_present, modified_ns
from fetometry.store.database import Database
from fetometry.store.exams import Exams
from fetometry.store.folders import FolderExams, copies_of, is_same_image, is_still_there
from fetometry.store.images import Images, MeasuredFile, StoredImage, identity_in, path_of_row


class Filing:
    """For one run. `is_input` tells whether an absolute path is among that run's files."""

    def __init__(self, database: Database, is_input: Callable[[str], bool]) -> None:
        self._database = database
        self._images = Images(database)
        self._exams = Exams(database)
        self._is_input = is_input
        self._folders = FolderExams(database, self._serves_an_input)
        self._revisions: list[int] = []

    def file(self, files: list[MeasuredFile], exams: Sequence[int | None] = ()) -> list[int]:
        """Store them, and return their images' ids. A folder is judged by those of its first call.

        `exams`, if given, has for each file the exam that a manifest puts it in, or None.
        """
        if not files:
            return []
        chosen = list(zip(files, exams or [None] * len(files), strict=True))
        unlisted = [file for file, exam in chosen if exam is None]
        with self._database.writing():
            self._revisions.append(self._database.revise())
            images = [self._file(file, exam, unlisted) for file, exam in chosen]
            self._part_studies(unlisted)
        return images

    def send_home(self, images: list[StoredImage]) -> None:
        """Move stored images to the exams that they would have with no manifest."""
        files = [image.as_file for image in images]
        for image, file in zip(images, files, strict=True):
            exam = self._own_exam(file, files)
            self._images.move(image.id, exam)
            self._exams.keep_output_of(image.exam, exam)
        self._part_studies(files)

    def _own_exam(self, file: MeasuredFile, batch: list[MeasuredFile]) -> int:
        return self._study_exam(file) if file.header.study_uid else self._folders.exam(file, batch)

    def _part_studies(self, files: list[MeasuredFile]) -> None:
        studies = {(each.header.study_uid, each.identity.patient_id) for each in files}
        for study_uid, patient_id in sorted(study for study in studies if study[0]):
            self._part_by_woman(str(study_uid), patient_id)

    def _file(self, file: MeasuredFile, listed_exam: int | None, batch: list[MeasuredFile]) -> int:
        elsewhere = self._filed_under_another(file)
        is_repeat = self._note_arrival(file)
        if elsewhere and (is_repeat or self._is_older_in_this_run(file, elsewhere)):
            return self._keep_superseded(file, elsewhere[0]["exam"])
        exam = listed_exam or self._own_exam(file, batch)
        for row in elsewhere:
            self._correct(row, exam)
        here = self._vacate(file.path)
        same = [row for row in here if is_same_image(row, file)]
        same.sort(key=lambda row: row["exam"] != exam)
        replaced = [row for row in here if row not in same and _is_replaced(row, file, exam)]
        found = (row for row in same or self._moved(file, exam) if self._can_follow(row, exam))
        earlier = [*found, *replaced]
        for row in replaced:
            self._images.remove(row["id"])
        image = earlier[0]["id"] if earlier else None
        return self._images.put(file, image=image, exam=exam, revision=self._revisions[-1])

    def _vacate(self, path: str) -> list[sqlite3.Row]:
        """Note that another file lies there now, and return the images that did."""
        here = self._images.at(path)
        for row in here:
            self._database.rows("UPDATE images SET state = NULL WHERE id = ?", row["id"])
        return here

    def _moved(self, file: MeasuredFile, exam: int) -> list[sqlite3.Row]:
        """Return the same image as it was seen elsewhere. Copies that are both inputs stay two."""
        in_exam = copies_of(self._database, file, exam=exam)
        free = [row for row in in_exam if not self._serves_an_input(row)]
        if free or file.header.study_uid:
            return free
        return [row for row in copies_of(self._database, file) if not is_still_there(row)]

    def _can_follow(self, row: sqlite3.Row, exam: int) -> bool:
        """Not a title screen that another exam has too: her exam must stay as it was."""
        if row["exam"] == exam or row["shows_ultrasound"] or not row["digest"]:
            return True
        return not self._exams.picture_count(row["exam"])

    def _serves_an_input(self, row: sqlite3.Row) -> bool:
        path = path_of_row(row)
        return is_present(path) and self._is_input(path)

    def _study_exam(self, file: MeasuredFile) -> int:
        """Return the first that may be hers. `_part_by_woman` has the last word."""
        for exam in self._exams.of_study(str(file.header.study_uid), file.identity.patient_id):
            if self._exams.claim(exam, file):
                return exam
        return self._exams.add(file)

    def _part_by_woman(self, study_uid: str, patient_id: str) -> None:
        """Group a study's images as they would be had they all come at once, keeping the codes."""
        statement = """SELECT images.id, exam, patient FROM exams JOIN images ON exam = exams.id
            WHERE study_uid = ? AND patient_id = ? AND NOT is_superseded"""
        rows = self._database.rows(statement, study_uid, patient_id)
        identities = {text: identity_in(text) for text in {row["patient"] for row in rows}}
        women = [
            [row for row in rows if identities[row["patient"]] in woman]
            for woman in women_among(identities.values())
        ]
        taken: set[int] = set()
        for hers in sorted(women, key=lambda hers: min(row["id"] for row in hers)):
            exam = min({row["exam"] for row in hers} - taken, default=None)
            exam = exam or self._exams.add_beside(hers[0]["exam"])
            taken.add(exam)
            for row in hers:
                if row["exam"] != exam:
                    self._images.move(row["id"], exam)
                    self._exams.hand_over_if_empty(row["exam"], exam)

    def _filed_under_another(self, file: MeasuredFile) -> list[sqlite3.Row]:
        """Return the copies of this DICOM object that count for another patient or study."""
        if not file.header.instance_uid:
            return []
        statement = """SELECT images.*, patient_id, study_uid, participant FROM images
            JOIN exams ON exams.id = exam
            WHERE digest = ? AND known_as = ? AND patient_id IS NOT NULL AND NOT is_superseded"""
        own = file.identity.patient_id, file.header.study_uid or ""
        return [
            row
            for row in self._database.rows(statement, file.digest, file.known_as[0])
            if _patient_and_study(row) != own
            or not identity_in(row["patient"]).may_be(file.identity)
        ]

    def _note_arrival(self, file: MeasuredFile) -> bool:
        """Return whether this very file has been given before, and so is no correction."""
        if not file.header.instance_uid:
            return False
        said = json.dumps([file.state, file.header.study_uid, file.identity.to_json()])
        arrival = hashlib.sha256(said.encode()).hexdigest()[:16]
        statement = "INSERT OR IGNORE INTO arrivals VALUES (?, ?, ?) RETURNING 1"
        return not self._database.rows(statement, file.digest, file.known_as[0], arrival)

    def _is_older_in_this_run(self, file: MeasuredFile, others: list[sqlite3.Row]) -> bool:
        return any(
            row["revision"] in self._revisions
            and modified_ns(row["state"]) > modified_ns(file.state)
            for row in others
        )

    def _keep_superseded(self, file: MeasuredFile, exam: int) -> int:
        self._vacate(file.path)
        copies = copies_of(self._database, file, exam=exam)
        gone = [row["id"] for row in copies if row["is_superseded"] and not is_still_there(row)]
        image = next(iter(gone), None)
        revision = self._revisions[-1]
        return self._images.put(file, image=image, exam=exam, revision=revision, is_superseded=True)

    def _correct(self, row: sqlite3.Row, exam: int) -> None:
        """Move an object that has been sent again, with its earlier copies, to `exam`."""
        self._images.supersede(row["id"])
        statement = "SELECT id FROM images WHERE exam = ? AND digest = ? AND known_as = ?"
        for copy in self._database.rows(statement, row["exam"], row["digest"], row["known_as"]):
            self._images.move(copy["id"], exam)
        self._exams.hand_over_if_empty(row["exam"], exam)


def _patient_and_study(row: sqlite3.Row) -> tuple[str, str]:
    """A participant's exam may hold several studies, so there the image itself tells."""
    if row["participant"] is None:
        return row["patient_id"], row["study_uid"]
    image = StoredImage.of(row)
    return image.identity.patient_id, image.header.study_uid or ""


def _is_replaced(row: sqlite3.Row, file: MeasuredFile, exam: int) -> bool:
    """Whether `file` is a new version of the image that lay in its place, and not another one."""
    has_failed_before = not row["digest"]
    is_new_version = row["exam"] == exam and row["known_as"] in file.known_as
    return has_failed_before or (is_new_version and bool(file.digest))
