"""The geometry of a growth chart, for the report's template to draw as SVG."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fetometry.obstetrics.exam import Rank

LEFT, RIGHT, TOP, BOTTOM = 40, 296, 10, 178
CENTILES = (3, 10, 50, 90, 97)


@dataclass(frozen=True)
class Plot:
    """Everything is in the SVG's own units. Ticks pair a position with its label."""

    curves: dict[int, list[tuple[float, float]]]
    point: tuple[float, float]
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, int]]


def plot(rank: Rank, age_days: float) -> Plot:
    """Six weeks either side of the fetus, where its place among the centiles can be read."""
    first, last = rank.chart.weeks
    weeks = np.linspace(max(first, age_days / 7 - 6), min(last, age_days / 7 + 6), 25)
    values = {
        centile: [
            rank.chart.value(NormalDist().inv_cdf(centile / 100), age_days=7 * week)
            for week in weeks.clip(first + 1e-9, last - 1e-9)
        ]
        for centile in CENTILES
    }
    low, high = 0.95 * min(values[3][0], rank.value), 1.03 * max(values[97][-1], rank.value)
    step = next(
        step for step in (2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000) if (high - low) / step < 7
    )

    def x(week: float) -> float:
        return round(float(np.interp(week, weeks[[0, -1]], (LEFT, RIGHT))), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, (low, high), (BOTTOM, TOP))), 1)

    return Plot(
        curves={
            centile: list(zip(map(x, weeks), map(y, curve), strict=True))
            for centile, curve in values.items()
        },
        point=(x(age_days / 7), y(rank.value)),
        x_ticks=[(x(week), week) for week in range(0, 44, 2) if weeks[0] <= week <= weeks[-1]],
        y_ticks=[(y(value), value) for value in range(0, int(high) + 1, step) if value >= low],
    )
