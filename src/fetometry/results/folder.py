"""A results folder: its lock, its record of versions, and which input owns which output name."""

import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fetometry import __version__
from fetometry.errors import FetometryError, UsageError
from fetometry.files import write_whole

VERSION = 1
RUN_FILE, OWNERS_FILE = "fetometry-run.json", ".owners.json"
TABLES = ("results.csv", "exams.csv")
PICTURE_FOLDERS = ("masks", "overlays", "marginals", "taught")
# The workers of a run that was killed hold its lock for a moment longer.
LOCK_WAIT_S = 1.5
_LIBRARIES = ("numpy", "opencv-python-headless", "onnxruntime", "pillow", "pydicom")


def check_version(stored: Any, path: Path) -> None:
    if not isinstance(stored, dict) or not isinstance(stored.get("format_version"), int):
        raise FetometryError(
            f"{path} was not stored by fetometry; move it, or choose another folder."
        )
    if stored["format_version"] > VERSION:
        raise FetometryError(f"{path} comes from a newer fetometry; upgrade to open it.")


@contextmanager
def locked(folder: Path, name: str = "run") -> Iterator[None]:
    """The system frees the lock when its process dies, so none is ever left behind."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / f".{name}.lock", timeout=LOCK_WAIT_S).acquire()
    except Timeout:
        raise FetometryError(
            f"{folder} is in use by another run; wait for it, or choose another folder."
        ) from None
    with held:
        yield


def note_run(folder: Path, options: Mapping[str, object]) -> None:
    from importlib.metadata import distributions

    _refuse_to_lose_tables(folder, options)
    versions = {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
    content = {
        "format_version": VERSION,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "options": options,
        "versions": {"fetometry": __version__, "python": platform.python_version()} | versions,
    }
    write_whole(folder / RUN_FILE, json.dumps(content, indent=2, default=str).encode())


def _refuse_to_lose_tables(folder: Path, options: Mapping[str, object]) -> None:
    """A table with one of our names may be the user's own, or ours with their dates typed in."""
    given = {value.resolve() for value in options.values() if isinstance(value, Path)}
    for table in (folder / name for name in TABLES):
        is_foreign = table.exists() and table.stat().st_size and not (folder / RUN_FILE).exists()
        if is_foreign or table.resolve() in given:
            raise UsageError(f"{table} would be overwritten; rename it, or choose another folder.")


def read_owners(folder: Path) -> dict[str, str]:
    """Each output name in lower case, and the input that it belongs to."""
    path = folder / OWNERS_FILE
    if not path.exists():
        return {}
    stored = json.loads(path.read_bytes())
    check_version(stored, path)
    return dict(stored["owners"])


def write_owners(folder: Path, owners: dict[str, str]) -> None:
    write_whole(
        folder / OWNERS_FILE,
        json.dumps({"format_version": VERSION, "owners": owners}).encode(),
        durable=True,
    )
