"""Dates as users type them."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

from fetometry.errors import UsageError

# Anonymisers and unset clocks leave years such as 1900 and 9999.
REAL_YEARS = range(1951, 2100)
_MONTHS = (
    "january february march april may june july august september october november december".split()
)
_TIME = re.compile(r"[ T]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z)?$", re.IGNORECASE)
_ORDINAL_ENDING = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_RUN_TOGETHER = re.compile(r"^(\d{4})(\d\d)(\d\d)$")


def parse_date(given: str | date) -> date:
    """Any spelling that can be read only one way.

    >>> parse_date("25.03.2026") == parse_date("Mar 25, 2026") == parse_date("2026-03-25")
    True
    """
    return _parsed(str(given))


# A table has the same few dates in many rows.
@lru_cache(maxsize=8192)
def _parsed(text: str) -> date:
    bare = _ORDINAL_ENDING.sub("", _TIME.sub("", text.strip()).casefold())
    parts = re.findall(r"\d+|[^\W\d]+", _RUN_TOGETHER.sub(r"\1-\2-\3", bare))
    readings = set()
    for order in _possible_orders(parts):
        with suppress(ValueError, OverflowError):
            readings.add(_date_from(dict(zip(order, parts, strict=True))))
    if not readings:
        raise UsageError(f"'{text}' is not a date; write it as YYYY-MM-DD.")
    if len(readings) > 1:
        choices = " or ".join(sorted(reading.isoformat() for reading in readings))
        raise UsageError(f"'{text}' is ambiguous: it could be {choices}; write it as YYYY-MM-DD.")
    return readings.pop()


def _possible_orders(parts: list[str]) -> tuple[str, ...]:
    if parts and len(parts[0]) == 4 and parts[0].isdigit():
        return ("ymd",)
    has_named_month = any(part.isalpha() for part in parts)
    return ("dmy", "mdy") if has_named_month else ("dmy", "mdy", "ymd")


def _date_from(parts: dict[str, str]) -> date:
    month = parts["m"]
    named = [at for at, name in enumerate(_MONTHS, 1) if len(month) > 2 and name.startswith(month)]
    year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
    if year not in REAL_YEARS:
        raise ValueError
    return date(year, named[0] if named else int(month), int(parts["d"]))
