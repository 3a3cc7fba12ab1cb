"""Records as rows, for spreadsheets and for the terminal."""

import csv
import io
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TextIO

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.locate import LOCATORS
from fetometry.biometry.record import Record
from fetometry.learning.region_properties import RegionProperties
from fetometry.text import printable

type Row = dict[str, object]
STRUCTURE_COLUMNS = (
    "file",
    "frame",
    "panel",
    "class",
    "area",
    "perimeter",
    "longest_diameter",
    "pieces",
    "unit",
    "short_axis",
    "piece_diameters",
    "piece_short_axes",
    "source",
)
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])|^(?=[\t\r])")
_RISKY = re.compile(r"^[ \"=+\-@]|[;\t\r\n]")
_NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?", re.ASCII)
_NO_VALUES = dict.fromkeys(name + ending for name in MEASURES for ending in ("", "_low", "_high"))
_NO_AUTOMATIC_VALUES = dict.fromkeys(
    f"automatic_{name}" for name, measure in MEASURES.items() if measure.structure in LOCATORS
)


def record_row(record: Record) -> Row:
    """The flat form of a record, as in results.csv. Each cell is text, a number or None."""
    return flattened(record.to_json())


def flattened(stored: dict[str, Any]) -> Row:
    """The same from a record's JSON, which spares a large export from building each record."""
    row: Row = {
        "file": stored["file"],
        "frame": stored["frame"],
        "panel": stored["panel"],
        "status": stored["status"],
        "view": stored["view"],
        "unit": None,
        **_NO_VALUES,
        "reason": stored["reason"],
        "scale_source": stored["scale"]["source"],
        "scale_reason": stored["scale"]["reason"],
        "review": stored["review"] and f"reviewed: {stored['review']}",
        **_NO_AUTOMATIC_VALUES,
        "model": stored["model"],
        "image_code": stored["image_code"],
        "exam_code": stored["exam_code"],
        "reason_code": stored["reason_code"],
        "network": stored["network"],
        "site": stored["site"],
    }
    for name, found in stored["measurements"].items():
        row[name] = found["value"]
        row[f"{name}_low"] = found["low"]
        row[f"{name}_high"] = found["high"]
        row["unit"] = found["unit"]
    for name, found in (stored["automatic"] or {}).items():
        row[f"automatic_{name}"] = found["value"]
        row["unit"] = found["unit"]
    return row


def structure_row(file: str, frame: int, size: RegionProperties, source: str = "segment") -> Row:
    """A row of structures.csv. `source` is where its mask came from: `segment`, or `teach`."""
    cells = vars(size) | {
        "file": file,
        "frame": frame,
        "class": size.name,
        "short_axis": size.short_axis,
        "piece_diameters": " ".join(str(longest) for longest, _ in size.piece_axes) or None,
        "piece_short_axes": " ".join(str(short) for _, short in size.piece_axes) or None,
        "source": source,
    }
    return {column: cells[column] for column in STRUCTURE_COLUMNS}


class CsvWriter:
    """Text that a spreadsheet would run as a formula gets an apostrophe.

    So does text after a semicolon or tab, where a European spreadsheet would start a new cell.
    """

    def __init__(
        self,
        file: TextIO,
        columns: Iterable[str] = (),
        *,
        line_end: str = "\r\n",
        header: bool = True,
    ) -> None:
        """With no `columns`, they are the first row's."""
        self._file = file
        self._line_end = line_end
        self._columns = list(columns)
        # The writer quotes only the line breaks that its own line end holds, so it gets both.
        self._writer = csv.writer(self, lineterminator="\r\n")
        if self._columns and header:
            self._writer.writerow(map(_inert, self._columns))

    def add(self, row: Row) -> None:
        if not self._columns:
            self._columns = list(row)
            self._writer.writerow(map(_inert, self._columns))
        cells = map(row.get, self._columns)
        self._writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells])

    def write(self, line: str) -> None:
        self._file.write(line.removesuffix("\r\n") + self._line_end)


def csv_bytes(columns: Iterable[str], rows: Iterable[Row], *, header: bool = True) -> bytes:
    text = io.StringIO(newline="")
    writer = CsvWriter(text, columns, header=header)
    for row in rows:
        writer.add(row)
    return text.getvalue().encode(errors="backslashreplace")


@lru_cache(maxsize=256)
def _inert(text: str) -> str:
    # Most text has none of these, and searching for them is the quicker.
    is_safe = not _RISKY.search(text) or _NEGATIVE_NUMBER.fullmatch(text)
    return text if is_safe else _FORMULA_START.sub(r"\1'", text)


def record_line(record: Record) -> str:
    """A record in brief, for the terminal."""
    place = str(record.file)
    if record.frame:
        place += f" frame {record.frame}"
    if record.panel:
        place += f" panel {record.panel}"
    parts = [place, f"{record.status:<8}", f"{record.view or '':<8}"]
    for name, found in record.measurements.items():
        interval = "" if found.low is None else f" [{found.low:.1f}, {found.high:.1f}]"
        parts.append(f"{name} {found.value:.1f} {found.unit}{interval}")
    if record.reason:
        parts.append(record.reason)
    if record.review:
        parts.append(f"(reviewed: {record.review})")
    if record.site:
        parts.append(f"(adjusted to {record.site})")
    if record.measurements and record.scale.reason:
        parts.append(f"(in pixels. {record.scale.reason})")
    return printable("  ".join(parts))
