"""The files that fetometry writes in a results folder. Only bytes that it wrote are ever replaced.

A worker writes a draft. Its hash is stored before it takes its place, so that a run that is killed
in between leaves no file that the next would take for the user's.
"""

import hashlib
import logging
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.store.database import Database
from fetometry.store.layout import DRAFTS

# A run that has written no draft for this long was killed.
ABANDONED_AFTER_S = 24 * 3600

logger = logging.getLogger(__name__)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class StagedFile:
    """`name` is where `file` should go, below the results folder and with forward slashes."""

    name: str
    file: str
    sha256: str


@dataclass(frozen=True)
class Staging:
    """Where one run's drafts wait. Workers get a copy of this."""

    folder: Path

    def new_file(self) -> Path:
        return self.folder / secrets.token_hex(8)

    def write(self, name: str, content: bytes) -> StagedFile:
        file = self.new_file()
        file.write_bytes(content)
        return StagedFile(name, str(file), hashlib.sha256(content).hexdigest())


class Outputs:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder

    @contextmanager
    def staging(self) -> Iterator[Staging]:
        parent = self._folder.absolute() / DRAFTS
        for other in parent.glob("*"):
            with suppress(FileNotFoundError):  # Its run has just ended.
                if time.time() - other.stat().st_mtime > ABANDONED_AFTER_S:
                    shutil.rmtree(other)
        folder = parent / secrets.token_hex(8)
        folder.mkdir(parents=True)
        try:
            yield Staging(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(self, drafts: Iterable[StagedFile]) -> list[StagedFile]:
        """Put the drafts in place, and return those that went there. Each other one is logged."""
        allowed = self.allow(drafts)
        for draft in allowed:
            self.place(draft)
        return allowed

    def allow(self, drafts: Iterable[StagedFile]) -> list[StagedFile]:
        """Record, and return, the drafts that would replace nothing of the user's."""
        allowed = []
        for draft in drafts:
            if self._can_replace(draft.name, draft.sha256):
                allowed.append(draft)
            else:
                path = self._folder / draft.name
                logger.warning("%s is not as fetometry wrote it, so it stays as it is.", path)
        if allowed:
            with self._database.writing():
                for draft in allowed:
                    self.note(draft.name, draft.sha256)
        return allowed

    def place(self, draft: StagedFile) -> None:
        target = self._folder / draft.name
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(draft.file, target)

    def note(self, name: str, sha256: str) -> None:
        """Record that fetometry wrote these bytes under this name."""
        self._database.insert("outputs", path=os.fsencode(name), sha256=sha256)

    def wrote(self, name: str, sha256: str) -> bool:
        statement = "SELECT 1 FROM outputs WHERE path = ? AND sha256 = ?"
        return bool(self._database.value(statement, os.fsencode(name), sha256))

    def remove(self, name: str) -> None:
        if self._can_replace(name):
            (self._folder / name).unlink(missing_ok=True)

    def is_foreign(self, name: str) -> bool:
        """Whether a file is there, though fetometry never wrote one of this name."""
        statement = "SELECT 1 FROM outputs WHERE path = ? LIMIT 1"
        is_known = self._database.value(statement, os.fsencode(name))
        return not is_known and (self._folder / name).exists()

    def refuse_to_lose(self, *names: str) -> None:
        """Stop before a run whose tables could not be written."""
        for name in names:
            if not self._can_replace(name):
                raise UsageError(
                    f"{self._folder / name} is not as fetometry wrote it, and would be "
                    "overwritten; rename it, or choose another folder."
                )

    def _can_replace(self, name: str, new_sha256: str | None = None) -> bool:
        target = self._folder / name
        try:
            if not target.stat().st_size:
                return True
            present = sha256_of(target)
        except FileNotFoundError:
            return True
        return self.wrote(name, present) or present == new_sha256
