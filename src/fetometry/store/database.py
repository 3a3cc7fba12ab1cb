"""One SQLite connection: its transactions, and its failures as sentences.

It keeps the rollback journal, as WAL fails on network shares. A reader then holds up a writer, so
every transaction is short.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from fetometry.errors import FetometryError

LOCK_WAIT_S = 120
# SQLite cannot be interrupted while it waits for a lock, so it waits only this long at a time.
LOCK_POLL_S = 0.1
# Once the user has asked to stop, there is still time to save what is in hand.
STOPPING_WAIT_S = 1.0
_CANNOT_WRITE = "Cannot write {path} ({error}); mend that and run the command again."
_DAMAGED = "{path} is damaged, or is not fetometry's; restore it, or choose another folder."
_FAILURES = {
    sqlite3.SQLITE_BUSY: "{path} is held by another program; try again when that has finished.",
    sqlite3.SQLITE_CANTOPEN: _CANNOT_WRITE,
    sqlite3.SQLITE_FULL: _CANNOT_WRITE,
    sqlite3.SQLITE_IOERR: _CANNOT_WRITE,
    sqlite3.SQLITE_READONLY: _CANNOT_WRITE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class Database:
    """Threads may share it, and take turns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._turn = threading.RLock()
        self._patience_s: float = LOCK_WAIT_S
        try:
            self._connection = sqlite3.connect(
                path, timeout=LOCK_POLL_S, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._explained(error) from error
        self._connection.row_factory = sqlite3.Row
        # A deleted name must not linger in a free page.
        self.rows("PRAGMA secure_delete = ON")

    def close(self) -> None:
        self._connection.close()

    def stop_waiting(self) -> None:
        """Make every wait for another program's lock a short one, from now on."""
        self._patience_s = STOPPING_WAIT_S

    def rows(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._turn:
            started = time.monotonic()
            while True:
                try:
                    return self._connection.execute(statement, values).fetchall()
                except sqlite3.Error as error:
                    is_busy = _primary_code(error) == sqlite3.SQLITE_BUSY
                    if not is_busy or time.monotonic() - started > self._patience_s:
                        raise self._explained(error) from error

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None where there is no row."""
        rows = self.rows(statement, *values)
        return rows[0][0] if rows else None

    def insert(self, table: str, **columns: object) -> int:
        """Add a row, in place of any with the same key, and return its id."""
        marks = ", ".join("?" * len(columns))
        statement = f"REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        with self._turn:
            self.rows(statement, *columns.values())
            return int(self.value("SELECT last_insert_rowid()"))

    def fact(self, name: str) -> Any:
        return self.value("SELECT value FROM facts WHERE name = ?", name)

    def set_fact(self, name: str, value: object) -> None:
        self.insert("facts", name=name, value=value)

    def revise(self, counter: str = "revision") -> int:
        """Raise a counter by one, and return it."""
        statement = """INSERT INTO facts VALUES (?, 1)
            ON CONFLICT (name) DO UPDATE SET value = value + 1 RETURNING value"""
        return int(self.value(statement, counter))

    def reading(self) -> AbstractContextManager[None]:
        """Many queries under one lock, which is quicker, and sees one state. Never write in it."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """All or nothing, and on the disk when it ends. It may be nested in another `writing`."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._turn:
            if self._connection.in_transaction:
                yield
                return
            try:
                self.rows(begin)
                yield
                self.rows("COMMIT")
            finally:
                self._connection.rollback()

    def _explained(self, error: sqlite3.Error) -> Exception:
        """The user's to mend, or else left as the bug that it is."""
        primary_code = _primary_code(error)
        if primary_code not in _FAILURES:
            return error
        return FetometryError(_FAILURES[primary_code].format(path=self.path, error=error))


def _primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
