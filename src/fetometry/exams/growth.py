"""From one visit and its pregnancy's dates to each fetus's age, weight, centiles and flags."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fetometry.biometry.measurements import Origin
from fetometry.exams.ages import ages_by_size
from fetometry.exams.exam import WEIGHT, Exam, Fetus, Rank, Weight
from fetometry.exams.flags import findings_of, redating_advice
from fetometry.exams.notes import Note, Notes, Why
from fetometry.exams.obstacles import obstacle
from fetometry.exams.sizes import Sizes, usable_values
from fetometry.formulas.age import Age, bpd_outer_to_inner
from fetometry.formulas.charts import SIZE_CHARTS, WEIGHT_CHARTS
from fetometry.formulas.citations import Formula
from fetometry.formulas.weight import hadlock_weight_g


def with_fetuses(
    exam: Exam, earlier: Sequence[Exam], shared_notes: Sequence[Note], *, is_multiple: bool
) -> Exam:
    """Return the exam with its fetuses. `earlier` and `shared_notes` are of its pregnancy."""
    fetus = Fetus(exam.visit.sizes(exam.age_by_dates_days))
    before = (each for other in earlier for each in other.fetuses if each.label == fetus.label)
    fetus = replace(fetus, earlier=tuple(each.ranks for each in before))
    return replace(exam, fetuses=(_assessed(exam, fetus, shared_notes, is_multiple=is_multiple),))


def _assessed(
    exam: Exam, fetus: Fetus, shared_notes: Sequence[Note], *, is_multiple: bool
) -> Fetus:
    values = usable_values(fetus.sizes)
    notes = Notes()
    if blocked := obstacle(exam.visit, fetus.sizes, is_multiple=is_multiple):
        notes.append(blocked)
    _note_what_is_lacking(exam, fetus.sizes, notes)
    notes += shared_notes
    if not blocked:
        ages = ages_by_size(values, notes)
        weight = _weight(exam, ages, values, notes)
        ranks = _ranks(exam, weight, values, notes)
        fetus = replace(fetus, ages=ages, weight=weight, ranks=ranks)
    fetus = replace(fetus, notes=tuple(notes), redating=redating_advice(exam, fetus))
    return replace(fetus, findings=findings_of(exam, fetus))


def _note_what_is_lacking(exam: Exam, sizes: Sizes, notes: Notes) -> None:
    visit = exam.visit
    if any(size.in_doubt for size in sizes.values()):
        notes.add(Why.FEMUR_IN_DOUBT)
    if any(size.origin == Origin.SCANNER for size in sizes.values() if size.name != "CRL"):
        notes.add(Why.SONOGRAPHERS_SIZES)
    if visit.site:
        notes.add(Why.SITE_ADJUSTED, site=visit.site)
    unscaled = [each for each in visit.records if each.measurements and not each.scale.mm_per_px]
    if unscaled:
        notes.add(Why.UNSCALED_IMAGES, count=len(unscaled))
    if visit.scanner_report and visit.scanner_report.problem:
        notes.add(Why.REPORT_NOT_UNDERSTOOD, problem=visit.scanner_report.problem)
    if not visit.is_obstetric:
        return
    if visit.scan_date is None and visit.stated("scan_date"):
        notes.add(Why.HEADERS_DISAGREE, label="scan date")
    if exam.dating is None and len(visit.stated("lmp")) > 1:
        notes.add(Why.HEADERS_DISAGREE, label="last period")
    if visit.scan_date is None:
        notes.add(Why.NO_SCAN_DATE)
    if exam.dating is None:
        notes.add(Why.NO_DATES)


def _weight(
    exam: Exam, ages: Sequence[Age], values: dict[str, float], notes: Notes
) -> Weight | None:
    if not {"AC", "FL"} <= values.keys():
        if "CRL" not in values:
            notes.add(Why.WEIGHT_NEEDS_SIZES)
        return None
    if not any(age.formula == Formula.HADLOCK_AGE for age in ages):
        notes.add(Why.WEIGHT_OUT_OF_RANGE)
        return None
    uses_bpd = exam.chart_set == "hadlock" and "BPD" in values
    bpd = bpd_outer_to_inner(values["BPD"]) if uses_bpd else None
    used = {"BPD": bpd, "HC": values.get("HC"), "AC": values["AC"], "FL": values["FL"]}
    grams = hadlock_weight_g(
        ac_mm=values["AC"], fl_mm=values["FL"], hc_mm=used["HC"], bpd_outer_inner_mm=bpd
    )
    return Weight(grams, tuple(name for name, value in used.items() if value))


def _ranks(
    exam: Exam, weight: Weight | None, values: dict[str, float], notes: Notes
) -> dict[str, Rank]:
    age_days = exam.age_by_dates_days
    if age_days is None:
        return {}
    if exam.dates_its_pregnancy:
        notes.add(Why.DATED_HERE)
        return {}
    charts = dict(SIZE_CHARTS[exam.chart_set])
    ranked = {name: value for name, value in values.items() if name in charts}
    if exam.chart_set == "hadlock" and "BPD" in ranked:
        ranked["BPD"] = bpd_outer_to_inner(ranked["BPD"])
    if weight and "HC" in weight.inputs:
        charts[WEIGHT] = WEIGHT_CHARTS[exam.chart_set]
        ranked[WEIGHT] = weight.grams
    elif weight:
        notes.add(Why.WEIGHT_CHART_NEEDS_HEAD)
    ranks = {}
    for name, value in ranked.items():
        z = notes.attempt(partial(charts[name].z_score, value, age_days=age_days))
        if z is not None:
            ranks[name] = Rank(charts[name], value, z, age_days)
    return ranks
