"""What a scanner's worksheet gives for one exam."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from fetometry.biometry.record import Record
from fetometry.obstetrics import dating
from fetometry.obstetrics.consensus import Size
from fetometry.obstetrics.dates import Dates
from fetometry.obstetrics.dating import Age
from fetometry.obstetrics.formulas import Formula
from fetometry.obstetrics.growth import Chart, centile
from fetometry.obstetrics.notes import Note

ChartSet = Literal["intergrowth", "hadlock"]
# Estimated weight is ranked and plotted beside the measures, under this name.
WEIGHT = "EFW"


@dataclass(frozen=True)
class Rank:
    """Where `value` stands on `chart` at the age by dates."""

    chart: Chart
    value: float
    z: float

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


@dataclass(frozen=True)
class Exam:
    """`ages` are from ultrasound, the preferred one first. `notes` explain whatever is missing."""

    records: tuple[Record, ...]
    sizes: dict[str, Size]
    chart_set: ChartSet
    dates: Dates
    ages: tuple[Age, ...] = ()
    age_by_dates_days: int | None = None
    weight: Weight | None = None
    ranks: dict[str, Rank] = field(default_factory=dict)
    redating: str | None = None
    notes: tuple[Note, ...] = ()

    @property
    def code(self) -> str:
        return self.records[0].exam_code or "exam"

    @property
    def age(self) -> Age | None:
        return next(iter(self.ages), None)

    def due_date(self, age_days: float | None) -> date | None:
        if self.dates.scan_date is None or not age_days:
            return None
        return dating.due_date(self.dates.scan_date, age_days)
