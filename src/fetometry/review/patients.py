"""Whose each exam is, under `--identify`. Names and IDs are read from the files, and never stored."""

from fetometry.biometry.record import Status
from fetometry.pipeline.outcomes import Outcome
from fetometry.scans.reader import read_patient
from fetometry.scans.scan import Patient
from fetometry.store.store import Store


class Patients:
    """Without `identify` it knows nobody."""

    def __init__(self, store: Store, *, identify: bool) -> None:
        self._store = store
        self.identify = identify
        self._by_exam: dict[int | None, Patient] = {}

    def add(self, outcome: Outcome) -> None:
        is_readable = any(record.status != Status.FAILED for record in outcome.automatic)
        if self.identify and is_readable and outcome.exam not in self._by_exam:
            patient = read_patient(outcome.input.path)
            if patient and (patient.name or patient.id):
                self._by_exam[outcome.exam] = patient

    def of(self, exam: int) -> Patient | None:
        return self._by_exam.get(exam)

    def title(self, exam: int) -> str | None:
        """Her name and ID, and a manifest's participant, as the page shows and searches them."""
        if not self.identify:
            return None
        participant = self._store.database.value("SELECT participant FROM exams WHERE id = ?", exam)
        patient = self.of(exam) or Patient()
        name = " ".join(patient.name.replace("^", " ").split())
        return " · ".join(dict.fromkeys(filter(None, (name, patient.id, participant)))) or None
