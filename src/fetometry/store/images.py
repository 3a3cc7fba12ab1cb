"""The stored images with their automatic records, and scanners' reports, which are kept as images."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from fetometry.biometry.record import Record
from fetometry.exams.facts import exam_code
from fetometry.exams.identity import Identity
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from fetometry.store.attachments import Attached, Attachments
from fetometry.store.changes import BLOCK_IMAGES, Changes
from fetometry.store.database import Database

_SEPARATOR = os.fsencode(os.sep)


@dataclass(frozen=True)
class MeasuredFile:
    """`path` is absolute, `state` its size and time, and `stamp` stands for the run's options."""

    path: str
    state: str | None
    stamp: str | None
    identity: Identity
    records: list[Record]
    scanner_report: ScannerReport | None = None
    attached: Attached = field(default_factory=Attached)

    @property
    def header(self) -> Header:
        return (self.scanner_report or self.records[0]).header

    @property
    def digest(self) -> str:
        """Of its pixels, or of a report's sizes. It is empty for a file that failed."""
        if self.scanner_report:
            return digest_of_report(self.scanner_report)
        return " ".join(record.digest or "" for record in self.records if record.is_first_of_panel)

    @property
    def known_as(self) -> tuple[bytes, bytes]:
        """Its SOP Instance UID or else its name; and its name, which is all that version 1 kept."""
        _, name = place_of(self.path)
        instance_uid = self.header.instance_uid
        return instance_uid.encode(errors="replace") if instance_uid else name, name

    @property
    def occasion(self) -> str:
        """What tells a patient's visits apart where they have no study UID."""
        header = self.header
        return (
            "" if header.study_uid else " ".join(filter(None, (header.scan_date, header.accession)))
        )

    @property
    def shows_ultrasound(self) -> bool:
        return any(record.shows_ultrasound for record in self.records)


@dataclass(frozen=True)
class StoredImage:
    """`path` is where it was last seen, and `records` are the automatic ones."""

    id: int
    exam: int
    path: str
    state: str | None
    identity: Identity
    records: list[Record]
    scanner_report: ScannerReport | None

    @property
    def header(self) -> Header:
        return (self.scanner_report or self.records[0]).header

    @property
    def as_file(self) -> MeasuredFile:
        return MeasuredFile(
            self.path, self.state, None, self.identity, self.records, self.scanner_report
        )

    @classmethod
    def of(cls, row: sqlite3.Row) -> StoredImage:
        report = row["scanner_report"] and ScannerReport.from_json(
            json.loads(row["scanner_report"])
        )
        records = list(map(Record.from_json, records_as_json(row)))
        identity = identity_in(row["patient"])
        return cls(
            row["id"], row["exam"], path_of_row(row), row["state"], identity, records, report
        )


