"""The geometry of the audit's plots, in their SVG's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fetometry.auditing.audit import Audit, Result
from fetometry.export.charts import BOTTOM, LEFT, RIGHT, TOP, ticks

MIN_REACH_PERCENT = 5
MAX_TREND_REACH_PERCENT = 15
TREND_X = 38, 232
TREND_Y = 86, 8


@dataclass(frozen=True)
class BlandAltman:
    """`clipped` counts the points that are drawn at the edge, from beyond it."""

    points: list[tuple[int, int]]
    levels: list[float]
    clipped: int
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, int]]


def bland_altman(result: Result) -> BlandAltman:
    means = np.array([pair.mean_mm for pair in result.pairs])
    differences = np.array([pair.difference for pair in result.pairs])
    found = result.agreement
    levels = [e.value for e in (found.lower_limit, found.bias, found.upper_limit)] if found else []
    reach = 1.5 * max(MIN_REACH_PERCENT, *np.abs(levels or differences))
    sizes = 0.9 * means.min(), 1.05 * means.max()

    def x(size: np.ndarray | int) -> np.ndarray:
        return np.asarray(np.interp(size, sizes, (LEFT, RIGHT))).round(1)

    def y(difference: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(difference, (-reach, reach), (BOTTOM, TOP))).round(1)

    # Points that would coincide are drawn once, so the page does not grow with the archive.
    points = np.unique(np.rint([x(means), y(differences)]).astype(int), axis=1)
    return BlandAltman(
        points=list(zip(*points.tolist(), strict=True)),
        levels=[float(y(level)) for level in levels],
        clipped=int((np.abs(differences) > reach).sum()),
        x_ticks=[(float(x(size)), size) for size in ticks(*sizes)],
        y_ticks=[(float(y(level)), level) for level in ticks(-reach, reach)],
    )


class Month(NamedTuple):
    """`bar` spans the bias ± the scatter, where there are enough values for one."""

    x: float
    y: float
    bar: tuple[float, float] | None
    name: str
    result: Result


@dataclass(frozen=True)
class Trends:
    """Each operator's months by measure, all on the same axes. `typical` has each measure's level."""

    months: dict[str, dict[str, list[Month]]]
    typical: dict[str, float]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, int]]


def trends_of(audit: Audit) -> Trends | None:
    """Return None where no value has a date. A month with no exam at all takes no room."""
    if not audit.trends:
        return None
    names = sorted({name for months in audit.trends.values() for name in months})
    places = (np.arange(len(names)) + 0.5) / len(names)
    x = dict(zip(names, np.interp(places, (0, 1), TREND_X).round(1).tolist(), strict=True))
    # Most of every operator's months must fit, but one wild month must not flatten the rest.
    furthest = max(
        np.quantile([abs(each.sample.bias) + (each.scatter or 0) for each in months.values()], 0.75)
        for months in audit.trends.values()
    )
    steps = np.ceil(min(furthest, MAX_TREND_REACH_PERCENT) / MIN_REACH_PERCENT)
    reach = MIN_REACH_PERCENT * max(int(steps), 1)

    def y(difference: float) -> float:
        return round(float(np.interp(difference, (-reach, reach), TREND_Y)), 1)

    def marks(months: Mapping[str, Result]) -> list[Month]:
        found = []
        for name, result in months.items():
            bias, scatter = result.sample.bias, result.scatter
            bar = None if scatter is None else (y(bias - scatter), y(bias + scatter))
            found.append(Month(x[name], y(bias), bar, name, result))
        return found

    plots: dict[str, dict[str, list[Month]]] = {}
    for (operator, measure), months in audit.trends.items():
        plots.setdefault(operator, {})[measure] = marks(months)
    medians = {
        whole.measure: y(float(np.median(whole.sample.differences))) for whole in audit.overall
    }
    ends = dict.fromkeys((names[0], names[-1]))
    return Trends(
        plots,
        medians,
        [(x[name], name) for name in ends],
        [(y(at), at) for at in (-reach, 0, reach)],
    )
