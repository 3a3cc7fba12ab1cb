"""Fitting a site's offsets and interval widths, and scoring them on pregnancies left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from fetometry.biometry.site import WIDTH_FACTORS, Adjustment

MIN_SITE_PREGNANCIES = 30
FOLDS = 10
COVERAGE = 0.95
# A slip of the keyboard, or one wrong plane, should not move the offset.
TRIMMED_SHARE = 0.05
# References that were copied from our own values must not shrink the intervals to nothing.
MIN_WIDTH_FACTOR = 0.5


@dataclass(frozen=True)
class SiteFit:
    """`bias` and `coverage` are in percent, each value adjusted by a fit that never saw its pregnancy."""

    adjustment: Adjustment
    pregnancies: int
    bias: float
    coverage: float


def fit_site(
    ratios: Sequence[float], half_widths: Sequence[float], pregnancies: Sequence[str]
) -> SiteFit | None:
    """`ratios` are references over our values. None for too few pregnancies."""
    names, cluster = np.unique(pregnancies, return_inverse=True)
    if len(names) < MIN_SITE_PREGNANCIES:
        return None
    observed = np.array([ratios, half_widths]).T
    errors = np.empty(len(observed))
    widths = np.empty(len(observed))
    for fold in range(FOLDS):
        is_left_out = cluster % FOLDS == fold
        fitted = _adjustment(observed[~is_left_out])
        errors[is_left_out] = observed[is_left_out, 0] / (1 + fitted.offset_percent / 100) - 1
        widths[is_left_out] = observed[is_left_out, 1] * fitted.width_factor
    coverage = float(np.mean(np.abs(errors) <= widths))
    return SiteFit(_adjustment(observed), len(names), 100 * float(errors.mean()), 100 * coverage)


def _adjustment(observed: np.ndarray) -> Adjustment:
    """A trimmed mean, and the split-conformal quantile of the errors in our own half-widths."""
    ratios, half_widths = observed.T
    count = len(ratios)
    cut = int(TRIMMED_SHARE * count)
    ratio = float(np.sort(ratios)[cut : count - cut].mean())
    needed = np.sort(np.abs(ratios / ratio - 1) / half_widths)
    factor = needed[min(ceil(COVERAGE * (count + 1)), count) - 1]
    factor = np.clip(factor, MIN_WIDTH_FACTOR, 2 * WIDTH_FACTORS[1])
    return Adjustment(round(100 * (ratio - 1), 2), round(float(factor), 3))
