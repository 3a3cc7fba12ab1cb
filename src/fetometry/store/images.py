"""The stored images and their automatic records."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from fetometry.biometry.record import Record
from fetometry.exams.exam import exam_code
from fetometry.scans.scanner_report import ScannerReport
from fetometry.store.database import Database
from fetometry.store.identity import Owner

PAGE_ROWS = 500
_SEPARATOR = os.fsencode(os.sep)


def place_of(path: str) -> tuple[bytes, bytes]:
    """The folder and the name, as the store keeps them."""
    return os.path.split(os.fsencode(path))


def path_of_row(row: sqlite3.Row) -> str:
    return os.fsdecode(row["folder"].rstrip(_SEPARATOR) + _SEPARATOR + row["name"])


def exam_id(code: str) -> int:
    return int(code.removeprefix("exam-"))


def image_id(code: str) -> int:
    """Every panel of an image has the same."""
    return int(code.split("-")[1])


@dataclass(frozen=True)
class Sighting:
    """A file as it was measured. `path` is absolute, and `stamp` stands for the options."""

    path: str
    state: str | None
    stamp: str | None
    owner: Owner
    records: list[Record]
    worksheet: ScannerReport | None = None

    @property
    def digest(self) -> str:
        if self.worksheet:
            return hashlib.sha256(ascii(self.worksheet.sizes_mm).encode()).hexdigest()
        return " ".join(record.digest or "" for record in self.records)

    @property
    def identities(self) -> tuple[bytes, bytes]:
        """What it is known by, and the name that version 1 would have known it by."""
        _, name = place_of(self.path)
        instance_uid = (self.worksheet or self.records[0]).header.instance_uid
        return instance_uid.encode(errors="replace") if instance_uid else name, name

    @property
    def shows_ultrasound(self) -> bool:
        return any(record.shows_ultrasound for record in self.records)


class Images:
    def __init__(self, database: Database) -> None:
        self._database = database

    def is_empty(self) -> bool:
        return self._database.value("SELECT id FROM images LIMIT 1") is None

    def find(self, path: str, state: str, stamp: str) -> int | None:
        """The id of the image that was measured from this very file, with these options."""
        statement = (
            "SELECT id FROM images WHERE folder = ? AND name = ? AND state = ? AND stamp = ?"
        )
        return self._database.value(statement, *place_of(path), state, stamp)

    def row(self, image: int) -> sqlite3.Row | None:
        """None if another run has since replaced the image."""
        statement = "SELECT id, exam, records, worksheet FROM images WHERE id = ?"
        return next(iter(self._database.rows(statement, image)), None)

    def path(self, image: int) -> str | None:
        """Where it was last seen."""
        rows = self._database.rows("SELECT folder, name FROM images WHERE id = ?", image)
        return next(map(path_of_row, rows), None)

    def of_exam(self, exam: int) -> list[int]:
        rows = self._database.rows("SELECT id FROM images WHERE exam = ? ORDER BY id", exam)
        return [row["id"] for row in rows]

    def pages(self) -> Iterator[list[tuple[str, str]]]:
        """Every record as a line of JSON, with its file's absolute path, a few hundred at a time."""
        last = 0
        statement = (
            "SELECT id, exam, folder, name, records FROM images WHERE id > ? ORDER BY id LIMIT ?"
        )
        while rows := self._database.rows(statement, last, PAGE_ROWS):
            yield [(path_of_row(row), line) for row in rows for line in _lines(row)]
            last = rows[-1]["id"]

    def put(self, sighting: Sighting, *, image: int | None, exam: int, revision: int) -> int:
        """Store it under the id `image`, or under a new one, and return that id."""
        folder, name = place_of(sighting.path)
        return self._database.insert(
            "images",
            id=image,
            exam=exam,
            digest=sighting.digest,
            identity=sighting.identities[0],
            folder=folder,
            name=name,
            state=sighting.state,
            stamp=sighting.stamp,
            revision=revision,
            shows_ultrasound=sighting.shows_ultrasound,
            records="\n".join(map(_line_without_codes, sighting.records)),
            worksheet=sighting.worksheet and json.dumps(asdict(sighting.worksheet)),
        )


def records_in(row: sqlite3.Row) -> list[Record]:
    """One for each panel."""
    return [Record.from_json(json.loads(line)) for line in _lines(row)]


def scanner_report_in(row: sqlite3.Row) -> ScannerReport | None:
    return ScannerReport.from_json(json.loads(row["worksheet"])) if row["worksheet"] else None


def extended(line: str, members: str) -> str:
    """A JSON object with more members. Parsing it to add them would double an export's time."""
    return f"{line[:-1]}, {members}}}"


def _line_without_codes(record: Record) -> str:
    """The codes come from the row, as an image can move to another exam."""
    stored = record.to_json()
    del stored["image_code"], stored["exam_code"]
    return json.dumps(stored)


def _lines(row: sqlite3.Row) -> Iterator[str]:
    exam = exam_code(row["exam"])
    for panel, line in enumerate(row["records"].splitlines()):
        image = f"image-{row['id']:04d}-{panel + 1}" if panel else f"image-{row['id']:04d}"
        yield extended(line, f'"image_code": "{image}", "exam_code": "{exam}"')
