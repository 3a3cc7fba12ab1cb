"""Dating a pregnancy once, from its best source. Later scans measure growth against that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from fetometry.exams.ages import ages_by_size
from fetometry.exams.given_starts import DateSource, Dating, given_due_date, given_period
from fetometry.exams.notes import Notes, Why
from fetometry.exams.obstacles import obstacle
from fetometry.exams.sizes import usable_values
from fetometry.exams.visit import Visit
from fetometry.formulas.age import redating_threshold_days

# From here on, size says more about growth than about age (ACOG Committee Opinion 700).
LATE_SCAN_DAYS = 22 * 7


def date_pregnancy(visits: Sequence[Visit], notes: Notes) -> Dating | None:
    """A given due date, then the earliest CRL, then a last period that the first scan supports.

    Failing those, a first scan before 22 weeks dates the visits after it. `visits` are in order.
    """
    due = given_due_date(visits, notes)
    if due and due.source == DateSource.DUE_DATE:
        return due
    by_size = list(_by_size(visits))
    by_crl = next((each for each in by_size if each.source == DateSource.CRL), None)
    first = by_crl or next(iter(by_size), None)
    if due:
        return _with_rival(due, first, notes)
    period = given_period(visits, notes)
    if first is None or first.scan_date is None:
        return period
    is_early = first.age_days(first.scan_date) < LATE_SCAN_DAYS
    has_later_visits = any(each.scan_date and each.scan_date > first.scan_date for each in visits)
    can_date = by_crl is not None or (is_early and has_later_visits)
    if period is None:
        return first if can_date else None
    gap = (first.start - period.start).days
    age_by_period = period.age_days(first.scan_date)
    is_supported = abs(gap) <= redating_threshold_days(age_by_period)
    # By its last period the fetus may be a small one of 22 weeks or more, which re-dating would hide.
    if by_crl is None and (is_supported or not can_date or age_by_period >= LATE_SCAN_DAYS):
        return Dating(period.start, period.source, first.visit)
    if not is_supported:
        side = "small" if gap > 0 else "large"
        notes.add(Why.PERIOD_NOT_USED, period=period.start, days=abs(gap), side=side)
    return first


def _with_rival(due: Dating, first: Dating | None, notes: Notes) -> Dating:
    """Nothing shows that a scanner's due date was settled with the early scan in hand."""
    if first is None or first.scan_date is None:
        return due
    days = abs((first.start - due.start).days)
    is_early = first.age_days(first.scan_date) < LATE_SCAN_DAYS
    if not is_early or days <= redating_threshold_days(due.age_days(first.scan_date)):
        return due
    notes.add(
        Why.RIVAL_DATES, due=due.due_date, days=days, source=first.source, other=first.due_date
    )
    return replace(due, rival=first)


def _by_size(visits: Sequence[Visit]) -> Iterator[Dating]:
    for visit in visits:
        sizes = visit.dating_fetus.undated_sizes
        if visit.scan_date is None or obstacle(visit, sizes):
            continue
        for age in ages_by_size(usable_values(sizes), Notes())[:1]:
            source = DateSource.CRL if age.inputs == ("CRL",) else DateSource.FIRST_SCAN
            start = visit.scan_date - timedelta(round(age.days))
            yield Dating(start, source, visit.number, visit.scan_date)
