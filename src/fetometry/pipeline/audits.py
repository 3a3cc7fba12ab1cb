"""Auditing a run's exams, and writing what came of it into the results folder."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from fetometry.auditing.audit import Audit, Grouping
from fetometry.auditing.period import LeftOut, Period
from fetometry.auditing.readings import Pair, Source, readings_of
from fetometry.auditing.settings import ReferenceRow, TabledExam, pregnancies_of, setting_of_exam
from fetometry.auditing.technique import sittings_of
from fetometry.errors import UsageError
from fetometry.exams.assessment import assessed_exams
from fetometry.exams.exam import Exam
from fetometry.exams.facts import exam_code
from fetometry.export import audit_tables
from fetometry.export.audit_page import render_audit
from fetometry.export.structure_picture import embedded
from fetometry.export.table import Row, csv_bytes
from fetometry.formulas.charts import ChartSet
from fetometry.networks.network import bundled_network
from fetometry.pipeline.attaching import Wanted
from fetometry.pipeline.completing import Need, complete_images
from fetometry.pipeline.reference_table import ReferenceTable, reference_row
from fetometry.store import layout
from fetometry.store.attachments import CropKey
from fetometry.store.images import image_id
from fetometry.store.operators import operator_codes
from fetometry.store.patients import StoredExam
from fetometry.store.store import Store
from fetometry.workers.pool import Workers

# No convention of measuring makes a measure differ this much, in percent, but a unit or scale does.
MAX_MEDIAN_DIFFERENCE = 50

logger = logging.getLogger(__name__)


def audit_exams(
    store: Store,
    exams: list[int],
    images: Sequence[int],
    table: ReferenceTable | None,
    *,
    by: Grouping,
    chart_set: ChartSet,
    identify: bool,
    period: Period,
) -> Audit:
    """Return the audit of these exams. The table's rows are matched to them, and to `images`."""
    of_exam, of_image = _table_rows(store, exams, images, table) if table else ({}, {})
    sittings = {}
    readings = {}
    left_out: dict[LeftOut, list[int]] = {why: [] for why in LeftOut}
    for hers in _assessed(store, exams, chart_set):
        tabled = [_with_rows(store, stored, exam, of_exam, of_image) for stored, exam in hers]
        pregnancies = pregnancies_of(tabled)
        for each in tabled:
            visit = each.exam.visit
            if why := period.why_left_out(visit.scan_date):
                left_out[why].append(visit.number)
                continue
            setting = setting_of_exam(each, pregnancies[each.exam.code])
            sittings[visit.number] = sittings_of(each, setting)
            readings[visit.number] = readings_of(each, setting)
    all_sittings = [sitting for number in sorted(sittings) for sitting in sittings[number]]
    all_readings = [reading for number in sorted(readings) for reading in readings[number]]
    names = filter(None, (each.setting.operator for each in all_sittings + all_readings))
    audit = Audit(
        all_sittings,
        all_readings,
        by,
        chart_set,
        identify,
        operator_codes(store.database, store.pseudonyms, names),
        period,
        {why: list(map(exam_code, sorted(own))) for why, own in left_out.items() if own},
    )
    _refuse_other_units(audit, table.path if table else "The manifest")
    return audit


def _assessed(
    store: Store, exams: list[int], chart_set: ChartSet
) -> Iterator[list[tuple[StoredExam, Exam]]]:
    """Yield the obstetric ones, a patient at a time, so that only her records are in memory."""
    with store.database.reading():
        links = dict.fromkeys(filter(None, map(store.exams.link, exams)))
    audited = set(exams)
    for link in links:
        patient = store.patients.load(link)
        yield [
            (patient.exams[number], exam)
            for number, exam in assessed_exams(patient.facts, chart_set).items()
            if number in audited and exam.visit.is_obstetric
        ]


def _with_rows(
    store: Store,
    stored: StoredExam,
    exam: Exam,
    of_exam: dict[int, list[ReferenceRow]],
    of_image: dict[int, list[ReferenceRow]],
) -> TabledExam:
    """The reference table's rows come before a manifest's."""
    listed_rows, listed_of_image = _manifest_rows(store, exam.visit.number)
    image_rows = _rows_by_image_code(stored, listed_of_image)
    image_rows |= _rows_by_image_code(stored, of_image)
    return TabledExam(exam, of_exam.get(exam.visit.number) or listed_rows, image_rows)


