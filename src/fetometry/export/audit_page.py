"""`audit.html`, and the geometry of its plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean, median, stdev

import numpy as np

from fetometry.auditing import statistics
from fetometry.auditing.audit import AUDITED, Audit, Result, grouped
from fetometry.auditing.readings import Source
from fetometry.auditing.site_fit import MIN_SITE_PREGNANCIES
from fetometry.auditing.technique import PLANES, Technique
from fetometry.biometry.site import Site
from fetometry.export.charts import BOTTOM, LEFT, RIGHT, TOP, ticks
from fetometry.export.pages import templates

MIN_REACH_PERCENT = 5
Z_BINS = np.linspace(-4, 4, 17)
HISTOGRAM_HEIGHT = 28
# The usual scoring asks for a structure that fills half of the picture, and a femur within 45°.
WELL_ZOOMED = 0.5
WELL_ANGLED = 45


@dataclass(frozen=True)
class _BlandAltman:
    """In the SVG's units. `clipped` counts the points that are drawn at the edge, from beyond it."""

    points: list[tuple[int, int]]
    levels: list[float]
    clipped: int
    x_ticks: list[tuple[float, int]]
    y_ticks: list[tuple[float, int]]


def _bland_altman(result: Result) -> _BlandAltman:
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
    return _BlandAltman(
        points=list(zip(*points.tolist(), strict=True)),
        levels=[float(y(level)) for level in levels],
        clipped=int((np.abs(differences) > reach).sum()),
        x_ticks=[(float(x(size)), size) for size in ticks(*sizes)],
        y_ticks=[(float(y(level)), level) for level in ticks(-reach, reach)],
    )


def _z_summary(scores: list[float]) -> dict[str, object]:
    counts, _ = np.histogram(np.clip(scores, Z_BINS[0], Z_BINS[-1]), Z_BINS)
    return {
        "count": len(scores),
        "mean": fmean(scores),
        "spread": stdev(scores) if len(scores) > 1 else None,
        "bars": (HISTOGRAM_HEIGHT * counts / counts.max()).round(1).tolist(),
    }


def _technique_summary(exams: list[Technique]) -> dict[str, object]:
    fills = {plane: [fill for e in exams for fill in e.fills.get(plane, ())] for plane in PLANES}
    angles = [angle for exam in exams for angle in exam.femur_angles]
    return {
        "exams": len(exams),
        "complete": sum(exam.is_complete for exam in exams),
        "fills": [_median_and_share(fills[plane], WELL_ZOOMED) for plane in PLANES],
        "angle": _median_and_share(angles, WELL_ANGLED),
    }


def _median_and_share(values: list[float], enough: float) -> tuple[float, float] | None:
    return (median(values), 100 * fmean(value >= enough for value in values)) if values else None


def render_audit(audit: Audit, site: Site | None, pictures: Mapping[str | None, str]) -> str:
    """`pictures` are data URLs by image code."""
    groups = grouped(audit.by_group, lambda result: result.group)
    comparable = {result.group for result in audit.by_group if not result.is_too_small}
    page = templates().get_template("audit.html")
    return page.render(
        audit=audit,
        site=site,
        pictures=pictures,
        measures=AUDITED,
        pregnancies=len({setting.pregnancy for setting, _ in audit.exams}),
        plots={result.measure: _bland_altman(result) for result in audit.overall},
        groups={group: {each.measure: each for each in own} for group, own in groups.items()},
        flagged=[result for result in audit.by_group if result.gap is not None],
        comparable_groups=len(comparable),
        z_scores={
            operator: {name: _z_summary(scores) for name, scores in own.items()}
            for operator, own in audit.z_scores.items()
        },
        techniques=[(group, _technique_summary(exams)) for group, exams in audit.techniques],
        has_corrections=Source.REVIEWER in audit.sources,
        rules=statistics,
        min_site_pregnancies=MIN_SITE_PREGNANCIES,
    )
