"""What the exam's rules do to simulated fetuses: `python -m benchmarks.normal_fetuses`."""

from collections import Counter
from datetime import date, timedelta
from typing import get_args

import numpy as np

from fetometry.anatomy.calipers import Ellipse, Line
from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import measurements_from
from fetometry.biometry.record import Record, Status
from fetometry.exams.assessment import assessed_exams
from fetometry.exams.exam import WEIGHT, Fetus, Flag
from fetometry.exams.facts import ExamFacts, PatientFacts
from fetometry.exams.proportions import COMPARED, MEASUREMENT_ERROR
from fetometry.exams.supplied import Statement, Supplied
from fetometry.formulas.charts import SIZE_CHARTS, ChartSet
from fetometry.scans.scan import Scale

FETUSES = 10_000
START = date(2026, 1, 1)
CORRELATION = 0.5
# Assumed: the humerus starts as long as the femur, and ends an eighth shorter.
HUMERUS_SHARE_BY_DAY = (14 * 7, 40 * 7), (1.0, 0.875)
MM_PER_PX = 0.2
FIRST_CENTILE_Z = -2.326


def record_of(name: str, size_mm: float) -> Record:
    structure = MEASURES[name].structure
    shape = Line(np.eye(2)) if structure.shape is Line else Ellipse(np.zeros(2), np.diag([1, 0.79]))
    calipers = shape.enlarged(size_mm / MM_PER_PX / shape.length)
    scale = Scale.square(MM_PER_PX, "simulated")
    widths = dict.fromkeys(MEASURES, 2 * MEASUREMENT_ERROR[name])
    found = measurements_from(structure, calipers, scale=scale, aspect=1, half_widths=widths)
    return Record(name, status=Status.MEASURED, scale=scale, measurements=found, digest=name)


def fetus_of(sizes_mm: dict[str, float], dates: Supplied, chart_set: ChartSet) -> Fetus:
    records = tuple(record_of(name, size) for name, size in sizes_mm.items())
    facts = ExamFacts(1, records=records, statements=(Statement(1, dates.given),))
    return assessed_exams(PatientFacts((facts,)), chart_set)[1].fetuses[0]


def sweep(drawn_from: ChartSet, fetuses: int) -> Counter[str]:
    """Each is reported on the other set of charts as often as on its own."""
    rng = np.random.default_rng(0)
    correlations = CORRELATION + (1 - CORRELATION) * np.eye(len(COMPARED))
    counts: Counter[str] = Counter()
    for number in range(fetuses):
        age = int(rng.integers(14 * 7, 40 * 7 + 1))
        z_scores = rng.multivariate_normal(np.zeros(len(COMPARED)), correlations)
        sizes = {
            name: SIZE_CHARTS[drawn_from][name].value(z, age_days=age)
            * rng.normal(1, MEASUREMENT_ERROR[name])
            for name, z in zip(COMPARED, z_scores, strict=True)
        }
        chart_set = get_args(ChartSet.__value__)[number % 2]
        dates = Supplied(lmp=START, scan_date=START + timedelta(age))
        dated = fetus_of(sizes, dates, chart_set)
        counts["weighed with dates"] += dated.weight is not None
        counts["weighed without dates"] += fetus_of(sizes, Supplied(), chart_set).weight is not None
        if any(dated.ranks[name].centile < 1 for name in (WEIGHT, "AC") if name in dated.ranks):
            counts["small"] += 1
            counts["small and flagged"] += Flag.BELOW_3RD in dated.flags
            advice = dated.redating or "The fetus may be"
            counts["told only to re-date"] += not advice.startswith("The fetus may be")
        if chart_set == drawn_from and z_scores[COMPARED.index("AC")] < FIRST_CENTILE_Z:
            counts["true AC under the 1st centile"] += 1
            counts["of those, flagged small"] += Flag.BELOW_10TH in dated.flags
        humerus = sizes["FL"] * float(np.interp(age, *HUMERUS_SHARE_BY_DAY))
        mistaken = fetus_of(sizes | {"FL": humerus}, dates, chart_set)
        counts["humerus caught"] += Flag.CHECK_MEASUREMENT in mistaken.flags
        counts["normal fetus to be checked"] += Flag.CHECK_MEASUREMENT in dated.flags
    return counts


if __name__ == "__main__":
    from benchmarks.common import print_table  # The tests import this module without psutil.

    by_charts = {charts: sweep(charts, FETUSES) for charts in get_args(ChartSet.__value__)}
    rows = [
        [name, *(f"{counts[name]:,}" for counts in by_charts.values())]
        for name in by_charts["intergrowth"]
    ]
    print_table(f"{FETUSES:,} fetuses from each set of charts", ["", *by_charts], rows)
