"""Charts of size and weight for age. The age must come from outside the scan."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import erf, exp, log, sqrt
from typing import Literal

from fetometry.formulas.citations import Formula
from fetometry.formulas.ranges import is_age_within, require_age_within

type ChartSet = Literal["intergrowth", "hadlock"]
type Curve = Callable[[float], float]
# Below this, the Box-Cox power is taken as zero, where the transform is the logarithm.
NO_POWER = 1e-9


def centile(z: float) -> float:
    """The share of a normal distribution below the z-score `z`, in percent."""
    return 50 * (1 + erf(z / sqrt(2)))


@dataclass(frozen=True)
class Chart:
    """An LMS model over `weeks`: power, median and relative spread, of the value or its log.

    >>> round(SIZE_CHARTS["intergrowth"]["HC"].value(0, age_days=140), 1)
    172.5
    """

    formula: Formula
    weeks: tuple[float, float]
    power: Curve = field(repr=False)
    median: Curve = field(repr=False)
    spread: Curve = field(repr=False)
    of_logarithm: bool = False

    @property
    def name(self) -> str:
        return self.formula.citation

    def covers(self, age_days: float) -> bool:
        return is_age_within(age_days, self.weeks)

    def z_score(self, value: float, *, age_days: float) -> float:
        """Where `value`, in millimetres or grams, stands at an age from outside the scan."""
        power, median, spread = self._at(age_days)
        ratio = (log(value) if self.of_logarithm else value) / median
        if abs(power) < NO_POWER:
            return log(ratio) / spread
        return float((ratio**power - 1) / (power * spread))

    def value(self, z: float, *, age_days: float) -> float:
        """The size or weight that has the z-score `z` at this age."""
        power, median, spread = self._at(age_days)
        if abs(power) < NO_POWER:
            value = median * exp(z * spread)
        else:
            value = median * (1 + z * power * spread) ** (1 / power)
        return exp(value) if self.of_logarithm else float(value)

    def __reduce__(self) -> tuple[Callable[[int], Chart], tuple[int]]:
        # Its curves cannot be pickled, so it goes to a worker as its place among the charts.
        return _chart_at, (_ALL_CHARTS.index(self),)

    def _at(self, age_days: float) -> tuple[float, float, float]:
        weeks = age_days / 7
        require_age_within(age_days, self.weeks, formula=f"The {self.name} chart")
        return self.power(weeks), self.median(weeks), self.spread(weeks)


def _normal(formula: Formula, weeks: tuple[float, float], mean: Curve, sd: Curve) -> Chart:
    return Chart(formula, weeks, lambda g: 1, mean, lambda g: sd(g) / mean(g))


def _intergrowth(mean: Curve, sd: Curve) -> Chart:
    return _normal(Formula.INTERGROWTH_SIZE, (14, 40), mean, sd)


def _hadlock(mean_cm: Curve, sd_cm: float) -> Chart:
    return _normal(Formula.HADLOCK_SIZE, (12, 42), lambda g: 10 * mean_cm(g), lambda g: 10 * sd_cm)


# In millimetres. BPD is outer to outer for INTERGROWTH, and outer to inner for Hadlock.
SIZE_CHARTS = {
    "intergrowth": {
        "HC": _intergrowth(
            lambda g: -28.2849 + 1.69267 * g**2 - 0.397485 * g**2 * log(g),
            lambda g: (
                1.98735 + g**3 * (0.0136772 - 0.00726264 * log(g) + 0.000976253 * log(g) ** 2)
            ),
        ),
        "BPD": _intergrowth(
            lambda g: 5.60878 + 0.158369 * g**2 - 0.00256379 * g**3,
            lambda g: exp(
                0.101242 + g**3 * (0.00150557 - 0.000771535 * log(g) + 0.0000999638 * log(g) ** 2)
            ),
        ),
        "OFD": _intergrowth(
            lambda g: -12.4097 + 0.626342 * g**2 - 0.148075 * g**2 * log(g),
            lambda g: exp(
                -0.880034 + g**2 * (0.0631165 - 0.0317136 * log(g) + 0.00408302 * log(g) ** 2)
            ),
        ),
        "AC": _intergrowth(
            lambda g: -81.3243 + 11.6772 * g - 0.000561865 * g**3,
            lambda g: -4.36302 + 0.121445 * g**2 - 0.0130256 * g**3 + 0.00282143 * g**3 * log(g),
        ),
        "FL": _intergrowth(
            lambda g: -39.9616 + 4.32298 * g - 0.0380156 * g**2,
            lambda g: exp(0.605843 - 42.0014 / g**2 + 0.00000917972 * g**3),
        ),
        "CRL": _normal(
            Formula.INTERGROWTH_CRL_SIZE,
            (58 / 7, 15),
            lambda g: -50.6562 + 0.815118 * 7 * g + 0.00535302 * (7 * g) ** 2,
            lambda g: -2.21626 + 0.0984894 * 7 * g,
        ),
    },
    "hadlock": {
        "HC": _hadlock(lambda g: -11.48 + 1.56 * g - 0.0002548 * g**3, 1.00),
        "BPD": _hadlock(lambda g: -3.08 + 0.41 * g - 0.000061 * g**3, 0.30),
        "AC": _hadlock(lambda g: -13.3 + 1.61 * g - 0.00998 * g**2, 1.34),
        "FL": _hadlock(lambda g: -3.91 + 0.427 * g - 0.0034 * g**2, 0.30),
    },
}

# In grams. Each holds only for its own formula: Hadlock's HC-AC-FL for `intergrowth`, his
# four-size one for `hadlock`, and `intergrowth_weight_g` for `intergrowth-2017`.
WEIGHT_CHARTS = {
    "intergrowth": Chart(
        Formula.INTERGROWTH_WEIGHT_CHART,
        (18, 41),
        lambda g: 9.43643 + (9.41579 - 83.54220 * log(g / 10)) / (g / 10) ** 2,
        lambda g: -2.42272 + 1.86478 * sqrt(g) - 0.0000193299 * g**3,
        lambda g: 0.0193557 + (0.0310716 - 0.0657587 * log(g / 10)) / (g / 10) ** 2,
        of_logarithm=True,
    ),
    "intergrowth-2017": Chart(
        Formula.INTERGROWTH_2017_WEIGHT_CHART,
        (22, 40),
        lambda g: -4.257629 - 2162.234 / g**2 + 0.0002301829 * g**3,
        lambda g: 4.956737 + 0.0005019687 * g**3 - 0.0001227065 * g**3 * log(g),
        lambda g: 0.0001 * (-6.997171 + 0.057559 * g**3 - 0.01493946 * g**3 * log(g)),
        of_logarithm=True,
    ),
    "hadlock": Chart(
        Formula.HADLOCK_WEIGHT_CHART,
        (10, 40),
        lambda g: 0,
        lambda g: exp(0.578 + 0.332 * g - 0.00354 * g**2),
        lambda g: 0.12,
    ),
}

_ALL_CHARTS = [
    chart for charts in (*SIZE_CHARTS.values(), WEIGHT_CHARTS) for chart in charts.values()
]


def _chart_at(place: int) -> Chart:
    return _ALL_CHARTS[place]
