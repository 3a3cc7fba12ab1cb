"""A file of JSON lines that is only added to, so that a crash can tear its last line at most."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fetometry.results.folder import VERSION, check_version


def read_journal(path: Path) -> Iterator[tuple[dict[str, Any] | None, int, int]]:
    """Each line's entry, or None where it is torn, with its start and end in the file."""
    if not path.exists():
        return
    end = 0
    with path.open("rb") as file:
        for line in file:
            start, end = end, end + len(line)
            try:
                entry = json.loads(line) if line.endswith(b"}\n") else None
            except ValueError:
                entry = None
            if entry is not None or (start == 0 and not line.startswith((b"{", b"\0"))):
                check_version(entry, path)
            yield entry, start, end


def append_to_journal(
    path: Path, entries: list[dict[str, Any]], *, durable: bool = False
) -> tuple[int, int]:
    """Returns where the new lines start and end."""
    lines = "".join(
        json.dumps(entry | {"format_version": VERSION}) + "\n" for entry in entries
    ).encode()
    with path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b" torn\n")
        start = file.tell()
        file.write(lines)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    return start, start + len(lines)
