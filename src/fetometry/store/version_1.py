"""Bringing a results folder of format version 1, which was loose files, into the store."""

import csv
import json
import logging
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fetometry.biometry.record import Record
from fetometry.errors import FetometryError
from fetometry.exams.facts import exam_number
from fetometry.exams.identity import Identity
from fetometry.files import remove_partial_files, replacing, write_whole
from fetometry.reasons import Reason
from fetometry.store import layout
from fetometry.store.database import Database
from fetometry.store.erasing import Traces
from fetometry.store.images import Images, MeasuredFile
from fetometry.store.outputs import Outputs, sha256_of
from fetometry.tables.reading import comparable

DECISIONS_FILE = "decisions.jsonl"
OWNERS_FILE = ".owners.json"
# The only network that wrote version 1.
NETWORK_ID = "e35c03888251d3e1"
# Version 1 stored a reason only as its sentence.
_SENTENCES = {
    "This is no ultrasound": Reason.NO_ULTRASOUND,
    "This is another view": Reason.OTHER_VIEW,
    "The view was given": Reason.GIVEN_AS_OTHER,
    "The view is uncertain": Reason.UNCERTAIN_VIEW,
    "A sagittal view": Reason.SAGITTAL,
    "trans-cerebellar": Reason.OFF_PLANE,
    "Colour flow": Reason.COLOUR_FLOW,
    "out of the picture": Reason.OUT_OF_PICTURE,
    "pixels across": Reason.TOO_SMALL,
    "No closed outline": Reason.NO_OUTLINE,
    "two structures": Reason.TWO_STRUCTURES,
    "fits an ellipse badly": Reason.BAD_FIT,
    "too unclear": Reason.UNCLEAR_BORDER,
    "No bone with": Reason.NO_BONE,
    "More than one bright line": Reason.TWO_BONES,
    "not one long bone": Reason.MASK_NO_BONE,
    "an impossible size": Reason.IMPOSSIBLE_SIZE,
    "Too few frames": Reason.FEW_FRAMES,
    "cannot be opened": Reason.CANNOT_OPEN,
    "This is no PNG": Reason.UNKNOWN_FORMAT,
    "not an image or a video": Reason.NOT_AN_IMAGE,
    "damaged or cut off": Reason.DAMAGED,
    "cannot be decoded": Reason.COMPRESSION,
    "megapixels": Reason.TOO_LARGE,
    "crashed the program": Reason.CRASHED,
}
_TABLES = layout.RESULTS_JSONL, layout.RESULTS_CSV, layout.EXAMS_CSV
_RENAMED = {"edd": "edd_by_this_scans_size"}
_NUMERIC_COLUMN = re.compile(r"images|dicom_files|.*_(mm|days|g|centile|z)")
# What a damaged line can raise as it is parsed.
MALFORMED = ValueError, LookupError, TypeError, AttributeError, RecursionError

logger = logging.getLogger(__name__)


def migrate_files(database: Database, folder: Path) -> None:
    """Within the transaction that makes the store. The files stay, with copies in `version-1/`."""
    _import_records(database, folder / layout.RESULTS_JSONL)
    has_records = not Images(database).is_empty()
    if not (has_records or (folder / layout.RUN_FILE).exists()):
        return
    remove_partial_files(folder / layout.VERSION_1_COPIES)
    for name in (*_TABLES, DECISIONS_FILE, OWNERS_FILE, layout.RUN_FILE):
        if (folder / name).exists():
            copy = folder / layout.VERSION_1_COPIES / name
            with (folder / name).open("rb") as original, replacing(copy, durable=True) as file:
                shutil.copyfileobj(original, file)
    _import_exam_rows(database, folder / layout.EXAMS_CSV)
    names = _import_output_names(database, folder / OWNERS_FILE)
    _adopt_outputs(Outputs(database, folder), folder, names)


def strike_from_files(folder: Path, traces: Traces) -> None:
    """Take some exams out of the loose files of version 1 that a folder still holds."""
    copies = folder / layout.VERSION_1_COPIES
    if not copies.is_dir():
        return
    # These hold only paths, and the store has taken over from them.
    for path in (folder / OWNERS_FILE, copies / OWNERS_FILE, copies / layout.RUN_FILE):
        path.unlink(missing_ok=True)
    digests = [record.digest.encode() for record in traces.records if record.digest]
    for path in (folder / DECISIONS_FILE, *(copies / name for name in (*_TABLES, DECISIONS_FILE))):
        lines = path.read_bytes().splitlines(keepends=True) if path.is_file() else []
        others = [
            line
            for line in lines
            if not traces.are_named_in(line) and not any(digest in line for digest in digests)
        ]
        if others != lines:
            write_whole(path, b"".join(others), durable=True)


