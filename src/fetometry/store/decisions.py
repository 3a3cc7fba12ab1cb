"""Reviewers' decisions. They are kept apart from the records, so measuring again cannot undo them."""

import json
import os
import sqlite3
from dataclasses import asdict
from datetime import UTC, datetime

from fetometry.biometry.decision import Decision
from fetometry.biometry.record import Record
from fetometry.reasons import Reason
from fetometry.store.changes import Changes
from fetometry.store.database import Database


class Decisions:
    """The last decision on a picture counts, and earlier ones are its history.

    A picture is its panel's pixels, with its file's name or SOP Instance UID. So a decision follows
    an archive that moves, and never applies to a file whose content has changed.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def are_any(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM decisions LIMIT 1"))

    def mention(self, digest: str | None) -> bool:
        """Whether any is about these pixels. For most there is none, which is quick to find out."""
        return bool(self._database.rows("SELECT 1 FROM decisions WHERE digest = ? LIMIT 1", digest))

    def get(self, record: Record) -> Decision | None:
        return _decision(self._latest(record))

    def latest_id(self, record: Record) -> int:
        """It changes with every decision on this picture, and is 0 before the first."""
        latest = self._latest(record)
        return int(latest["id"]) if latest else 0

    def applied(self, record: Record) -> Record:
        """The automatic `record`, as it stands after review."""
        latest = self._latest(record)
        if latest and latest["is_unreadable"]:
            # It may have been a rejection, so the automatic value must not count.
            return record.declined(Reason.DECISION_UNREADABLE)
        decision = _decision(latest)
        return decision.apply(record) if decision else record

    def save(self, record: Record, decision: Decision | None) -> None:
        """None withdraws the decision. It is on the disk when this returns."""
        with self._database.writing():
            Changes(self._database).mark_picture(record.digest or "", record.panel)
            self._database.insert(
                "decisions",
                digest=record.digest,
                panel=record.panel,
                name=_name(record),
                instance_uid=record.header.instance_uid,
                time=datetime.now(UTC).isoformat(timespec="seconds"),
                decision=decision and json.dumps(asdict(decision)),
                automatic=json.dumps(record.to_json()["measurements"]),
            )

    def _latest(self, record: Record) -> sqlite3.Row | None:
        if not self.mention(record.digest):
            return None
        statement = """SELECT id, decision, is_unreadable FROM decisions
            WHERE digest = ?1 AND coalesce(panel, ?2) = ?2
                AND (coalesce(name, ?3) = ?3 OR instance_uid = ?4)
            ORDER BY line IS NULL DESC, line DESC, id DESC LIMIT 1"""
        picture = record.digest, record.panel, _name(record), record.header.instance_uid
        return next(iter(self._database.rows(statement, *picture)), None)


def _name(record: Record) -> bytes:
    return os.fsencode(os.path.basename(record.file or ""))


def _decision(row: sqlite3.Row | None) -> Decision | None:
    if row is None or row["decision"] is None:
        return None
    return Decision.from_json(json.loads(row["decision"]))
