"""Bland-Altman agreement, with each pregnancy as one cluster, and groups against the typical one."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

Z_95 = 1.96
MIN_PREGNANCIES = 3
MIN_GROUP_PREGNANCIES = 10
# The chance of any false flag in a whole audit.
FALSE_FLAG_CHANCE = 0.05
# Enough exams make any gap significant, but one under this matters to no patient.
MIN_GAP_PERCENT = 1.0
# The standard error of a median, over that of a mean.
MEDIAN_ERROR = 1.253


class Estimate(NamedTuple):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Agreement:
    """In percent. `error` is the standard error of the bias."""

    count: int
    pregnancies: int
    bias: Estimate
    error: float
    lower_limit: Estimate
    upper_limit: Estimate

    @property
    def can_be_compared(self) -> bool:
        return self.pregnancies >= MIN_GROUP_PREGNANCIES


def agreement(differences: Sequence[float], pregnancies: Sequence[str]) -> Agreement | None:
    """None for too few pregnancies. The standard errors are cluster-robust, on Student's t."""
    names, cluster = np.unique(pregnancies, return_inverse=True)
    clusters = len(names)
    if clusters < MIN_PREGNANCIES:
        return None
    bias = fmean(differences)
    residuals = np.array(differences) - bias
    spread = float(residuals.std(ddof=1))
    on_spread = (residuals**2 - residuals.var()) / (2 * spread or 1)

    def error_of(influences: np.ndarray) -> float:
        totals = np.bincount(cluster, influences)
        return sqrt(clusters / (clusters - 1) * (totals @ totals)) / len(differences)

    def estimate(spreads_away: float) -> Estimate:
        value = bias + spreads_away * spread
        reach = float(stdtrit(clusters - 1, 0.975)) * error_of(residuals + spreads_away * on_spread)
        return Estimate(value, value - reach, value + reach)

    error = error_of(residuals)
    return Agreement(
        len(differences), clusters, estimate(0), error, estimate(-Z_95), estimate(Z_95)
    )


def share(hits: Sequence[bool], pregnancies: int) -> Estimate:
    """In percent, with Wilson's interval for one trial a pregnancy."""
    seen = fmean(hits)
    pull = Z_95**2 / pregnancies
    middle = (seen + pull / 2) / (1 + pull)
    reach = sqrt(pull * seen * (1 - seen) + pull**2 / 4) / (1 + pull)
    return Estimate(100 * seen, 100 * (middle - reach), 100 * (middle + reach))


def outlying[Group: Hashable](
    by_measure: Mapping[str, Mapping[Group, Agreement]],
) -> dict[tuple[Group, str], float]:
    """Each group and measure that stands apart, with its gap from the typical group's bias.

    Bonferroni's rule allows for every comparison made. Of two groups, each is set against the other.
    """
    tests = {}
    for measure, all_groups in by_measure.items():
        groups = {name: each for name, each in all_groups.items() if each.can_be_compared}
        for name, own in groups.items() if len(groups) > 1 else ():
            others = [each for other, each in groups.items() if len(groups) > 2 or other != name]
            typical, typical_error = _typical(others)
            gap = own.bias.value - typical
            t = abs(gap) / max(hypot(own.error, typical_error), 1e-9)
            tests[name, measure] = gap, 2 * stdtr(own.pregnancies - 1, -t)
    return {
        key: gap
        for key, (gap, chance) in tests.items()
        if chance * len(tests) < FALSE_FLAG_CHANCE and abs(gap) >= MIN_GAP_PERCENT
    }


def _typical(groups: list[Agreement]) -> tuple[float, float]:
    """The median bias, which one outlying group cannot move, and its standard error."""
    error_of_mean = sqrt(sum(each.error**2 for each in groups)) / len(groups)
    return median(each.bias.value for each in groups), MEDIAN_ERROR * error_of_mean
