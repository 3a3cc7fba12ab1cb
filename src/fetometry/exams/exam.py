"""What an assessment gives: pregnancies, their exams, and the fetuses in each."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from fetometry.exams.facts import exam_code
from fetometry.exams.fetus_facts import FetusFacts
from fetometry.exams.given_starts import Dating
from fetometry.exams.notes import Note
from fetometry.exams.sizes import Sizes
from fetometry.exams.visit import Visit
from fetometry.formulas.age import Age, due_date
from fetometry.formulas.charts import WEIGHT, Chart, ChartSet, centile
from fetometry.formulas.citations import Formula
from fetometry.formulas.weight import HADLOCK_SPREAD

# The values that can raise a flag.
JUDGED = WEIGHT, "AC", "HC", "FL"


class Flag(StrEnum):
    """From the most pressing down."""

    BELOW_3RD = "below-3rd"
    DISCORDANT = "discordant"
    SLOWING = "slowing"
    SMALL_HEAD = "small-head"
    LARGE_HEAD = "large-head"
    SHORT_FEMUR = "short-femur"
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

    @property
    def is_on_smallness(self) -> bool:
        return self in (Flag.BELOW_3RD, Flag.BELOW_10TH, Flag.SMALL_HEAD, Flag.SHORT_FEMUR)


class Finding(NamedTuple):
    """A finding on size, never a diagnosis."""

    flag: Flag
    sentence: str
    measure: str | None = None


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
class Fetus:
    """One fetus at one exam.

    `ages` are from these sizes, the preferred one first. `earlier` has its ranks at each visit
    before, and `notes` explain what is missing. One that `is_ranked` was set against the dates,
    though a chart may not cover them. `rival_ranks` are by the pregnancy's rival dating.
    """

    sizes: Sizes
    facts: FetusFacts = field(default_factory=FetusFacts)
    earlier: tuple[dict[str, Rank], ...] = ()
    ages: tuple[Age, ...] = ()
    weight: Weight | None = None
    is_ranked: bool = False
    ranks: dict[str, Rank] = field(default_factory=dict)
    rival_ranks: dict[str, Rank] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()
    redating: str | None = None
    notes: tuple[Note, ...] = ()

    @property
    def label(self) -> str:
        return self.facts.label

    @property
    def sonographer_mm(self) -> dict[str, float]:
        return self.facts.sonographer_mm

    @property
    def assessed(self) -> list[str]:
        """The values that were judged against a chart. Without any, no flag means nothing."""
        flagged = {finding.measure for finding in self.findings}
        return [name for name in JUDGED if name in self.ranks or name in flagged]

    @property
    def age(self) -> Age | None:
        return next(iter(self.ages), None)

    @property
    def flags(self) -> list[Flag]:
        raised = {finding.flag for finding in self.findings}
        if Flag.BELOW_3RD in raised:
            raised.add(Flag.BELOW_10TH)
        return [flag for flag in Flag if flag in raised]


@dataclass(frozen=True)
class Exam:
    """`place` counts its pregnancy's visits from 1, and `dating` is that pregnancy's."""

    visit: Visit
    chart_set: ChartSet
    pregnancy_code: str | None
    place: int
    dating: Dating | None
    fetuses: tuple[Fetus, ...] = ()

    @property
    def code(self) -> str:
        return exam_code(self.visit.number)

    @property
    def age_by_dates_days(self) -> int | None:
        if self.dating is None or self.visit.scan_date is None:
            return None
        return self.dating.age_days(self.visit.scan_date)

    @property
    def age_by_rival_days(self) -> int | None:
        """By the early scan that disagrees with the scanner's due date, at the visits but its own."""
        rival = self.dating and self.dating.rival
        if not rival or rival.visit == self.visit.number or self.visit.scan_date is None:
            return None
        return max(rival.age_days(self.visit.scan_date), 0) or None

    @property
    def discordance_percent(self) -> float | None:
        """The gap from the heaviest fetus to the lightest, as a share of the heaviest."""
        grams = [fetus.weight.grams for fetus in self.fetuses if fetus.weight]
        return round(100 * (1 - min(grams) / max(grams)), 1) if len(grams) > 1 else None

    @property
    def dates_its_pregnancy(self) -> bool:
        """Whether the age by dates rests on this very scan, and so cannot rank it."""
        dating = self.dating
        return dating is not None and dating.is_by_size and dating.visit == self.visit.number

    def due_date_by_size(self, fetus: Fetus) -> date | None:
        """Return the due date by this scan alone. The pregnancy's own is in `dating`."""
        if self.visit.scan_date is None or fetus.age is None:
            return None
        return due_date(self.visit.scan_date, fetus.age.days)


@dataclass(frozen=True)
class Pregnancy:
    """`code` has the number of its first stored exam, and is None for a scan of something else."""

    code: str | None
    dating: Dating | None
    exams: tuple[Exam, ...]
