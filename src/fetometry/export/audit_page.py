"""`audit.html`."""

from collections.abc import Mapping
from itertools import groupby
from statistics import fmean, median, stdev

import numpy as np

from fetometry.auditing import comparison, statistics
from fetometry.auditing.audit import AUDITED, Audit, grouped
from fetometry.auditing.findings import findings_of
from fetometry.auditing.readings import Source
from fetometry.auditing.site_fit import MIN_SITE_PREGNANCIES
from fetometry.auditing.technique import PLANES, Technique
from fetometry.biometry.site import Site
from fetometry.exams.facts import exam_number
from fetometry.export.audit_plots import bland_altman, trends_of
from fetometry.export.pages import templates

Z_BINS = np.linspace(-4, 4, 17)
HISTOGRAM_HEIGHT = 28
# The usual scoring asks for a structure that fills half of the picture, and a femur within 45°.
WELL_ZOOMED = 0.5
WELL_ANGLED = 45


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
        "exams": sum(exam.is_complete is not None for exam in exams),
        "complete": sum(bool(exam.is_complete) for exam in exams),
        "fills": [_median_and_share(fills[plane], WELL_ZOOMED) for plane in PLANES],
        "angle": _median_and_share(angles, WELL_ANGLED),
    }


def _median_and_share(values: list[float], enough: float) -> tuple[float, float] | None:
    return (median(values), 100 * fmean(value >= enough for value in values)) if values else None


def _runs_of(codes: list[str]) -> list[str]:
    """Return exams' codes in short.

    >>> _runs_of(["exam-0001", "exam-0002", "exam-0003", "exam-0007"])
    ['exam-0001 to exam-0003', 'exam-0007']
    """
    runs = groupby(enumerate(codes), lambda each: exam_number(each[1]) - each[0])
    spans = ([code for _, code in run] for _, run in runs)
    return [" to ".join(dict.fromkeys((span[0], span[-1]))) for span in spans]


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
        findings=findings_of(audit),
        trends=trends_of(audit),
        left_out={why: _runs_of(codes) for why, codes in audit.left_out.items()},
        plots={result.measure: bland_altman(result) for result in audit.overall},
        groups={group: {each.measure: each for each in own} for group, own in groups.items()},
        apart={(each.group, each.measure, each.fault) for each in audit.departures},
        too_small=[group for group in groups if group not in comparable],
        comparable_groups=len(comparable),
        z_scores={
            operator: {name: _z_summary(scores) for name, scores in own.items()}
            for operator, own in audit.z_scores.items()
        },
        techniques=[(group, _technique_summary(exams)) for group, exams in audit.techniques],
        has_corrections=Source.REVIEWER in audit.sources,
        min_pregnancies=statistics.MIN_PREGNANCIES,
        rules=comparison,
        min_site_pregnancies=MIN_SITE_PREGNANCIES,
    )
