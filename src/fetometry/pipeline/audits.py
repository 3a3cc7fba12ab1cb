"""Auditing a run's exams, and writing what came of it into the results folder."""

import io
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from fetometry.auditing.audit import Audit, Grouping
from fetometry.auditing.readings import Source, readings_of, setting_of
from fetometry.auditing.reference_table import ReferenceRow, ReferenceTable
from fetometry.auditing.technique import technique_of
from fetometry.errors import UsageError
from fetometry.export import audit_tables
from fetometry.export.audit_page import render_audit
from fetometry.export.table import CsvWriter, Row
from fetometry.formulas.charts import ChartSet
from fetometry.networks.network import bundled_network
from fetometry.pipeline.exam_reports import pictures_of
from fetometry.pipeline.patients import ExamFiles, Patients
from fetometry.store import layout
from fetometry.store.images import image_id
from fetometry.store.store import Store
from fetometry.store.visits import Selection

# No convention of measuring makes a measure differ this much, in percent, but a unit or scale does.
MAX_MEDIAN_DIFFERENCE = 50

logger = logging.getLogger(__name__)


def audit_exams(
    store: Store,
    exams: dict[int, ExamFiles],
    selections: dict[int, Selection],
    table: ReferenceTable | None,
    *,
    by: Grouping,
    chart_set: ChartSet,
    identify: bool,
) -> Audit:
    of_exam, of_image = _table_rows(store, exams, table) if table else ({}, {})
    seen = {}
    readings = []
    for stored in Patients(store, selections).exams(chart_set):
        exam = stored.exam
        number = exam.visit.number
        if number not in exams or not exam.visit.is_obstetric:
            continue
        rows = of_exam.get(number, [])
        codes = [
            str(each.image_code)
            for each in exam.visit.records
            if each.measurements or not each.panel
        ]
        image_rows = {
            code: of_image[image_id(code)] for code in codes if image_id(code) in of_image
        }
        readings += readings_of(exam, rows, image_rows)
        all_rows = [row for own in (*image_rows.values(), rows) for row in own]
        operators = {row.operator for row in all_rows}
        seen[number] = (
            setting_of(exam, all_rows if len(operators) == 1 else rows),
            technique_of(exam),
        )
    audit = Audit([seen[number] for number in sorted(seen)], readings, by, chart_set, identify)
    if table:
        _refuse_other_units(audit, table)
    return audit


def _table_rows(
    store: Store, exams: dict[int, ExamFiles], table: ReferenceTable
) -> tuple[dict[int, list[ReferenceRow]], dict[int, list[ReferenceRow]]]:
    """By exam id, and by image id."""
    images = [image for files in exams.values() for image in files.images]
    with store.database.reading():
        paths = [Path(store.images.path(image) or "gone") for image in images]
    of_exams, of_images = table.match([each.key for each in exams.values() if each.key], paths)
    named = {image: rows for image, rows in zip(images, of_images, strict=True) if rows}
    return dict(zip(exams, of_exams, strict=True)), named


def _refuse_other_units(audit: Audit, table: ReferenceTable) -> None:
    for name, pairs in audit.pairs.items():
        differences = [pair.difference for pair in pairs if pair.source == Source.TABLE]
        if differences and abs(median(differences)) > MAX_MEDIAN_DIFFERENCE:
            raise UsageError(
                f"{table.path}: {name} is nowhere near what the images measure; "
                "check that it is in millimetres, and the images' scales."
            )


def write_audit(store: Store, audit: Audit) -> list[Row]:
    """Returns the rows of audit.csv."""
    if not audit.overall:
        logger.warning(
            "There is nothing to compare: include the scanners' structured reports, give "
            "--reference TABLE (and --scale-table for plain images), or correct calipers in review."
        )
    records = [pair.ours.record for pair in audit.largest]
    codes = [record.image_code for record in records]
    paths = {code: Path(store.images.path(image_id(str(code))) or "gone") for code in codes}
    site = audit.site(bundled_network().id)
    page = render_audit(audit, site, pictures_of(records, paths, whole_field=False))
    rows = audit_tables.audit_rows(audit)
    files = {
        layout.AUDIT_PAGE: page.encode(errors="replace"),
        layout.AUDIT_CSV: _csv(audit_tables.AUDIT_COLUMNS, rows),
        layout.OPERATORS_CSV: _csv(
            audit_tables.OPERATOR_COLUMNS, audit_tables.operator_rows(audit)
        ),
        layout.DISAGREEMENTS_CSV: _csv(
            audit_tables.DISAGREEMENT_COLUMNS, audit_tables.disagreement_rows(audit, paths)
        ),
    }
    if site:
        files[layout.SITE_FILE] = site.to_bytes()
    with store.outputs.staging() as drafts:
        store.outputs.publish([drafts.write(name, content) for name, content in files.items()])
    return rows


def _csv(columns: Sequence[str], rows: Iterable[Row]) -> bytes:
    text = io.StringIO(newline="")
    writer = CsvWriter(text, columns)
    for row in rows:
        writer.add(row)
    return text.getvalue().encode(errors="backslashreplace")
