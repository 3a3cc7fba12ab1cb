"""Turning a results folder's records into a report for each exam."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from fetometry.biometry.record import Status
from fetometry.errors import UnreadableError, UsageError
from fetometry.export.exam_table import exam_row
from fetometry.export.overlay import structure_picture
from fetometry.export.report import embedded, render_report
from fetometry.export.table import Row
from fetometry.obstetrics.consensus import Size
from fetometry.obstetrics.dates import Dates, DatesTable
from fetometry.obstetrics.exam import ChartSet, Exam
from fetometry.obstetrics.summary import summarise
from fetometry.pipeline.archive import Outcome, stored_outcome
from fetometry.pipeline.inputs import Input
from fetometry.pipeline.observer import Observer
from fetometry.pipeline.runner import Fault, run
from fetometry.pipeline.workers import Workers
from fetometry.scans.reader import read
from fetometry.scans.scan import Header
from fetometry.store.exports import export_exams, save_exam_row
from fetometry.store.images import exam_id
from fetometry.store.layout import REPORTS
from fetometry.store.outputs import Draft, Drafts
from fetometry.store.store import Store

# A folder with more measured images than this is an archive, not an exam.
MAX_PICTURES = 200
MAX_ROWS_NAMED = 20

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExamFiles:
    """An exam's id, and this run's files in it, each with its image's id."""

    id: int
    header: Header
    files: list[tuple[Input, int]]


@dataclass(frozen=True)
class ReportOptions:
    chart_set: ChartSet = "intergrowth"
    given: tuple[Size, ...] = ()
    identify: bool = False
    dicom: bool = False


@dataclass(frozen=True)
class _Task:
    id: int
    exam: Exam
    paths: dict[str | None, Path]


@dataclass(frozen=True)
class _Drafted:
    page: str | None = None
    drafts: list[Draft] = field(default_factory=list)
    dicom_names: list[str] | None = None


@dataclass(frozen=True)
class _ReportJob:
    folder: Path
    drafts: Drafts
    options: ReportOptions

    def __call__(self, task: _Task) -> _Drafted:
        exam = task.exam
        page = f"{REPORTS}/{exam.code}.html"
        html = render_report(
            exam, _pictures(task, self.options.identify), identify=self.options.identify
        )
        drafts = [self.drafts.write(page, html.encode(errors="replace"))]
        if not self.options.dicom:
            return _Drafted(page, drafts)
        from fetometry.pipeline.dicom_files import dicom_files  # highdicom is slow to import.

        files = dicom_files(exam, task.paths, self.folder / REPORTS / exam.code)
        for name, content in files.items():
            if content is not None:
                drafts.append(self.drafts.write(f"{REPORTS}/{exam.code}/{name}", content))
        return _Drafted(page, drafts, list(files))


def _pictures(task: _Task, identify: bool) -> dict[str | None, str]:
    measured = [record for record in task.exam.records if record.measurements]
    pictures = {}
    for record in measured[:MAX_PICTURES]:
        with suppress(UnreadableError):  # The file may have gone since it was measured.
            scan = read(task.paths[record.file], frame=record.frame)
            picture = structure_picture(scan, record, whole_field=identify)
            pictures[record.image_code] = embedded(picture, aspect=record.aspect)
    return pictures


def group_exams(outcomes: Iterable[Outcome]) -> list[ExamFiles]:
    """A file that failed joins no exam unless its folder is one."""
    files: dict[int, list[tuple[Input, int]]] = defaultdict(list)
    headers: dict[int, Header] = {}
    for outcome in outcomes:
        for record in outcome.records[:1]:
            assert outcome.image is not None and record.exam_code is not None
            exam = exam_id(record.exam_code)
            files[exam].append((outcome.input, outcome.image))
            if record.status != Status.FAILED:
                headers.setdefault(exam, record.header)
    return [ExamFiles(exam, header, files[exam]) for exam, header in headers.items()]


def dates_of(
    exams: list[ExamFiles], given: Dates, table: DatesTable | None, options: ReportOptions
) -> list[Dates]:
    if len(exams) > 1 and (given != Dates() or options.given):
        raise UsageError(
            f"Dates and --crl-mm apply to one exam, and there are {len(exams)}; "
            "name one, or use --dates FILE."
        )
    if table is None:
        return [given] * len(exams)
    keys = [
        (exam.header.study_uid, exam.header.accession, exam.files[0][0].path.parent)
        for exam in exams
    ]
    found = table.for_exams(keys)
    if table.unused_rows:
        rows = ", ".join(map(str, table.unused_rows[:MAX_ROWS_NAMED]))
        if len(table.unused_rows) > MAX_ROWS_NAMED:
            rows += " and more"
        logger.warning("%s: these rows fit no exam here, and are not used: %s.", table.path, rows)
    return [replace(dates, scan_date=dates.scan_date or given.scan_date) for dates in found]


def report_exams(
    store: Store,
    exams: list[ExamFiles],
    dates: list[Dates],
    options: ReportOptions,
    workers: Workers,
    observer: Observer,
) -> list[Row]:
    """Write each exam's report, and then `exams.csv`. Returns these exams' rows."""
    tasks = (_task(store, *each, options) for each in zip(exams, dates, strict=True))
    observer.begin(len(exams))
    rows = []
    try:
        with store.outputs.drafts() as drafts:
            job = _ReportJob(store.folder.absolute(), drafts, options)
            with closing(run(job, tasks, len(exams), workers)) as results:
                for task, drafted in results:
                    rows.append(_published(store, task, drafted))
                    observer.advance(["reported" if rows[-1]["report"] else "not reported"])
    finally:
        export_exams(store)
    return rows


def _task(store: Store, files: ExamFiles, dates: Dates, options: ReportOptions) -> _Task:
    with store.database.reading():
        outcomes = [stored_outcome(store, item, image) for item, image in files.files]
    records = [record for outcome in outcomes for record in outcome.records]
    exam = summarise(records, dates=dates, given=options.given, chart_set=options.chart_set)
    return _Task(files.id, exam, {item.file: item.path for item, _ in files.files})


def _published(store: Store, task: _Task, drafted: _Drafted | Fault) -> Row:
    code = task.exam.code
    if isinstance(drafted, Fault):
        logger.warning("%s has no report. %s", code, drafted.sentence)
        drafted = _Drafted()
    store.outputs.publish(drafted.drafts)
    names = drafted.dicom_names
    if names == []:
        logger.warning("%s: No DICOM was written, as it has no DICOM study.", code)
    if names:
        # The outline of an image that has since been rejected must not reach the PACS.
        for earlier in (store.folder / REPORTS / code).glob("image-*-seg.dcm"):
            if earlier.name not in names:
                store.outputs.remove(f"{REPORTS}/{code}/{earlier.name}")
    dicom_count = None if names is None else len(names)
    row = exam_row(task.exam) | {"report": drafted.page, "dicom_files": dicom_count}
    save_exam_row(store, task.id, row)
    return row
