"""Paths as callers give them, and writing files so that a crash never leaves half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fetometry.errors import UsageError

type PathLike = str | os.PathLike[str]
_PARTIAL_SUFFIX = ".part"


def path_of(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise UsageError(f"A {type(given).__name__} will not do here; give a path.")
    return Path(given)


def file_state(path: str | bytes) -> str:
    """A file's size and time, which change when it does; empty for one that is not there."""
    try:
        state = os.stat(path)
    except OSError:
        return ""
    return f"{state.st_size} {state.st_mtime_ns}"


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
