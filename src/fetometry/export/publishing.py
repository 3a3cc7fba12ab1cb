"""`publish`: bringing stale patients' outputs up to date, from the store alone."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from fetometry import __version__
from fetometry.biometry.site import NO_SITE, Site
from fetometry.exams.facts import PatientFacts, exam_code
from fetometry.export.exam_index import Entry, index_entry, render_index
from fetometry.export.exam_table import COLUMNS
from fetometry.export.materials import materials_of
from fetometry.export.patient_job import PatientJob, PatientTask, StagedExam
from fetometry.export.service_status import service_status
from fetometry.export.table import CsvWriter
from fetometry.store.layout import EXAMS_CSV, INDEX
from fetometry.store.outbox import SERVICE_REVISION
from fetometry.store.outputs import KEPT, StagedFile
from fetometry.store.publications import Publication
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers
from fetometry.workers.runner import Fault, in_batches, run

type _Result = dict[int, StagedExam | Fault] | Fault
type _Done = tuple[PatientTask, _Result]

# An exam that has lost its images.
_GONE = StagedExam(Publication())
_WITHDRAWN = "%s has lost its images, as to a corrected patient ID. Check its results in the PACS."

logger = logging.getLogger(__name__)


def mark_if_another_edition(store: Store) -> None:
    """Make everyone stale if the last outputs came from another release, or another site file."""
    edition = {"published version": __version__, "published site": store.site.to_bytes()}
    if any(store.database.fact(name) != value for name, value in edition.items()):
        with store.database.writing():
            for name, value in edition.items():
                store.database.set_fact(name, value)
            store.changes.mark_everyone()


def published_site(store: Store, fact: str = "published site") -> Site:
    """Return the site file that the reports, or the output that `fact` names, last had."""
    stored = store.database.fact(fact)
    return Site.from_json(json.loads(stored)) if stored else NO_SITE


def mark_if_not_whole(store: Store, exams: Iterable[int], *, files_are_here: bool) -> None:
    """Make stale those that have lost an output, or that lack what their files could now give."""
    with store.database.reading():
        lacking = [
            exam
            for exam in exams
            if not (last := store.publications.get(exam)).files
            or not all((store.folder / name).exists() for name in last.files)
            or (files_are_here and last.is_partial)
        ]
    with store.database.writing():
        for exam in lacking:
            store.changes.mark_exam(exam)


def publish(store: Store, links: list[str], workers: Workers, observer: Observer) -> list[int]:
    """Write these patients' reports and DICOM objects, and remove those that no longer apply.

    Parameters
    ----------
    store : The only source of what is written.
    links : The patients. Those that are not stale are passed over.
    workers : They assess and draw.
    observer : It is told of each patient.

    Returns
    -------
    The ids of the exams that were published. `export_exams` then writes their rows.

    Raises
    ------
    OSError : Once all the rest are written, if an exam's files could not be. It stays stale.
    """
    published: list[int] = []
    errors: list[OSError] = []
    observer.begin(len(links))
    with store.outputs.staging() as staging:
        job = PatientJob(store.folder.absolute(), staging, store.chart_set)
        tasks = (_task(store, link) for link in links)
        with closing(run(job, tasks, len(links), workers)) as results:
            for batch in in_batches(results):
                published += _commit(store, batch, observer, errors)
    if errors:
        raise errors[0]
    return published


def _task(store: Store, link: str) -> PatientTask:
    with store.database.reading():
        mark = store.changes.mark_of(link)
        if mark is None:  # Another run has just published her.
            return PatientTask(None, PatientFacts(()), {}, {})
        patient = store.patients.load(link)
        materials = {number: materials_of(store, exam) for number, exam in patient.exams.items()}
        last = {number: store.publications.get(number) for number in store.exams.linked(link)}
        known = {number: store.outbox.known_uids(number) for number in last}
    queued = {number: uids for number, uids in known.items() if uids is not None}
    return PatientTask(mark, patient.facts, materials, last, queued)


def _commit(
    store: Store, batch: list[_Done], observer: Observer, errors: list[OSError]
) -> list[int]:
    """Return the exams that were published. One whose files cannot be placed adds to `errors`."""
    staged = [(task, _or_failures(task, result)) for task, result in batch]
    allowed: dict[int, list[StagedFile]] = {}
    with store.database.writing():
        for task, exams in staged:
            for number in task.last:
                with _noting(errors):
                    allowed[number] = store.outputs.allow(exams.get(number, _GONE).files)
    published: list[int] = []
    with store.database.writing():
        for task, exams in staged:
            if task.mark is None or _is_overtaken(store, task):
                continue
            done = set()
            for number in filter(allowed.__contains__, task.last):
                with _noting(errors):
                    _put(store, task, number, exams.get(number, _GONE), allowed[number])
                    done.add(number)
            if done == set(task.last):
                store.changes.settle(task.mark)
            published += filter(done.__contains__, exams)
    for _, exams in staged:
        observer.advance([_status(number, exam) for number, exam in exams.items()])
    return published


@contextmanager
def _noting(errors: list[OSError]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        errors.append(error)


def _put(
    store: Store, task: PatientTask, number: int, exam: StagedExam, files: list[StagedFile]
) -> None:
    for file in files:
        store.outputs.place(file)
    _remove(store, set(task.last[number].files) - set(exam.publication.files))
    store.publications.put(number, replace(exam.publication, mark=task.mark or 0))
    store.exams.remove_if_empty(number)
    if exam is _GONE:
        if store.outbox.withdraw(number):
            logger.warning(_WITHDRAWN, exam_code(number))
    elif exam.fault and number in task.queued:
        store.outbox.put(number, [], exam.fault.sentence)
    elif exam.outgoing is not None:
        store.outbox.put(number, exam.outgoing)


def _or_failures(task: PatientTask, result: _Result) -> dict[int, StagedExam]:
    results = dict.fromkeys(task.materials, result) if isinstance(result, Fault) else result
    return {
        number: _failure(number, task.last[number], each) if isinstance(each, Fault) else each
        for number, each in results.items()
    }


def _failure(number: int, last: Publication, fault: Fault) -> StagedExam:
    """Return a row that says what went wrong, so that no out-of-date result is left standing."""
    failure = {"exam_code": exam_code(number), "reasons": fault.sentence}
    row = dict.fromkeys(COLUMNS) | failure | {"reason_codes": fault.reason}
    kept = last.files if last.has_own_pictures else []
    return StagedExam(replace(last, rows=[row], files=kept, is_partial=True), [], fault)


def _is_overtaken(store: Store, task: PatientTask) -> bool:
    """Whether another run has published or forgotten any of her exams since she was read."""
    return any(
        not store.exams.exists(number) or store.publications.get(number).mark != last.mark
        for number, last in task.last.items()
    )


def _remove(store: Store, names: set[str]) -> None:
    for name in sorted(names):
        if not store.outputs.remove(name):
            logger.warning(f"{KEPT} It is out of date.", store.folder / name)


def _status(number: int, exam: StagedExam) -> str:
    code = exam_code(number)
    if exam.fault:
        logger.debug("%s", exam.fault.trace)
        lacking = "DICOM output" if exam.files else "report"
        logger.warning("%s has no %s. %s", code, lacking, exam.fault.sentence)
        return "not reported"
    if exam.publication.rows[0]["dicom_files"] == 0:
        cause = "its files have gone" if exam.publication.is_partial else "it has no DICOM study"
        logger.warning("%s: No DICOM was written, as %s.", code, cause)
    return "reported"


def export_exams(store: Store) -> None:
    """Write every published exam's rows as exams.csv and index.html, if those are out of date."""
    revision = store.database.fact("publications") or 0
    # Both counters only rise, so their sum tells which of two indexes is the later.
    index_revision = revision + (store.database.fact(SERVICE_REVISION) or 0)
    is_table_due = store.outputs.revision_of(EXAMS_CSV) != revision
    if not is_table_due and store.outputs.revision_of(INDEX) == index_revision:
        return
    listed: list[Entry] = []
    identified = {exam_code(exam): patient for exam, patient in store.exams.identified().items()}
    with store.outputs.staging() as staging:
        table = staging.new_file()
        with table.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            writer = CsvWriter(file, [*COLUMNS, *store.listings.columns()])
            for row in store.publications.all_rows():
                if is_table_due:
                    writer.add(row)
                listed.append(index_entry(row, identified))
        index = staging.write(INDEX, render_index(listed, service_status(store)).encode())
        store.outputs.write_latest([index], index_revision)
        if is_table_due:
            store.outputs.write_latest([StagedFile.of(EXAMS_CSV, table)], revision)
