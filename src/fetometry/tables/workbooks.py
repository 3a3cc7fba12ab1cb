"""The sheets of an Excel workbook, as lines of text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fetometry.errors import UsageError

# Excel's own limit on rows. A damaged file can claim a row far beyond it.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 256
# As NumPy and pandas print them.
_MISSING = "nan", "NaT", "<NA>"
_ZIP = b"PK\x03\x04"
# Both .xls and a workbook with a password are in this container.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


class Sheet(NamedTuple):
    """CSV text has no `name`, and only it can have a quotation mark that is left open."""

    name: str
    lines: Iterator[list[str]]
    has_open_quote: bool = False
    first_number: int = 1


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _COMPOUND_FILE))


def sheets_of(path: Path, content: bytes, max_bytes: int) -> Iterator[Sheet]:
    """The visible sheets, with the values that their formulas last had."""
    # These take 0.2 s to import.
    import zipfile

    import openpyxl

    with _explained(path):
        unpacked_bytes = sum(
            part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist
        )
    if unpacked_bytes > max_bytes:
        raise UsageError(f"{path} unpacks to over {max_bytes // 10**6} MB; split the table.")
    with _explained(path):
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            yield Sheet(sheet.title, _lines(path, sheet))


def _lines(path: Path, sheet: Any) -> Iterator[list[str]]:
    # Some programs store a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    with _explained(path):
        for cells in islice(sheet.iter_rows(), MAX_ROWS):
            yield list(map(_shown, cells[:MAX_COLUMNS]))


def _shown(cell: Any) -> str:
    """An ID that shows as 007 may be stored as 7, with the format 000."""
    text = cell_text(cell.value)
    is_padded = isinstance(cell.value, int) and not cell.number_format.strip("0")
    return text.zfill(len(cell.number_format)) if is_padded else text


def cell_text(value: object) -> str:
    """Return a value from a workbook or a DataFrame as it would stand in CSV."""
    if isinstance(value, str):
        return value
    if value is None or str(value) in _MISSING:
        return ""
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged archive, or its XML, can raise anything.
        raise UsageError(
            f"{path} is no workbook that can be read; save it as .xlsx with no password, or as CSV."
        ) from error
