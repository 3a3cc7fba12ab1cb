"""What publishing needs of an image besides its records: crops, a name, and a DICOM header."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fetometry.biometry.record import Record
from fetometry.scans.crops import Crop
from fetometry.scans.scan import Patient
from fetometry.store.database import Database


class CropKey(NamedTuple):
    """`shows` is the frame and what is cut from it, so moved calipers never get an old crop."""

    digest: str
    shows: str

    @classmethod
    def of(cls, record: Record, *, whole_field: bool) -> CropKey:
        ends = sorted([round(x), round(y)] for each in record.points.values() for x, y in each)
        shows = [record.frame, None] if whole_field else [record.frame, ends, "surround"]
        return cls(record.digest or "", json.dumps(shows))

    @property
    def without_surround(self) -> CropKey:
        """The key of the narrower crop that a store of version 3 has in its place."""
        return self._replace(shows=json.dumps(json.loads(self.shows)[:2]))


@dataclass(frozen=True)
class Attached:
    """`patient` and `header` can be read, so they are kept only for output that needs them."""

    crops: dict[CropKey, Crop] = field(default_factory=dict)
    patient: Patient | None = None
    header: bytes | None = None


class Attachments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, image: int, attached: Attached) -> None:
        """Add to what is kept of the image."""
        for key, crop in attached.crops.items():
            statement = "DELETE FROM crops WHERE digest = ? AND shows = ?"
            self._database.rows(statement, *key.without_surround)
            self._database.insert(
                "crops", **key._asdict(), box=json.dumps(crop.box), jpeg=crop.jpeg
            )
        if attached.patient:
            patient = json.dumps([attached.patient.id, attached.patient.name])
            self._database.insert("names", image=image, patient=patient)
        if attached.header:
            self._database.insert("headers", image=image, header=attached.header)

    def has_crop(self, key: CropKey) -> bool:
        """A narrower one does not count, so that it is replaced when its file is next at hand."""
        return bool(self._database.rows("SELECT 1 FROM crops WHERE digest = ? AND shows = ?", *key))

    def crop(self, key: CropKey) -> Crop | None:
        statement = "SELECT box, jpeg FROM crops WHERE digest = ? AND shows IN (?, ?)"
        for row in self._database.rows(statement, *key, key.without_surround.shows):
            return Crop(tuple(json.loads(row["box"])), row["jpeg"])
        return None

    def patient(self, images: Iterable[int]) -> Patient | None:
        """Return the name and ID of the first of these images that has them."""
        stored = self._first("SELECT patient FROM names WHERE image = ?", images)
        return Patient(*json.loads(stored)) if stored else None

    def header(self, images: Iterable[int]) -> bytes | None:
        return self._first("SELECT header FROM headers WHERE image = ?", images)

    def _first(self, statement: str, images: Iterable[int]) -> Any:
        return next(filter(None, (self._database.value(statement, each) for each in images)), None)

    def remove_header(self, image: int) -> None:
        """Remove the name too."""
        self._database.rows("DELETE FROM names WHERE image = ?", image)
        self._database.rows("DELETE FROM headers WHERE image = ?", image)

    def remove_crops(self, digests: Iterable[str]) -> None:
        for digest in digests:
            self._database.rows("DELETE FROM crops WHERE digest = ?", digest)

    def remove_identifying(self, exam: int) -> None:
        """Remove what only a report that says whose it is can show."""
        for row in self._database.rows("SELECT id, digest FROM images WHERE exam = ?", exam):
            self._database.rows("DELETE FROM names WHERE image = ?", row["id"])
            for digest in row["digest"].split():
                statement = (
                    "DELETE FROM crops WHERE digest = ? AND json_type(shows, '$[1]') = 'null'"
                )
                self._database.rows(statement, digest)
