"""From an exam's records to its sizes, age, weight and centiles."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import partial

from fetometry.anatomy.catalogue import FEMUR, MEASURES, STRUCTURES
from fetometry.biometry.record import Record
from fetometry.obstetrics import dating
from fetometry.obstetrics.consensus import Fits, Size, agree
from fetometry.obstetrics.dates import Dates, DateSource
from fetometry.obstetrics.dating import Age, bpd_outer_to_inner
from fetometry.obstetrics.exam import WEIGHT, ChartSet, Exam, Rank, Weight
from fetometry.obstetrics.formulas import Formula
from fetometry.obstetrics.growth import SIZE_CHARTS, WEIGHT_CHARTS
from fetometry.obstetrics.notes import Notes, Why
from fetometry.obstetrics.weight import hadlock_weight_g

# Severe growth restriction leaves the abdomen about 15% behind the head in age.
MAX_AGE_RATIO = 1.25
MAX_FEMUR_SD = 2
MAX_DATING_CRL_MM = 84
MAX_PREGNANCY_DAYS = 44 * 7
DATING_MEASURES = "HC", "AC", "FL", "CRL"


def summarise(
    records: list[Record],
    *,
    dates: Dates | None = None,
    given: Iterable[Size] = (),
    chart_set: ChartSet = "intergrowth",
) -> Exam:
    """Combine one exam's records.

    Parameters
    ----------
    records : With reviewers' decisions applied.
    dates : What they lack is taken from the DICOM headers.
    given : Sizes from outside the images, which take the place of the images' own.
    chart_set : The growth charts.
    """
    notes = Notes()
    sizes = _sizes(records, notes) | {size.name: size for size in given}
    values = {
        name: size.value_mm for name, size in sizes.items() if size.value_mm and not size.in_doubt
    }
    is_blocked = _is_blocked(records, sizes, values, notes)
    dates = _with_headers(dates or Dates(), records, notes)
    age_by_dates = _age_by_dates(dates, notes)
    exam = Exam(tuple(records), sizes, chart_set, dates, age_by_dates_days=age_by_dates)
    if not is_blocked:
        exam = replace(exam, ages=_ages(values, notes))
        exam = replace(exam, weight=_weight(exam, values, notes))
        exam = replace(exam, ranks=_ranks(exam, values, notes), redating=_redating(exam))
    return replace(exam, notes=tuple(notes))


def _sizes(records: list[Record], notes: Notes) -> dict[str, Size]:
    sizes: dict[str, Size] = {}
    for structure in STRUCTURES.values():
        lead, *followers = structure.measures
        hc_mm = sizes["HC"].value_mm if "HC" in sizes else None
        fits = _femur_test(hc_mm) if structure is FEMUR and hc_mm else None
        size = agree(lead, records, fits=fits)
        if size is None:
            continue
        if fits and size.value_mm and not fits(size.value_mm) and not size.reviewed:
            size = replace(size, in_doubt=True)
            notes.add(Why.FEMUR_IN_DOUBT)
        sizes[lead.name] = size
        for measure in followers:
            sizes[measure.name] = Size.of_images(measure.name, size.used, size.left_out)
    unscaled = [record for record in records if record.measurements and not record.scale.mm_per_px]
    if unscaled:
        notes.add(Why.UNSCALED_IMAGES, count=len(unscaled))
    return {name: sizes[name] for name in MEASURES if name in sizes}


def _femur_test(hc_mm: float) -> Fits:
    """Hadlock's FL chart, at the age by head circumference."""
    chart = SIZE_CHARTS["hadlock"]["FL"]
    weeks = min(max(dating.hadlock_weeks({"HC": hc_mm / 10}), chart.weeks[0]), chart.weeks[1])
    return lambda fl_mm: abs(chart.z_score(fl_mm, age_days=7 * weeks)) <= MAX_FEMUR_SD


def _is_blocked(
    records: list[Record], sizes: dict[str, Size], values: dict[str, float], notes: Notes
) -> bool:
    """Whether there can be no age or weight, and if so a note on why."""
    split = [name for name in DATING_MEASURES if name in sizes and sizes[name].value_mm is None]
    weeks = _implied_weeks(values)
    if any(record.header.twins for record in records):
        notes.add(Why.MULTIPLE)
    elif split:
        notes.add(Why.NO_MAJORITY, measures=" and ".join(split))
    elif not values:
        notes.add(Why.NOTHING_MEASURED)
    elif weeks and max(weeks.values()) > MAX_AGE_RATIO * min(weeks.values()):
        implied = ", ".join(f"{name} {value:.0f} weeks" for name, value in weeks.items())
        notes.add(Why.NOT_ONE_FETUS, implied=implied)
    else:
        return False
    notes.insert(0, notes.pop())
    return True


