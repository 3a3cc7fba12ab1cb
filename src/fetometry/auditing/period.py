"""The days that an audit covers."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from fetometry.errors import UsageError
from fetometry.tables.dates import parse_date

_YEAR_AND_MONTH = re.compile(r"(?P<year>\d{4})\W+(?P<month>\d\d?|[^\W\d]+)")
_MONTH_AND_YEAR = re.compile(r"(?P<month>\d\d?|[^\W\d]+)\W+(?P<year>\d{4})")


class LeftOut(StrEnum):
    BEFORE = "before the period"
    AFTER = "after the period"
    UNDATED = "with no date"


@dataclass(frozen=True)
class Period:
    """Both days are in it. None leaves that end open."""

    first: date | None = None
    last: date | None = None

    @classmethod
    def typed(cls, first: str | date | None, last: str | date | None) -> Period:
        """Return the period between two days or whole months.

        >>> Period.typed("March 2026", "2026-04") == Period(date(2026, 3, 1), date(2026, 4, 30))
        True
        """
        start = None if first is None else _days_of(first)[0]
        end = None if last is None else _days_of(last)[1]
        if start and end and start > end:
            raise UsageError(f"The period ends on {end}, before it starts on {start}; swap them.")
        return cls(start, end)

    def why_left_out(self, day: date | None) -> LeftOut | None:
        if day is None:
            return LeftOut.UNDATED if self.first or self.last else None
        if self.first and day < self.first:
            return LeftOut.BEFORE
        return LeftOut.AFTER if self.last and day > self.last else None


def _days_of(given: str | date) -> tuple[date, date]:
    """Return the first and last day of a month, or one day twice."""
    text = str(given).strip()
    if not (found := _YEAR_AND_MONTH.fullmatch(text) or _MONTH_AND_YEAR.fullmatch(text)):
        return (parse_date(given),) * 2
    try:
        first = parse_date(f"{found['year']}-{found['month']}-01")
    except UsageError:
        raise UsageError(f"'{text}' is not a month; write it as YYYY-MM.") from None
    return first, first.replace(day=monthrange(first.year, first.month)[1])
