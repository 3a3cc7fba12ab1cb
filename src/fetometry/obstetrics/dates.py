"""What users supply about an exam, and dates as they type them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from fetometry.anatomy.catalogue import MEASURES
from fetometry.errors import UsageError
from fetometry.obstetrics.dating import TERM_DAYS
from fetometry.scans.scan import REAL_YEARS

_MONTHS = (
    "january february march april may june july august september october november december".split()
)
_TIME = re.compile(r"[ T]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z)?$", re.IGNORECASE)
_ORDINAL_ENDING = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_RUN_TOGETHER = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_DATE_FIELDS = "lmp", "edd", "scan_date"


@dataclass(frozen=True)
class Supplied:
    """`patient` and `pregnancy` are keyed hashes of the labels that link folders of plain images."""

    lmp: date | None = None
    edd: date | None = None
    scan_date: date | None = None
    crl_mm: float | None = None
    patient: str | None = None
    pregnancy: str | None = None

    def __post_init__(self) -> None:
        if self.lmp and self.edd and self.edd - self.lmp != timedelta(TERM_DAYS):
            raise UsageError("The LMP and the due date disagree; give only the one to count from.")
        low, high = MEASURES["CRL"].possible_mm
        is_possible = isinstance(self.crl_mm, int | float) and low <= self.crl_mm <= high
        if self.crl_mm is not None and not is_possible:
            raise UsageError(f"{self.crl_mm} is no crown-rump length; give {low} to {high} mm.")

    @classmethod
    def parse(cls, typed: dict[str, Any]) -> Supplied:
        """From its fields, in which a date may be text."""
        given = {name: value for name, value in typed.items() if value != ""}
        given |= {name: parse_date(given[name]) for name in _DATE_FIELDS if given.get(name)}
        return cls(**given)

    def over(self, other: Supplied) -> Supplied:
        """With what this lacks from `other`. A last period and a due date count as one."""
        dated = self if self.start else other
        return Supplied(
            lmp=dated.lmp,
            edd=dated.edd,
            scan_date=self.scan_date or other.scan_date,
            crl_mm=self.crl_mm or other.crl_mm,
            patient=self.patient or other.patient,
            pregnancy=self.pregnancy or other.pregnancy,
        )

    @property
    def start(self) -> date | None:
        """The first day of the pregnancy, by whichever date was given."""
        return self.edd - timedelta(TERM_DAYS) if self.edd else self.lmp


def parse_date(given: str | date) -> date:
    """Any spelling that can be read only one way.

    >>> parse_date("25.03.2026") == parse_date("Mar 25, 2026") == parse_date("2026-03-25")
    True
    """
    text = str(given)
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
