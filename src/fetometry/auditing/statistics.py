"""Bland-Altman agreement, with each pregnancy as one cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

Z_95 = 1.96
MIN_PREGNANCIES = 3


class Estimate(NamedTuple):
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Agreement:
    """In percent."""

    count: int
    pregnancies: int
    bias: Estimate
    lower_limit: Estimate
    upper_limit: Estimate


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

    def estimate(spreads_away: float) -> Estimate:
        value = bias + spreads_away * spread
        error = clustered_error(residuals + spreads_away * on_spread, cluster)
        reach = float(stdtrit(clusters - 1, 0.975)) * error
        return Estimate(value, value - reach, value + reach)

    return Agreement(len(differences), clusters, estimate(0), estimate(-Z_95), estimate(Z_95))


def clustered_error(residuals: np.ndarray, cluster: np.ndarray) -> float:
    """Return the standard error of a mean. `cluster` numbers each value's pregnancy from 0."""
    totals = np.bincount(cluster, residuals)
    return sqrt(len(totals) / (len(totals) - 1) * (totals @ totals)) / len(residuals)


def share(hits: Sequence[bool], pregnancies: int) -> Estimate:
    """In percent, with Wilson's interval for one trial a pregnancy."""
    seen = fmean(hits)
    pull = Z_95**2 / pregnancies
    middle = (seen + pull / 2) / (1 + pull)
    reach = sqrt(pull * seen * (1 - seen) + pull**2 / 4) / (1 + pull)
    return Estimate(100 * seen, 100 * (middle - reach), 100 * (middle + reach))
