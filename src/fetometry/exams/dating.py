"""Dating a pregnancy once, from its best source. Later scans measure growth against that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from fetometry.exams.ages import ages_by_size
from fetometry.exams.notes import Notes, Why
from fetometry.exams.obstacles import obstacle
from fetometry.exams.sizes import usable_values
from fetometry.exams.visit import Visit
from fetometry.formulas.age import MAX_PREGNANCY_DAYS, TERM_DAYS, redating_threshold_days

# From here on, size says more about growth than about age (ACOG Committee Opinion 700).
LATE_SCAN_DAYS = 22 * 7
# Due dates this close are one date, rounded or counted in another way.
SAME_DATE_DAYS = 2


class DateSource(StrEnum):
    DUE_DATE = "due date"
    SCANNER_DUE_DATE = "due date in the scanner's report"
    CRL = "CRL"
    LMP = "LMP"
    SCANNER_LMP = "LMP in the scanner's report"
    HEADER_LMP = "LMP in the DICOM header"
    FIRST_SCAN = "first scan"


@dataclass(frozen=True)
class Dating:
    """`start` is day 0: the last period, or the one that the source implies.

    A dating by size has the visit's `scan_date` and number. For a last period, `visit` is the first
    scan, which alone may question it.
    """

    start: date
    source: DateSource
    visit: int | None = None
    scan_date: date | None = None

    @property
    def due_date(self) -> date:
        return self.start + timedelta(TERM_DAYS)

    @property
    def is_by_size(self) -> bool:
        return self.source in (DateSource.CRL, DateSource.FIRST_SCAN)

    @property
    def is_by_period(self) -> bool:
        return self.source in (DateSource.LMP, DateSource.SCANNER_LMP, DateSource.HEADER_LMP)

    def age_days(self, day: date) -> int:
        return (day - self.start).days


def date_pregnancy(visits: Sequence[Visit], notes: Notes) -> Dating | None:
    """A given due date, then the earliest CRL, then a last period that the first scan supports.

    Failing those, a first scan before 22 weeks dates the visits after it. `visits` are in order.
    """
    due = _first_of(_possible(_due_dates(visits), visits, notes), notes)
    if due:
        return due
    period = _first_of(_possible(_last_periods(visits), visits, notes), notes)
    by_size = list(_by_size(visits))
    by_crl = next((each for each in by_size if each.source == DateSource.CRL), None)
    first = by_crl or next(iter(by_size), None)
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


def _latest_said_first(visits: Sequence[Visit]) -> list[Visit]:
    return sorted(visits, key=lambda visit: -visit.supplied.dated_in)


def _due_dates(visits: Sequence[Visit]) -> Iterator[Dating]:
    for visit in _latest_said_first(visits):
        if visit.supplied.edd:
            yield Dating(visit.supplied.edd - timedelta(TERM_DAYS), DateSource.DUE_DATE)
    for visit in visits:
        if visit.scanner_report and visit.scanner_report.edd:
            start = date.fromisoformat(visit.scanner_report.edd) - timedelta(TERM_DAYS)
            yield Dating(start, DateSource.SCANNER_DUE_DATE)


def _last_periods(visits: Sequence[Visit]) -> Iterator[Dating]:
    for visit in _latest_said_first(visits):
        if visit.supplied.lmp:
            yield Dating(visit.supplied.lmp, DateSource.LMP)
    for visit in visits:
        if visit.scanner_report and visit.scanner_report.header.lmp:
            yield Dating(
                date.fromisoformat(visit.scanner_report.header.lmp), DateSource.SCANNER_LMP
            )
        elif lmp := visit.agreed_date("lmp"):
            yield Dating(lmp, DateSource.HEADER_LMP)


def _possible(datings: Iterator[Dating], visits: Sequence[Visit], notes: Notes) -> list[Dating]:
    """A header often keeps the last period of the pregnancy before."""
    days = [visit.scan_date for visit in visits if visit.scan_date]
    possible = []
    for each in datings:
        ages = [each.age_days(day) for day in days]
        impossible = [age for age in ages if not 0 < age <= MAX_PREGNANCY_DAYS]
        if impossible:
            notes.add(Why.IMPOSSIBLE_DATES, source=each.source, days=impossible[0])
        else:
            possible.append(each)
    return possible


def _first_of(datings: list[Dating], notes: Notes) -> Dating | None:
    for other in datings[1:]:
        days = abs((other.start - datings[0].start).days)
        if days > SAME_DATE_DAYS:
            notes.add(Why.DATES_DISAGREE, used=datings[0].source, other=other.source, days=days)
    return next(iter(datings), None)


def _by_size(visits: Sequence[Visit]) -> Iterator[Dating]:
    for visit in visits:
        if visit.scan_date is None or obstacle(visit, visit.undated_sizes):
            continue
        for age in ages_by_size(usable_values(visit.undated_sizes), Notes())[:1]:
            source = DateSource.CRL if age.inputs == ("CRL",) else DateSource.FIRST_SCAN
            start = visit.scan_date - timedelta(round(age.days))
            yield Dating(start, source, visit.number, visit.scan_date)
