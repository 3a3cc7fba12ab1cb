"""The files that fetometry writes in a results folder. Only bytes that it wrote are ever replaced.

A file is staged first. Its hash is stored before it takes its place, so that a run that is killed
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
from fetometry.files import file_state
from fetometry.store.database import Database
from fetometry.store.layout import STAGING

# A run that has staged no file for this long was killed.
ABANDONED_AFTER_S = 24 * 3600
KEPT = "%s is not as fetometry wrote it, so it stays as it is."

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

    @classmethod
    def of(cls, name: str, file: Path) -> StagedFile:
        return cls(name, os.fspath(file), sha256_of(file))


@dataclass(frozen=True)
class Staging:
    """Where one run's files wait. Workers get a copy of this."""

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
        parent = self._folder.absolute() / STAGING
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

    def write(self, files: Iterable[StagedFile]) -> list[StagedFile]:
        """Put the files in place, and return those that went there. Each other one is logged."""
        allowed = self.allow(files)
        for file in allowed:
            self.place(file)
        return allowed

    def write_latest(self, files: list[StagedFile], revision: int) -> None:
        """The same, unless another run has meanwhile written them from a later `revision`."""
        allowed = self.allow(files)
        with self._database.writing():
            for file in allowed:
                if self.revision_of(file.name) <= revision:
                    self.place(file)
                    self._database.set_fact(f"exported {file.name}", revision)
                    self._database.set_fact(f"state of {file.name}", self._state(file.name))

    def revision_of(self, name: str) -> int:
        """Return the revision that a table was last written from, or -1 if it is not there."""
        revision = self._database.fact(f"exported {name}")
        return revision if revision is not None and (self._folder / name).is_file() else -1

    def allow(self, files: Iterable[StagedFile]) -> list[StagedFile]:
        """Record, and return, the files that would replace nothing of the user's."""
        allowed = []
        for file in files:
            if self._can_replace(file.name, file.sha256):
                allowed.append(file)
            else:
                logger.warning(KEPT, self._folder / file.name)
        if allowed:
            with self._database.writing():
                for file in allowed:
                    self.note(file.name, file.sha256)
        return allowed

    def place(self, file: StagedFile) -> None:
        target = self._folder / file.name
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(file.file, target)

    def note(self, name: str, sha256: str, image: int | None = None) -> None:
        """Record that fetometry wrote these bytes under this name, and any image that they show."""
        self._database.insert("outputs", path=os.fsencode(name), sha256=sha256, image=image)

    def wrote(self, name: str, sha256: str) -> bool:
        statement = "SELECT 1 FROM outputs WHERE path = ? AND sha256 = ?"
        return bool(self._database.value(statement, os.fsencode(name), sha256))

    def remove(self, name: str) -> bool:
        """Remove a file, and its folders if that empties them. Return False if the user edited it."""
        if not self._can_replace(name):
            return False
        (self._folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # The folder holds more.
            for folder in Path(name).parents[:-2]:
                (self._folder / folder).rmdir()
        return True

    def wrote_any(self, name: str) -> bool:
        statement = "SELECT 1 FROM outputs WHERE path = ? LIMIT 1"
        return bool(self._database.value(statement, os.fsencode(name)))

    def is_foreign(self, name: str) -> bool:
        """Return whether a file is there, though fetometry never wrote one of this name."""
        return not self.wrote_any(name) and (self._folder / name).exists()

    def refuse_to_lose(self, *names: str) -> None:
        """Stop before a run whose tables could not be written."""
        for name in names:
            if not self._can_replace(name):
                raise UsageError(
                    f"{self._folder / name} is not as fetometry wrote it, and would be "
                    "overwritten; rename it, or choose another folder."
                )

    def _state(self, name: str) -> str:
        return file_state(os.fspath(self._folder / name))

    def _can_replace(self, name: str, new_sha256: str | None = None) -> bool:
        # A table can be very long, and one with the size and time that we left needs no reading.
        if "/" not in name and self._database.fact(f"state of {name}") == self._state(name):
            return True
        target = self._folder / name
        try:
            if not target.stat().st_size:
                return True
            present = sha256_of(target)
        except FileNotFoundError:
            return True
        return self.wrote(name, present) or present == new_sha256
