"""Exams made from sizes, with no images."""

from datetime import date, timedelta

from fetometry.exams.assessment import assess
from fetometry.exams.facts import ExamFacts, PatientFacts
from fetometry.exams.identity import Identity, Pseudonyms
from fetometry.exams.supplied import Statement, Supplied
from fetometry.formulas.published_charts import CHART_SETS, DEFAULT_CHARTS, SIZE_CHARTS
from fetometry.scans.scan import Header, Patient
from tests.helpers import record_of

START = date(2026, 1, 1)
DUE = START + timedelta(280)
PSEUDONYMS = Pseudonyms(b"one store's key")


class Singleton:
    """An exam, with what is said of its one fetus."""

    def __init__(self, exam):
        self.exam = exam
        (self.fetus,) = exam.fetuses

    def __getattr__(self, name):
        return getattr(self.fetus if hasattr(self.fetus, name) else self.exam, name)


def follow(exams, chart_set="intergrowth", statements=()):
    """In the order of their numbers."""
    pregnancies = assess(PatientFacts(tuple(exams), tuple(statements)), CHART_SETS[chart_set])
    found = [Singleton(exam) for pregnancy in pregnancies for exam in pregnancy.exams]
    return sorted(found, key=lambda exam: exam.visit.number)


def said(turn=1, **supplied):
    return Statement(turn, Supplied(**supplied).given)


def summarise(records, dates=None, chart_set="intergrowth"):
    statement = Statement(1, (dates or Supplied()).given)
    (exam,) = follow([ExamFacts(1, records=tuple(records), statements=(statement,))], chart_set)
    return exam


def sizes_at(age_days, z=0.0, chart_set="intergrowth", **z_by_measure):
    charts = SIZE_CHARTS[chart_set]
    return {
        name: charts[name].value(z_by_measure.get(name, z), age_days=age_days)
        for name in ("HC", "AC", "FL")
    }


def visit_on(day, sizes_mm, header=None, reports=(), identity=None, **supplied):
    """`day` counts from START, and is the exam's number too."""
    records = [record_of(name, mm, header=header or Header()) for name, mm in sizes_mm.items()]
    statement = said(scan_date=START + timedelta(day), **supplied)
    return ExamFacts(day, identity or Identity(), tuple(records), tuple(reports), (statement,))


def alone(day, sizes_mm, chart_set="intergrowth", **details):
    (exam,) = follow([visit_on(day, sizes_mm, **details)], chart_set)
    return exam


def on(day):
    return START + timedelta(day)


def woman(name="", born="", issuer="", patient_id="P-1"):
    return PSEUDONYMS.identity(Patient(patient_id, name, issuer, born))


def images_of(**sizes_mm):
    """A record for each of the values that are given for each measure."""
    return [
        record_of(name, mm, place)
        for name, values in sizes_mm.items()
        for place, mm in enumerate(values)
    ]


def linked(exams):
    """The exams' numbers, by pregnancy."""
    pregnancies = assess(PatientFacts(tuple(exams)), DEFAULT_CHARTS)
    return sorted([exam.visit.number for exam in each.exams] for each in pregnancies)


def reasons(exam):
    return [note.code for note in exam.notes]


def sentences(exam):
    return " ".join(each.sentence for each in (*exam.findings, *exam.notes))
