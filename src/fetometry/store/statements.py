"""The dates and rows that users gave. They hold until others are given, or they are cleared."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fetometry.exams.supplied import Statement
from fetometry.store.changes import Changes
from fetometry.store.database import Database
from fetometry.store.exams import Exams

# An exam's id or a patient's hashed ID, and the fields that are said of it.
type Said = tuple[int | str, dict[str, Any]]


@dataclass(frozen=True)
class WaitingRow:
    """A table's row whose exam has not come yet."""

    id: int
    statement: Statement


class Statements:
    """Every change is made within the caller's transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._exams = Exams(database)
        self._changes = Changes(database)

    def next_turn(self) -> int:
        return self._database.revise("turn")

    def of_patient(self, patient: str) -> list[Statement]:
        statement = "SELECT turn, fields FROM statements WHERE patient = ? ORDER BY id"
        rows = self._database.rows(statement, patient)
        return [Statement(row["turn"], json.loads(row["fields"])) for row in rows]

    def add(self, said: Iterable[Said], turn: int) -> None:
        """Store them. A patient of whom they only repeat the last word stays up to date."""
        by_link: dict[str, list[Said]] = defaultdict(list)
        for subject, fields in said:
            link = subject if isinstance(subject, str) else self._exams.link(subject)
            if link and fields:
                by_link[link].append((subject, fields))
        for link, hers in by_link.items():
            last_word = self._last_word(link)
            for subject, fields in hers if any(each not in last_word for each in hers) else ():
                self._put(subject, Statement(turn, fields))

    def _last_word(self, link: str) -> list[Said]:
        said: list[tuple[int | str, Statement]] = [(link, each) for each in self.of_patient(link)]
        for exam in self._exams.linked(link):
            said += [(exam, each) for each in self._exams.statements(exam)]
        latest = max((each.turn for _, each in said), default=0)
        return [(subject, each.values) for subject, each in said if each.turn == latest]

    def _put(self, subject: int | str, statement: Statement) -> None:
        column = "patient" if isinstance(subject, str) else "exam"
        fields = json.dumps(statement.values, sort_keys=True)
        repeated = f"DELETE FROM statements WHERE {column} = ? AND fields = ? AND turn <= ?"
        self._database.rows(repeated, subject, fields, statement.turn)
        self._database.insert("statements", **{column: subject}, turn=statement.turn, fields=fields)
        if isinstance(subject, str):
            self._changes.mark_patient(subject)
        else:
            self._exams.relink(subject)

    def clear(self, exam: int) -> None:
        """Remove the dates that were given for the exam and its patient's ID. Its count stays."""
        self.clear_patient(self._exams.link(exam) or "")
        statement = """DELETE FROM statements
            WHERE exam = ? AND json_remove(fields, '$.fetuses') != '{}' RETURNING id"""
        if self._database.rows(statement, exam):
            self._exams.relink(exam)

    def clear_patient(self, patient: str) -> int:
        """Remove the rows that name this hashed ID and no stored exam, and return their number."""
        rows = self._database.rows("DELETE FROM statements WHERE patient = ? RETURNING id", patient)
        if rows:
            self._changes.mark_patient(patient)
        waiting = self._waiting_of_patient(patient)
        for row in waiting:
            self._stop_waiting(row)
        return len(rows) + len(waiting)

    def name_patient(self, patient: str) -> bool:
        """Return whether any row that is no exam's has this hashed ID."""
        return bool(self.of_patient(patient) or self._waiting_of_patient(patient))

    def _waiting_of_patient(self, patient: str) -> list[int]:
        statement = "SELECT id FROM waiting_rows WHERE json_extract(fields, '$.patient') = ?"
        return [row["id"] for row in self._database.rows(statement, patient)]

    def clear_unused(self) -> None:
        """Remove every row that waits for an exam, or that names a patient."""
        for row in self._database.rows(
            "DELETE FROM statements WHERE exam IS NULL RETURNING patient"
        ):
            self._changes.mark_patient(row["patient"])
        self._database.rows("DELETE FROM waiting_rows")
        self._database.rows("DELETE FROM waiting_keys")

    def keep_waiting(self, keys: list[str], statement: Statement) -> int:
        """Keep a row for the exam that will have one of the hashed `keys`, and return its id."""
        fields = json.dumps(statement.values, sort_keys=True)
        for earlier in self.waiting_for(keys):
            if (
                earlier.statement.values == statement.values
                and earlier.statement.turn < statement.turn
            ):
                self._stop_waiting(earlier.id)
        row = self._database.insert("waiting_rows", turn=statement.turn, fields=fields)
        for key in keys:
            self._database.insert("waiting_keys", key=key, row=row)
        return row

    def are_any_waiting(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM waiting_rows LIMIT 1"))

    def waiting_for(self, keys: list[str]) -> list[WaitingRow]:
        statement = """SELECT * FROM waiting_rows WHERE id IN
            (SELECT row FROM waiting_keys WHERE key IN (SELECT value FROM json_each(?))) ORDER BY id"""
        return [
            WaitingRow(row["id"], Statement(row["turn"], json.loads(row["fields"])))
            for row in self._database.rows(statement, json.dumps(keys))
        ]

    def give(self, rows: list[WaitingRow], exam: int) -> None:
        """Make them that exam's alone, each as said in its own turn."""
        for row in rows:
            self.add([(exam, row.statement.values)], row.statement.turn)
            self._stop_waiting(row.id)

    def _stop_waiting(self, row: int) -> None:
        self._database.rows("DELETE FROM waiting_rows WHERE id = ?", row)
        self._database.rows("DELETE FROM waiting_keys WHERE row = ?", row)
