"""What is known of one patient, before anything is concluded from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date

from fetometry.anatomy.views import View
from fetometry.biometry.record import Record
from fetometry.exams.identity import Identity
from fetometry.exams.supplied import Statement
from fetometry.scans.scanner_report import ScannerReport

type RecordKey = tuple[tuple[str | None, int, str], View | None]


def record_key(record: Record) -> RecordKey:
    """Return what it shares with its copies, and keeps through review."""
    return record.picture, record.plane


@dataclass(frozen=True)
class ExamFacts:
    """`number` is the exam's id in the store, and `records` have reviewers' decisions applied.

    Each image is there once, in an order that depends on the images alone. `assigned` has the
    letter of the fetus that an image was said to show.
    """

    number: int
    identity: Identity = field(default_factory=Identity)
    records: tuple[Record, ...] = ()
    scanner_reports: tuple[ScannerReport, ...] = ()
    statements: tuple[Statement, ...] = ()
    assigned: Mapping[RecordKey, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PatientFacts:
    """The exams under one patient ID or label, and the `statements` that name only that ID.

    No scan can be later than `latest_day`.
    """

    exams: tuple[ExamFacts, ...]
    statements: tuple[Statement, ...] = ()
    latest_day: date = date.max

    def with_record(self, record: Record) -> PatientFacts:
        """Return the facts with `record` in the place of the same picture's."""

        def changed(exam: ExamFacts) -> ExamFacts:
            is_its_exam = exam_code(exam.number) == record.exam_code
            records = (
                record if is_its_exam and record_key(each) == record_key(record) else each
                for each in exam.records
            )
            return replace(exam, records=tuple(records))

        return replace(self, exams=tuple(map(changed, self.exams)))


def exam_code(number: int) -> str:
    return f"exam-{number:04d}"


def exam_number(code: str) -> int:
    return int(code.removeprefix("exam-"))
