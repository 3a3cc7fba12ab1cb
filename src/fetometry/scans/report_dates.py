"""The last period and the due date in a scanner's report (DICOM CID 12003)."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from fetometry.scans.attributes import iso_date
from fetometry.scans.report_tree import Concept, Item

# With the days from each to the last period, or to the due date. The first that is there counts.
_PERIODS = {
    ("8665-2", "LN"): 0,
    ("11955-2", "LN"): 0,
    ("11779-6", "LN"): -280,  # EDD from LMP
}
_DUE_DATES = {
    ("11778-8", "LN"): 0,
    ("33066-2", "LN"): 280,  # LMP estimated from the EDD
    ("11780-4", "LN"): 0,  # EDD from ovulation
    ("33067-0", "LN"): 266,  # Conception
    ("11976-8", "LN"): 266,  # Ovulation
}
_EDD_BY_SIZE = "11781-2", "LN"
_AGE_BY_PERIOD = "11885-1", "LN"
_DAYS_PER_UNIT = {"d": 1, "wk": 7}
DATE_CONCEPTS = {*_PERIODS, *_DUE_DATES, _EDD_BY_SIZE, _AGE_BY_PERIOD}
# A report may be written the day after its scan.
ROUNDING_DAYS = 1

type Found = Mapping[Concept, Sequence[Item]]


class Dates(NamedTuple):
    """As ISO 8601. `is_in_step` says whether the stated age is the time from the period to the scan."""

    lmp: str | None
    edd: str | None
    is_in_step: bool | None
    problem: str | None


def dates_in(found: Found, scan_date: str | None, header_lmp: str | None) -> Dates:
    lmp = _first(found, _PERIODS) or header_lmp
    edd = _first(found, _DUE_DATES)
    problem = None
    by_size = {iso_date(item.dataset, "Date") for item in found.get(_EDD_BY_SIZE, ())}
    if edd and edd in by_size:
        # By it, this very scan would be on the 50th centile.
        edd = None
        problem = "its due date is only this scan's size again"
    age = _age_by_period(found)
    if age is None or scan_date is None:
        return Dates(lmp, edd, None, problem)
    youngest, oldest = age
    if lmp is None:
        implied = _moved(scan_date, -youngest) if youngest == oldest else None
        return Dates(implied, edd, None, problem)
    days = (date.fromisoformat(scan_date) - date.fromisoformat(lmp)).days
    return Dates(lmp, edd, youngest - ROUNDING_DAYS <= days <= oldest + ROUNDING_DAYS, problem)


def _first(found: Found, offsets: dict[Concept, int]) -> str | None:
    for concept, days in offsets.items():
        for item in found.get(concept, ()):
            if (stated := iso_date(item.dataset, "Date")) and (moved := _moved(stated, days)):
                return moved
    return None


def _moved(day: str, days: int) -> str | None:
    try:
        return (date.fromisoformat(day) + timedelta(days)).isoformat()
    except OverflowError:
        return None


def _age_by_period(found: Found) -> tuple[int, int] | None:
    """Return the fewest and most days that it stands for, as whole weeks leave the days out."""
    for item in found.get(_AGE_BY_PERIOD, ()):
        if item.value and item.unit in _DAYS_PER_UNIT:
            days = round(item.value * _DAYS_PER_UNIT[item.unit])
            is_whole_weeks = item.unit == "wk" and item.value.is_integer()
            return days, days + 6 if is_whole_weeks else days
    return None
