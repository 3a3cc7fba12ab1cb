"""The due dates and last periods that a pregnancy was given, less those that cannot be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from fetometry.exams.notes import Notes, Why
from fetometry.exams.proportions import COMPARED
from fetometry.exams.visit import Visit
from fetometry.formulas.age import MAX_PREGNANCY_DAYS, TERM_DAYS, redating_threshold_days

# Due dates this close are one date, rounded or counted in another way.
SAME_DATE_DAYS = 2
# An anonymiser moves dates by weeks or months, so a date that fits the size this well moved too.
MAX_DAYS_FROM_SHIFTED_SCAN = 10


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
    scan, which alone may question it. `rival` is an early scan that a scanner's due date belies.
    """

    start: date
    source: DateSource
    visit: int | None = None
    scan_date: date | None = None
    rival: Dating | None = None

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


def given_due_date(visits: Sequence[Visit], notes: Notes) -> Dating | None:
    return _first_trusted(_due_dates(visits), visits, notes)


def given_period(visits: Sequence[Visit], notes: Notes) -> Dating | None:
    return _first_trusted(_last_periods(visits), visits, notes)


def _latest_said_first(visits: Sequence[Visit]) -> list[Visit]:
    return sorted(visits, key=lambda visit: -visit.supplied.dated_in)


def _due_dates(visits: Sequence[Visit]) -> Iterator[Dating]:
    for visit in _latest_said_first(visits):
        if visit.supplied.edd:
            yield Dating(visit.supplied.edd - timedelta(TERM_DAYS), DateSource.DUE_DATE)
    periods = [each.start for each in _last_periods(visits)]
    for visit in visits:
        if visit.scanner_report and visit.scanner_report.edd:
            start = date.fromisoformat(visit.scanner_report.edd) - timedelta(TERM_DAYS)
            # Scanners print a due date that is only the period again, which settles nothing.
            if all(abs((start - period).days) > SAME_DATE_DAYS for period in periods):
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


def _first_trusted(
    datings: Iterator[Dating], visits: Sequence[Visit], notes: Notes
) -> Dating | None:
    trusted = [
        each
        for each in datings
        if _is_possible(each, visits, notes) and _is_in_step(each, visits, notes)
    ]
    for other in trusted[1:]:
        days = abs((other.start - trusted[0].start).days)
        if days > SAME_DATE_DAYS:
            notes.add(Why.DATES_DISAGREE, used=trusted[0].source, other=other.source, days=days)
    return next(iter(trusted), None)


def _is_possible(dating: Dating, visits: Sequence[Visit], notes: Notes) -> bool:
    """A header often keeps the last period of the pregnancy before."""
    ages = (dating.age_days(visit.scan_date) for visit in visits if visit.scan_date)
    impossible = [age for age in ages if not 0 < age <= MAX_PREGNANCY_DAYS]
    if impossible:
        notes.add(Why.IMPOSSIBLE_DATES, source=dating.source, days=impossible[0])
    return not impossible


def _is_in_step(dating: Dating, visits: Sequence[Visit], notes: Notes) -> bool:
    """Whether it is on the scans' calendar, which an anonymiser may have moved without it."""
    is_users = dating.source in (DateSource.DUE_DATE, DateSource.LMP)
    is_in_doubt = False
    for visit in visits:
        report_in_step = visit.scanner_report and visit.scanner_report.is_in_step
        are_both_from_files = not (is_users or visit.supplied.scan_date)
        if are_both_from_files and report_in_step is False:
            notes.add(Why.DATES_OUT_OF_STEP, source=dating.source)
            return False
        is_shifted = report_in_step is False or any(each.dates_shifted for each in visit.headers)
        are_from_one_source = (
            visit.supplied.scan_date if is_users else (are_both_from_files and report_in_step)
        )
        is_in_doubt |= is_shifted and not are_from_one_source
    if is_in_doubt and not _fits_first_size(dating, visits):
        notes.add(Why.DATES_SHIFTED, source=dating.source)
        return False
    return True


def _fits_first_size(dating: Dating, visits: Sequence[Visit]) -> bool:
    for visit in visits:
        if visit.scan_date and (start := visit.start_implied_by(*COMPARED, "CRL")):
            limit = redating_threshold_days(dating.age_days(visit.scan_date))
            return abs((start - dating.start).days) <= min(limit, MAX_DAYS_FROM_SHIFTED_SCAN)
    return False