def _implied_weeks(values: dict[str, float]) -> dict[str, float]:
    # The head has its own test of the femur, which a reviewer can overrule.
    compared = ("HC", "AC") if "HC" in values else ("AC", "FL")
    weeks = {
        name: dating.hadlock_weeks({name: values[name] / 10}) for name in compared if name in values
    }
    if 2 <= values.get("CRL", 0) <= 120:
        weeks["CRL"] = dating.hadlock_crl_age(values["CRL"]).days / 7
    return weeks


def _outer_to_inner(values: dict[str, float]) -> float | None:
    return bpd_outer_to_inner(values["BPD"]) if "BPD" in values else None


def _ages(values: dict[str, float], notes: Notes) -> tuple[Age, ...]:
    hc, ac, fl, crl = (values.get(name) for name in DATING_MEASURES)
    formulas = []
    if crl is not None and crl > MAX_DATING_CRL_MM:
        notes.add(Why.CRL_TOO_LONG, limit=MAX_DATING_CRL_MM)
    elif crl is not None:
        by_crl = dating.intergrowth_crl_age, dating.robinson_crl_age, dating.hadlock_crl_age
        formulas += [partial(formula, crl) for formula in by_crl]
    if hc or ac or fl:
        bpd = _outer_to_inner(values)
        formulas.append(
            partial(dating.hadlock_age, bpd_outer_inner_mm=bpd, hc_mm=hc, ac_mm=ac, fl_mm=fl)
        )
    if hc:
        formulas.append(partial(dating.intergrowth_age, hc_mm=hc, fl_mm=fl))
    return tuple(filter(None, map(notes.attempt, formulas)))


def _weight(exam: Exam, values: dict[str, float], notes: Notes) -> Weight | None:
    if not {"AC", "FL"} <= values.keys():
        notes.add(Why.WEIGHT_NEEDS_SIZES)
        return None
    if not any(age.formula == Formula.HADLOCK_AGE for age in exam.ages):
        notes.add(Why.WEIGHT_OUT_OF_RANGE)
        return None
    bpd = _outer_to_inner(values) if exam.chart_set == "hadlock" else None
    used = {"BPD": bpd, "HC": values.get("HC"), "AC": values["AC"], "FL": values["FL"]}
    grams = hadlock_weight_g(
        ac_mm=values["AC"], fl_mm=values["FL"], hc_mm=used["HC"], bpd_outer_inner_mm=bpd
    )
    return Weight(grams, tuple(name for name, value in used.items() if value))


def _ranks(exam: Exam, values: dict[str, float], notes: Notes) -> dict[str, Rank]:
    if exam.age_by_dates_days is None:
        return {}
    charts = dict(SIZE_CHARTS[exam.chart_set])
    ranked = {name: value for name, value in values.items() if name in charts}
    if exam.chart_set == "hadlock" and "BPD" in ranked:
        ranked["BPD"] = bpd_outer_to_inner(ranked["BPD"])
    if exam.weight and "HC" in exam.weight.inputs:
        charts[WEIGHT] = WEIGHT_CHARTS[exam.chart_set]
        ranked[WEIGHT] = exam.weight.grams
    elif exam.weight:
        notes.add(Why.WEIGHT_CHART_NEEDS_HEAD)
    ranks = {}
    for name, value in ranked.items():
        z = notes.attempt(partial(charts[name].z_score, value, age_days=exam.age_by_dates_days))
        if z is not None:
            ranks[name] = Rank(charts[name], value, z)
    return ranks


def _with_headers(dates: Dates, records: list[Record], notes: Notes) -> Dates:
    def stored(name: str, label: str) -> date | None:
        found = {getattr(record.header, name) for record in records} - {None}
        if len(found) > 1:
            notes.add(Why.HEADERS_DISAGREE, label=label)
        return date.fromisoformat(found.pop()) if len(found) == 1 else None

    dates = replace(dates, scan_date=dates.scan_date or stored("scan_date", "scan date"))
    if dates.lmp is None and (lmp := stored("lmp", "LMP")):
        return replace(dates, lmp=lmp, source=DateSource.HEADER_LMP)
    return dates


def _age_by_dates(dates: Dates, notes: Notes) -> int | None:
    if dates.scan_date is None:
        notes.add(Why.NO_SCAN_DATE)
    if dates.lmp is None:
        notes.add(Why.NO_DATES)
    if dates.scan_date is None or dates.lmp is None:
        return None
    days = (dates.scan_date - dates.lmp).days
    if not 0 < days <= MAX_PREGNANCY_DAYS:
        notes.add(Why.IMPOSSIBLE_DATES, source=dates.source, days=days)
        return None
    return days


def _redating(exam: Exam) -> str | None:
    if exam.age is None or exam.age_by_dates_days is None:
        return None
    gap = round(exam.age.days) - exam.age_by_dates_days
    limit = dating.redating_threshold_days(exam.age_by_dates_days)
    if abs(gap) <= limit:
        return None
    side = "ahead of" if gap > 0 else "behind"
    return (
        f"Consider re-dating: ultrasound is {abs(gap)} days {side} the dates, "
        f"over ACOG's {limit}-day threshold. The dates have not been changed."
    )
