"""Keeping the results folder's reports and tables in step with the review."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fetometry.errors import FetometryError
from fetometry.export.publishing import export_exams, mark_if_another_edition
from fetometry.export.results import export_results
from fetometry.pipeline.refreshing import links_to_publish, refresh
from fetometry.review.exams import Exams
from fetometry.store.layout import EXAMS_CSV, RESULTS_CSV, RESULTS_JSONL
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers

RETRY_S = 0.5
# Each job is followed by a rest of so many times its length, which leaves the page quick.
RESTS_AFTER_TABLES = 15
RESTS_AFTER_REPORTS = 2
_BEHIND = "{name} is out of date, though every decision is saved. It will be tried again."

logger = logging.getLogger(__name__)


class Publisher:
    """`problem` says what cannot be written just now. One thread makes every call."""

    def __init__(self, store: Store, exams: Exams) -> None:
        self._store = store
        self._exams = exams
        self._problems: dict[str, str] = {}
        self._are_tables_due = True
        self._next_tables = 0.0
        self._next_reports = 0.0
        mark_if_another_edition(store)

    @property
    def problem(self) -> str:
        return next(iter(list(self._problems.values())), "")

    def publish_edited(self) -> bool:
        """Publish the patients whom the reviewer has just changed, and return whether there were any."""
        links = self._exams.take_edited()
        if links:
            self._publish(links)
        return bool(links)

    def publish_some(self) -> bool:
        """Publish a few other stale patients, if it is time to, and return whether it did."""
        if time.monotonic() < self._next_reports:
            return False
        links = links_to_publish(self._store)
        if links:
            self._publish(links)
        return bool(links)

    def write_tables_if_due(self) -> bool:
        is_due = self._are_tables_due and time.monotonic() > self._next_tables
        if is_due:
            self._write_tables()
        return is_due

    def finish(self) -> None:
        """Publish every decision. Other stale patients are left to the next `report`."""
        self.publish_edited()
        self._publish(links_to_publish(self._store))
        self._write_tables()

    def _publish(self, links: list[str]) -> None:
        started = time.monotonic()
        with self._trying("A report"):
            refresh(self._store, Workers(in_process=True), Observer(), links)
        self._are_tables_due = True
        self._next_reports = _after_a_rest(
            started, RESTS_AFTER_REPORTS, RETRY_S if self._problems else 0
        )

    def _write_tables(self) -> None:
        started = time.monotonic()
        with self._trying(RESULTS_CSV):
            self._store.outputs.refuse_to_lose(RESULTS_CSV, RESULTS_JSONL)
            export_results(self._store)
        with self._trying(EXAMS_CSV):
            self._store.outputs.refuse_to_lose(EXAMS_CSV)
            export_exams(self._store)
        self._are_tables_due = bool(self._problems)
        self._next_tables = _after_a_rest(started, RESTS_AFTER_TABLES, RETRY_S)

    @contextmanager
    def _trying(self, name: str) -> Iterator[None]:
        try:
            yield
        except (FetometryError, OSError) as error:
            cause = (
                "Close it in Excel or any other program." if isinstance(error, OSError) else error
            )
            problem = f"{_BEHIND.format(name=name)} {cause}"
            if name not in self._problems:
                logger.warning("%s", problem)
            self._problems[name] = problem
        else:
            self._problems.pop(name, None)


def _after_a_rest(started: float, rests: float, at_least_s: float) -> float:
    now = time.monotonic()
    return now + max(at_least_s, rests * (now - started))
