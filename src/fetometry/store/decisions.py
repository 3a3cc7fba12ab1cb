"""Reviewers' decisions. They are kept apart from the records, so measuring again cannot undo them."""

import json
import os
import sqlite3
from dataclasses import asdict, replace
from datetime import UTC, datetime

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.decision import Decision
from fetometry.biometry.record import Record, Verdict
from fetometry.reasons import Reason
from fetometry.store.changes import Changes
from fetometry.store.database import Database


class Decisions:
    """The last decision on a picture counts, and earlier ones are its history.

    A picture is its panel's pixels, with its file's name or SOP Instance UID. So a decision follows
    an archive that moves, and never applies to a file whose content has changed.
    Each plane of a cine loop has decisions of its own.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def are_any(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM decisions LIMIT 1"))

    def mention(self, digest: str | None) -> bool:
        """Whether any is about these pixels. For most there is none, which is quick to find out."""
        return bool(self._database.rows("SELECT 1 FROM decisions WHERE digest = ? LIMIT 1", digest))

    def get(self, record: Record) -> Decision | None:
        return _decision(self._latest(record), record)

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
        decision = _decision(latest, record)
        return decision.apply(record) if decision else record

    def save(self, record: Record, decision: Decision | None) -> None:
        """None withdraws the decision. It is on the disk when this returns."""
        with self._database.writing():
            Changes(self._database).mark_picture(record.digest or "", record.panel)
            self._database.insert(
                "decisions",
                digest=record.digest,
                panel=record.panel,
                plane=record.plane,
                name=_name(record),
                instance_uid=record.header.instance_uid,
                time=datetime.now(UTC).isoformat(timespec="seconds"),
                decision=decision and json.dumps(asdict(decision)),
                automatic=json.dumps(record.to_json()["measurements"]),
            )

    def _latest(self, record: Record) -> sqlite3.Row | None:
        if not self.mention(record.digest):
            return None
        statement = """SELECT id, plane, decision, automatic, is_unreadable FROM decisions
            WHERE digest = ?1 AND coalesce(panel, ?2) = ?2
                AND (coalesce(name, ?3) = ?3 OR instance_uid = ?4)
            ORDER BY line IS NULL DESC, line DESC, id DESC"""
        picture = record.digest, record.panel, _name(record), record.header.instance_uid
        rows = self._database.rows(statement, *picture)
        of_whole_panel = next((row for row in rows if row["plane"] is None), None)
        for row in rows:
            if _is_on_plane(row, record) or (row is of_whole_panel and _carries_over(row, record)):
                return row
        return None


def _is_on_plane(row: sqlite3.Row, record: Record) -> bool:
    """Whether it was made on this plane of a loop. A loop that now gives nothing takes any plane's."""
    return row["plane"] is not None and (row["plane"] == record.view or not record.measurements)


def _carries_over(row: sqlite3.Row, record: Record) -> bool:
    """Whether a decision on a panel's only record holds for this one, of however many it has now."""
    decision = _stored(row)
    # Whoever rejected a loop may have meant all of it, as when it shows another fetus.
    return (
        decision is None or decision.verdict == Verdict.REJECTED or _was_on(row, decision, record)
    )


def _was_on(row: sqlite3.Row, decision: Decision, record: Record) -> bool:
    """Whether this is the plane that the reviewer was shown, or else chose, or else the first."""
    if record.plane is None or row["plane"]:
        return True
    shown = [MEASURES[name].structure.view for name in json.loads(row["automatic"] or "{}")]
    views = [view for view in (*shown, decision.view) if view in record.planes]
    return record.plane == (views or record.planes)[0]


def _name(record: Record) -> bytes:
    return os.fsencode(os.path.basename(record.file or ""))


def _stored(row: sqlite3.Row) -> Decision | None:
    return row["decision"] and Decision.from_json(json.loads(row["decision"]))


def _decision(row: sqlite3.Row | None, record: Record) -> Decision | None:
    if row is None or (decision := _stored(row)) is None:
        return None
    if record.plane is None or _was_on(row, decision, record):
        return decision
    # It is the rejection of a whole loop. Each plane stays at its own frame.
    return replace(decision, view=record.plane, frame=record.frame, points=record.points)
