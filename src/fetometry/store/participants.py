"""Exams that a manifest makes: one participant's files of one day, linked to her other visits.

Files with different patient IDs of their own are never put together, whatever the manifest says.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fetometry.exams.identity import Identity, Pseudonyms, links_visits, women_among
from fetometry.scans.scan import Header
from fetometry.store.database import Database
from fetometry.store.exams import Exams
from fetometry.store.images import Images, MeasuredFile, StoredImage, identity_in, place_of
from fetometry.store.listings import PARTICIPANT, Listing, Listings

# A patient's hashed ID, and which of the women who have it. The ID is empty where files give none.
type _Woman = tuple[str, int]

TWO_PATIENTS = "have the files of several patients, which are kept apart"
TWO_PARTICIPANTS = "have files with one patient ID, and are kept apart"
TWO_NAMES = (
    "have files with different names or birth dates and no ID, which are taken as one woman's"
)
_IS_IN_USE = """participant NOT NULL
    AND EXISTS (SELECT 1 FROM images WHERE exam = exams.id AND NOT is_superseded)"""


def visit_of(listing: Listing, header: Header, path: str) -> str:
    """Return what the files of one exam share: the day or, lacking one, the study or the folder."""
    day = listing.dates.get("scan_date") or header.scan_date
    return f"visit {day or header.study_uid or place_of(path)[0].hex()}"


class Participants:
    """Every change is made within the caller's transaction.

    `doubts` collects what the user must be told, with the participants that it is about.
    """

    def __init__(self, database: Database, pseudonyms: Pseudonyms) -> None:
        self._database = database
        self._pseudonyms = pseudonyms
        self._exams = Exams(database)
        self._images = Images(database)
        self._listings = Listings(database)
        self.doubts: dict[str, set[str]] = defaultdict(set)

    def under_id(self, text: str, of_patient: list[int]) -> tuple[list[int], bool]:
        """Return the exams that an ID stands for, and whether they may be several women's.

        It may be a participant's, or the patient ID in the files of the exams `of_patient`.
        """
        statement = """SELECT id, link, participant FROM exams WHERE link IN (SELECT link FROM exams
            WHERE participant = ? OR id IN (SELECT value FROM json_each(?))) ORDER BY id"""
        rows = self._database.rows(statement, text, json.dumps(of_patient))
        participants = {row["participant"] for row in rows} - {None}
        if not participants:
            return of_patient, False
        return [row["id"] for row in rows], len({row["link"] for row in rows}) > 1

    def exam_for(self, listing: Listing, file: MeasuredFile) -> int:
        """Return the first that may be the file's. `regroup` has the last word."""
        visit = visit_of(listing, file.header, file.path)
        statement = """SELECT id FROM exams WHERE participant = ? AND occasion = ?
            ORDER BY patient_id != ?, id"""
        found = self._database.value(statement, listing.participant, visit, _own_id(file.identity))
        return found or self._add(listing.participant, visit)

    def _add(self, participant: str, visit: str) -> int:
        return self._database.insert(
            "exams",
            participant=participant,
            occasion=visit,
            patient_id="",
            study_uid="",
            link=self._link(participant),
        )

    def _link(self, participant: str, patient_id: str = "") -> str:
        return self._pseudonyms.hashed(f"participant {participant}") + patient_id

    def share_within_studies(self, studies: Iterable[tuple[str, str]]) -> list[int]:
        """Give a study's unlisted files the participant of its others, and return those that changed.

        `studies` pairs UIDs with hashed IDs. Anonymisers give one study UID to many women, so one with
        no ID of its own shares nothing.
        """
        listed = """SELECT image, patient, said, turn, visit FROM listings
            JOIN images ON images.id = image WHERE study_uid = ?"""
        unlisted = """SELECT images.id FROM exams JOIN images ON exam = exams.id
            WHERE study_uid = ? AND patient_id = ? AND images.id NOT IN (SELECT image FROM listings)"""
        changed: list[int] = []
        for study_uid, patient_id in sorted(set(studies)):
            if not (study_uid and links_visits(patient_id)):
                continue
            rows = self._database.rows(listed, study_uid)
            hers = [row for row in rows if identity_in(row["patient"]).patient_id == patient_id]
            own = [row for row in hers if not Listing.of(row).is_inherited]
            visits = {(Listing.of(row).participant, row["visit"]) for row in own}
            heirs = {row["image"]: row for row in hers if Listing.of(row).is_inherited}
            participant, visit = visits.pop() if len(visits) == 1 else ("", "")
            if not participant:
                for image in heirs:
                    self._listings.remove(image)
                changed += heirs
                continue
            listing = Listing({PARTICIPANT: participant}, is_inherited=True)
            due = [row["id"] for row in self._database.rows(unlisted, study_uid, patient_id)]
            due += [
                image
                for image, row in heirs.items()
                if (Listing.of(row), row["visit"]) != (listing, visit)
            ]
            for image in due:
                self._listings.put(image, listing, visit=visit, study_uid=study_uid)
            changed += due
        return changed

    def strays_among(self, images: Iterable[int]) -> list[StoredImage]:
        """Return those that lie in a participant's exam, and no longer have a participant."""
        statement = """SELECT images.* FROM images JOIN exams ON exams.id = exam
            LEFT JOIN listings ON image = images.id
            WHERE images.id = ? AND exams.participant NOT NULL AND coalesce(listings.participant, '') = ''"""
        return [
            StoredImage.of(row) for image in images for row in self._database.rows(statement, image)
        ]

    def named_by(self, images: Iterable[int]) -> list[str]:
        """Return the participants whom these images are listed under, or are still filed under."""
        statement = """SELECT listings.participant, exams.participant FROM images
            JOIN exams ON exams.id = exam LEFT JOIN listings ON image = images.id WHERE images.id = ?"""
        rows = (row for image in images for row in self._database.rows(statement, image))
        return list(dict.fromkeys(name for row in rows for name in row if name))

    def regroup(self, participants: list[str]) -> None:
        """Group their images as they would be had the manifest come first, keeping the codes."""
        statement = (
            "SELECT DISTINCT patient_id FROM exams WHERE participant = ? AND patient_id > ''"
        )
        ids = {row[0] for each in participants for row in self._database.rows(statement, each)}
        for participant in participants:
            self._regroup(participant)
        ids |= {row[0] for each in participants for row in self._database.rows(statement, each)}
        # Another's link changes if an ID has just stopped being hers alone, or become so.
        statement = "SELECT participant FROM exams WHERE link = ? AND participant NOT NULL"
        others = {row[0] for each in ids for row in self._database.rows(statement, each)}
        for participant in others.union(participants, *map(self._sharing, ids)):
            self._relink(participant)

    def _regroup(self, participant: str) -> None:
        statement = """SELECT id, exam, patient, visit, is_superseded FROM listings
            JOIN images ON id = image WHERE participant = ? ORDER BY id"""
        rows = self._database.rows(statement, participant)
        counted = {row["patient"] for row in rows if not row["is_superseded"]}
        women = self._women(participant, counted)
        groups: dict[tuple[str, _Woman], list[sqlite3.Row]] = defaultdict(list)
        for row in rows:
            # A copy that a corrected one has replaced stays beside that.
            if not row["is_superseded"]:
                groups[row["visit"], women[row["patient"]]].append(row)
        taken: set[int] = set()
        for (visit, woman), group in groups.items():
            exam = self._exam_of(group, participant, visit, taken)
            taken.add(exam)
            has_own_id = any(_own_id(identity_in(row["patient"])) for row in group)
            statement = """UPDATE exams SET participant = ?, occasion = ?, patient_id = ?, study_uid = ''
                WHERE id = ?"""
            self._database.rows(statement, participant, visit, woman[0] if has_own_id else "", exam)

    def _women(self, participant: str, texts: set[str]) -> dict[str, _Woman]:
        """By each stored identity, whose it is. A file with no ID is the one woman's, if there is one."""
        identities = {text: identity_in(text) for text in texts}
        by_id = defaultdict(set)
        for identity in identities.values():
            by_id[_own_id(identity)].add(identity)
        nameless = by_id.pop("", set())
        woman_of = {
            identity: (patient_id, number)
            for patient_id, own in by_id.items()
            for number, woman in enumerate(women_among(own))
            for identity in woman
        }
        women = set(woman_of.values())
        if len(women) > 1:
            self.doubts[TWO_PATIENTS].add(participant)
        elif len(women_among(replace(each, patient_id="") for each in {*nameless, *woman_of})) > 1:
            self.doubts[TWO_NAMES].add(participant)
        usual = women.pop() if len(women) == 1 else ("", 0)
        return {text: woman_of.get(identity, usual) for text, identity in identities.items()}

    def _exam_of(
        self, group: list[sqlite3.Row], participant: str, visit: str, taken: set[int]
    ) -> int:
        """Return the exam that now holds the group. What was typed for an exam follows only all of it."""
        images = defaultdict(list)
        for row in group:
            images[row["exam"]].append(row["id"])
        statement = "SELECT 1 FROM images WHERE exam = ? AND NOT is_superseded LIMIT 1 OFFSET ?"
        whole = [
            each for each in images if not self._database.rows(statement, each, len(images[each]))
        ]
        statement = "SELECT id FROM exams WHERE participant = ? AND occasion = ? ORDER BY id"
        hers = [
            row[0] for row in self._database.rows(statement, participant, visit) if row[0] in images
        ]
        exam = next((each for each in (*hers, *sorted(whole)) if each not in taken), None)
        exam = exam or self._add(participant, visit)
        for former in images.keys() - {exam}:
            self._exams.keep_output_of(former, exam)
            for image in images[former]:
                self._images.move(image, exam)
            if former in whole:
                self._exams.hand_over_if_empty(former, exam)
        return int(exam)

    def _sharing(self, patient_id: str) -> set[str]:
        """Return two of the participants who have files with this ID, or the only one."""
        statement = (
            f"SELECT DISTINCT participant FROM exams WHERE patient_id = ? AND {_IS_IN_USE} LIMIT 2"
        )
        return {row[0] for row in self._database.rows(statement, patient_id)}

    def _relink(self, participant: str) -> None:
        """Her link is her files' patient ID where that is hers alone, so that unlisted visits join."""
        statement = f"SELECT id, patient_id, link FROM exams WHERE participant = ? AND {_IS_IN_USE}"
        exams = self._database.rows(statement, participant)
        links = {}
        for patient_id in {row["patient_id"] for row in exams} - {""}:
            is_shared = len(self._sharing(patient_id)) > 1
            links[patient_id] = self._link(participant, patient_id) if is_shared else patient_id
            if is_shared:
                self.doubts[TWO_PARTICIPANTS].add(participant)
        links[""] = next(iter(links.values())) if len(links) == 1 else self._link(participant)
        for row in exams:
            if row["link"] != links[row["patient_id"]]:
                self._exams.link_to(row["id"], links[row["patient_id"]])


def _own_id(identity: Identity) -> str:
    return identity.patient_id if links_visits(identity.patient_id) else ""
