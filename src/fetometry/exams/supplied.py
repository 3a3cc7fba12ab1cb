"""What users supply about an exam, and dates as they type them."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from fetometry.anatomy.catalogue import MEASURES
from fetometry.errors import UsageError
from fetometry.formulas.age import TERM_DAYS
from fetometry.tables.dates import parse_date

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
