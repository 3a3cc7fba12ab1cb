"""The table that gives each plain image its scale."""

import fnmatch
import os
import re
from collections import defaultdict
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.scans.reader import without_extension
from fetometry.scans.scan import Scale
from fetometry.tables import TableRow, comparable, path_endings, read_table

_COLUMNS = {
    "file": r"(image|img|scan)?(file)?(name|path)|file|image|scan|pattern",
    "scale": r"mm(per)?(px|pixel)|(pixel|px)(size|spacing)((in)?mm((per)?(px|pixel))?)?"
    r"|scale(mm(per)?(px|pixel))?",
}
_MISSING = Scale(reason="The scale table has no row for this image.")

Entry = tuple[int, Scale]


class ScaleTable:
    """Rows name a file, with or without folders and extension, or are patterns such as `*.png`."""

    def __init__(self, path: Path) -> None:
        self._names: dict[str, Entry] = {}
        rows = read_table(
            path, _COLUMNS, enough=lambda found: len(found) == 2, example="file,mm_per_px"
        )
        for row in rows:
            name, scale = comparable(row.cells["file"]), _scale_in(row)
            if not name:
                raise row.refusal("the file name is empty; fill it in or remove the row.")
            number, earlier = self._names.setdefault(name, (row.number, scale))
            if earlier != scale:
                raise row.refusal(
                    f"row {number} gives '{row.cells['file']}' another scale; keep one."
                )
        if not self._names:
            raise UsageError(f"{path} has no rows; add one for each image.")
        self._patterns = [
            (len(re.sub(r"\[.*?\]|[*?]", "", name)), re.compile(fnmatch.translate(name)), entry)
            for name, entry in self._names.items()
            if re.search(r"[*?]|\[.+\]", name)
        ]

    def scales(self, paths: list[str]) -> list[Scale]:
        """A scale for each absolute path. A row that names several different files serves none."""
        named = [self._by_name(path) for path in paths]
        sharing: dict[int, list[str]] = defaultdict(list)
        for path, entry in zip(paths, named, strict=True):
            if entry:
                sharing[entry[0]].append(path)
        unclear = {
            number: Scale(
                reason=f"Row {number} of the scale table fits several files; add their folders."
            )
            for number, files in sharing.items()
            if len(files) > 1
            and len({os.path.getsize(file) for file in files if os.path.exists(file)}) > 1
        }
        return [
            unclear.get(*entry) if entry else self._by_pattern(path)
            for path, entry in zip(paths, named, strict=True)
        ]

    def _by_name(self, path: str) -> Entry | None:
        for ending in path_endings(path):
            for name in (ending, without_extension(ending)):
                if name in self._names:
                    return self._names[name]
        return None

    def _by_pattern(self, path: str) -> Scale:
        """The pattern with the most fixed characters wins."""
        endings = list(path_endings(path))
        fits = [
            (fixed, entry)
            for fixed, pattern, entry in self._patterns
            if any(map(pattern.match, endings))
        ]
        if not fits:
            return _MISSING
        most = max(fixed for fixed, _ in fits)
        best = {scale: number for fixed, (number, scale) in fits if fixed == most}
        if len(best) > 1:
            rows = " and ".join(map(str, best.values()))
            return Scale(reason=f"Rows {rows} of the scale table give this image different scales.")
        return next(iter(best))


def _scale_in(row: TableRow) -> Scale:
    text = row.cells["scale"]
    if text.casefold() in ("", "na", "n/a", "nan"):
        return Scale(reason=f"Row {row.number} of the scale table has no pixel size.")
    try:
        # No pixel is a thousand millimetres wide, so a comma is always a decimal mark.
        return Scale.square(
            float(text.casefold().removesuffix("mm").replace(",", ".")), "scale-table"
        )
    except ValueError:
        raise row.refusal(
            f"'{text}' is not a number; give millimetres per pixel, such as 0.12."
        ) from None
    except UsageError as error:
        raise row.refusal(str(error)) from None