def _rows_by_image_code(
    exam: StoredExam, of_image: dict[int, list[ReferenceRow]]
) -> dict[str, list[ReferenceRow]]:
    return {
        str(record.image_code): rows
        for image in exam.images
        if (rows := [row for copy in image.copies for row in of_image.get(copy, ())])
        for record in image.records
        if record.measurements or not record.panel
    }


def _table_rows(
    store: Store, exams: list[int], images: Sequence[int], table: ReferenceTable
) -> tuple[dict[int, list[ReferenceRow]], dict[int, list[ReferenceRow]]]:
    """Return them by exam id, and by image id."""
    with store.database.reading():
        keys = list(map(store.exams.key, exams))
        paths = [store.images.path(image) or "" for image in images]
    of_exams, of_images = table.match(keys, paths)
    named = {image: rows for image, rows in zip(images, of_images, strict=True) if rows}
    return dict(zip(exams, of_exams, strict=True)), named


def _manifest_rows(
    store: Store, exam: int
) -> tuple[list[ReferenceRow], dict[int, list[ReferenceRow]]]:
    """Return the references that manifests gave the exam, and each of its images by id."""
    listings = store.listings.of_exam(exam)
    distinct = {tuple(each.exam_reference.items()) for each in listings.values()} - {()}
    of_image = {
        image: [reference_row(each.image_reference)]
        for image, each in listings.items()
        if each.image_reference
    }
    return [reference_row(dict(items)) for items in sorted(distinct, key=str)], of_image


def _refuse_other_units(audit: Audit, table: Path | str) -> None:
    for name, pairs in audit.pairs.items():
        differences = [pair.difference for pair in pairs if pair.source == Source.TABLE]
        if differences and abs(median(differences)) > MAX_MEDIAN_DIFFERENCE:
            raise UsageError(
                f"{table}: {name} is nowhere near what the images measure; "
                "check that it is in millimetres, and the images' scales."
            )


def write_audit(store: Store, audit: Audit) -> list[Row]:
    """Returns the rows of audit.csv."""
    if audit.left_out and not audit.sittings:
        logger.warning("No exam lies in this period. One with no date needs --dates TABLE.")
    elif not audit.overall:
        logger.warning(
            "There is nothing to compare: include the scanners' structured reports, give "
            "--reference TABLE (and --scale-table for plain images), or correct calipers in review."
        )
    codes = [pair.ours.record.image_code for pair in audit.largest]
    paths = {code: Path(store.images.path(image_id(str(code))) or "gone") for code in codes}
    site = audit.site(bundled_network().id)
    page = render_audit(audit, site, _pictures(store, audit.largest))
    rows = audit_tables.audit_rows(audit)
    files = {
        layout.AUDIT_PAGE: page.encode(errors="replace"),
        layout.AUDIT_CSV: csv_bytes(audit_tables.AUDIT_COLUMNS, rows),
        layout.TREND_CSV: csv_bytes(audit_tables.TREND_COLUMNS, audit_tables.trend_rows(audit)),
        layout.OPERATORS_CSV: csv_bytes(
            audit_tables.OPERATOR_COLUMNS, audit_tables.operator_rows(audit)
        ),
        layout.DISAGREEMENTS_CSV: csv_bytes(
            audit_tables.DISAGREEMENT_COLUMNS, audit_tables.disagreement_rows(audit, paths)
        ),
    }
    if site:
        files[layout.SITE_FILE] = site.to_bytes()
    with store.outputs.staging() as staging:
        store.outputs.write([staging.write(name, content) for name, content in files.items()])
    return rows


def _pictures(store: Store, pairs: list[Pair]) -> dict[str | None, str]:
    """Return data URLs, by image code."""
    records = [pair.ours.record for pair in pairs]
    keys = [CropKey.of(record, whole_field=False) for record in records]
    needs = [
        Need(image, [record], Wanted())
        for record, key in zip(records, keys, strict=True)
        if not store.attachments.has_crop(key)
        and (image := store.images.get(image_id(str(record.image_code))))
    ]
    complete_images(store, needs, Workers(in_process=True))
    return {
        record.image_code: embedded(crop, record, pair.reference_calipers)
        for pair, record, key in zip(pairs, records, keys, strict=True)
        if (crop := store.attachments.crop(key))
    }
