"""Records as rows, for spreadsheets and for the terminal."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fetometry.biometry.record import ALL_MEASURES, Record
from fetometry.files import replacing

Row = dict[str, object]
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])|^(?=[\t\r])")


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def record_row(record: Record) -> Row:
    row: Row = {
        name: getattr(record, name) for name in ("file", "frame", "panel", "status", "view")
    }
    row["unit"] = next((measurement.unit for measurement in record.measurements.values()), None)
    for name in ALL_MEASURES:
        found = record.measurements.get(name)
        row |= {
            name: found and found.value,
            f"{name}_low": found and found.low,
            f"{name}_high": found and found.high,
        }
    row |= {
        "reason": record.reason,
        "scale_source": record.scale.source,
        "scale_reason": record.scale.reason,
    }
    row |= {"review": record.review and f"reviewed: {record.review}"}
    automatic = record.automatic or {}
    row |= {
        f"automatic_{name}": automatic[name].value if name in automatic else None
        for name in ALL_MEASURES[:-1]
    }
    return row | {name: getattr(record, name) for name in ("model", "image_code", "exam_code")}


def csv_text(row: Row, *, with_header: bool) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe.

    So does text after a semicolon or tab, where a European spreadsheet would start a new cell.
    """
    buffer = io.StringIO()
    cells = [
        _FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row.values()
    ]
    csv.writer(buffer).writerows([list(row), cells] if with_header else [cells])
    return buffer.getvalue()


@contextmanager
def csv_file(path: Path) -> Iterator[Callable[[Row], object]]:
    """Gives a function that adds a row. The file takes its place once all are there."""
    with replacing(path) as file:
        yield lambda row: file.write(
            csv_text(row, with_header=not file.tell()).encode(errors="backslashreplace")
        )


def record_line(record: Record, form: str, *, first: bool) -> str:
    if form == "csv":
        return csv_text(record_row(record), with_header=first).removesuffix("\r\n")
    return json.dumps(record.to_json()) if form == "jsonl" else _table_line(record)


def _table_line(record: Record) -> str:
    values = "  ".join(
        f"{name} {m.value:.1f} {m.unit}"
        + ("" if m.low is None else f" [{m.low:.1f}, {m.high:.1f}]")
        for name, m in record.measurements.items()
    )
    place = f" frame {record.frame}" * bool(record.frame) + f" panel {record.panel}" * bool(
        record.panel
    )
    notes = f"  (reviewed: {record.review})" * bool(record.review)
    notes += f"  (in pixels. {record.scale.reason})" * bool(values and record.scale.reason)
    return printable(
        f"{record.file}{place}  {record.status:<8}  {record.view or '':<8}  {values or record.reason}{notes}"
    )
