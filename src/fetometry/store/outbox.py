"""The queue of DICOM objects for the PACS. Whichever program publishes an exam adds to it."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fetometry.store.changes import Changes
from fetometry.store.database import Database

# The counter that tells whether index.html has the service's present state.
SERVICE_REVISION = "service revision"
_PACS_PROBLEM = "pacs problem"
_STRUCTURED_REPORT = "1.2.840.10008.5.1.4.1.1.88.33"


@dataclass(frozen=True)
class Outgoing:
    """One of an exam's objects. `content` is its file, or None where it has been queued before."""

    instance_uid: str
    class_uid: str
    content: bytes | None


class Queued(NamedTuple):
    """`refusals` counts the times that the PACS has refused it."""

    id: int
    exam: int
    class_uid: str
    refusals: int


class Backlog(NamedTuple):
    """One exam's objects that wait, and why any of them was refused or could not be made."""

    exam: int
    objects: int
    problem: str | None


class Outbox:
    """A sent object leaves its UID behind, so that it is never queued again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def enrol(self, exam: int) -> None:
        """Have this exam's results queued from now on."""
        statement = "INSERT OR IGNORE INTO pacs_exams (exam) VALUES (?) RETURNING 1"
        if self._database.rows(statement, exam):
            Changes(self._database).mark_exam(exam)

    def known_uids(self, exam: int) -> frozenset[str] | None:
        """Return the UIDs of its sent and waiting objects, or None if it is not for the PACS."""
        if not self._database.rows("SELECT 1 FROM pacs_exams WHERE exam = ?", exam):
            return None
        rows = self._database.rows("SELECT instance_uid FROM outbox WHERE exam = ?", exam)
        return frozenset(row["instance_uid"] for row in rows)

    def put(self, exam: int, objects: list[Outgoing], problem: str | None = None) -> None:
        """Queue the exam's present objects, in the caller's transaction.

        Out-of-date ones that still wait are dropped. A structured report stays, since the next
        names it as its predecessor.
        """
        statement = """DELETE FROM outbox
            WHERE exam = ? AND content IS NOT NULL AND class_uid != ?
            AND instance_uid NOT IN (SELECT value FROM json_each(?))"""
        present = json.dumps([each.instance_uid for each in objects])
        self._database.rows(statement, exam, _STRUCTURED_REPORT, present)
        for each in objects:
            if each.content is not None:
                self._database.rows(
                    """INSERT OR IGNORE INTO outbox (exam, instance_uid, class_uid, content)
                    VALUES (?, ?, ?, ?)""",
                    exam,
                    each.instance_uid,
                    each.class_uid,
                    zlib.compress(each.content, 1),
                )
        self._database.rows("UPDATE pacs_exams SET problem = ? WHERE exam = ?", problem, exam)
        self._database.revise(SERVICE_REVISION)

    def withdraw(self, exam: int) -> int:
        """Drop all of an exam that has gone, and return how many objects had been sent."""
        statement = "DELETE FROM outbox WHERE exam = ? RETURNING content IS NULL"
        sent = sum(row[0] for row in self._database.rows(statement, exam))
        if self._database.rows("DELETE FROM pacs_exams WHERE exam = ? RETURNING 1", exam):
            self._database.revise(SERVICE_REVISION)
        return sent

    def due(self, now_s: float, count: int) -> list[Queued]:
        """Return up to `count` objects that may be sent now: those never refused first, in their order."""
        statement = """SELECT id, exam, class_uid, refusals FROM outbox
            WHERE content IS NOT NULL AND retry_s <= ? ORDER BY retry_s, id LIMIT ?"""
        return [Queued(*row) for row in self._database.rows(statement, now_s, count)]

    def content(self, queued: Queued) -> bytes | None:
        """Return its file, or None if it has since been dropped."""
        packed = self._database.value("SELECT content FROM outbox WHERE id = ?", queued.id)
        return packed and zlib.decompress(packed)

    def note_sent(self, sent: Iterable[Queued]) -> None:
        with self._database.writing():
            for each in sent:
                statement = "UPDATE outbox SET content = NULL, problem = NULL WHERE id = ?"
                self._database.rows(statement, each.id)
            self._database.revise(SERVICE_REVISION)

    def note_refused(self, refusals: Iterable[tuple[Queued, str, float]]) -> None:
        """Note for each object why it was refused, and the Unix time of its next try."""
        statement = (
            "UPDATE outbox SET refusals = refusals + 1, problem = ?, retry_s = ? WHERE id = ?"
        )
        with self._database.writing():
            for queued, problem, retry_s in refusals:
                self._database.rows(statement, problem, retry_s, queued.id)
            self._database.revise(SERVICE_REVISION)

    def drop(self, unwanted: Iterable[Queued]) -> None:
        with self._database.writing():
            for each in unwanted:
                self._database.rows("DELETE FROM outbox WHERE id = ?", each.id)
            self._database.revise(SERVICE_REVISION)

    def retry_all_now(self) -> None:
        self._database.rows("UPDATE outbox SET retry_s = 0 WHERE content IS NOT NULL")

    @property
    def pacs_problem(self) -> str | None:
        """Why the PACS could not be reached at the last try."""
        return self._database.fact(_PACS_PROBLEM)

    def note_pacs_problem(self, problem: str | None) -> None:
        if problem != self.pacs_problem:
            with self._database.writing():
                self._database.set_fact(_PACS_PROBLEM, problem)
                self._database.revise(SERVICE_REVISION)

    def sent_count(self) -> int:
        statement = """SELECT (SELECT count(*) FROM outbox)
            - (SELECT count(*) FROM outbox WHERE content IS NOT NULL)"""
        return int(self._database.value(statement))

    def backlog(self) -> list[Backlog]:
        """Return each exam that the PACS lacks something of, in the order of their codes."""
        statement = """SELECT exam, sum(objects), max(problem) FROM (
                SELECT exam, 1 AS objects, problem FROM outbox WHERE content IS NOT NULL
                UNION ALL SELECT exam, 0, problem FROM pacs_exams WHERE problem IS NOT NULL
            ) GROUP BY exam ORDER BY exam"""
        return [Backlog(*row) for row in self._database.rows(statement)]