def _import_records(database: Database, path: Path) -> None:
    images = Images(database)
    for lines, records in _files_in(path):
        source = lines[0]["input"]
        exam = exam_number(lines[0]["exam_code"])
        study_uid = records[0].header.study_uid or ""
        database.insert("exams", id=exam, study_uid=study_uid, link=f"exam {exam}")
        # With no stamp it is measured again when next seen, which also tells its patient.
        file = MeasuredFile(source["path"], None, None, Identity(), records)
        images.put(file, image=source["number"], exam=exam, revision=0)


def _files_in(path: Path) -> Iterator[tuple[list[dict[str, Any]], list[Record]]]:
    """The lines and records of each input file. It counts only if all of its panels are there."""
    if not path.exists():
        return
    lines: list[dict[str, Any]] = []
    records: list[Record] = []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, text in enumerate(file, 1):
            if not text.strip():
                continue
            try:
                line = _parsed(text, path, is_first=number == 1)
                record = record_of_version_1(line)
                panels = int(line["input"]["records"])
                _check_place(line)
            except MALFORMED:
                logger.warning(
                    "%s, line %d cannot be read. It is kept in %s, and its file is measured again.",
                    path,
                    number,
                    layout.VERSION_1_COPIES,
                )
                continue
            if record.panel == 0 or (lines and lines[-1]["input"] != line["input"]):
                lines, records = [], []
            lines.append(line)
            records.append(record)
            if len(lines) == panels:
                yield lines, records


def _parsed(text: str, path: Path, *, is_first: bool) -> dict[str, Any]:
    foreign = FetometryError(
        f"{path} was not stored by fetometry; move it, or choose another folder."
    )
    if is_first and not text.startswith(("{", "\0")) and "format_version" not in text:
        raise foreign
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise ValueError("version 1 wrote only ASCII")
    line = json.loads(text)
    if is_first and "format_version" not in line and "image_code" not in line:
        raise foreign
    if line["format_version"] != 1:
        raise FetometryError(
            f"{path} comes from a newer fetometry, or its {layout.DATABASE} is missing; "
            "upgrade, restore that file, or choose another folder."
        )
    return dict(line)


def _check_place(line: dict[str, Any]) -> None:
    source = line["input"]
    is_whole = isinstance(source["path"], str) and isinstance(source["number"], int)
    if not (is_whole and re.fullmatch(r"exam-\d{1,9}", line["exam_code"])):
        raise ValueError("no path, number or exam")


def record_of_version_1(line: dict[str, Any]) -> Record:
    stored = {key: value for key, value in line.items() if key not in ("input", "format_version")}
    sentence = stored["reason"] or ""
    code = next((code for words, code in _SENTENCES.items() if words in sentence), None)
    return Record.from_json(stored | {"reason_code": code, "network": NETWORK_ID})


def _import_exam_rows(database: Database, path: Path) -> None:
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        for row in csv.DictReader(file):
            if code := re.fullmatch(r"exam-(\d{1,9})", row.get("exam_code") or ""):
                summary = {
                    _RENAMED.get(column, column): _cell(column, text)
                    for column, text in row.items()
                    if column
                }
                statement = "UPDATE exams SET summary = ? WHERE id = ?"
                database.rows(statement, json.dumps(summary), int(code[1]))


def _cell(column: str, text: str | None) -> object:
    is_number = _NUMERIC_COLUMN.fullmatch(column) and re.fullmatch(r"-?\d+(\.\d+)?", text or "")
    if text and is_number:
        return float(text) if "." in text else int(text)
    return text or None


def _import_output_names(database: Database, path: Path) -> set[str]:
    """Returns the names, in the form that `comparable` gives."""
    try:
        owners = dict(json.loads(path.read_bytes())["owners"])
    except FileNotFoundError:
        return set()
    except MALFORMED:
        logger.warning("%s cannot be read, so the pictures there count as your own.", path)
        return set()
    for name, owner in owners.items():
        database.insert("output_names", name=os.fsencode(name), owner=os.fsencode(owner))
    return set(owners)


def _adopt_outputs(outputs: Outputs, folder: Path, names: set[str]) -> None:
    """Version 1 kept no hashes. Its files count as unchanged, but for masks, which people correct."""
    written = [folder / name for name in _TABLES if (folder / name).exists()]
    written += folder.glob(f"{layout.REPORTS}/exam-*.html")
    written += folder.glob(f"{layout.REPORTS}/exam-*/*.dcm")
    written += _pictures(folder / layout.OVERLAYS, names)
    written += _pictures(folder / layout.MARGINALS, names)
    for file in written:
        outputs.note(file.relative_to(folder).as_posix(), sha256_of(file))
    for mask in _pictures(folder / layout.MASKS, names):
        outputs.note(mask.relative_to(folder).as_posix(), sha256="")


def _pictures(folder: Path, names: set[str]) -> Iterator[Path]:
    for file in folder.rglob("*.png"):
        stem = re.sub(r"(\.frames/\d+)?\.png$", "", file.relative_to(folder).as_posix())
        if comparable(stem) in names:
            yield file
