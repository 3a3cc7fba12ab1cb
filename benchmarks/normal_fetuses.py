"""What the exam's rules do to simulated fetuses: `python -m benchmarks.normal_fetuses`."""

from collections import Counter
from datetime import date, timedelta

import numpy as np

from fetometry.anatomy.calipers import Ellipse, Line
from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.measurements import measurements_from
from fetometry.biometry.record import Record, Status
from fetometry.exams.assessment import assessed_exams
from fetometry.exams.exam import Exam, Fetus, Flag
from fetometry.exams.facts import ExamFacts, PatientFacts
from fetometry.exams.flags import DISCORDANT_PERCENT
from fetometry.exams.proportions import COMPARED, MEASUREMENT_ERROR, REFERENCE_CHARTS
from fetometry.exams.supplied import Statement, Supplied
from fetometry.formulas.age import TERM_DAYS
from fetometry.formulas.charts import WEIGHT, ChartSet, z_of_centile
from fetometry.formulas.published_charts import CHART_SETS, DEFAULT_CHARTS
from fetometry.formulas.weight import hadlock_weight_g
from fetometry.scans.scan import Header, Scale
from fetometry.scans.scanner_report import ScannerReport

FETUSES = 10_000
START = date(2026, 1, 1)
CORRELATION = 0.5
# Assumed: the humerus starts as long as the femur, and ends an eighth shorter.
HUMERUS_SHARE_BY_DAY = (14 * 7, 40 * 7), (1.0, 0.875)
# Assumed: a recalled period is out by this SD, and a crown-rump length by its chart's own.
PERIOD_ERROR_DAYS = 7
CRL_DAY = 84
MM_PER_PX = 0.2

type Sizes = dict[str, float]


def record_of(name: str, size_mm: float) -> Record:
    structure = MEASURES[name].structure
    shape = Line(np.eye(2)) if structure.shape is Line else Ellipse(np.zeros(2), np.diag([1, 0.79]))
    calipers = shape.enlarged(size_mm / MM_PER_PX / shape.length)
    scale = Scale.square(MM_PER_PX, "simulated")
    widths = dict.fromkeys(MEASURES, 2 * MEASUREMENT_ERROR[name])
    found = measurements_from(structure, calipers, scale=scale, aspect=1, half_widths=widths)
    return Record(name, status=Status.MEASURED, scale=scale, measurements=found, digest=name)


def fetus_of(sizes_mm: Sizes, dates: Supplied, chart_set: ChartSet) -> Fetus:
    records = tuple(record_of(name, size) for name, size in sizes_mm.items())
    facts = ExamFacts(1, records=records, statements=(Statement(1, dates.given),))
    return assessed_exams(PatientFacts((facts,)), chart_set)[1].fetuses[0]


def drawn(rng: np.random.Generator, chart_set: ChartSet, age: int) -> tuple[Sizes, Sizes]:
    """Return a fetus's true sizes, and those that are measured."""
    correlations = CORRELATION + (1 - CORRELATION) * np.eye(len(COMPARED))
    z_scores = rng.multivariate_normal(np.zeros(len(COMPARED)), correlations, method="cholesky")
    true = {
        name: chart_set.charts[name].value(z, age_days=age)
        for name, z in zip(COMPARED, z_scores, strict=True)
    }
    return true, {name: mm * rng.normal(1, MEASUREMENT_ERROR[name]) for name, mm in true.items()}


def weight_g(sizes_mm: Sizes) -> float:
    return hadlock_weight_g(hc_mm=sizes_mm["HC"], ac_mm=sizes_mm["AC"], fl_mm=sizes_mm["FL"])


def count_flags(
    counts: Counter[str], fetus: Fetus, true_mm: Sizes, chart_set: ChartSet, age: int
) -> None:
    """A fetus is truly as small as the lower of its weight and AC, with no error, at its true age."""
    values = {WEIGHT: weight_g(true_mm), "AC": true_mm["AC"]}
    charts = {name: chart_set.charts[name] for name in values}
    z = min(
        chart.z_score(values[n], age_days=age) for n, chart in charts.items() if chart.covers(age)
    )
    is_flagged = Flag.BELOW_10TH in fetus.flags
    for group, belongs in (
        ("under the 3rd", z < z_of_centile(3)),
        ("under the 10th", z < z_of_centile(10)),
        ("over the 25th", z > z_of_centile(25)),
    ):
        counts[f"truly {group}"] += belongs
        counts[f"truly {group}, flagged small"] += belongs and is_flagged


