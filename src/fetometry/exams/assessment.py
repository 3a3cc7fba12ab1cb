"""`assess`: from one patient's facts to her pregnancies. It reads no file, clock or option."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import compress
from math import inf

from fetometry.exams.exam import Exam, Pregnancy
from fetometry.exams.facts import ExamFacts, PatientFacts
from fetometry.exams.identity import (
    Identity,
    fits_two_women,
    links_visits,
    women_among,
)
from fetometry.exams.notes import Note, Why
from fetometry.exams.pregnancy import followed, split_into_pregnancies
from fetometry.exams.supplied import Statement, Supplied
from fetometry.exams.visit import Visit
from fetometry.formulas.charts import ChartSet
from fetometry.scans.scanner_report import ScannerReport


def assess(facts: PatientFacts, chart_set: ChartSet) -> list[Pregnancy]:
    """Return the pregnancies that the facts show, each with its exams and their fetuses.

    Parameters
    ----------
    facts : Its exams may be in any order. Those of two women under one ID are kept apart.
    chart_set : The growth charts.
    """
    women = exams_by_woman(facts.exams)
    # What was said of an ID cannot be given to either of two women who have it.
    statements = facts.statements if len(women) == 1 else ()
    pregnancies = []
    for exams in women:
        notes = list(_identity_notes(exams, facts)) if len(women) > 1 else []
        for visits in _pregnancies(exams, statements, facts.latest_day):
            pregnancies += followed(visits, chart_set, notes)
    return pregnancies


def assessed_exams(facts: PatientFacts, chart_set: ChartSet) -> dict[int, Exam]:
    """Return the exams of `assess`, by their numbers."""
    pregnancies = assess(facts, chart_set)
    return {exam.visit.number: exam for pregnancy in pregnancies for exam in pregnancy.exams}


def exams_by_woman(exams: Sequence[ExamFacts]) -> list[list[ExamFacts]]:
    """Return the exams that share an ID, grouped by woman."""
    women = women_among(map(_identity, exams))
    place_of = {identity: place for place, woman in enumerate(women) for identity in woman}
    groups: list[list[ExamFacts]] = [[] for _ in women]
    for exam in exams:
        groups[place_of[_identity(exam)]].append(exam)
    merged = list(map(Identity.merged, women))
    # Two exams that could each be of either woman may be one of each.
    are_unclear = [fits_two_women(each, merged) for each in merged]
    sure = [group for group, is_unclear in zip(groups, are_unclear, strict=True) if not is_unclear]
    return sure + [[exam] for group in compress(groups, are_unclear) for exam in group]


def _identity(exam: ExamFacts) -> Identity:
    """Exams with no ID of their own were linked by the user, whatever their headers say."""
    return exam.identity if links_visits(exam.identity.patient_id) else Identity()


def _identity_notes(hers: list[ExamFacts], facts: PatientFacts) -> Iterator[Note]:
    own = Identity.merged([exam.identity for exam in hers])
    numbers = {exam.number for exam in hers}
    others = {exam.identity for exam in facts.exams if exam.number not in numbers}
    causes = {_parted_by(own, other) for other in others}
    yield from (Note.of(why) for why in Why if why in causes)
    if facts.statements:
        yield Note.of(Why.ROW_FITS_TWO_WOMEN)


def _parted_by(own: Identity, other: Identity) -> Why | None:
    """None for another issuer's patient, whose ID is the same only by chance."""
    if own.issuer and other.issuer and own.issuer != other.issuer:
        return None
    if own.may_be(other):
        return Why.UNCLEAR_PATIENT
    return Why.OTHER_BIRTH_DATE if own.birth_date and other.birth_date else Why.OTHER_NAME


def _pregnancies(
    exams: list[ExamFacts], statements: Sequence[Statement], latest_day: date
) -> list[list[Visit]]:
    """Return one woman's visits by pregnancy, each with all that was said of it."""
    said = {exam.number: list(filter(_may_be_about(exam), exam.statements)) for exam in exams}
    visits = [_visit(exam, said[exam.number], latest_day) for exam in exams]

    def restated(some: list[Visit]) -> list[Visit]:
        return [replace(each, supplied=Supplied.standing(said[each.number])) for each in some]

    of_pregnancies = [each for each in statements if _gives_only_a_start(each)]
    for statement in statements:
        covered = _covered(visits, statement)
        # A crown-rump length is one visit's.
        is_ambiguous = statement.values.get("crl_mm") and len(covered) > 1
        for visit in () if is_ambiguous or statement in of_pregnancies else covered:
            said[visit.number].append(statement)
    pregnancies = split_into_pregnancies(restated(visits) if statements else visits)
    for visits in pregnancies:
        for statement in _dating(visits, of_pregnancies, pregnancies):
            for visit in _covered(visits, statement):
                said[visit.number].append(statement)
    return list(map(restated, pregnancies)) if of_pregnancies else pregnancies


def _may_be_about(exam: ExamFacts) -> Callable[[Statement], bool]:
    """A row that named a patient no longer holds once the exam's ID has been corrected."""
    own_id = _identity(exam).patient_id
    return lambda statement: not own_id or statement.values.get("patient") in (None, own_id)


def _visit(exam: ExamFacts, statements: list[Statement], latest_day: date) -> Visit:
    report = ScannerReport.merged(exam.scanner_reports)
    supplied = Supplied.standing(statements)
    return Visit(exam.records, report, supplied, exam.number, exam.assigned, latest_day)


def _gives_only_a_start(statement: Statement) -> bool:
    return statement.values.keys() <= {"lmp", "edd", "patient"}


def _covered(visits: list[Visit], statement: Statement) -> list[Visit]:
    supplied = statement.supplied
    return [visit for visit in visits if supplied.covers(visit.stated_scan_date)]


def _dating(
    visits: list[Visit], statements: list[Statement], pregnancies: list[list[Visit]]
) -> list[Statement]:
    """Return those that are about this pregnancy. A lost one's dates span the next one too."""
    # A visit with no day, or of something else, stands alone and is nobody's rival.
    rivals = [each for each in pregnancies if each[0].scan_date and each[0].is_obstetric]
    by_turn: dict[int, Statement] = {}
    for statement in sorted(statements, key=partial(_days_apart, visits)):
        gaps = [_days_apart(each, statement) for each in rivals if _covered(each, statement)]
        if _covered(visits, statement) and _days_apart(visits, statement) <= min(gaps, default=inf):
            by_turn.setdefault(statement.turn, statement)
    return list(by_turn.values())


def _days_apart(visits: list[Visit], statement: Statement) -> int:
    said = statement.supplied.start
    apparent = next(filter(None, (visit.apparent_start for visit in visits)), None)
    return abs((apparent - said).days) if apparent and said else 0
