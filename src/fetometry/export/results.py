"""results.jsonl, with the automatic records, and results.csv, with those in force.

They can be long, so only the blocks that changed are made again. The rest is copied from the last.
"""

import io
import json
import sqlite3
import zlib
from contextlib import ExitStack
from typing import BinaryIO, NamedTuple

from fetometry import __version__
from fetometry.biometry.record import Record
from fetometry.export.table import csv_bytes, flattened, record_row
from fetometry.store.changes import BLOCK_IMAGES
from fetometry.store.images import path_of_row, records_as_json
from fetometry.store.layout import RESULTS_CSV, RESULTS_JSONL
from fetometry.store.outputs import StagedFile
from fetometry.store.store import Store

FORMAT_VERSION = 2
_NAMES = RESULTS_CSV, RESULTS_JSONL
_COLUMNS = list(record_row(Record()))
_CONTENTS = "results contents"


class _Span(NamedTuple):
    """Where a block stands in one of the files."""

    start: int
    length: int
    crc: int


def export_results(store: Store) -> None:
    """Write both files, if they are out of date."""
    own_columns = store.listings.columns()
    edition = [__version__, store.site.id, *own_columns]
    columns = _COLUMNS + own_columns
    revisions = store.changes.block_revisions()
    last = json.loads(store.database.fact(_CONTENTS) or "{}")
    earlier = last["blocks"] if last.get("edition") == edition else {}
    unchanged = {
        block: [_Span(*span) for span in earlier[f"{block}.{revision}"]]
        for block, revision in revisions.items()
        if f"{block}.{revision}" in earlier
    }
    # Every change raises one block's revision, so their sum tells which of two exports is later.
    revision = sum(revisions.values())
    is_current = all(store.outputs.revision_of(name) == revision for name in _NAMES)
    if is_current and len(unchanged) == len(revisions):
        return
    with store.outputs.staging() as staging:
        paths = [staging.new_file() for _ in _NAMES]
        with ExitStack() as stack:
            new = [stack.enter_context(path.open("wb")) for path in paths]
            old = [stack.enter_context(_last_export(store, name)) for name in _NAMES]
            new[0].write(csv_bytes(columns, []))
            blocks = {}
            for block, own_revision in revisions.items():
                contents = _copied(old, unchanged.get(block)) or _rendered(store, block, columns)
                blocks[f"{block}.{own_revision}"] = list(map(_appended, new, contents, strict=True))
        store.outputs.write_latest(list(map(StagedFile.of, _NAMES, paths, strict=True)), revision)
    with store.database.writing():
        store.database.set_fact(_CONTENTS, json.dumps({"edition": edition, "blocks": blocks}))
        store.database.set_fact("results site", store.site.to_bytes())


def _last_export(store: Store, name: str) -> BinaryIO:
    path = store.folder / name
    return path.open("rb") if path.is_file() else io.BytesIO()


def _copied(files: list[BinaryIO], spans: list[_Span] | None) -> list[bytes] | None:
    """Return a block's bytes in each file, or None where they are not as they were written."""
    if spans is None:
        return None
    contents = []
    for file, span in zip(files, spans, strict=True):
        file.seek(span.start)
        contents.append(file.read(span.length))
        if zlib.crc32(contents[-1]) != span.crc:
            return None
    return contents


def _appended(file: BinaryIO, content: bytes) -> _Span:
    span = _Span(file.tell(), len(content), zlib.crc32(content))
    file.write(content)
    return span


def _rendered(store: Store, block: int, columns: list[str]) -> list[bytes]:
    rows = []
    lines = []
    with store.database.reading():
        are_any_decided = store.decisions.are_any()
        cells = store.listings.cells_between(block * BLOCK_IMAGES, (block + 1) * BLOCK_IMAGES - 1)
        for image in store.images.in_block(block):
            own = cells.get(image["id"], {})
            for stored in records_as_json(image):
                is_decided = are_any_decided and store.decisions.mention(stored["digest"])
                # Building each record would double the time of a large export.
                if is_decided or store.site.adjustments:
                    automatic = Record.from_json(stored)
                    rows.append(record_row(store.in_force(automatic)) | own)
                    lines.append(_line(store.site.apply(automatic).to_json(), image))
                else:
                    rows.append(flattened(stored) | own)
                    lines.append(_line(stored, image))
    return [csv_bytes(columns, rows, header=False), "".join(lines).encode()]


def _line(record: dict[str, object], image: sqlite3.Row) -> str:
    extras = {"input": {"path": path_of_row(image)}, "format_version": FORMAT_VERSION}
    return json.dumps(record | extras) + "\n"