def sweep(name: str, fetuses: int) -> Counter[str]:
    """Singletons from these charts. Half are judged for weighing and checks on another set."""
    rng = np.random.default_rng(0)
    own = CHART_SETS[name]
    other = CHART_SETS[next(each for each in REFERENCE_CHARTS if each != name)]
    counts: Counter[str] = Counter()
    for number in range(fetuses):
        age = int(rng.integers(14 * 7, 40 * 7 + 1))
        true, sizes = drawn(rng, own, age)
        chart_set = other if number % 2 else own
        dates = Supplied(lmp=START, scan_date=START + timedelta(age))
        dated = fetus_of(sizes, dates, chart_set)
        counts["weighed with dates"] += dated.weight is not None
        counts["weighed without dates"] += fetus_of(sizes, Supplied(), chart_set).weight is not None
        if any(dated.ranks[each].centile < 1 for each in (WEIGHT, "AC") if each in dated.ranks):
            counts["small"] += 1
            counts["small and flagged"] += Flag.BELOW_3RD in dated.flags
            advice = dated.redating or "The fetus may be"
            counts["told only to re-date"] += not advice.startswith("The fetus may be")
        count_flags(counts, fetus_of(sizes, dates, own) if number % 2 else dated, true, own, age)
        humerus = sizes["FL"] * float(np.interp(age, *HUMERUS_SHARE_BY_DAY))
        mistaken = fetus_of(sizes | {"FL": humerus}, dates, chart_set)
        counts["humerus caught"] += Flag.CHECK_MEASUREMENT in mistaken.flags
        counts["normal fetus to be checked"] += Flag.CHECK_MEASUREMENT in dated.flags
    return counts


def reported(day: int, values: dict[str, Sizes], recalled: date = START) -> ExamFacts:
    """Return a visit with only a scanner's report, which prints the period again as a due date."""
    header = Header(scan_date=(START + timedelta(day)).isoformat(), lmp=recalled.isoformat())
    report = ScannerReport(header, values, (recalled + timedelta(TERM_DAYS)).isoformat())
    return ExamFacts(day, scanner_reports=(report,))


def last_of(*visits: ExamFacts) -> Exam:
    return assessed_exams(PatientFacts(visits), DEFAULT_CHARTS)[visits[-1].number]


def twins(pairs: int) -> Counter[str]:
    rng = np.random.default_rng(0)
    counts: Counter[str] = Counter()
    for _ in range(pairs):
        age = int(rng.integers(24 * 7, 38 * 7))
        both = {label: drawn(rng, DEFAULT_CHARTS, age) for label in "AB"}
        exam = last_of(reported(age, {label: sizes for label, (_, sizes) in both.items()}))
        for fetus in exam.fetuses:
            count_flags(counts, fetus, both[fetus.label][0], DEFAULT_CHARTS, age)
        lighter, heavier = sorted(weight_g(true) for true, _ in both.values())
        percent = 100 * (1 - lighter / heavier)
        is_flagged = Flag.DISCORDANT in exam.fetuses[0].flags
        for group, belongs in (
            ("20% apart", percent >= DISCORDANT_PERCENT),
            ("within 10%", percent < 10),
        ):
            counts[f"truly {group}"] += belongs
            counts[f"truly {group}, flagged discordant"] += belongs and is_flagged
    return counts


def misremembered(pregnancies: int) -> dict[str, Counter[str]]:
    """Growth scans with a wrong period, alone and after a crown-rump length."""
    rng = np.random.default_rng(0)
    counts = {name: Counter[str]() for name in ("period alone", "with a CRL")}
    for _ in range(pregnancies):
        age = int(rng.integers(24 * 7, 38 * 7))
        true, sizes = drawn(rng, DEFAULT_CHARTS, age)
        recalled = START + timedelta(round(rng.normal(0, PERIOD_ERROR_DAYS)))
        crl_mm = DEFAULT_CHARTS.charts["CRL"].value(rng.normal(), age_days=CRL_DAY)
        first = reported(CRL_DAY, {"": {"CRL": crl_mm}}, recalled)
        growth = reported(age, {"": sizes}, recalled)
        for name, visits in (("period alone", [growth]), ("with a CRL", [first, growth])):
            count_flags(counts[name], last_of(*visits).fetuses[0], true, DEFAULT_CHARTS, age)
    return counts


if __name__ == "__main__":
    from benchmarks.common import print_table  # The tests import this module without psutil.

    for title, columns in (
        ("fetuses from each set of charts", {name: sweep(name, FETUSES) for name in CHART_SETS}),
        ("pairs of twins", {"twins": twins(FETUSES)}),
        ("misremembered periods", misremembered(FETUSES)),
    ):
        names = sorted({name for counts in columns.values() for name in counts})
        rows = [[name, *(f"{counts[name]:,}" for counts in columns.values())] for name in names]
        print_table(f"{FETUSES:,} {title}", ["", *columns], rows)
