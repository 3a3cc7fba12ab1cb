"""What a report says of one exam."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from fetometry.exams.dating import Dating
from fetometry.exams.notes import Note
from fetometry.exams.sizes import Sizes
from fetometry.exams.visit import Visit
from fetometry.formulas.age import Age, due_date
from fetometry.formulas.charts import Chart, ChartSet, centile
from fetometry.formulas.citations import Formula
from fetometry.formulas.weight import HADLOCK_SPREAD

# Estimated weight is ranked and plotted beside the measures, under this name.
WEIGHT = "EFW"


class Flag(StrEnum):
    """From the most pressing down."""

    BELOW_3RD = "below-3rd"
    SLOWING = "slowing"
    BELOW_10TH = "below-10th"
    ABOVE_90TH = "above-90th"
    CHECK_MEASUREMENT = "check-measurement"
    MULTIPLE = "multiple"

    @property
    def urgency(self) -> int:
        """0 for the most pressing."""
        return list(Flag).index(self)

    @property
    def is_on_size(self) -> bool:
        return self not in (Flag.CHECK_MEASUREMENT, Flag.MULTIPLE)


class Finding(NamedTuple):
    """A finding on size, never a diagnosis."""

    flag: Flag
    sentence: str


@dataclass(frozen=True)
class Rank:
    """Where `value` stands on `chart` at `age_days`, the age by dates."""

    chart: Chart
    value: float
    z: float
    age_days: int

    @property
    def centile(self) -> float:
        return centile(self.z)


@dataclass(frozen=True)
class Weight:
    grams: float
    inputs: tuple[str, ...]
    formula: Formula = Formula.HADLOCK_WEIGHT

    @property
    def method(self) -> str:
        return self.formula.cited_with(self.inputs)

    @property
    def interval_g(self) -> tuple[float, float]:
        return self.grams * (1 - HADLOCK_SPREAD), self.grams * (1 + HADLOCK_SPREAD)


@dataclass(frozen=True)
class Exam:
    """`ages` are from this scan's sizes, the preferred one first. `notes` explain what is missing.

    `earlier` has the ranks of each visit before it. `pregnancy` is the number of that pregnancy's
    first stored exam, and None for a scan of something else.
    """

    visit: Visit
    sizes: Sizes
    chart_set: ChartSet
    pregnancy: int | None = None
    earlier: tuple[dict[str, Rank], ...] = ()
    dating: Dating | None = None
    ages: tuple[Age, ...] = ()
    weight: Weight | None = None
    ranks: dict[str, Rank] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    redating: str | None = None
    notes: tuple[Note, ...] = ()

    @property
    def code(self) -> str:
        return exam_code(self.visit.number)

    @property
    def pregnancy_code(self) -> str | None:
        return None if self.pregnancy is None else f"pregnancy-{self.pregnancy:04d}"

    @property
    def age(self) -> Age | None:
        return next(iter(self.ages), None)

    @property
    def age_by_dates_days(self) -> int | None:
        if self.dating is None or self.visit.scan_date is None:
            return None
        return self.dating.age_days(self.visit.scan_date)

    @property
    def due_date_by_size(self) -> date | None:
        """By this scan alone. The pregnancy's own is in `dating`."""
        if self.visit.scan_date is None or self.age is None:
            return None
        return due_date(self.visit.scan_date, self.age.days)

    @property
    def flags(self) -> list[Flag]:
        raised = {finding.flag for finding in self.findings}
        if Flag.BELOW_3RD in raised:
            raised.add(Flag.BELOW_10TH)
        return [flag for flag in Flag if flag in raised]


def exam_code(number: int) -> str:
    return f"exam-{number:04d}"
