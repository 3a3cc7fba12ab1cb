"""The tables of a results folder, and `index.html`: the store's contents, written out."""

import json
import os
from pathlib import Path
from typing import TextIO

from fetometry.biometry.record import Record
from fetometry.export.table import STRUCTURE_COLUMNS, CsvWriter, Row, flattened, record_row
from fetometry.store.images import extended
from fetometry.store.layout import EXAMS_CSV, INDEX, RESULTS_CSV, RESULTS_JSONL, STRUCTURES_CSV
from fetometry.store.outputs import StagedFile, sha256_of
from fetometry.store.schema import VERSION
from fetometry.store.store import Store


def export_results(store: Store) -> None:
    """Write the automatic records as JSON lines, and the reviewed ones as a table, if out of date."""
    site = store.site.id if store.site.adjustments else None
    if store.database.fact("exported site") != site:
        with store.database.writing():
            store.database.revise()
            store.database.set_fact("exported site", site)
    revision = store.database.revision
    names = RESULTS_CSV, RESULTS_JSONL
    are_there = all((store.folder / name).exists() for name in names)
    if are_there and store.database.fact("exported " + RESULTS_CSV) == revision:
        return
    with store.outputs.staging() as drafts:
        files = {name: drafts.new_file() for name in names}
        with _open(files[RESULTS_CSV]) as table, _open(files[RESULTS_JSONL]) as lines:
            writer = CsvWriter(table, list(record_row(Record())))
            for page in store.images.pages():
                with store.database.reading():
                    is_reviewed = store.decisions.are_any()
                    rows = [_reviewed_row(store, line, is_reviewed) for _, line in page]
                for (path, line), row in zip(page, rows, strict=True):
                    writer.add(row)
                    extras = f'"input": {{"path": {json.dumps(path)}}}, "format_version": {VERSION}'
                    lines.write(extended(_adjusted(store, line) if site else line, extras) + "\n")
        _publish(store, files, revision)


def _adjusted(store: Store, line: str) -> str:
    return json.dumps(store.site.apply(Record.from_json(json.loads(line))).to_json())


def _reviewed_row(store: Store, line: str, is_reviewed: bool) -> Row:
    stored = json.loads(line)
    if not (store.site.adjustments or (is_reviewed and store.decisions.mention(stored["digest"]))):
        return flattened(stored)
    return record_row(store.in_force(Record.from_json(stored)))


def save_exam_row(store: Store, exam: int, row: Row, fingerprint: str) -> None:
    statement = "UPDATE exams SET summary = ?, fingerprint = ? WHERE id = ?"
    with store.database.writing():
        store.database.rows(statement, json.dumps(row, default=str), fingerprint, exam)


def saved_exam_row(store: Store, exam: int, fingerprint: str) -> Row | None:
    """The row of its last report, if that was made from the same."""
    statement = "SELECT summary FROM exams WHERE id = ? AND fingerprint = ?"
    summary = store.database.value(statement, exam, fingerprint)
    return None if summary is None else dict(json.loads(summary))


def export_exams(store: Store) -> None:
    """Write the latest row of every exam that has been reported, as a table and as a page."""
    from fetometry.export.exam_index import render_index  # `measure` needs no templates.

    statement = """SELECT summary FROM exams
        WHERE summary IS NOT NULL AND id IN (SELECT exam FROM images) ORDER BY id"""
    with store.database.writing():
        revision = store.database.revise()
        rows = [json.loads(row["summary"]) for row in store.database.rows(statement)]
    # An earlier release's rows have fewer columns than this one's.
    widest_first = sorted(rows, key=len, reverse=True)
    columns = dict.fromkeys(column for row in widest_first for column in row)
    with store.outputs.staging() as drafts:
        file = drafts.new_file()
        with _open(file) as table:
            writer = CsvWriter(table, list(columns))
            for row in rows:
                writer.add(row)
        page = drafts.new_file()
        page.write_text(render_index(rows), encoding="utf-8")
        _publish(store, {EXAMS_CSV: file, INDEX: page}, revision)


def save_structure_rows(store: Store, name: str, rows: list[Row]) -> None:
    store.database.insert("structures", name=os.fsencode(name), rows=json.dumps(rows))


def export_structures(store: Store) -> None:
    """Write the sizes of every mask that `segment` has made in this folder."""
    revision = store.database.revise()
    statement = "SELECT name, rows FROM structures WHERE name > ? ORDER BY name LIMIT 1000"
    with store.outputs.staging() as drafts:
        file = drafts.new_file()
        with _open(file) as table:
            writer = CsvWriter(table, STRUCTURE_COLUMNS)
            last = b""
            while page := store.database.rows(statement, last):
                last = page[-1]["name"]
                for stored in page:
                    for row in json.loads(stored["rows"]):
                        writer.add(row)
        _publish(store, {STRUCTURES_CSV: file}, revision)


def _open(file: Path) -> TextIO:
    return file.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def _publish(store: Store, files: dict[str, Path], revision: int) -> None:
    drafts = [StagedFile(name, os.fspath(file), sha256_of(file)) for name, file in files.items()]
    allowed = store.outputs.allow(drafts)
    with store.database.writing():
        for draft in allowed:
            # Another run may have exported a later state while this one was writing.
            if (store.database.fact("exported " + draft.name) or 0) <= revision:
                store.outputs.place(draft)
                store.database.set_fact("exported " + draft.name, revision)
