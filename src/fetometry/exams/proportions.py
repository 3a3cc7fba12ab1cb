"""Whether sizes are in proportion: how well they fit one normal fetus of any age."""

from functools import cache

import numpy as np

from fetometry.formulas.published_charts import SIZE_CHARTS

COMPARED = "HC", "AC", "FL"
# The limits on proportions were set on these two, whose sizes are normally distributed.
REFERENCE_CHARTS = "intergrowth", "hadlock"
# Between the z-scores of one fetus's sizes. It is assumed, and on the low side, which errs toward
# accepting a fetus whose sizes differ.
CORRELATION = 0.4
# About the SD of our own values against an expert's, as a share of the value.
MEASUREMENT_ERROR = {"HC": 0.015, "AC": 0.025, "FL": 0.022}
# How far dates that are given are taken to be out, as an SD.
DATES_ERROR_DAYS = 7


def misfit(
    sizes_mm: dict[str, float], chart_set: str | None = None, age_days: float | None = None
) -> float:
    """The Mahalanobis distance from the median fetus, at the age where that is least.

    Parameters
    ----------
    sizes_mm : Any of HC, AC and FL.
    chart_set : One of the reference charts. By default, whichever fits better, as normal fetuses follow either.
    age_days : An age by dates, which other ages count against.

    >>> misfit({"HC": 278, "FL": 55}) < 1 < 3 < misfit({"HC": 278, "FL": 44})
    True
    """
    if chart_set is None:
        return min(misfit(sizes_mm, each, age_days) for each in REFERENCE_CHARTS)
    ages, medians, precisions = _model(chart_set, tuple(sizes_mm))
    gaps = np.array(list(sizes_mm.values())) - medians
    squares = np.einsum("ai,aij,aj->a", gaps, precisions, gaps)
    if age_days is not None:
        squares += ((ages - age_days) / DATES_ERROR_DAYS) ** 2
    return float(np.sqrt(squares.min()))


@cache
def _model(chart_set: str, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each day that the charts cover: the age, the median sizes, and their inverse covariance."""
    charts = [SIZE_CHARTS[chart_set][name] for name in names]
    first, last = charts[0].weeks
    ages = np.arange(7 * first, 7 * last + 1)
    medians = np.array([[chart.value(0, age_days=age) for chart in charts] for age in ages])
    spreads = (
        np.array([[chart.value(1, age_days=age) for chart in charts] for age in ages]) - medians
    )
    errors = medians * [MEASUREMENT_ERROR[name] for name in names]
    identity = np.eye(len(names))
    correlations = CORRELATION + (1 - CORRELATION) * identity
    covariances = (
        spreads[:, :, None] * correlations * spreads[:, None] + errors[:, None] ** 2 * identity
    )
    return ages, medians, np.linalg.inv(covariances)
