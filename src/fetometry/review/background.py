"""What goes on behind the page: measuring, the exams' rows, and publishing."""

import logging
import threading
from collections.abc import Mapping
from contextlib import closing, suppress

from fetometry.biometry.measurer import Measurer
from fetometry.errors import FetometryError
from fetometry.pipeline.attaching import Wanted
from fetometry.pipeline.given_dates import give_waiting_rows
from fetometry.pipeline.take_in import take_in
from fetometry.review.checking import Checking
from fetometry.review.exams import Exams
from fetometry.review.publisher import RETRY_S, Publisher
from fetometry.review.requests import Json
from fetometry.review.scans import Key, Scans
from fetometry.review.teaching import Teaching
from fetometry.store.store import Store
from fetometry.workers.pool import Workers

IDLE_S = 0.1
ROWS_PER_REPLY = 2000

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
        self._publisher = Publisher(store, exams)

    def work(self, options: Mapping[str, object]) -> None:
        try:
            self._measure(options)
        except (FetometryError, OSError) as error:
            # Where only the closing export failed, that is tried again.
            if not self._scans.is_complete:
                self._error = str(error)
                logger.error("%s", error)
        while not self._stopping.is_set():
            try:
                self._do_one_thing()
            except (FetometryError, OSError) as error:
                logger.warning("%s", error)
                self._stopping.wait(RETRY_S)
        with suppress(FetometryError):  # Another program holds the store; the marks stay in it.
            self._publisher.finish()
            self._teaching.sizes.catch_up()

    def stop(self) -> None:
        self._stopping.set()
        self._store.database.stop_waiting()

    def _measure(self, options: Mapping[str, object]) -> None:
        workers = Workers(background=True)
        outcomes = take_in(
            self._store,
            self._scans.found,
            Measurer(),
            workers,
            overlays=False,
            wanted=Wanted(),
            options=options,
        )
        with closing(outcomes):
            for outcome in outcomes:
                self._exams.add(outcome)
                self._scans.add(outcome)
                self._publisher.publish_edited()
                # The newest exam may have more files to come.
                if self._exams.stale_count > 1:
                    self._exams.refresh_one()
                if self._stopping.is_set():
                    return
        for exam in give_waiting_rows(self._store, self._exams.numbers):
            self._exams.mark(exam)

    def _do_one_thing(self) -> None:
        publisher = self._publisher
        if publisher.publish_edited() or self._teaching.sizes.catch_up():
            return
        if self._exams.stale_count:
            self._exams.refresh_one()
        elif not (
            publisher.write_tables_if_due()
            or self._teaching.learn_a_little()
            or self._teaching.rank_one()
            or publisher.publish_some()
        ):
            self._stopping.wait(IDLE_S)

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
            "warning": self._error or self._publisher.problem or self._teaching.sizes.problem,
            "teaching": self._teaching.revision,
        }
