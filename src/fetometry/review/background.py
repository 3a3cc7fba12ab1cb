"""What goes on behind the page: measuring, the exams' rows, and keeping results.csv in step."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import closing

from fetometry.biometry.measurer import Measurer
from fetometry.errors import FetometryError
from fetometry.export.results import export_results
from fetometry.pipeline.take_in import measure_into
from fetometry.review.checking import Checking
from fetometry.review.exams import Exams
from fetometry.review.scans import Json, Key, Scans
from fetometry.review.teaching import Teaching
from fetometry.store.layout import RESULTS_CSV, RESULTS_JSONL
from fetometry.store.store import Store
from fetometry.workers.pool import Workers

IDLE_S = 0.1
EXPORT_DELAY_S = 0.5
# An export waits this many times as long as the last one took, so that a large one leaves the page quick.
EXPORT_RESTS = 15
ROWS_PER_REPLY = 2000
_BEHIND = f"{RESULTS_CSV} is out of date, though every decision is saved. It will be tried again."

logger = logging.getLogger(__name__)


class Background:
    def __init__(
        self, scans: Scans, store: Store, exams: Exams, checking: Checking, teaching: Teaching
    ) -> None:
        self._scans = scans
        self._store = store
        self._exams = exams
        self._checking = checking
        self._teaching = teaching
        self._stopping = threading.Event()
        self._error = ""
        self._export_problem = ""
        self._next_export = 0.0

    def work(self, options: Mapping[str, object]) -> None:
        try:
            self._measure(options)
        except (FetometryError, OSError) as error:
            # Where only the closing export failed, that is tried again.
            if not self._scans.is_complete:
                self._error = str(error)
                logger.error("%s", error)
        self._scans.is_export_due.set()
        while not self._stopping.is_set():
            try:
                self._do_one_thing()
            except (FetometryError, OSError) as error:
                logger.warning("%s", error)
                self._stopping.wait(EXPORT_DELAY_S)
        self._export()

    def stop(self) -> None:
        self._stopping.set()

    def _measure(self, options: Mapping[str, object]) -> None:
        workers = Workers(background=True)
        outcomes = measure_into(
            self._store, self._scans.found, Measurer(), workers, overlays=False, options=options
        )
        with closing(outcomes):
            for outcome in outcomes:
                self._exams.add(outcome)
                self._scans.add(outcome)
                # The newest exam may have more files to come.
                if self._exams.stale_count > 1:
                    self._exams.refresh_one()
                if self._stopping.is_set():
                    break

    def _do_one_thing(self) -> None:
        if self._exams.stale_count:
            self._exams.refresh_one()
        elif self._scans.is_export_due.is_set() and time.monotonic() > self._next_export:
            self._export()
        elif not self._teaching.rank_one():
            self._stopping.wait(IDLE_S)

    def _export(self) -> None:
        started = time.monotonic()
        self._scans.is_export_due.clear()
        try:
            self._store.outputs.refuse_to_lose(RESULTS_CSV, RESULTS_JSONL)
            export_results(self._store)
            self._export_problem = ""
        except (FetometryError, OSError) as error:
            cause = (
                "Close it in Excel or any other program." if isinstance(error, OSError) else error
            )
            if not self._export_problem:
                logger.warning("%s %s", _BEHIND, cause)
            self._export_problem = f"{_BEHIND} {cause}"
            self._scans.is_export_due.set()
        ended = time.monotonic()
        self._next_export = ended + max(EXPORT_DELAY_S, EXPORT_RESTS * (ended - started))

    def changes(self, since: int) -> Json:
        """The rows that have changed since the page last asked."""
        scans = self._scans
        progress = {"done": scans.done, "total": len(scans.inputs)}
        changed = scans.changes[since : since + ROWS_PER_REPLY]
        distinct = dict.fromkeys(changed)
        with self._store.database.reading():
            rows = [
                self._checking.row(key) | self._teaching.row(key.number)
                for key in distinct
                if isinstance(key, Key)
            ]
        return progress | {
            "rows": rows,
            "exams": [self._exams.rows[key] for key in distinct if isinstance(key, int)],
            "next": since + len(changed),
            "has_more": len(changed) == ROWS_PER_REPLY,
            "warning": self._error or self._export_problem,
        }
