"""From received objects to reports: each study is taken in, and published once it is quiet."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Status
from fetometry.errors import FetometryError
from fetometry.export.publishing import export_exams, publish, published_site
from fetometry.export.results import export_results
from fetometry.pipeline.arrivals import expire, file_arrivals
from fetometry.pipeline.attaching import Wanted
from fetometry.pipeline.completing import complete_patients
from fetometry.pipeline.forgetting import forget_exams
from fetometry.pipeline.given_dates import give_waiting_rows
from fetometry.pipeline.inputs import Inputs
from fetometry.pipeline.outcomes import Outcome
from fetometry.pipeline.refreshing import links_to_publish
from fetometry.pipeline.take_in import measure_into
from fetometry.reasons import Reason
from fetometry.service.settings import Settings
from fetometry.store.inbox import OpenStudy, Received, State
from fetometry.store.layout import EXAMS_CSV, RESULTS_CSV, RESULTS_JSONL
from fetometry.store.outbox import SERVICE_REVISION
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers

POLL_S = 0.1
# Measuring starts before a study is quiet, once nothing at all has come for this long.
LULL_S = 0.5
# So few are measured ahead at a time that a study that has gone quiet need not wait for them.
OBJECTS_AHEAD = 10
RETRY_S = 5
EXPIRE_EVERY_S = 60
# The tables grow with the folder, so writing them is followed by a rest of so many times its length.
RESTS_AFTER_TABLES = 10
DAY_S = 86400

logger = logging.getLogger(__name__)


class Reporter:
    """All that it has yet to do is on the disk, so a new one carries on after a kill.

    `on_published` is called when there may be something to send.
    """

    def __init__(
        self, store: Store, settings: Settings, workers: Workers, on_published: Callable[[], object]
    ) -> None:
        self._store = store
        self._settings = settings
        self._workers = workers
        self._on_published = on_published
        self._measurer = Measurer()
        self._wanted = Wanted(identify=settings.identify, dicom=True)
        self._stopping = threading.Event()
        self._last_arrival = -math.inf
        # When each job, study or patient may next be tried, and the last problem of each.
        self._not_before: dict[str, float] = {}
        self._problems: dict[str, str] = {}
        self._tabled: object = None

    def note_arrival(self) -> None:
        self._last_arrival = time.monotonic()

    def stop(self) -> None:
        """Have `run` return once the study in hand is published."""
        self._stopping.set()

    def run(self) -> None:
        with self._trying("Starting the workers"), self._workers.started(1) as (executor, count):
            list(executor.map(_load_libraries, [self._measurer] * count))
        while not self._stopping.is_set():
            is_busy = False
            with self._trying("Reading the store"):
                is_busy = self.step()
            if not is_busy:
                self._stopping.wait(POLL_S)

    def finish(self) -> None:
        """Bring the tables up to date, with all that has arrived."""
        self._file()
        self._not_before.clear()
        with self._trying("Reading the store"):
            self._write_tables()

    def step(self) -> bool:
        """Do the next piece of work, and return whether there was any."""
        now = time.monotonic()
        self._not_before = {job: at for job, at in self._not_before.items() if at > now}
        self._file()
        studies = [each for each in self._store.inbox.open_studies() if self._may_try(each.study)]
        quiet = next(filter(self._is_quiet, studies), None)
        if quiet:
            self._report(quiet)
        links = links_to_publish(self._store, self._not_before)
        if links:
            self._publish(links)
        self._write_tables()
        if quiet or links:
            return True
        self._expire()
        ahead = next((each for each in studies if each.waiting), None)
        if ahead is None or now - self._last_arrival < LULL_S:
            return False
        with self._trying(ahead.study, "Measuring a study"):
            self._take_in(self._waiting(ahead)[:OBJECTS_AHEAD])
        return True

    def _file(self) -> None:
        with self._trying("Filing what was received"):
            for received in file_arrivals(self._store):
                if received.problem:
                    logger.warning("%s: %s", received.name, received.problem)

    def _is_quiet(self, study: OpenStudy) -> bool:
        # A time far in the future means that the clock has been put back.
        return abs(time.time() - study.last_arrived_s) >= self._settings.quiet_s

    def _waiting(self, study: OpenStudy) -> list[Received]:
        received = self._store.inbox.of_study(study.study)
        return [each for each in received if each.state == State.WAITING]

    def _report(self, study: OpenStudy) -> None:
        store = self._store
        with self._trying(study.study, "Measuring a study"):
            self._take_in(self._waiting(study))
            # More may have come while it was measured.
            self._file()
            with store.database.writing():
                images = (each.image for each in store.inbox.of_study(study.study) if each.image)
                exams = store.exams.with_results(store.images.exams_of(images))
                for exam in exams:
                    identify = self._settings.identify or None
                    store.exams.choose_output(exam, identify=identify, dicom=True)
                    if self._settings.destination:
                        store.outbox.enrol(exam)
                    store.changes.mark_exam(exam)
                give_waiting_rows(store, exams)
                store.inbox.close(study)

    def _take_in(self, waiting: list[Received]) -> None:
        if not waiting:
            return
        store = self._store
        inputs = Inputs([store.folder / each.name for each in waiting])
        outcomes = list(
            measure_into(store, inputs, self._measurer, self._workers, wanted=self._wanted)
        )
        forgotten = []
        with store.database.writing():
            for received, outcome in zip(waiting, outcomes, strict=True):
                if not store.inbox.get(received.name):
                    forgotten += [outcome.image] if outcome.image else []
                    continue
                problem = _problem_of(outcome)
                store.inbox.settle(received, outcome.image, problem)
                if problem:
                    logger.warning("%s: %s", received.name, problem)
        if forgotten:  # `forget` ran while they were being measured.
            forget_exams(store, store.images.exams_of(forgotten))

    def _publish(self, links: list[str]) -> None:
        store = self._store
        is_done = False
        with self._trying("Writing a report"):
            store.site = published_site(store)
            complete_patients(store, links, self._workers)
            for exam in publish(store, links, self._workers, Observer()):
                _log_exam(store, exam)
            is_done = True
        if not is_done:
            stale = (link for link in links if store.changes.mark_of(link))
            self._not_before |= dict.fromkeys(stale, time.monotonic() + RETRY_S)
        self._on_published()

    def _write_tables(self) -> None:
        store = self._store
        state = [store.database.fact(name) for name in ("publications", SERVICE_REVISION)]
        if state == self._tabled or not self._may_try("tables"):
            return
        started = time.monotonic()
        is_done = False
        with self._trying("tables", "Writing the tables"):
            store.site = published_site(store)
            store.outputs.refuse_to_lose(EXAMS_CSV)
            export_exams(store)
            store.outputs.refuse_to_lose(RESULTS_CSV, RESULTS_JSONL)
            export_results(store)
            is_done = True
        if is_done:
            self._tabled = state
            ended = time.monotonic()
            self._not_before["tables"] = ended + RESTS_AFTER_TABLES * (ended - started)

    def _expire(self) -> None:
        keep_days = self._settings.keep_days
        if keep_days is None or not self._may_try("expiry"):
            return
        self._not_before["expiry"] = time.monotonic() + min(EXPIRE_EVERY_S, 1 + keep_days * DAY_S)
        with self._trying("expiry", "Removing old files"):
            if count := expire(self._store, time.time() - keep_days * DAY_S):
                logger.info("Received files removed: %d, over %g days old.", count, keep_days)

    def _may_try(self, job: str) -> bool:
        return job not in self._not_before

    @contextmanager
    def _trying(self, job: str, title: str | None = None) -> Iterator[None]:
        """Put the job off if it fails, so that it holds up no other. A problem is logged once."""
        try:
            yield
        except Exception as error:
            problem = _explanation(error)
            if self._problems.get(job) != problem:
                logger.error("%s failed, and will be tried again. %s", title or job, problem)
                logger.debug("The traceback:", exc_info=error)
            self._problems[job] = problem
            self._not_before[job] = time.monotonic() + RETRY_S
        else:
            self._problems.pop(job, None)


def _load_libraries(measurer: Measurer) -> None:
    """Have a worker load all that a study needs, so that the first report is as quick as the rest."""
    import numpy as np

    import fetometry.export.dicom_files  # noqa: F401
    from fetometry.scans.scan import Scan

    measurer.measure([Scan.from_array(np.random.default_rng(0).integers(0, 255, (480, 640), "u1"))])


def _problem_of(outcome: Outcome) -> str | None:
    failed = (record for record in outcome.automatic if record.status == Status.FAILED)
    return next((record.reason for record in failed), None)


def _log_exam(store: Store, exam: int) -> None:
    """The line has no result in it, as logs are read by more people than reports are."""
    for row in store.publications.get(exam).rows[:1]:
        if row["report"]:
            counts = f"Images: {row['images']}. DICOM objects: {row['dicom_files'] or 0}."
            logger.info("%s: Reported. %s", row["exam_code"], counts)


def _explanation(error: Exception) -> str:
    if isinstance(error, FetometryError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename2 or error.filename or 'The disk'}: {error.strerror}."
    return Reason.BUG.sentence(error=type(error).__name__)
