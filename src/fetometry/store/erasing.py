"""Finding every trace of some exams in the store, and erasing them."""

import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from fetometry.biometry.record import Record
from fetometry.exams.facts import exam_code
from fetometry.store import layout
from fetometry.store.changes import Changes
from fetometry.store.database import Database
from fetometry.store.history import picture_key
from fetometry.store.images import Images, StoredImage, image_code
from fetometry.store.listings import Listings
from fetometry.store.manifest_rows import ManifestRows
from fetometry.store.outbox import Outbox
from fetometry.store.publications import Publication, Publications
from fetometry.tables.reading import comparable

_PICTURE = re.compile(
    rf"(?:{layout.OVERLAYS}|{layout.MASKS}|{layout.MARGINALS}|{layout.TAUGHT_MASKS})"
    r"/(.+?)(?:\.frames/\d+)?\.png",
    re.DOTALL,
)
_CODE = re.compile(rb"(?:exam|image)-\d+")


@dataclass(frozen=True)
class Traces:
    """`records` are those of pictures that no other exam has, and `stems` name their files' pictures.

    `outputs` has the hashes of what was written about them, by name.
    """

    exams: list[int]
    images: list[StoredImage]
    records: list[Record]
    stems: set[str]
    outputs: dict[str, set[str]]

    @cached_property
    def _codes(self) -> set[bytes]:
        codes = *map(exam_code, self.exams), *(image_code(each.id) for each in self.images)
        return {code.encode() for code in codes}

    def are_named_in(self, content: bytes) -> bool:
        """Return whether any of their exam or image codes is in it."""
        return not self._codes.isdisjoint(_CODE.findall(content))


def traces_of(database: Database, exams: list[int]) -> Traces:
    statement = "SELECT * FROM images WHERE exam IN (SELECT value FROM json_each(?))"
    rows = database.rows(statement, json.dumps(exams))
    images = list(map(StoredImage.of, rows))
    statement = """SELECT 1 FROM images WHERE digest = ? AND known_as = ?
        AND exam NOT IN (SELECT value FROM json_each(?))"""
    records = [
        record
        for row, image in zip(rows, images, strict=True)
        if not database.rows(statement, row["digest"], row["known_as"], json.dumps(exams))
        for record in image.records
    ]
    stems = _stems(database, images)
    return Traces(exams, images, records, stems, _outputs(database, exams, images, records, stems))


def _stems(database: Database, images: list[StoredImage]) -> set[str]:
    """Return the names of the pictures that were made from files in any of their places."""
    statement = "SELECT path FROM former_paths WHERE image = ?"
    paths = {row["path"] for image in images for row in database.rows(statement, image.id)}
    paths.update(os.fsencode(image.path) for image in images)
    rows = database.rows("SELECT name, owner FROM output_names")
    return {os.fsdecode(row["name"]) for row in rows if row["owner"] in paths}


def _outputs(
    database: Database,
    exams: list[int],
    images: list[StoredImage],
    records: list[Record],
    stems: set[str],
) -> dict[str, set[str]]:
    codes = set(map(exam_code, exams))
    own = {image.id for image in images}
    statement = (
        "SELECT json_extract(state, '$.file') FROM steps WHERE kind = 'mask' AND picture = ?"
    )
    taught = {row[0] for record in records for row in database.rows(statement, picture_key(record))}
    outputs = defaultdict(set)
    for row in database.rows("SELECT * FROM outputs"):
        name = os.fsdecode(row["path"])
        picture = _PICTURE.fullmatch(name)
        is_by_name = layout.exam_of_output(name) in codes or (
            picture and comparable(picture[1]) in stems
        )
        if row["image"] in own or (row["image"] is None and (is_by_name or name in taught)):
            outputs[name].add(row["sha256"])
    return dict(outputs)


def erase_rows(database: Database, traces: Traces) -> None:
    """Within the caller's transaction. Their patients' other visits are left stale."""
    images = Images(database)
    listings = list(filter(None, (Listings(database).get(image.id) for image in traces.images)))
    for image in traces.images:
        statement = """DELETE FROM arrivals
            WHERE (digest, known_as) = (SELECT digest, known_as FROM images WHERE id = ?)"""
        database.rows(statement, image.id)
        images.remove(image.id)
    ManifestRows(database).remove_with(listings)
    for record in traces.records:
        _erase_reviews(database, record)
    for exam in traces.exams:
        Changes(database).mark_exam(exam)
        Publications(database).put(exam, Publication())
        Outbox(database).withdraw(exam)
        database.rows("DELETE FROM statements WHERE exam = ?", exam)
        database.rows("DELETE FROM exams WHERE id = ?", exam)
    for name, hashes in traces.outputs.items():
        for sha256 in hashes:
            database.rows(
                "DELETE FROM outputs WHERE path = ? AND sha256 = ?", os.fsencode(name), sha256
            )
    for stem in traces.stems:
        database.rows("DELETE FROM output_names WHERE name = ?", os.fsencode(stem))
    for row in database.rows("SELECT name FROM structures"):
        name = os.fsdecode(row["name"])
        # A taught mask's sizes go by its file.
        taught = _PICTURE.fullmatch(name)
        stems = {comparable(name), comparable(taught[1] if taught else name)}
        if name in traces.outputs or stems & traces.stems:
            database.rows("DELETE FROM structures WHERE name = ?", row["name"])


def _erase_reviews(database: Database, record: Record) -> None:
    """Remove the picture's decisions, drafts, fetus and taught masks, under whatever name it had."""
    statement = "DELETE FROM steps WHERE kind IN ('calipers', 'mask') AND picture = ?"
    database.rows(statement, picture_key(record))
    database.rows("DELETE FROM assignments WHERE picture = ?", picture_key(record))
    name = os.fsencode(os.path.basename(record.file or ""))
    statement = (
        "DELETE FROM decisions WHERE digest = ?1 AND (coalesce(name, ?2) = ?2 OR instance_uid = ?3)"
    )
    database.rows(statement, record.digest, name, record.header.instance_uid)
