"""The exams under review: their rows in the list, their worksheets, dates and reports."""

import posixpath
import threading
from dataclasses import replace

from fetometry.anatomy.fetus_labels import LETTERS
from fetometry.biometry.record import Record
from fetometry.errors import FetometryError
from fetometry.exams.assessment import assess, assessed_exams
from fetometry.exams.exam import Exam
from fetometry.exams.facts import exam_code, exam_number
from fetometry.exams.supplied import DATE_FIELDS, Supplied
from fetometry.export.materials import materials_of
from fetometry.export.report import render_report
from fetometry.pipeline.completing import complete_patients
from fetometry.pipeline.outcomes import Outcome
from fetometry.review.patients import Patients
from fetometry.review.requests import BadRequestError, Json, StaleError, choice, parsing
from fetometry.review.scans import Key, Scans
from fetometry.review.worksheet import differing, flag_titles, typed_form, worksheet
from fetometry.store.patients import StoredPatient
from fetometry.store.store import Store
from fetometry.workers.pool import Workers

# Assessing more than this at every drag would make the page slow.
MAX_EXAM_IMAGES = 300
_TOO_LARGE = "This folder has too many images to be one exam."


class Exams:
    """Each is assessed from all that the store holds of its patient, shown here or not."""

    def __init__(self, scans: Scans, store: Store, patients: Patients) -> None:
        self._patients = patients
        self._scans = scans
        self._store = store
        self._folders: dict[int, str] = {}
        self._stale: dict[int, None] = {}
        self._edited: set[int] = set()
        self._lock = threading.Lock()
        self.rows: dict[int, Json] = {}

    @property
    def numbers(self) -> list[int]:
        return list(self._folders)

    def add(self, outcome: Outcome) -> None:
        if outcome.exam is not None:
            self._folders.setdefault(outcome.exam, posixpath.dirname(outcome.input.relative))
            self._patients.add(outcome)
            self.mark(outcome.exam)

    def mark(self, exam: int) -> None:
        """Its row is out of date."""
        with self._lock:
            if exam in self._folders:
                self._stale[exam] = None

    def mark_edited(self, exam: int) -> None:
        """The reviewer has changed it, so its outputs are published before any others."""
        with self._lock:
            self._stale[exam] = None
            self._edited.add(exam)

    def take_edited(self) -> list[str]:
        """Return the links of the patients who were edited since the last call."""
        with self._lock:
            edited, self._edited = self._edited, set()
        return sorted(set(filter(None, map(self._store.exams.link, edited))))

    @property
    def stale_count(self) -> int:
        return len(self._stale)

    def refresh_one(self) -> None:
        """Bring the rows of the patient who has waited longest up to date."""
        with self._lock:
            first = next(iter(self._stale))
        linked = self._store.exams.linked(self._store.exams.link(first) or "")
        hers = [exam for exam in dict.fromkeys([first, *linked]) if exam in self._folders]
        with self._lock:
            for exam in hers:
                self._stale.pop(exam, None)
        assessed = self._assessed(first)
        for exam in hers:
            self.rows[exam] = self._row(exam, assessed.get(exam))
            self._scans.changes.append(exam)

    def _row(self, number: int, exam: Exam | None) -> Json:
        return {
            "code": exam_code(number),
            "folder": self._folders[number],
            "patient": self._patients.title(number),
            "is_multiple": bool(exam and exam.visit.is_multiple),
            "pregnancy": exam and exam.pregnancy_code,
            "date": exam and exam.visit.scan_date and exam.visit.scan_date.isoformat(),
            "accession": exam and exam.visit.most_stated("accession"),
            "flags": flag_titles(exam) if exam else [],
            "differing": differing(exam) if exam else [],
        }

    def _patient(self, exam: int) -> StoredPatient:
        link = self._store.exams.link(exam) or ""
        return self._store.patients.load(link, max_images=MAX_EXAM_IMAGES)

    def _assessed(self, exam: int, replacing: Record | None = None) -> dict[int, Exam]:
        facts = self._patient(exam).facts
        facts = facts.with_record(replacing) if replacing else facts
        return assessed_exams(facts, self._store.chart_set)

    def sheet(self, automatic: Record, replacing: Record | None) -> Json:
        """Return the worksheet of a scan's exam, with `replacing` in the place of its record."""
        number = exam_number(automatic.exam_code or "")
        exam = self._assessed(number, replacing).get(number)
        whose = {"code": automatic.exam_code, "patient": self._patients.title(number)}
        if exam is None:
            return whose | {"problem": self._problem(number)}
        return whose | worksheet(exam, exam.visit.fetus_of(automatic))

    def _problem(self, number: int) -> str:
        if self._store.exams.with_results([number]):
            return _TOO_LARGE
        return "None of this exam's files could be read, or it has since been removed."

    def _exam(self, number: int) -> Exam:
        if number not in self._folders:
            raise BadRequestError
        exam = self._assessed(number).get(number)
        if exam is None:
            raise FetometryError(self._problem(number))
        return exam

    def set_dates(self, number: int, request: Json) -> Json:
        """`before` is what the page showed, and `typed` what it now holds. An empty box clears."""
        with parsing():
            before = dict(request["before"])
            texts = {name: str(request["typed"][name]).strip() for name in DATE_FIELDS}
        typed = typed_form(Supplied.parse(texts))
        statements = self._store.statements
        with self._store.database.writing():
            if before != typed_form(self._exam(number).visit.supplied):
                raise StaleError
            changed = {name for name in DATE_FIELDS if typed[name] != before[name]}
            changed |= {"lmp", "edd"} if changed & {"lmp", "edd"} else set()
            fields = {name: typed[name] or None for name in changed}
            statements.add([(number, fields)], statements.next_turn())
        self.mark_edited(number)
        return {}

    def set_count(self, number: int, request: Json) -> Json:
        """`before` is the number of fetuses that the page showed as set. None leaves it to the files."""
        with parsing():
            before = request["before"]
            count = None if request["count"] is None else int(request["count"])
        Supplied(fetuses=count)
        statements = self._store.statements
        with self._store.database.writing():
            if before != self._exam(number).visit.supplied.fetuses:
                raise StaleError
            statements.add([(number, {"fetuses": count})], statements.next_turn())
        self.mark_edited(number)
        return {}

    def assign(self, number: int, place: int, request: Json) -> Json:
        """Say which fetus a scan shows. `before` is the letter that the page showed, or None."""
        record = self._scans.record(number, place)
        letter = choice(request, "fetus", "", *LETTERS) or None
        exam = exam_number(record.exam_code or "")
        with self._store.database.writing():
            if request.get("before") != self._exam(exam).visit.fetus_of(record):
                raise StaleError
            self._store.assignments.assign(record, letter)
        self._scans.changes.append(Key(number, place))
        self.mark_edited(exam)
        return {}

    def report(self, number: int) -> str:
        exam = self._exam(number)
        complete_patients(
            self._store, [self._store.exams.link(number) or ""], Workers(in_process=True)
        )
        identify = self._patients.identify
        with self._store.database.reading():
            stored = self._patient(number)
            materials = materials_of(self._store, replace(stored.exams[number], identify=identify))
        (visits,) = (
            pregnancy.exams
            for pregnancy in assess(stored.facts, self._store.chart_set)
            if any(each.code == exam.code for each in pregnancy.exams)
        )
        return render_report(
            exam,
            materials.crops,
            identify=identify,
            patient=self._patients.of(number),
            own_columns=materials.own_columns(),
            visits=visits,
        )
