"""The geometry of a growth chart, for the report's template to draw as SVG."""

import math
from dataclasses import dataclass

import numpy as np

from fetometry.exams.exam import Fetus
from fetometry.formulas.charts import z_of_centile

LEFT, RIGHT, TOP, BOTTOM = 44, 294, 10, 178
CENTILES = 3, 10, 50, 90, 97
WEEKS_EITHER_SIDE = 4
CURVE_POINTS = 25
MAX_TICKS = 7

type Point = tuple[float, float]


@dataclass(frozen=True)
class Plot:
    """Everything is in the SVG's own units. `visits` end with this one, and ticks have their labels."""

    curves: dict[int, list[Point]]
    visits: list[Point]
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, int]]


def plot(name: str, fetus: Fetus) -> Plot:
    """Every visit so far, and a few weeks either side, where the centiles can still be told apart."""
    ranks = [each[name] for each in (*fetus.earlier, fetus.ranks) if name in each]
    chart = ranks[-1].chart
    first = max(chart.weeks[0], ranks[0].age_days / 7 - WEEKS_EITHER_SIDE)
    last = min(chart.weeks[1], ranks[-1].age_days / 7 + WEEKS_EITHER_SIDE)
    weeks = np.linspace(first, last, CURVE_POINTS)
    curves = {}
    for centile in CENTILES:
        z = z_of_centile(centile)
        curves[centile] = [chart.value(z, age_days=7 * week) for week in weeks]
    values = [rank.value for rank in ranks]
    low = 0.95 * min(curves[3][0], *values)
    high = 1.03 * max(curves[97][-1], *values)

    def x(week: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (week - first) / (last - first), 1)

    def y(value: float) -> float:
        return round(BOTTOM + (TOP - BOTTOM) * (value - low) / (high - low), 1)

    return Plot(
        curves={
            centile: list(zip(map(x, weeks), map(y, curve), strict=True))
            for centile, curve in curves.items()
        },
        visits=[(x(rank.age_days / 7), y(rank.value)) for rank in ranks],
        x_ticks=[(x(week), week) for week in ticks(first, last, (1, 2, 4, 8))],
        y_ticks=[(y(value), value) for value in ticks(low, high)],
    )


def ticks(
    low: float, high: float, steps: tuple[int, ...] = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
) -> range:
    """Round values within the range, at the finest of `steps` that does not crowd them."""
    step = next((step for step in steps if (high - low) / step < MAX_TICKS), 5 * steps[-1])
    return range(math.ceil(low / step) * step, math.floor(high) + 1, step)
