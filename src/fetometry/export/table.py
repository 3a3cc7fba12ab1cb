"""Records as rows, for spreadsheets and for the terminal."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.locate import LOCATORS
from fetometry.biometry.record import Record
from fetometry.text import printable

Row = dict[str, object]
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])|^(?=[\t\r])")
_COLUMNS_OF = {name: (name, f"{name}_low", f"{name}_high") for name in MEASURES}
_AUTOMATIC_COLUMNS = {
    name: f"automatic_{name}" for name, measure in MEASURES.items() if measure.structure in LOCATORS
}
_NO_VALUES = dict.fromkeys(column for columns in _COLUMNS_OF.values() for column in columns)
_NO_AUTOMATIC_VALUES = dict.fromkeys(_AUTOMATIC_COLUMNS.values())


def record_row(record: Record) -> Row:
    """The flat form of a record, as in results.csv. Each cell is text, a number or None."""
    row: Row = {
        "file": record.file,
        "frame": record.frame,
        "panel": record.panel,
        "status": record.status.value,
        "view": record.view and record.view.value,
        "unit": None,
        **_NO_VALUES,
        "reason": record.reason,
        "scale_source": record.scale.source,
        "scale_reason": record.scale.reason,
        "review": record.review and f"reviewed: {record.review}",
        **_NO_AUTOMATIC_VALUES,
        "model": record.model,
        "image_code": record.image_code,
        "exam_code": record.exam_code,
        "reason_code": record.reason_code and record.reason_code.value,
        "network": record.network,
    }
    for name, found in record.measurements.items():
        row.update(zip(_COLUMNS_OF[name], (found.value, found.low, found.high), strict=True))
        row["unit"] = found.unit
    for name, found in (record.automatic or {}).items():
        row[_AUTOMATIC_COLUMNS[name]] = found.value
    return row


class CsvWriter:
    """Text that a spreadsheet would run as a formula gets an apostrophe.

    So does text after a semicolon or tab, where a European spreadsheet would start a new cell.
    """

    def __init__(
        self, file: TextIO, columns: Iterable[str] = (), *, line_end: str = "\r\n"
    ) -> None:
        """With no `columns`, they are the first row's."""
        self._file = file
        self._line_end = line_end
        self._columns = list(columns)
        # The writer quotes only the line breaks that its own line end holds, so it gets both.
        self._writer = csv.writer(self, lineterminator="\r\n")
        if self._columns:
            self._writer.writerow(self._columns)

    def add(self, row: Row) -> None:
        if not self._columns:
            self._columns = list(row)
            self._writer.writerow(self._columns)
        cells = map(row.get, self._columns)
        self._writer.writerow(
            [_FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in cells]
        )

    def write(self, line: str) -> None:
        self._file.write(line.removesuffix("\r\n") + self._line_end)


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
    if record.measurements and record.scale.reason:
        parts.append(f"(in pixels. {record.scale.reason})")
    return printable("  ".join(parts))
