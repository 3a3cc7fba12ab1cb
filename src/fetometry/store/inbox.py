"""The objects that `serve` has received, and the studies that may have more to come."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum

from fetometry.store.database import Database
from fetometry.store.outbox import SERVICE_REVISION


class State(StrEnum):
    """`OTHER` is for a class that is not measured, and `OWN` for our results sent back.

    `REPLACED` is for an object that has since come again with other bytes.
    """

    WAITING = "waiting"
    MEASURED = "measured"
    FAILED = "failed"
    OTHER = "other"
    OWN = "own"
    REPLACED = "replaced"


@dataclass(frozen=True)
class Received:
    """`name` is its path below the results folder, and `arrived_s` is in Unix time.

    `study` is a keyed hash of its study's UID and its patient's ID, and `patient` one of that ID.
    """

    name: str
    study: str
    patient: str
    arrived_s: float
    state: str
    image: int | None = None
    problem: str | None = None


@dataclass(frozen=True)
class OpenStudy:
    """A study that has had an object since its last report. `last_arrived_s` is in Unix time."""

    study: str
    study_uid: str
    last_arrived_s: float
    waiting: int


_COLUMNS = "name, study, patient, arrived_s, state, image, problem"


class Inbox:
    """Changes are made in the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, received: Received, study_uid: str) -> None:
        """Note an object, in the place of any of the same name. One that waits opens its study."""
        self._database.insert("received", **asdict(received), is_kept=True)
        self._database.revise(SERVICE_REVISION)
        if received.state == State.WAITING:
            self._database.insert(
                "open_studies",
                study=received.study,
                study_uid=study_uid,
                last_arrived_s=received.arrived_s,
            )

    def get(self, name: str) -> Received | None:
        return next(iter(self._where("name = ?", name)), None)

    def open_studies(self) -> list[OpenStudy]:
        """Return them, the longest quiet first."""
        statement = """SELECT *, (
                SELECT count(*) FROM received WHERE study = open_studies.study AND state = ?
            ) FROM open_studies ORDER BY last_arrived_s"""
        return [OpenStudy(*row) for row in self._database.rows(statement, State.WAITING)]

    def of_study(self, study: str) -> list[Received]:
        return self._where("study = ? ORDER BY arrived_s", study)

    def settle(self, received: Received, image: int | None, problem: str | None) -> None:
        """Note what came of measuring it, unless a new version has come meanwhile."""
        state = State.FAILED if problem else State.MEASURED if image else State.OTHER
        statement = """UPDATE received SET state = ?, image = ?, problem = ?
            WHERE name = ? AND arrived_s = ?"""
        self._database.rows(statement, state, image, problem, received.name, received.arrived_s)
        self._database.revise(SERVICE_REVISION)

    def close(self, study: OpenStudy) -> None:
        """Let its patient be published, unless more of it has come meanwhile."""
        statement = """DELETE FROM open_studies WHERE study = ?1
            AND NOT EXISTS (SELECT 1 FROM received WHERE study = ?1 AND state = ?2)"""
        self._database.rows(statement, study.study, State.WAITING)
        self._database.revise(SERVICE_REVISION)

    def held_links(self) -> set[str]:
        """Return the patients who have an open study, and whose reports would so be incomplete."""
        statement = """SELECT link FROM open_studies CROSS JOIN exams USING (study_uid)
            WHERE study_uid > ''"""
        return {row["link"] for row in self._database.rows(statement)}

    def counts(self) -> dict[str, int]:
        """Return how many objects are in each state."""
        rows = self._database.rows("SELECT state, count(*) FROM received GROUP BY state")
        return {row[0]: row[1] for row in rows}

    def latest_failures(self, count: int) -> list[Received]:
        return self._where("state = ? ORDER BY arrived_s DESC LIMIT ?", State.FAILED, count)

    def finished_before(self, time_s: float, count: int) -> list[Received]:
        """Return up to `count` kept files that came before then, and that no report waits for."""
        condition = """is_kept AND arrived_s < ?
            AND study NOT IN (SELECT study FROM open_studies)
            AND NOT EXISTS (
                SELECT 1 FROM images JOIN exams ON exams.id = exam JOIN stale USING (link)
                WHERE images.id = received.image
            ) LIMIT ?"""
        return self._where(condition, time_s, count)

    def note_expired(self, name: str) -> None:
        self._database.rows("UPDATE received SET is_kept = 0 WHERE name = ?", name)

    def of_patient(self, patient: str) -> list[Received]:
        """Return all that came under this hashed ID."""
        return self._where("patient = ?", patient)

    def studies_of(self, images: Iterable[int]) -> set[str]:
        condition = "image IN (SELECT value FROM json_each(?))"
        return {each.study for each in self._where(condition, json.dumps(list(images)))}

    def remove(self, received: Received) -> None:
        self._database.rows("DELETE FROM received WHERE name = ?", received.name)
        statement = """DELETE FROM open_studies
            WHERE study = ?1 AND NOT EXISTS (SELECT 1 FROM received WHERE study = ?1)"""
        self._database.rows(statement, received.study)
        self._database.revise(SERVICE_REVISION)

    def _where(self, condition: str, *values: object) -> list[Received]:
        rows = self._database.rows(f"SELECT {_COLUMNS} FROM received WHERE {condition}", *values)
        return [Received(*row) for row in rows]
