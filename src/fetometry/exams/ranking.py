"""A fetus's weight, and where it and its sizes stand on their charts."""

from collections.abc import Sequence
from functools import partial

from fetometry.exams.exam import Fetus, Rank, Weight
from fetometry.exams.notes import Notes, Why
from fetometry.exams.sizes import usable_values
from fetometry.formulas.age import Age, bpd_outer_to_inner
from fetometry.formulas.charts import WEIGHT, ChartSet
from fetometry.formulas.citations import Formula
from fetometry.formulas.weight import hadlock_weight_g


def weight_of(
    values_mm: dict[str, float], ages: Sequence[Age], chart_set: ChartSet, notes: Notes
) -> Weight | None:
    """Return it by the formula that the weight chart pairs with, as far as the sizes allow."""
    if not {"AC", "FL"} <= values_mm.keys():
        if "CRL" not in values_mm:
            notes.add(Why.WEIGHT_NEEDS_SIZES)
        return None
    if not any(age.formula == Formula.HADLOCK_AGE for age in ages):
        notes.add(Why.WEIGHT_OUT_OF_RANGE)
        return None
    inputs = tuple(name for name in chart_set.charts[WEIGHT].weight_inputs if name in values_mm)
    grams = hadlock_weight_g(
        ac_mm=values_mm["AC"],
        fl_mm=values_mm["FL"],
        hc_mm=values_mm.get("HC"),
        bpd_outer_inner_mm=bpd_outer_to_inner(values_mm["BPD"]) if "BPD" in inputs else None,
    )
    return Weight(grams, inputs)


def ranks_at(age_days: int, fetus: Fetus, chart_set: ChartSet, notes: Notes) -> dict[str, Rank]:
    """Return them by measure, where the chart covers this age."""
    if fetus.weight and "HC" not in fetus.weight.inputs:
        notes.add(Why.WEIGHT_CHART_NEEDS_HEAD)
    ranks = {}
    for name, value in _charted_values(fetus, chart_set).items():
        chart = chart_set.charts[name]
        z = notes.attempt(partial(chart.z_score, value, age_days=age_days))
        if z is not None:
            ranks[name] = Rank(chart, value, z, age_days)
    if beyond := [name for name, rank in ranks.items() if rank.chart.is_extrapolated(rank.z)]:
        notes.add(Why.BEYOND_THE_CENTILES, measures=", ".join(beyond))
    return ranks


def ranks_at_charts_end(age_days: int, fetus: Fetus, chart_set: ChartSet) -> dict[str, Rank]:
    """Return them on the last day of each chart that ends before this age. The true rank is lower."""
    ranks = {}
    for name, value in _charted_values(fetus, chart_set).items():
        chart = chart_set.charts[name]
        if age_days > chart.last_day:
            z = chart.z_score(value, age_days=chart.last_day)
            ranks[name] = Rank(chart, value, z, chart.last_day)
    return ranks


def _charted_values(fetus: Fetus, chart_set: ChartSet) -> dict[str, float]:
    """Return each value in its chart's own convention."""
    charts = chart_set.charts
    values = {
        name: bpd_outer_to_inner(mm) if charts[name].is_outer_to_inner else mm
        for name, mm in usable_values(fetus.sizes).items()
        if name in charts
    }
    if fetus.weight and "HC" in fetus.weight.inputs:
        values[WEIGHT] = fetus.weight.grams
    return values
