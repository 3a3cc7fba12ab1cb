"""What a chart of size or weight for age is. The age must come from outside the scan."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import erf, exp, log, sqrt
from statistics import NormalDist

from fetometry.formulas.citations import Formula
from fetometry.formulas.curves import Curve
from fetometry.formulas.ranges import is_age_within, require_age_within

# Estimated weight is ranked and plotted beside the measures, under this name.
WEIGHT = "EFW"
# Below this, the Box-Cox power is taken as zero, where the transform is the logarithm.
NO_POWER = 1e-9


def centile(z: float) -> float:
    """The share of a normal distribution below the z-score `z`, in percent."""
    return 50 * (1 + erf(z / sqrt(2)))


def z_of_centile(percent: float) -> float:
    return NormalDist().inv_cdf(percent / 100)


@dataclass(frozen=True)
class Normal:
    """A normal distribution of the value, or of its log10."""

    mean: Curve
    sd: Curve
    of_log10: bool = False

    def z_score(self, value: float, weeks: float) -> float:
        return ((log(value, 10) if self.of_log10 else value) - self.mean(weeks)) / self.sd(weeks)

    def value(self, z: float, weeks: float) -> float:
        value = self.mean(weeks) + z * self.sd(weeks)
        return 10**value if self.of_log10 else value


@dataclass(frozen=True)
class LMS:
    """Cole's model: a Box-Cox power, a median and a relative spread, of the value or its log."""

    power: Curve
    median: Curve
    spread: Curve
    of_log: bool = False

    def z_score(self, value: float, weeks: float) -> float:
        power = self.power(weeks)
        ratio = (log(value) if self.of_log else value) / self.median(weeks)
        transformed = log(ratio) if abs(power) < NO_POWER else (ratio**power - 1) / power
        return float(transformed / self.spread(weeks))

    def value(self, z: float, weeks: float) -> float:
        power = self.power(weeks)
        transformed = z * self.spread(weeks)
        is_log = abs(power) < NO_POWER
        ratio = exp(transformed) if is_log else (1 + power * transformed) ** (1 / power)
        value = float(ratio * self.median(weeks))
        return exp(value) if self.of_log else value


@dataclass(frozen=True)
class Centiles:
    """A curve for each of three or more rising `percents`.

    Between two curves, the z-score follows the value's log. Beyond the outermost it goes on as it
    came from the middle one.
    """

    percents: tuple[float, ...]
    curves: tuple[Curve, ...]

    def z_score(self, value: float, weeks: float) -> float:
        return _extrapolated(log(value), self._logs(weeks), self._z_scores)

    def value(self, z: float, weeks: float) -> float:
        return exp(_extrapolated(z, self._z_scores, self._logs(weeks)))

    @property
    def _z_scores(self) -> list[float]:
        return list(map(z_of_centile, self.percents))

    def _logs(self, weeks: float) -> list[float]:
        return sorted(log(each(weeks)) for each in self.curves)


def _extrapolated(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    above = bisect(xs, x)
    middle = len(xs) // 2
    low, high = {0: (0, middle), len(xs): (middle, -1)}.get(above, (above - 1, above))
    return ys[low] + (x - xs[low]) * (ys[high] - ys[low]) / (xs[high] - xs[low])


@dataclass(frozen=True)
class Chart:
    """One measure's distribution over `weeks`, from the source `formula`.

    A weight chart holds only for the weight from its `weight_inputs`. A BPD chart is outer to outer
    unless `is_outer_to_inner`. `title` names a chart that has no citation.
    """

    formula: Formula
    weeks: tuple[float, float]
    distribution: Normal | LMS | Centiles = field(repr=False)
    weight_inputs: tuple[str, ...] = ()
    is_outer_to_inner: bool = False
    title: str = ""

    @property
    def name(self) -> str:
        return self.title or self.formula.citation

    @property
    def last_day(self) -> int:
        return round(7 * self.weeks[1])

    def covers(self, age_days: float) -> bool:
        return is_age_within(age_days, self.weeks)

    def is_extrapolated(self, z: float) -> bool:
        """Return whether this z-score lies beyond the centiles that the source gives."""
        if not isinstance(self.distribution, Centiles):
            return False
        lowest, *_, highest = self.distribution.percents
        return not lowest <= round(centile(z), 1) <= highest

    def z_score(self, value: float, *, age_days: float) -> float:
        """Where `value`, in millimetres or grams, stands at an age from outside the scan."""
        return self.distribution.z_score(value, self._weeks_at(age_days))

    def value(self, z: float, *, age_days: float) -> float:
        """The size or weight that has the z-score `z` at this age."""
        return self.distribution.value(z, self._weeks_at(age_days))

    def _weeks_at(self, age_days: float) -> float:
        require_age_within(age_days, self.weeks, formula=f"The {self.name} chart")
        return age_days / 7


@dataclass(frozen=True)
class ChartSet:
    """The charts that exams are ranked on, by measure and under `WEIGHT`."""

    name: str
    charts: Mapping[str, Chart]

    @property
    def size_names(self) -> list[str]:
        """The names of its charts of the head, abdomen and femur."""
        return list(dict.fromkeys(self.charts[name].name for name in ("HC", "BPD", "AC", "FL")))
