"""Every state that a reviewer has left a picture in, so that undo and redo outlast the page."""

import json
import os
import sqlite3
from dataclasses import dataclass
from typing import Any, Literal

from fetometry.anatomy.views import View
from fetometry.biometry.record import Record
from fetometry.store.database import Database

_PARTS_PER_PLANE = 1000

type State = dict[str, Any]
type Kind = Literal["calipers", "mask"]


@dataclass(frozen=True)
class Step:
    """`undo` and `redo` are the ids of the steps that those lead to. Id 0 is the start."""

    id: int
    state: State
    undo: int | None = None
    redo: int | None = None


def picture_key(record: Record) -> bytes:
    """A picture is its pixels with its SOP Instance UID or its file's name, as for a decision."""
    digest, _, name = record.picture
    return os.fsencode(f"{digest} {name}")


def calipers_part(record: Record) -> int:
    """The record's panel. Each further plane of a cine loop has a range of numbers to itself."""
    if record.plane is None or record.is_first_of_panel:
        return record.panel
    return record.panel + _PARTS_PER_PLANE * (1 + list(View).index(record.plane))


class History:
    """Steps are only ever added. `part` is `calipers_part` for calipers, and a frame for masks."""

    def __init__(self, database: Database, kind: Kind) -> None:
        self._database = database
        self._kind = kind

    def latest(self, picture: bytes, part: int) -> Step:
        statement = """SELECT * FROM steps WHERE kind = ? AND picture = ? AND part = ?
            ORDER BY id DESC LIMIT 1"""
        return _step(self._database.rows(statement, self._kind, picture, part))

    def all_latest(self) -> dict[tuple[bytes, int], Step]:
        statement = """SELECT * FROM steps
            WHERE id IN (SELECT max(id) FROM steps WHERE kind = ? GROUP BY picture, part)"""
        rows = self._database.rows(statement, self._kind)
        return {(row["picture"], row["part"]): _step([row]) for row in rows}

    def add(self, picture: bytes, part: int, state: State, *, undoable: bool = True) -> None:
        undo = self.latest(picture, part).id if undoable else None
        self.put(picture, part, Step(0, state, undo))

    def travelled(self, current: Step, *, back: bool) -> Step | None:
        """The step that undo or redo would add, if there is one to make."""
        target_id = current.undo if back else current.redo
        if target_id is None:
            return None
        target = _step(self._database.rows("SELECT * FROM steps WHERE id = ?", target_id))
        if back:
            return Step(0, target.state, undo=target.undo, redo=current.id)
        return Step(0, target.state, undo=current.id, redo=target.redo)

    def put(self, picture: bytes, part: int, step: Step) -> None:
        self._database.insert(
            "steps",
            kind=self._kind,
            picture=picture,
            part=part,
            state=json.dumps(step.state),
            undo=step.undo,
            redo=step.redo,
        )


def _step(rows: list[sqlite3.Row]) -> Step:
    if not rows:
        return Step(0, {})
    (row,) = rows
    return Step(row["id"], json.loads(row["state"]), row["undo"], row["redo"])
