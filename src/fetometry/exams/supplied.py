"""What users say of an exam. Of two statements, the later one stands."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.fetus_labels import LETTERS
from fetometry.errors import UsageError
from fetometry.formulas.age import MAX_PREGNANCY_DAYS, TERM_DAYS
from fetometry.tables.dates import parse_date

DATE_FIELDS = "lmp", "edd", "scan_date"


@dataclass(frozen=True)
class Supplied:
    """`patient` and `pregnancy` are keyed hashes of the labels that link folders of plain images.

    `fetuses` is their number. `dated_in` is the turn of the statement that gave the last period or due date.
    """

    lmp: date | None = None
    edd: date | None = None
    scan_date: date | None = None
    crl_mm: float | None = None
    patient: str | None = None
    pregnancy: str | None = None
    fetuses: int | None = None
    dated_in: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        if self.lmp and self.edd and self.edd - self.lmp != timedelta(TERM_DAYS):
            raise UsageError("The LMP and the due date disagree; give only the one to count from.")
        low, high = MEASURES["CRL"].possible_mm
        is_possible = isinstance(self.crl_mm, int | float) and low <= self.crl_mm <= high
        if self.crl_mm is not None and not is_possible:
            raise UsageError(f"{self.crl_mm} is no crown-rump length; give {low} to {high} mm.")
        if self.fetuses not in (None, *range(1, len(LETTERS) + 1)):
            raise UsageError(f"The number of fetuses must be from 1 to {len(LETTERS)}.")

    @classmethod
    def parse(cls, typed: dict[str, Any]) -> Supplied:
        """Return it from its fields, in which a date may be text."""
        given = {name: value for name, value in typed.items() if value != ""}
        given |= {name: parse_date(given[name]) for name in DATE_FIELDS if given.get(name)}
        return cls(**given)

    @classmethod
    def standing(cls, statements: Iterable[Statement]) -> Supplied:
        """Return what holds after all of these."""
        values: dict[str, Any] = {}
        for statement in sorted(statements, key=lambda statement: statement.turn):
            # A last period and a due date replace each other, unless one table gave both.
            if {"lmp", "edd"} & statement.values.keys() and values.get(
                "dated_in"
            ) != statement.turn:
                values |= {"lmp": None, "edd": None, "dated_in": statement.turn}
            values |= statement.values
        if values.get("edd"):
            values["lmp"] = None
        return cls.parse(values)

    @property
    def given(self) -> dict[str, Any]:
        """The fields that have a value, as a statement holds them."""
        return {
            name: value.isoformat() if isinstance(value, date) else value
            for name, value in vars(self).items()
            if value is not None and name != "dated_in"
        }

    @property
    def start(self) -> date | None:
        """The first day of the pregnancy, by whichever date was given."""
        return self.edd - timedelta(TERM_DAYS) if self.edd else self.lmp

    def covers(self, scan_date: date | None) -> bool:
        """Return whether this, said of a patient, is about her visit on that day."""
        if scan_date is None:
            return True
        if self.scan_date:
            return self.scan_date == scan_date
        return self.start is None or 0 < (scan_date - self.start).days <= MAX_PREGNANCY_DAYS


@dataclass(frozen=True)
class Statement:
    """Some fields of `Supplied`, as JSON, in which None clears one.

    `turn` rises with each command or edit, and all of a table's rows share one.
    """

    turn: int
    values: dict[str, Any]

    @property
    def supplied(self) -> Supplied:
        return Supplied.standing([self])
