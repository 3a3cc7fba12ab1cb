"""The curves that charts are made of: a value for each age in weeks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import exp, log
from typing import NamedTuple


class Term(NamedTuple):
    """`coefficient * age**power * log(age)**log_power`."""

    coefficient: float
    power: float = 0
    log_power: int = 0


@dataclass(frozen=True)
class FractionalPolynomial:
    """A sum of terms in the age, which is counted in `unit_weeks`. With `is_log`, its exponential."""

    terms: tuple[Term, ...]
    is_log: bool = False
    unit_weeks: float = 1

    def __call__(self, weeks: float) -> float:
        age = weeks / self.unit_weeks
        total = sum(each * age**power * log(age) ** logs for each, power, logs in self.terms)
        return exp(total) if self.is_log else float(total)


@dataclass(frozen=True)
class Tabulated:
    """Values at rising `weeks`, joined by a cubic that overshoots none of them."""

    weeks: tuple[float, ...]
    values: tuple[float, ...]

    def __call__(self, weeks: float) -> float:
        return float(self._interpolator(weeks))

    @cached_property
    def _interpolator(self) -> Callable[[float], float]:
        from scipy.interpolate import PchipInterpolator  # It is slow to import.

        return PchipInterpolator(self.weeks, self.values)


type Curve = FractionalPolynomial | Tabulated


def curve(
    *terms: float | tuple[float, float] | tuple[float, float, int],
    is_log: bool = False,
    unit_weeks: float = 1,
) -> FractionalPolynomial:
    """Return the curve with these terms: each a constant, or the fields of a `Term`.

    >>> curve(1, (2, 3))(10)
    2001.0
    """
    whole = tuple(Term(*each) if isinstance(each, tuple) else Term(each) for each in terms)
    return FractionalPolynomial(whole, is_log, unit_weeks)
