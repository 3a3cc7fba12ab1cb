"""Which rows of a user's table name which files: by name, by a pattern, or by a folder above them."""

import fnmatch
import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from fetometry.errors import UnreadableError
from fetometry.files import file_state, open_input
from fetometry.tables.reading import comparable, path_endings

_WILDCARD = re.compile(r"[*?]|\[[^\[\]]+\]")
_ANY_FOLDERS = "**"
# DICOM files are often named like 1.2.840.17, which has no extension.
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,4}$")

# Text that one of a path's names must start or end with.
type _Affix = tuple[str, bool]


class FileMatch(NamedTuple):
    """The rows that fit one file. `patterns` have the most fixed characters first.

    `folders` pairs each row with the folder that it names, the nearest first.
    """

    name: str | None = None
    patterns: tuple[str, ...] = ()
    folders: tuple[tuple[str, str], ...] = ()


class FileIndex:
    """Rows are known by their `comparable` text. `unclear` collects those that fit too much."""

    def __init__(
        self, files: Iterable[str], folders: Iterable[str] = (), *, table_folder: str
    ) -> None:
        self.unclear: set[str] = set()
        self._files = set(files)
        self._folders = set(folders)
        self._table_folder = _as_folder(table_folder)
        self._names_used: set[str] = set()

    def match(self, paths: Sequence[str], root: str) -> list[FileMatch]:
        """Return the rows that fit each absolute path. `root` is the folder that was given as input.

        A name or folder that fits several different ones is still returned, and is `unclear`.
        """
        root = _as_folder(root)
        compared = list(map(comparable, paths))
        names = list(map(self._name_of, compared))
        self._note_shared_names(paths, names)
        folders = self._folders_of({os.path.dirname(path) for path in paths}, root)
        return [
            FileMatch(name, self._patterns_of(text, root), folders.get(os.path.dirname(path), ()))
            for path, text, name in zip(paths, compared, names, strict=True)
        ]

    def _name_of(self, path: str) -> str | None:
        """The longest row that the path ends with, with or without its extension."""
        extension = _EXTENSION.search(path)
        stem_end = extension.start() if extension else len(path)
        start = 0
        while True:
            for name in (path[start:], path[start:stem_end]):
                if name in self._files:
                    return name
            start = path.find("/", start) + 1
            if not start:
                return None

    def _note_shared_names(self, paths: Sequence[str], names: list[str | None]) -> None:
        sharing = defaultdict(list)
        for path, name in zip(paths, names, strict=True):
            if name:
                sharing[name].append(path)
        self._names_used.update(sharing)
        self.unclear.update(name for name, files in sharing.items() if files[1:] and _differ(files))

    @cached_property
    def _patterns(self) -> dict[_Affix, list[str]]:
        """Each under its rarest affix, so that a file is tried against few of them."""
        affixes = {text: list(_affixes(text)) for text in self._files if is_pattern(text)}
        counts = Counter(affix for own in affixes.values() for affix in own)
        patterns = defaultdict(list)
        for text, own in affixes.items():
            patterns[min(own, key=counts.__getitem__, default=("", True))].append(text)
        return patterns

    @cached_property
    def _affix_shapes(self) -> set[tuple[int, bool]]:
        return {(len(text), is_start) for text, is_start in self._patterns}

    def _patterns_of(self, path: str, root: str) -> tuple[str, ...]:
        if not self._patterns:
            return ()
        affixes = {
            (name[:length] if is_start else name[-length:], is_start)
            for name in path.split("/")
            for length, is_start in self._affix_shapes
        }
        tried = (text for affix in affixes for text in self._patterns.get(affix, ()))
        # A name such as scan[1].png is no pattern where a file has it.
        fitting = (
            text for text in tried if text not in self._names_used and self._fits(text, path, root)
        )
        return tuple(sorted(fitting, key=lambda text: (-fixed_characters(text), text)))

    def _fits(self, pattern: str, path: str, root: str) -> bool:
        """Folders above the input count only where the pattern spells out the way to it."""
        above = root[: root.rstrip("/").rfind("/") + 1] if path.startswith(root) else ""
        names = path.removeprefix(above).split("/")
        if path.startswith(root) and _matches([_ANY_FOLDERS, *pattern.split("/")], names):
            return True
        return any(
            spelt.startswith(above) and _matches(spelt.removeprefix(above).split("/"), names)
            for spelt in (pattern, self._table_folder + pattern)
        )

    def _folders_of(self, folders: set[str], root: str) -> dict[str, tuple[tuple[str, str], ...]]:
        if not self._folders:
            return {}
        lines = {folder: list(_upward(folder)) for folder in folders}
        places = defaultdict(list)
        for folder in {each for line in lines.values() for each in line}:
            if row := next((each for each in path_endings(folder) if each in self._folders), None):
                places[row].append(folder)
        row_of: dict[str, str] = {}
        for row, candidates in places.items():
            named = self._meant(row, candidates, root)
            row_of |= dict.fromkeys(named, row)
            if len(named) > 1:
                self.unclear.add(row)
        found = {}
        for folder, line in lines.items():
            rows = [(row_of[each], each) for each in line if each in row_of]
            # A folder above the input may have a row's name by chance.
            within = [pair for pair in rows if _as_folder(pair[1]).startswith(root)]
            found[folder] = tuple(within or rows)
        return found

    def _meant(self, row: str, folders: list[str], root: str) -> list[str]:
        """Of the folders that end as the row does, those that it spells out the way to most nearly."""
        starts = {each: comparable(each).removesuffix(row) for each in folders}
        anchors = root, self._table_folder
        return (
            [each for each, start in starts.items() if start in anchors]
            or [each for each, start in starts.items() if start.startswith(root)]
            or [
                each
                for each, start in starts.items()
                if any(one.startswith(start) for one in anchors)
            ]
        )


def is_pattern(text: str) -> bool:
    return bool(_WILDCARD.search(text))


def fixed_characters(pattern: str) -> int:
    return len(_WILDCARD.sub("", pattern))


def _as_folder(path: str) -> str:
    return path and comparable(path).rstrip("/") + "/"


def _upward(folder: str) -> Iterator[str]:
    while (parent := os.path.dirname(folder)) != folder:
        yield folder
        folder = parent


def _affixes(pattern: str) -> Iterator[_Affix]:
    for part in pattern.split("/"):
        pieces = _WILDCARD.split(part)
        yield from (affix for affix in ((pieces[0], True), (pieces[-1], False)) if affix[0])


def _matches(parts: list[str], names: list[str]) -> bool:
    """Whether a pattern fits a path. `*` stays within one name, and `**` is any number of folders."""
    matched = {0}
    for part in parts:
        if part == _ANY_FOLDERS:
            matched = set(range(min(matched), len(names) + 1))
        else:
            matched = {at + 1 for at in matched if at < len(names) and _name_fits(names[at], part)}
        if not matched:
            return False
    return len(names) in matched


def _name_fits(name: str, part: str) -> bool:
    """fnmatch compiles each pattern, which is most of the time for a table with one to each file."""
    start, star, end = part.partition("*")
    if "*" in end or "?" in part or "[" in part:
        return fnmatch.fnmatchcase(name, part)
    return name.startswith(start) and name[len(start) :].endswith(end) if star else name == part


def _differ(files: list[str]) -> bool:
    contents = _contents(files)
    first = next(contents, None)
    return any(content != first for content in contents)


def _contents(files: list[str]) -> Iterator[bytes]:
    for path in filter(file_state, files):
        try:
            with open_input(path) as file:
                yield hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
        except UnreadableError:
            continue  # It will fail when it is read, and say why.
