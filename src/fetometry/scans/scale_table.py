"""The table that gives each plain image its scale."""

import fnmatch
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fetometry.errors import UnreadableError, UsageError
from fetometry.files import open_input
from fetometry.scans.reader import without_extension
from fetometry.scans.scan import Scale
from fetometry.tables.reading import TableRow, comparable, millimetres, path_endings, read_table

_COLUMNS = {
    "file": r"(image|img|scan)?(file)?(name|path)|file|image|scan|pattern",
    "scale": r"mm(per)?(px|pixel)|(pixel|px)(size|spacing)((in)?mm((per)?(px|pixel))?)?"
    r"|scale(mm(per)?(px|pixel))?",
}
_MISSING = Scale(reason="The scale table has no row for this image.")
_WILDCARD = re.compile(r"[*?]|\[[^\[\]]+\]")
_ANY_FOLDERS = "**"


class _Entry(NamedTuple):
    row: int
    scale: Scale


class ScaleTable:
    """Rows name a file, with or without folders and extension, or are patterns such as `*.png`."""

    def __init__(self, path: Path) -> None:
        self._folder = comparable(os.path.dirname(os.path.abspath(path))).rstrip("/") + "/"
        self._names: dict[str, _Entry] = {}
        rows = read_table(
            path, _COLUMNS, enough=lambda found: len(found) == 2, example="file,mm_per_px"
        )
        for row in rows:
            self._add(row)
        if not self._names:
            raise UsageError(f"{path} has no rows; add one for each image.")
        self._patterns = [name for name in self._names if _WILDCARD.search(name)]

    def _add(self, row: TableRow) -> None:
        name = comparable(row.cells["file"])
        scale = _scale_in(row)
        if not name:
            raise row.refusal("the file name is empty; fill it in or remove the row.")
        earlier = self._names.setdefault(name, _Entry(row.number, scale))
        if earlier.scale != scale:
            raise row.refusal(
                f"row {earlier.row} gives '{row.cells['file']}' another scale; keep one."
            )

    def scales(self, paths: list[str], root: str) -> list[Scale]:
        """A scale for each absolute path, of which `root` is the folder that was given as input.

        A row that names several different files serves none.
        """
        named = [self._by_name(path) for path in paths]
        sharing: dict[int, list[str]] = defaultdict(list)
        for path, entry in zip(paths, named, strict=True):
            if entry:
                sharing[entry.row].append(path)
        unclear = {
            row: Scale(
                reason=f"Row {row} of the scale table fits several files; add their folders."
            )
            for row, files in sharing.items()
            if len(files) > 1 and _differ(files)
        }
        return [
            unclear.get(entry.row, entry.scale) if entry else self._by_pattern(path, root)
            for path, entry in zip(paths, named, strict=True)
        ]

    def _by_name(self, path: str) -> _Entry | None:
        for ending in path_endings(path):
            for name in (ending, without_extension(ending)):
                if name in self._names:
                    return self._names[name]
        return None

    def _by_pattern(self, path: str, root: str) -> Scale:
        """The pattern with the most fixed characters wins."""
        fits = [pattern for pattern in self._patterns if self._fits(pattern, path, root)]
        if not fits:
            return _MISSING
        most = max(map(_fixed_characters, fits))
        best = [self._names[pattern] for pattern in fits if _fixed_characters(pattern) == most]
        if len({entry.scale for entry in best}) > 1:
            rows = " and ".join(str(entry.row) for entry in best)
            return Scale(reason=f"Rows {rows} of the scale table give this image different scales.")
        return best[0].scale

    def _fits(self, pattern: str, path: str, root: str) -> bool:
        """Folders above the input count only where the pattern spells out the way to it."""
        from_input = comparable(path[len(os.path.dirname(root)) :]).lstrip("/")
        parts = pattern.split("/")
        if _matches([_ANY_FOLDERS, *parts], from_input.split("/")):
            return True
        whole_path = comparable(path)
        above_input = whole_path.removesuffix(from_input)
        return any(
            spelt.startswith(above_input)
            and _matches(spelt.removeprefix(above_input).split("/"), from_input.split("/"))
            for spelt in (pattern, self._folder + pattern)
        )


def _matches(parts: list[str], names: list[str]) -> bool:
    """Whether a pattern fits a path. `*` stays within one name, and `**` is any number of folders."""
    matched = {0}
    for part in parts:
        if part == _ANY_FOLDERS:
            matched = set(range(min(matched), len(names) + 1))
        else:
            matched = {
                at + 1 for at in matched if at < len(names) and fnmatch.fnmatchcase(names[at], part)
            }
        if not matched:
            return False
    return len(names) in matched


def _fixed_characters(pattern: str) -> int:
    return len(_WILDCARD.sub("", pattern))


def _differ(files: list[str]) -> bool:
    contents = _contents(files)
    first = next(contents, None)
    return any(content != first for content in contents)


def _contents(files: list[str]) -> Iterator[bytes]:
    for path in files:
        try:
            with open_input(path) as file:
                yield hashlib.file_digest(file, "sha256").digest()
        except UnreadableError:
            continue  # It will fail when it is read, and say why.


def _scale_in(row: TableRow) -> Scale:
    text = row.cells["scale"]
    if text.casefold() in ("", "na", "n/a", "nan"):
        return Scale(reason=f"Row {row.number} of the scale table has no pixel size.")
    try:
        return Scale.square(millimetres(text), "scale-table")
    except ValueError:
        raise row.refusal(
            f"'{text}' is not a number; give millimetres per pixel, such as 0.12."
        ) from None
    except UsageError as error:
        raise row.refusal(str(error)) from None
