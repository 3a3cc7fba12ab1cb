"""The table that gives each plain image its scale."""

from pathlib import Path

from fetometry.pipeline.table_rows import Row, read_rows
from fetometry.scans.scan import Scale
from fetometry.tables.file_index import FileIndex, FileMatch, fixed_characters

# With only two columns to find, vaguer headings will do.
_HEADINGS = {"file": r"(image|img|scan)?(file)?(name|path)|file|image|scan|pattern"}
_MISSING = Scale(reason="The scale table has no row for this image.")


class ScaleTable:
    """Rows name a file, with or without folders and extension, or are patterns such as `*.png`."""

    def __init__(self, path: Path) -> None:
        table = read_rows(
            path, ["file"], ["mm_per_px"], example="file,mm_per_px", headings=_HEADINGS
        )
        self._rows: dict[str, Row] = {}
        for row in table.rows:
            if row.key is None:
                raise table.refusal(
                    row.number, "the file name is empty; fill it in or remove the row."
                )
            earlier = self._rows.setdefault(row.key.text, row)
            if earlier.values != row.values:
                problem = f"row {earlier.number} gives '{row.key.text}' another scale; keep one."
                raise table.refusal(row.number, problem)
        self._index = FileIndex(self._rows, table_folder=table.folder)

    def scales(self, paths: list[str], root: str) -> list[Scale]:
        """Return a scale for each absolute path, of which `root` is the folder that was given as input."""
        return list(map(self._scale, self._index.match(paths, root)))

    def _scale(self, match: FileMatch) -> Scale:
        """A name beats a pattern, and the pattern with the most fixed characters beats the others."""
        if match.name in self._index.unclear:
            number = self._rows[str(match.name)].number
            return Scale(
                reason=f"Row {number} of the scale table fits several files; add their folders."
            )
        most = max(map(fixed_characters, match.patterns), default=0)
        best = (
            [match.name]
            if match.name
            else [text for text in match.patterns if fixed_characters(text) == most]
        )
        rows = [self._rows[text] for text in best]
        if not rows:
            return _MISSING
        if any(row.values != rows[0].values for row in rows):
            numbers = " and ".join(map(str, sorted(row.number for row in rows)))
            return Scale(
                reason=f"Rows {numbers} of the scale table give this image different scales."
            )
        if not rows[0].values:
            return Scale(reason=f"Row {rows[0].number} of the scale table has no pixel size.")
        return Scale.square(rows[0].values["mm_per_px"], "scale-table")
