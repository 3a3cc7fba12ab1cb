"""Writing a report for each exam, and the table and index of them all."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from fetometry import __version__
from fetometry.biometry.record import Record
from fetometry.errors import UnreadableError
from fetometry.export.exam_table import exam_row
from fetometry.export.report import Identity, render_report
from fetometry.export.results import export_exams, save_exam_row, saved_exam_row
from fetometry.export.structure_picture import embedded, structure_picture
from fetometry.export.table import Row
from fetometry.formulas.charts import ChartSet
from fetometry.pipeline.patients import Patients, StoredExam
from fetometry.scans.reader import read, read_patient
from fetometry.store.layout import REPORTS
from fetometry.store.outputs import StagedFile, Staging
from fetometry.store.store import Store
from fetometry.store.visits import Selection
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers
from fetometry.workers.runner import Fault, run

# A folder with more measured images than this is an archive, not an exam.
MAX_PICTURES = 200

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Task:
    """`stored` is None for an exam whose report is up to date, and `row` is then that report's."""

    number: int
    fingerprint: str
    row: Row
    stored: StoredExam | None = None


@dataclass(frozen=True)
class _Drafted:
    page: str | None = None
    drafts: list[StagedFile] = field(default_factory=list)
    dicom_names: list[str] | None = None


@dataclass(frozen=True)
class _ReportJob:
    folder: Path
    drafts: Staging

    def __call__(self, task: _Task) -> _Drafted:
        if task.stored is None:
            return _Drafted()
        exam = task.stored.exam
        page = f"{REPORTS}/{exam.code}.html"
        html = report_page(task.stored)
        drafts = [self.drafts.write(page, html.encode(errors="replace"))]
        if not task.stored.selection.dicom:
            return _Drafted(page, drafts)
        from fetometry.pipeline.dicom_files import dicom_files  # highdicom is slow to import.

        files = dicom_files(exam, task.stored.paths, self.folder / REPORTS / exam.code)
        for name, content in files.items():
            if content is not None:
                drafts.append(self.drafts.write(f"{REPORTS}/{exam.code}/{name}", content))
        return _Drafted(page, drafts, list(files))


def report_page(stored: StoredExam) -> str:
    measured = [record for record in stored.exam.visit.records if record.measurements]
    whole_field = stored.selection.identify
    pictures = pictures_of(measured[:MAX_PICTURES], stored.paths, whole_field=whole_field)
    return render_report(stored.exam, pictures, _identity(stored))


def pictures_of(
    records: list[Record], paths: dict[str | None, Path], *, whole_field: bool
) -> dict[str | None, str]:
    """As data URLs. They and `paths` are by image code."""
    pictures = {}
    for record in records:
        with suppress(UnreadableError):  # The file may have gone since it was measured.
            scan = read(paths[record.image_code], frame=record.frame)
            picture = structure_picture(scan, record, whole_field=whole_field)
            pictures[record.image_code] = embedded(picture)
    return pictures


def _identity(stored: StoredExam) -> Identity | None:
    """The store has no names, so they are read from the exam's files again."""
    if not stored.selection.identify:
        return None
    patients = filter(None, map(read_patient, stored.paths.values()))
    return Identity(next(patients, None))


def report_exams(
    store: Store,
    selections: dict[int, Selection],
    chart_set: ChartSet,
    workers: Workers,
    observer: Observer,
) -> list[Row]:
    """Returns the rows of these exams. Their patients' other visits are brought up to date too."""
    with store.database.writing():
        for number, selection in selections.items():
            store.visits.save(number, selection)
    patients = Patients(store, selections)
    observer.begin(patients.exam_count)
    rows = {}
    try:
        with store.outputs.staging() as drafts:
            job = _ReportJob(store.folder.absolute(), drafts)
            tasks = _tasks(store, patients, chart_set)
            with closing(run(job, tasks, patients.exam_count, workers)) as results:
                for task, drafted in results:
                    row = _published(store, task, drafted) if task.stored else task.row
                    if row["dicom_files"] == 0:
                        logger.warning(
                            "%s: No DICOM was written, as it has no DICOM image.", row["exam_code"]
                        )
                    observer.advance(["reported" if row["report"] else "not reported"])
                    rows[task.number] = row
    finally:
        export_exams(store)
    return [rows[number] for number in selections]


def _tasks(store: Store, patients: Patients, chart_set: ChartSet) -> Iterator[_Task]:
    for stored in patients.exams(chart_set):
        number = stored.exam.visit.number
        fingerprint = hashlib.sha256(ascii((stored, __version__)).encode()).hexdigest()
        row = exam_row(stored.exam, stored.paths)
        saved = saved_exam_row(store, number, fingerprint)
        if saved and _is_all_there(store, saved):
            yield _Task(
                number, fingerprint, row | {key: saved[key] for key in ("report", "dicom_files")}
            )
        else:
            yield _Task(number, fingerprint, row, stored)


def _is_all_there(store: Store, row: Row) -> bool:
    if not (row["report"] and (store.folder / str(row["report"])).exists()):
        return False
    objects = (store.folder / REPORTS / str(row["exam_code"])).glob("*.dcm")
    return not row["dicom_files"] or len(list(objects)) == row["dicom_files"]


def _published(store: Store, task: _Task, drafted: _Drafted | Fault) -> Row:
    code = str(task.row["exam_code"])
    if isinstance(drafted, Fault):
        logger.warning("%s has no report. %s", code, drafted.sentence)
        drafted = _Drafted()
    store.outputs.publish(drafted.drafts)
    names = drafted.dicom_names
    if names:
        # The outline of an image that has since been rejected must not reach the PACS.
        for earlier in (store.folder / REPORTS / code).glob("image-*-seg.dcm"):
            if earlier.name not in names:
                store.outputs.remove(f"{REPORTS}/{code}/{earlier.name}")
    row = task.row | {"report": drafted.page, "dicom_files": None if names is None else len(names)}
    save_exam_row(store, task.number, row, task.fingerprint)
    return row
