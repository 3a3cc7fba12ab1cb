"""What is known of one patient, before anything is concluded from it."""

from dataclasses import dataclass, field, replace

from fetometry.biometry.record import Record
from fetometry.exams.identity import Identity
from fetometry.exams.supplied import Statement
from fetometry.scans.scanner_report import ScannerReport


@dataclass(frozen=True)
class ExamFacts:
    """`number` is the exam's id in the store, and `records` have reviewers' decisions applied.

    Each image is there once, in an order that depends on the images alone.
    """

    number: int
    identity: Identity = field(default_factory=Identity)
    records: tuple[Record, ...] = ()
    scanner_reports: tuple[ScannerReport, ...] = ()
    statements: tuple[Statement, ...] = ()


@dataclass(frozen=True)
class PatientFacts:
    """The exams under one patient ID or label, and the `statements` that name only that ID."""

    exams: tuple[ExamFacts, ...]
    statements: tuple[Statement, ...] = ()

    def with_record(self, record: Record) -> PatientFacts:
        """Return the facts with `record` in the place of the same picture's."""

        def changed(exam: ExamFacts) -> ExamFacts:
            is_its_exam = exam_code(exam.number) == record.exam_code
            records = (
                record
                if is_its_exam and (each.picture, each.plane) == (record.picture, record.plane)
                else each
                for each in exam.records
            )
            return replace(exam, records=tuple(records))

        return replace(self, exams=tuple(map(changed, self.exams)))


def exam_code(number: int) -> str:
    return f"exam-{number:04d}"


def exam_number(code: str) -> int:
    return int(code.removeprefix("exam-"))
