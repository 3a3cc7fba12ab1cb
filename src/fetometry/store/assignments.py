"""Which fetus of a multiple pregnancy each picture shows. The last word on a picture stands."""

from collections.abc import Iterable

from fetometry.biometry.record import Record
from fetometry.exams.facts import RecordKey, record_key
from fetometry.store.changes import Changes
from fetometry.store.database import Database
from fetometry.store.history import calipers_part, picture_key


class Assignments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, record: Record) -> str | None:
        statement = "SELECT fetus FROM assignments WHERE picture = ? AND part = ?"
        return self._database.value(statement, picture_key(record), calipers_part(record))

    def among(self, records: Iterable[Record]) -> dict[RecordKey, str]:
        """Return the letters of those that have one."""
        if not self._database.rows("SELECT 1 FROM assignments LIMIT 1"):
            return {}
        return {record_key(record): letter for record in records if (letter := self.get(record))}

    def assign(self, record: Record, letter: str | None) -> None:
        """Within the caller's transaction. None makes it nobody's."""
        if letter == self.get(record):
            return
        picture = picture_key(record)
        part = calipers_part(record)
        self._database.rows("DELETE FROM assignments WHERE picture = ? AND part = ?", picture, part)
        if letter:
            self._database.insert("assignments", picture=picture, part=part, fetus=letter)
        Changes(self._database).mark_picture(record.digest or "", record.panel)
