"""ZIP files read as folders. A member's path runs through its ZIP, as in `study.zip/DICOM/IM1`.

Nothing is ever unpacked under a member's name, so no name can lead outside.
"""

import io
import mmap
import os
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import IO, BinaryIO, cast

from fetometry.errors import UnreadableError
from fetometry.reasons import Reason

MAX_MEMBERS = 1_000_000
MAX_MEMBER_BYTES = 2_000_000_000
# Scans shrink by a factor of 2 to 10. Below the second limit any factor is harmless.
MAX_GROWTH = 200
HARMLESS_BYTES = 200_000_000
MAX_ZIP_DEPTH = 3
MAX_FOLDER_DEPTH = 30
MAX_NAME_BYTES = 240
_IN_MEMORY_BYTES = 32_000_000
_ENCRYPTED = 0b1
_ZIP_AS_FOLDER = re.compile(r"\.zip(?=" + re.escape(os.sep) + ")", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """A file in a ZIP. `depth` counts the ZIPs round it."""

    archive: zipfile.ZipFile
    entry: zipfile.ZipInfo
    depth: int

    @property
    def state(self) -> str:
        """As `file_state`. A ZIP keeps times only to two seconds, so the checksum follows."""
        seconds = int(time.mktime((*self.entry.date_time, 0, 0, -1)))
        return f"{self.entry.file_size} {seconds * 10**9} {self.entry.CRC}"

    def first_bytes(self, size: int) -> bytes:
        with self._stream() as stream, _errors_as_damage():
            return stream.read(size)

    def open(self) -> BinaryIO:
        """Return a copy that can be read in any order: in memory, or in a file with no name."""
        if self.entry.file_size > _IN_MEMORY_BYTES:
            return self.nameless_copy()
        return io.BytesIO(self.first_bytes(_IN_MEMORY_BYTES))

    def nameless_copy(self) -> BinaryIO:
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            with self._stream() as stream, _errors_as_damage():
                shutil.copyfileobj(stream, copy)
        except BaseException:
            copy.close()
            raise
        copy.seek(0)
        return cast(BinaryIO, copy)

    def _stream(self) -> IO[bytes]:
        if self.entry.file_size > MAX_MEMBER_BYTES:
            raise UnreadableError(Reason.ZIP_LIMIT, excess="a file of over 2 GB")
        # Only with these two does zipfile bound what one read can unpack.
        is_plain = self.entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if self.entry.flag_bits & _ENCRYPTED or not is_plain:
            raise UnreadableError(Reason.ZIP_LOCKED)
        with _errors_as_damage():
            return self.archive.open(self.entry)


def member_at(path: str) -> Member | None:
    """Return None for a path that leads to no file in a ZIP."""
    members = None
    start = 0
    for ending in _ZIP_AS_FOLDER.finditer(path):
        if members is None:
            inner = _on_disk(path[: ending.end()])
        elif member := members.get(path[start : ending.end()]):
            inner = _within(member)
        else:
            inner = None
        if inner is not None:
            members = inner
            start = ending.end() + 1
    return members.get(path[start:]) if members else None


def files_in(path: str) -> list[str]:
    """Return the paths of a ZIP's files, in a folder's order, with those of the ZIPs within it.

    An inner ZIP that cannot be read is listed as itself, so that it shows up as a failure.
    """
    member = member_at(path)
    members = _within(member) if member else _on_disk(path)
    if members is None:
        raise UnreadableError(Reason.CANNOT_OPEN, cause="no such file")
    size = member.entry.file_size if member else os.path.getsize(path)
    bytes_left = max(MAX_GROWTH * size, HARMLESS_BYTES)
    files = []
    for number, (file, each, is_opened) in enumerate(_walk(path, members), 1):
        bytes_left -= each.entry.file_size
        if bytes_left < 0:
            raise UnreadableError(Reason.ZIP_LIMIT, excess=f"over {MAX_GROWTH} times its own size")
        if number > MAX_MEMBERS:
            raise UnreadableError(Reason.ZIP_LIMIT, excess="over a million files")
        if not is_opened:
            files.append(file)
    return files


def _walk(path: str, members: dict[str, Member]) -> Iterator[tuple[str, Member, bool]]:
    """Yield each member. An inner ZIP comes before it is unpacked, so that its size counts first."""
    for name, member in members.items():
        file = os.path.join(path, name)
        is_zip = name.lower().endswith(".zip") and not os.path.basename(name).startswith("._")
        yield file, member, is_zip
        if is_zip:
            try:
                inner = _within(member)
            except UnreadableError:
                yield file, member, False
            else:
                yield from _walk(file, inner)


def _on_disk(path: str) -> dict[str, Member] | None:
    if not os.path.isfile(path):
        return None
    state = os.stat(path)
    return _members_of_file(os.path.abspath(path), (state.st_size, state.st_mtime_ns))


@lru_cache(maxsize=8)
def _members_of_file(path: str, state: tuple[int, int]) -> dict[str, Member]:
    return _members(_Reopened(path, state[0]), depth=1)


@lru_cache(maxsize=MAX_ZIP_DEPTH)
def _within(member: Member) -> dict[str, Member]:
    if member.depth == MAX_ZIP_DEPTH:
        raise UnreadableError(Reason.ZIP_LIMIT, excess=f"ZIPs more than {MAX_ZIP_DEPTH} deep")
    # Unlike an open file, a map has a position of its own in each forked worker.
    with member.nameless_copy() as copy, _errors_as_damage():
        mapped = mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
    return _members(mapped, member.depth + 1)


def _members(file: object, depth: int) -> dict[str, Member]:
    with _errors_as_damage():
        archive = zipfile.ZipFile(cast(BinaryIO, file))
    members: dict[str, Member] = {}
    last_copy: dict[str, count[int]] = {}
    named = [(_parts_of(entry.filename), entry) for entry in archive.infolist()]
    for parts, entry in sorted(named, key=lambda each: each[0]):
        if parts and not entry.filename.endswith(("/", "\\")):
            name = wanted = os.sep.join(parts)
            stem, extension = os.path.splitext(wanted)
            # A ZIP can hold one name twice.
            while name in members:
                name = f"{stem}~{next(last_copy.setdefault(wanted, count(2)))}{extension}"
            members[name] = Member(archive, entry, depth)
    return members


def _parts_of(name: str) -> list[str]:
    """Return a name's folders and file, less any root, drive or step upward."""
    parts = re.split(r"[/\\]", name.replace(":", "_"))
    if len(parts) > MAX_FOLDER_DEPTH + 1:
        raise UnreadableError(Reason.ZIP_LIMIT, excess=f"folders more than {MAX_FOLDER_DEPTH} deep")
    if any(len(part.encode()) > MAX_NAME_BYTES for part in parts):
        raise UnreadableError(Reason.ZIP_LIMIT, excess=f"a name of over {MAX_NAME_BYTES} bytes")
    return [part for part in parts if part.strip(". ")]


class _Reopened(io.RawIOBase):
    """A file that is open only during each read, so that workers share no position and Windows no lock."""

    def __init__(self, path: str, size: int) -> None:
        self._path = path
        self._size = size
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        try:
            with open(self._path, "rb") as file:
                file.seek(self._position)
                content = file.read(min(size, self._size))
        except OSError as error:
            raise UnreadableError(Reason.CANNOT_OPEN, cause=error.strerror) from error
        self._position += len(content)
        return content


@contextmanager
def _errors_as_damage() -> Iterator[None]:
    """A full temporary folder is no damage."""
    try:
        yield
    except OSError as error:
        raise UnreadableError(Reason.CANNOT_OPEN, cause=error.strerror) from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        NotImplementedError,
        OverflowError,
    ) as error:
        raise UnreadableError(Reason.DAMAGED) from error