class Images:
    """Each change marks what it puts out of date, in the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._changes = Changes(database)
        self._attachments = Attachments(database)

    def is_empty(self) -> bool:
        return self._database.value("SELECT id FROM images LIMIT 1") is None

    def find(self, path: str, state: str, stamp: str) -> int | None:
        """Return the id of the image that was measured from this very file, with these options."""
        statement = (
            "SELECT id FROM images WHERE folder = ? AND name = ? AND state = ? AND stamp = ?"
        )
        return self._database.value(statement, *place_of(path), state, stamp)

    def unchanged_at(self, path: str, state: str) -> int | None:
        """Return the id of the image that was read from this very file, with any options."""
        statement = "SELECT id FROM images WHERE folder = ? AND name = ? AND state = ?"
        return self._database.value(statement, *place_of(path), state)

    def places(self) -> list[tuple[int, str]]:
        """Return each image's id and last path, unless another file has since been read from there."""
        rows = self._database.rows("SELECT id, folder, name FROM images WHERE state NOT NULL")
        return [(row["id"], path_of_row(row)) for row in rows]

    def get(self, image: int) -> StoredImage | None:
        """Return None if another run has since removed it."""
        rows = self._database.rows("SELECT * FROM images WHERE id = ?", image)
        return next(map(StoredImage.of, rows), None)

    def path(self, image: int) -> str | None:
        """Return where it was last seen."""
        rows = self._database.rows("SELECT folder, name FROM images WHERE id = ?", image)
        return next(map(path_of_row, rows), None)

    def at(self, path: str) -> list[sqlite3.Row]:
        """Return every image that was last seen there."""
        statement = "SELECT * FROM images WHERE folder = ? AND name = ? ORDER BY id"
        return self._database.rows(statement, *place_of(path))

    def exams_of(self, images: Iterable[int]) -> list[int]:
        """Return their exams, in the order of the first image of each."""
        statement = """SELECT exam FROM json_each(?) AS given JOIN images ON images.id = given.value
            GROUP BY exam ORDER BY min(given.key)"""
        return [row["exam"] for row in self._database.rows(statement, json.dumps(list(images)))]

    def in_block(self, block: int) -> list[sqlite3.Row]:
        statement = "SELECT id, exam, folder, name, records FROM images WHERE id >= ? AND id < ?"
        return self._database.rows(statement, block * BLOCK_IMAGES, (block + 1) * BLOCK_IMAGES)

    def put(
        self,
        file: MeasuredFile,
        *,
        image: int | None,
        exam: int,
        revision: int,
        is_superseded: bool = False,
    ) -> int:
        """Store it under the id `image`, or under a new one, and return that id."""
        if image is not None:
            self._changes.mark_image(image)
            if (former := self.path(image)) not in (None, file.path):
                self._database.insert("former_paths", image=image, path=os.fsencode(str(former)))
        folder, name = place_of(file.path)
        image = self._database.insert(
            "images",
            id=image,
            exam=exam,
            digest=file.digest,
            known_as=file.known_as[0],
            folder=folder,
            name=name,
            state=file.state,
            stamp=file.stamp,
            revision=revision,
            shows_ultrasound=file.shows_ultrasound,
            records="\n".join(map(_line_without_codes, file.records)),
            scanner_report=file.scanner_report and json.dumps(asdict(file.scanner_report)),
            patient=identity_as_text(file.identity),
            accession=file.header.accession,
            is_superseded=is_superseded,
        )
        self._changes.mark_image(image)
        if not is_superseded:
            self._attachments.put(image, file.attached)
        return image

    def move(self, image: int, exam: int) -> None:
        self._changes.mark_image(image)
        self._database.rows("UPDATE images SET exam = ? WHERE id = ?", exam, image)
        self._changes.mark_image(image)

    def leave_copy(self, image: int) -> None:
        """Add a copy of it to its exam, as of a file that has gone."""
        (row,) = self._database.rows("SELECT * FROM images WHERE id = ?", image)
        copy = self._database.insert("images", **dict(row) | {"id": None, "state": None})
        for listing in self._database.rows("SELECT * FROM listings WHERE image = ?", image):
            self._database.insert("listings", **dict(listing) | {"image": copy})
        self._changes.mark_image(copy)

    def supersede(self, image: int) -> None:
        """Keep its row in the results, but let it count for no one."""
        self._changes.mark_image(image)
        self._database.rows("UPDATE images SET is_superseded = 1 WHERE id = ?", image)
        self._attachments.remove_header(image)

    def remove(self, image: int) -> None:
        digest = self._database.value("SELECT digest FROM images WHERE id = ?", image)
        self._changes.mark_image(image)
        self._attachments.remove_header(image)
        self._database.rows("DELETE FROM former_paths WHERE image = ?", image)
        self._database.rows("DELETE FROM listings WHERE image = ?", image)
        self._database.rows("DELETE FROM images WHERE id = ?", image)
        if not self.has_digest(digest):
            self._attachments.remove_crops(digest.split())

    def has_digest(self, digest: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM images WHERE digest = ? LIMIT 1", digest))


def place_of(path: str) -> tuple[bytes, bytes]:
    """Return the folder and the name, as the store keeps them."""
    return os.path.split(os.fsencode(path))


def path_of_row(row: sqlite3.Row) -> str:
    return os.fsdecode(row["folder"].rstrip(_SEPARATOR) + _SEPARATOR + row["name"])


def image_code(image: int) -> str:
    return f"image-{image:04d}"


def image_id(code: str) -> int:
    """Return the id in an image's code. Every record of an image has the same."""
    return int(code.split("-")[1])


def digest_of_report(report: ScannerReport) -> str:
    return hashlib.sha256(json.dumps(report.sizes_mm, sort_keys=True).encode()).hexdigest()


def identity_as_text(identity: Identity) -> str:
    return "" if identity == Identity() else json.dumps(identity.to_json())


def identity_in(text: str) -> Identity:
    return Identity.from_json(json.loads(text)) if text else Identity()


def records_as_json(row: sqlite3.Row) -> list[dict[str, Any]]:
    """Return the row's records. Their codes are not stored in them, as an image can move."""
    records = [json.loads(line) for line in row["records"].splitlines()]
    image = image_code(row["id"])
    for place, record in enumerate(records, 1):
        record["image_code"] = image if place == 1 else f"{image}-{place}"
        record["exam_code"] = exam_code(row["exam"])
    return records


def _line_without_codes(record: Record) -> str:
    stored = record.to_json()
    del stored["image_code"], stored["exam_code"]
    return json.dumps(stored)
