"""The stored images and their automatic records."""

import json
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from fetometry.biometry.record import Record
from fetometry.store.database import Database
from fetometry.store.identity import Owner

PAGE_ROWS = 500


def file_state(path: str | bytes) -> str:
    """A file's size and time, which change when it does; empty for one that is not there."""
    try:
        state = os.stat(path)
    except OSError:
        return ""
    return f"{state.st_size} {state.st_mtime_ns}"


def place_of(path: str) -> tuple[bytes, bytes]:
    """The folder and the name, as the store keeps them."""
    return os.path.split(os.fsencode(path))


def path_of_row(row: sqlite3.Row) -> str:
    return os.fsdecode(os.path.join(row["folder"], row["name"]))


def exam_code(exam: int) -> str:
    return f"exam-{exam:04d}"


def exam_id(code: str) -> int:
    return int(code.removeprefix("exam-"))


@dataclass(frozen=True)
class Sighting:
    """A file as it was measured. `path` is absolute, and `stamp` stands for the options."""

    path: str
    state: str | None
    stamp: str | None
    owner: Owner
    records: list[Record]

    @property
    def digest(self) -> str:
        return " ".join(record.digest or "" for record in self.records)

    @property
    def identities(self) -> tuple[bytes, bytes]:
        """What it is known by, and the name that version 1 would have known it by."""
        _, name = place_of(self.path)
        instance_uid = self.records[0].header.instance_uid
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

    def records(self, image: int) -> list[Record]:
        """One for each panel, or none if another run has since replaced the image."""
        rows = self._database.rows("SELECT id, exam, records FROM images WHERE id = ?", image)
        return [record for row in rows for record in _records(row)]

    def pages(self) -> Iterator[list[tuple[str, Record]]]:
        """Every record with its file's absolute path, a few hundred at a time."""
        last = 0
        statement = "SELECT * FROM images WHERE id > ? ORDER BY id LIMIT ?"
        while rows := self._database.rows(statement, last, PAGE_ROWS):
            yield [(path_of_row(row), record) for row in rows for record in _records(row)]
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
            records=json.dumps([record.to_json() for record in sighting.records]),
        )


def _records(row: sqlite3.Row) -> list[Record]:
    records = []
    for stored in json.loads(row["records"]):
        panel_suffix = f"-{stored['panel'] + 1}" if stored["panel"] else ""
        stored["image_code"] = f"image-{row['id']:04d}{panel_suffix}"
        stored["exam_code"] = exam_code(row["exam"])
        records.append(Record.from_json(stored))
    return records
