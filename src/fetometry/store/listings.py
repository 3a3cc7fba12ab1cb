"""What manifests say of each image. It stays with the image, wherever its file goes."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fetometry.exams.supplied import Statement
from fetometry.store.changes import Changes
from fetometry.store.database import Database

PARTICIPANT = "participant"
# A title screen can recur in every exam, so only so many of its copies are tried.
MAX_COPIES = 100


@dataclass(frozen=True)
class Listing:
    """One image's rows of a manifest, merged.

    `cells` has the participant and the user's own columns. `dates` are fields of `Supplied`. The two
    references are the audit's columns, from the file's own row and from rows for several files.

    `source` names the manifest, `keys` are its rows for several files, and `turn` is as in
    `Statement`. An inherited listing is that of the rest of the file's study.
    """

    cells: dict[str, str] = field(default_factory=dict)
    dates: dict[str, Any] = field(default_factory=dict)
    mm_per_px: float | None = None
    fetus: str | None = None
    image_reference: dict[str, Any] = field(default_factory=dict)
    exam_reference: dict[str, Any] = field(default_factory=dict)
    source: str = ""
    keys: list[str] = field(default_factory=list)
    is_inherited: bool = False
    turn: int = field(default=0, compare=False)

    @property
    def participant(self) -> str:
        return self.cells.get(PARTICIPANT, "")

    @classmethod
    def of(cls, row: sqlite3.Row) -> Listing:
        return cls(**json.loads(row["said"]), turn=row["turn"])


class Listings:
    """Every change is made within the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._changes = Changes(database)

    def are_any(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM listings LIMIT 1"))

    def get(self, image: int) -> Listing | None:
        rows = self._database.rows("SELECT said, turn FROM listings WHERE image = ?", image)
        return next(map(Listing.of, rows), None)

    def put(self, image: int, listing: Listing, *, visit: str, study_uid: str) -> None:
        """`visit` is what the files of one of the participant's exams share."""
        said = {name: value for name, value in vars(listing).items() if value and name != "turn"}
        name = self._database.value("SELECT name FROM images WHERE id = ?", image)
        self._database.insert(
            "listings",
            image=image,
            turn=listing.turn,
            participant=listing.participant,
            visit=visit,
            study_uid=study_uid,
            scaled_name=name if listing.mm_per_px else None,
            columns=json.dumps(list(listing.cells)),
            said=json.dumps(said),
        )
        self._changes.mark_image(image)

    def remove(self, image: int) -> None:
        self._database.rows("DELETE FROM listings WHERE image = ?", image)
        self._changes.mark_image(image)

    def give_a_scale_to(self, name: str) -> bool:
        """Return whether one gives a scale to a file of this name, in any folder."""
        statement = "SELECT 1 FROM listings WHERE scaled_name = ? LIMIT 1"
        return bool(self._database.rows(statement, os.fsencode(name)))

    def of_copies(self, digest: str, path: str, known_as: bytes) -> list[sqlite3.Row]:
        """Return the listed images with these pixels at this path or, failing that, anywhere."""
        folder, name = os.path.split(os.fsencode(path))
        select = "SELECT folder, name, state, shows_ultrasound, said, turn FROM images"
        here = f"""{select} INDEXED BY images_by_place JOIN listings ON image = id
            WHERE folder = ? AND name = ? AND digest = ?"""
        anywhere = f"""{select} INDEXED BY images_by_content JOIN listings ON image = id
            WHERE digest = ? AND (known_as = ? OR name = ?) LIMIT {MAX_COPIES}"""
        return self._database.rows(here, folder, name, digest) or self._database.rows(
            anywhere, digest, known_as, name
        )

    def images_below(self, folder: str) -> list[sqlite3.Row]:
        """Return where each listed image in a folder, at any depth, was last seen."""
        own = os.fsencode(folder)
        below = own + os.fsencode(os.sep)
        statement = """SELECT folder, name, state FROM images JOIN listings ON image = id
            WHERE folder = ? OR (folder >= ? AND folder < ?)"""
        return self._database.rows(statement, own, below, own + bytes([below[-1] + 1]))

    def columns(self) -> list[str]:
        """Return the headings that come through to the tables, the participant's first."""
        rows = self._database.rows("SELECT DISTINCT columns FROM listings ORDER BY columns")
        headings = dict.fromkeys(heading for row in rows for heading in json.loads(row[0]))
        return sorted(headings, key=lambda heading: heading != PARTICIPANT)

    def cells_between(self, first: int, last: int) -> dict[int, dict[str, str]]:
        """Return the cells of the images with these ids, or any between."""
        statement = "SELECT image, said, turn FROM listings WHERE image BETWEEN ? AND ?"
        rows = self._database.rows(statement, first, last)
        return {row["image"]: Listing.of(row).cells for row in rows}

    def of_exam(self, exam: int) -> dict[int, Listing]:
        statement = """SELECT image, said, turn FROM images JOIN listings ON image = id
            WHERE exam = ? AND NOT is_superseded"""
        return {row["image"]: Listing.of(row) for row in self._database.rows(statement, exam)}

    def statements(self, exam: int) -> list[Statement]:
        """Return an exam's dates, by turn. Where one manifest's rows differ, neither counts."""
        return [
            Statement(turn, agreed)
            for turn, values in self._dates_by_turn(exam).items()
            if (agreed := {name: min(each) for name, each in values.items() if len(each) == 1})
        ]

    def disagree(self, exam: int) -> bool:
        turns = self._dates_by_turn(exam).values()
        return any(len(each) > 1 for values in turns for each in values.values())

    def _dates_by_turn(self, exam: int) -> dict[int, dict[str, set[Any]]]:
        statement = """SELECT DISTINCT turn, said ->> 'dates' AS dates FROM images
            JOIN listings ON image = id WHERE exam = ? AND NOT is_superseded AND dates NOT NULL"""
        by_turn: dict[int, dict[str, set[Any]]] = defaultdict(lambda: defaultdict(set))
        for row in self._database.rows(statement, exam):
            for name, value in json.loads(row["dates"]).items():
                by_turn[row["turn"]][name].add(value)
        return by_turn

    def restate(self, images: Iterable[int], turn: int) -> None:
        """Make their dates the last word again."""
        for image in images:
            statement = "UPDATE listings SET turn = ? WHERE image = ? RETURNING 1"
            if self._database.rows(statement, turn, image):
                self._changes.mark_image(image)

    def clear_dates(self, exam: int) -> None:
        """The day of the scan stays, as it is what makes the exam."""
        cleared = "json_remove(said, '$.dates.lmp', '$.dates.edd', '$.dates.crl_mm')"
        statement = f"""UPDATE listings SET said = {cleared} WHERE json(said) != {cleared}
            AND image IN (SELECT id FROM images WHERE exam = ?) RETURNING 1"""
        if self._database.rows(statement, exam):
            self._changes.mark_exam(exam)


def cells_of_fetus(listings: Sequence[Listing], fetus: str | None) -> dict[str, str]:
    """Return the cells of one row of exams.csv. Where its files' differ, each value is given once."""
    values: dict[str, set[str]] = defaultdict(set)
    for listing in sorted(listings, key=lambda each: list(each.cells)):
        is_another_twins = fetus and listing.fetus not in (None, fetus)
        for heading, text in listing.cells.items():
            if text and (heading == PARTICIPANT or not is_another_twins):
                values[heading].add(text)
    return {heading: " | ".join(sorted(texts)) for heading, texts in values.items()}
