"""Paths as callers give them, reading them, and writing files so that a crash never leaves half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from fetometry.errors import UnreadableError, UsageError
from fetometry.reasons import Reason

if TYPE_CHECKING:
    from fetometry.zips import Member

type PathLike = str | os.PathLike[str]
_PARTIAL_SUFFIX = ".part"


def path_of(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"A {type(given).__name__} will not do here; give a path.")
    return Path(given)


def file_state(path: str | bytes) -> str:
    """A file's size and time, which change when it does; empty for one that is not there."""
    try:
        if member := _in_zip(path):
            return member.state
        state = os.stat(path)
    except OSError, UnreadableError:
        return ""
    return f"{state.st_size} {state.st_mtime_ns}"


def is_present(path: str | bytes) -> bool:
    """Whether anything has this name, on the disk or in a ZIP."""
    return os.path.lexists(path) or bool(file_state(path))


def is_zip(path: PathLike) -> bool:
    """By its name alone, as workbooks and many other files are ZIPs too."""
    return os.fspath(path).lower().endswith(".zip") and not os.path.isdir(path)


def open_input(path: PathLike) -> BinaryIO:
    """Open a file to read, on the disk or in a ZIP."""
    with _opening():
        member = _in_zip(path)
        return member.open() if member else open(path, "rb")


def first_bytes(path: PathLike, size: int) -> bytes:
    """Return the start of a file, without unpacking the rest of one in a ZIP."""
    with _opening():
        if member := _in_zip(path):
            return member.first_bytes(size)
        with open(path, "rb") as file:
            return file.read(size)


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnreadableError(Reason.CANNOT_OPEN, cause=error.strerror) from error


def _in_zip(path: PathLike | bytes) -> Member | None:
    text = os.fsdecode(path)
    if ".zip" + os.sep not in text.lower():
        return None
    from fetometry.zips import member_at  # Most runs meet no ZIP.

    return member_at(text)


def modified_ns(state: str | None) -> int:
    """Return the time in a `file_state`, or 0 where there is none."""
    return int(state.split()[1]) if state else 0


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes `path`'s place once whole. `durable` also outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}{_PARTIAL_SUFFIX}")
    try:
        with partial.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Those that a killed run left. No other run may be writing there."""
    for partial in folder.glob(f".*{_PARTIAL_SUFFIX}"):
        partial.unlink()


def write_whole(path: Path, content: bytes, *, durable: bool = False) -> None:
    with replacing(path, durable=durable) as file:
        file.write(content)


def sync_folder(folder: Path) -> None:
    """Make the names in it outlast a power cut. Windows cannot open a folder, and journals them."""
    if os.name == "nt":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
