"""The exams under review: their rows in the list, their worksheets, dates and reports."""

import posixpath
import threading
from collections import defaultdict
from dataclasses import replace

from fetometry.biometry.record import Record
from fetometry.errors import FetometryError
from fetometry.exams.exam import exam_code
from fetometry.exams.supplied import Supplied
from fetometry.formulas.charts import ChartSet
from fetometry.pipeline.exam_reports import report_page
from fetometry.pipeline.outcomes import Outcome
from fetometry.pipeline.patients import Patients, StoredExam
from fetometry.review.scans import Json, Scans, StaleError
from fetometry.review.worksheet import differing, flag_titles, typed_form, worksheet
from fetometry.store.images import exam_id
from fetometry.store.store import Store
from fetometry.store.visits import Selection

MAX_EXAM_IMAGES = 300
_TOO_LARGE = "This folder has too many images to be one exam."


class Exams:
    """An exam is judged among the other visits of its patient, here or reported earlier.

    Where the scans are only a shortlist, the rest of each exam's stored files count too.
    """

    def __init__(self, scans: Scans, store: Store, chart_set: ChartSet) -> None:
        self._scans = scans
        self._store = store
        self._chart_set = chart_set
        self._images: dict[int, list[int]] = defaultdict(list)
        self._folders: dict[int, str] = {}
        self._links: dict[int, str] = {}
        self._by_link: dict[str, list[int]] = defaultdict(list)
        self._stale: dict[int, None] = {}
        self._lock = threading.Lock()
        self.rows: dict[int, Json] = {}

    def add(self, outcome: Outcome) -> None:
        exam = outcome.exam
        if exam is None or outcome.image is None:
            return
        if exam not in self._links:
            self._folders[exam] = posixpath.dirname(outcome.input.relative)
            self._links[exam] = self._store.visits.link(exam, self._reported(exam).supplied)
            self._by_link[self._links[exam]].append(exam)
        if self._scans.found.is_shortlist:
            self._images[exam] = self._store.images.of_exam(exam)
        else:
            self._images[exam].append(outcome.image)
        self._mark(exam)

    def touch(self, record: Record) -> None:
        """Its exam's row is out of date."""
        if record.exam_code:
            self._mark(exam_id(record.exam_code))

    def _mark(self, exam: int) -> None:
        with self._lock:
            self._stale[exam] = None

    @property
    def stale_count(self) -> int:
        return len(self._stale)

    def refresh_one(self) -> None:
        """Bring the rows of the patient who has waited longest up to date."""
        with self._lock:
            first = next(iter(self._stale))
            for exam in self._by_link[self._links[first]]:
                self._stale.pop(exam, None)
        judged = self._judged(first)
        for exam in self._by_link[self._links[first]]:
            self.rows[exam] = self._row(exam, judged.get(exam))
            self._scans.changes.append(exam)

    def _row(self, number: int, stored: StoredExam | None) -> Json:
        exam = stored and stored.exam
        return {
            "code": exam_code(number),
            "folder": self._folders[number],
            "pregnancy": exam and exam.pregnancy_code,
            "date": exam and exam.visit.scan_date and exam.visit.scan_date.isoformat(),
            "accession": exam and exam.visit.most_stated("accession"),
            "flags": flag_titles(exam) if exam else [],
            "differing": differing(exam) if exam else [],
        }

    def _reported(self, exam: int) -> Selection:
        return self._store.visits.selection(exam) or Selection([])

    def _judged(self, exam: int, replacing: Record | None = None) -> dict[int, StoredExam]:
        with self._store.database.reading():
            selections = {
                each: Selection(list(self._images[each]), self._dates(each))
                for each in self._by_link[self._links[exam]]
                if len(self._images[each]) <= MAX_EXAM_IMAGES
            }
            found = Patients(self._store, selections).exams(self._chart_set, replacing)
            return {stored.exam.visit.number: stored for stored in found}

    def _dates(self, exam: int) -> Supplied:
        return self._store.visits.typed(exam).over(self._reported(exam).supplied)

    def sheet(self, automatic: Record, replacing: Record | None) -> Json:
        """The worksheet of a scan's exam, with `replacing` in the place of its stored record."""
        number = exam_id(automatic.exam_code or "")
        stored = self._judged(number, replacing).get(number)
        if stored is None:
            return {"code": automatic.exam_code, "problem": _TOO_LARGE}
        return worksheet(stored.exam) | {"typed": typed_form(self._dates(number))}

    def set_dates(self, number: int, request: Json) -> Json:
        """`before` is what the page showed, and `typed` what it now holds."""
        typed = Supplied.parse(
            {name: str(request["typed"][name]).strip() for name in request["before"]}
        )
        with self._store.database.writing():
            if number not in self._links or request["before"] != typed_form(self._dates(number)):
                raise StaleError
            self._store.visits.save_typed(number, typed)
            reported = self._store.visits.selection(number)
            if reported:
                # What an earlier report was given must not come back once it has been cleared.
                kept = replace(reported.supplied, lmp=None, edd=None, scan_date=None)
                self._store.visits.save(number, replace(reported, supplied=typed.over(kept)))
        self._mark(number)
        return {}

    def report(self, number: int) -> str:
        stored = self._judged(number).get(number)
        if stored is None:
            raise FetometryError(_TOO_LARGE)
        return report_page(stored)
