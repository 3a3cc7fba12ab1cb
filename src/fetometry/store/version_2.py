"""Bringing a store of version 2, where an exam was a by-product of its last run, up to version 3."""

import csv
import json
import logging
import re
import sqlite3
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from typing import Any

from fetometry.errors import UnreadableError, UsageError
from fetometry.exams.facts import exam_code
from fetometry.exams.identity import Identity, Pseudonyms
from fetometry.exams.supplied import Statement, Supplied
from fetometry.formulas.age import TERM_DAYS
from fetometry.scans.scanner_report import ScannerReport
from fetometry.store import layout
from fetometry.store.changes import BLOCK_IMAGES
from fetometry.store.database import Database
from fetometry.store.exams import Exams
from fetometry.store.images import StoredImage, digest_of_report, identity_as_text
from fetometry.store.operators import operator_key
from fetometry.store.publications import Publication, Publications, ReportReference
from fetometry.store.statements import Statements
from fetometry.tables.dates import parse_date

_DERIVED_COLUMNS = "patient_name", "typed", "selection", "summary", "fingerprint"

logger = logging.getLogger(__name__)


def migrate_rows(database: Database, folder: Path) -> None:
    """Within the transaction that adds the new tables. Every patient is left stale."""
    pseudonyms = Pseudonyms(database.fact("patient key"))
    _migrate_images(database)
    statements = Statements(database)
    turn = statements.next_turn()
    files = _report_files(database)
    for exam in database.rows("SELECT * FROM exams ORDER BY id"):
        number = exam["id"]
        names = frozenset(filter(None, [exam["patient_name"]]))
        _set_patient(database, number, Identity(exam["patient_id"] or "", names=names))
        row = json.loads(exam["summary"] or "{}")
        selection = json.loads(exam["selection"] or "{}")
        Exams(database).relink(number)
        statements.add([(number, _supplied(database, exam, selection, row))], turn)
        if not row:
            continue
        own_files = [name for name in files[exam_code(number)] if (folder / name).exists()]
        dicom = any(name.endswith(".dcm") for name in own_files)
        Exams(database).choose_output(number, identify=selection.get("identify"), dicom=dicom)
        report = _structured_report(database, folder, exam, pseudonyms) if dicom else None
        Publications(database).put(number, Publication(0, [row], own_files, report, True))
        if charts := _charts_of(row):
            database.set_fact("charts", charts)
    for column in _DERIVED_COLUMNS:
        database.rows(f"ALTER TABLE exams DROP COLUMN {column}")
    database.rows("DELETE FROM facts WHERE name LIKE 'exported %'")
    _keep_operator_codes(database, folder / layout.OPERATORS_CSV, pseudonyms)


def _migrate_images(database: Database) -> None:
    database.rows(f"REPLACE INTO blocks SELECT DISTINCT id / {BLOCK_IMAGES}, 1 FROM images")
    database.rows(
        """UPDATE images SET accession = json_extract(
            coalesce(scanner_report, substr(records, 1, instr(records || char(10), char(10)))),
            '$.header.accession')"""
    )
    for row in database.rows("SELECT id, scanner_report FROM images WHERE scanner_report NOTNULL"):
        digest = digest_of_report(ScannerReport.from_json(json.loads(row["scanner_report"])))
        database.rows("UPDATE images SET digest = ? WHERE id = ?", digest, row["id"])


def _set_patient(database: Database, exam: int, identity: Identity) -> None:
    database.rows("UPDATE images SET patient = ? WHERE exam = ?", identity_as_text(identity), exam)


def _report_files(database: Database) -> dict[str, list[str]]:
    """Return the pages and DICOM objects that were written, by exam code."""
    files = defaultdict(list)
    for row in database.rows("SELECT DISTINCT path FROM outputs"):
        name = row["path"].decode(errors="replace")
        if code := layout.exam_of_output(name):
            files[code].append(name)
    return files


def _supplied(
    database: Database, exam: sqlite3.Row, selection: dict[str, Any], row: dict[str, Any]
) -> dict[str, Any]:
    """Return what stood of the exam's dates. A report of version 2 came after those in review."""
    typed = json.loads(exam["typed"] or "{}")
    if selection:
        in_order = [typed, selection["supplied"]]
    else:
        in_order = [_given_to_version_1(database, exam["id"], row) if row else {}, typed]
    said = [Statement(turn, Supplied.parse(each).given) for turn, each in enumerate(in_order)]
    return Supplied.standing(said).given


def _given_to_version_1(database: Database, exam: int, row: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept no dates, but its row of exams.csv shows what they were."""
    images = map(StoredImage.of, database.rows("SELECT * FROM images WHERE exam = ?", exam))
    in_headers = {record.header.scan_date for image in images for record in image.records}
    given = {}
    if row.get("scan_date") not in in_headers:
        given["scan_date"] = row.get("scan_date")
    if "CRL" not in str(row.get("reviewed")):
        given["crl_mm"] = row.get("crl_mm")
    try:
        if row.get("dates_edd") and row.get("dates_source") in ("due date", "LMP"):
            due = parse_date(row["dates_edd"])
            is_period = row["dates_source"] == "LMP"
            given |= {"lmp": due - timedelta(TERM_DAYS)} if is_period else {"edd": due}
        return Supplied.parse(given).given
    except UsageError as error:
        logger.warning("The dates of %s are not kept: %s", exam_code(exam), error)
        return {}


def _structured_report(
    database: Database, folder: Path, exam: sqlite3.Row, pseudonyms: Pseudonyms
) -> ReportReference | None:
    """Return its DICOM report. For an exam of version 1, that also says whose it is."""
    from fetometry.scans.attributes import text  # pydicom takes 0.15 s to import.
    from fetometry.scans.dicom import read_header
    from fetometry.scans.headers import patient_of

    path = folder / layout.structured_report(exam_code(exam["id"]))
    try:
        dataset = read_header(path)
        identity = pseudonyms.identity(patient_of(dataset))
        instance_uid = text(dataset, "SOPInstanceUID")
        reference = ReportReference(instance_uid, instance_uid, text(dataset, "SeriesInstanceUID"))
    except UnreadableError:
        return None
    if exam["patient_id"] is None:
        statement = "UPDATE exams SET patient_id = ?, occasion = '' WHERE id = ?"
        database.rows(statement, identity.patient_id, exam["id"])
        _set_patient(database, exam["id"], identity)
        Exams(database).relink(exam["id"])
    return reference


def _charts_of(row: dict[str, Any]) -> str | None:
    """Return the charts that a row shows it was made with. Only Hadlock's weigh with BPD."""
    if row.get("charts"):
        return "hadlock" if "Hadlock" in row["charts"] else "intergrowth"
    return "hadlock" if "BPD" in (row.get("efw_formula") or "") else None


def _keep_operator_codes(database: Database, path: Path, pseudonyms: Pseudonyms) -> None:
    if not path.is_file():
        return
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        for row in csv.DictReader(file):
            code = re.fullmatch(r"operator-(\d{1,9})", row.get("operator_code") or "")
            if code and row.get("operator"):
                key = operator_key(pseudonyms, row["operator"])
                database.insert("operators", id=int(code[1]), name=key)
