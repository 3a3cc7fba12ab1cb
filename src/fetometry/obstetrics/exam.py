"""From an exam's records to what a scanner's worksheet gives."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Literal, TypeVar

from fetometry.biometry.record import Record
from fetometry.obstetrics import dating
from fetometry.obstetrics.consensus import Consensus, agree
from fetometry.obstetrics.dates import Dates
from fetometry.obstetrics.dating import Age, bpd_outer_to_inner
from fetometry.obstetrics.growth import SIZE_CHARTS, WEIGHT_CHARTS, Chart, centile
from fetometry.obstetrics.ranges import OutOfRangeError
from fetometry.obstetrics.weight import hadlock_weight_g

ChartSet = Literal["intergrowth", "hadlock"]
T = TypeVar("T")

# Severe growth restriction leaves the abdomen about 15% behind the head in age.
MAX_AGE_RATIO = 1.25
MAX_FEMUR_SD = 2
MAX_DATING_CRL_MM = 84
MAX_PREGNANCY_DAYS = 44 * 7


@dataclass(frozen=True)
class Rank:
    """Where `value` stands on `chart` at the age by dates."""

    chart: Chart
    value: float
    z: float

    @property
    def centile(self) -> float:
        return centile(self.z)


@dataclass(frozen=True)
class Exam:
    """`ages` are from ultrasound, the preferred one first. `reasons` explain whatever is missing."""

    records: tuple[Record, ...]
    biometry: dict[str, Consensus]
    chart_set: ChartSet
    dates: Dates
    crl_mm: float | None = None
    ages: tuple[Age, ...] = ()
    age_by_dates_days: int | None = None
    weight_g: float | None = None
    weight_formula: str | None = None
    ranks: dict[str, Rank] = field(default_factory=dict)
    redating: str | None = None
    reasons: tuple[str, ...] = ()

    @property
    def code(self) -> str:
        return self.records[0].exam_code or "exam"

    def due_date(self, age_days: float | None) -> date | None:
        return (
            dating.due_date(self.dates.scan_date, age_days)
            if self.dates.scan_date and age_days
            else None
        )


class _Reasons(list[str]):
    def attempt(self, formula: Callable[[], T]) -> T | None:
        try:
            return formula()
        except OutOfRangeError as error:
            self.append(str(error))
            return None


def summarise(
    records: list[Record],
    *,
    dates: Dates | None = None,
    crl_mm: float | None = None,
    chart_set: ChartSet = "intergrowth",
) -> Exam:
    """Combine one exam's records. What `dates` lacks is taken from the DICOM headers."""
    reasons = _Reasons()
    biometry = _biometry(records, reasons)
    sizes = {
        name: found.value_mm
        for name, found in biometry.items()
        if found.value_mm and not found.flag
    }
    if crl_mm is not None:
        sizes["CRL"] = crl_mm
    dates = _with_headers(dates or Dates(), records, reasons)
    exam = Exam(tuple(records), biometry, chart_set, dates, sizes.get("CRL"))
    exam = replace(exam, age_by_dates_days=_age_by_dates(dates, reasons))
    obstacle = _obstacle(records, biometry, sizes)
    if obstacle:
        reasons.insert(0, f"{obstacle} No age or weight is given.")
    else:
        exam = replace(exam, ages=_ages(sizes, reasons))
        exam = _with_weight(exam, sizes, reasons)
        exam = replace(exam, ranks=_ranks(exam, sizes, reasons), redating=_redating(exam))
    return replace(exam, reasons=tuple(dict.fromkeys(reasons)))


def _biometry(records: list[Record], reasons: _Reasons) -> dict[str, Consensus]:
    head = agree("HC", records)
    # BPD and OFD come from the images that agree on HC.
    found = [replace(head, name=name) for name in ("HC", "BPD", "OFD")] if head else []
    fits_head = _femur_test(head.value_mm) if head and head.value_mm else None
    femur = agree("FL", records, fits_head=fits_head)
    if (
        femur
        and femur.value_mm
        and fits_head
        and not fits_head(femur.value_mm)
        and not femur.reviewed
    ):
        femur = replace(femur, flag="over 2 SD from what the head predicts")
        reasons.append(
            f"FL is {femur.flag}, and may be another bone; it stays out of age and weight until reviewed."
        )
    found += filter(None, [agree("AC", records), femur, agree("CRL", records)])
    if unscaled := sum(
        bool(record.measurements) and not record.scale.mm_per_px for record in records
    ):
        reasons.append(
            f"Images with no scale count toward nothing, and are shown in pixels ({unscaled} here)."
        )
    return {consensus.name: consensus for consensus in found}


def _femur_test(hc_mm: float) -> Callable[[float], bool]:
    """Hadlock's FL chart, at the age by head circumference."""
    chart = SIZE_CHARTS["hadlock"]["FL"]
    weeks = min(max(dating.hadlock_weeks({"HC": hc_mm / 10}), chart.weeks[0]), chart.weeks[1])
    return lambda fl_mm: abs(chart.z_score(fl_mm, age_days=7 * weeks)) <= MAX_FEMUR_SD


def _obstacle(
    records: list[Record], biometry: dict[str, Consensus], sizes: dict[str, float]
) -> str | None:
    if any(record.header.twins for record in records):
        return "The header mentions twins or more, and the images cannot be assigned to a fetus."
    if split := [
        name for name, found in biometry.items() if not found.used and name not in ("BPD", "OFD")
    ]:
        return f"The images of {' and '.join(split)} disagree, with no majority; review them."
    if not sizes:
        return "Nothing was measured in millimetres."
    # The head has its own test of the femur, which a reviewer can overrule.
    compared = ("HC", "AC") if "HC" in sizes else ("AC", "FL")
    weeks = {
        name: dating.hadlock_weeks({name: sizes[name] / 10}) for name in compared if name in sizes
    }
    if 2 <= sizes.get("CRL", 0) <= 120:
        weeks["CRL"] = dating.hadlock_crl_age(sizes["CRL"]).days / 7
    if weeks and max(weeks.values()) > MAX_AGE_RATIO * min(weeks.values()):
        implied = ", ".join(f"{name} {value:.0f} weeks" for name, value in weeks.items())
        return (
            f"The measures cannot belong to one fetus ({implied}); check the scales and the images."
        )
    return None


def _outer_to_inner(sizes: dict[str, float]) -> float | None:
    return bpd_outer_to_inner(sizes["BPD"]) if "BPD" in sizes else None


def _ages(sizes: dict[str, float], reasons: _Reasons) -> tuple[Age, ...]:
    crl, hc, ac, fl = (sizes.get(name) for name in ("CRL", "HC", "AC", "FL"))
    ages = []
    if crl is not None and crl > MAX_DATING_CRL_MM:
        reasons.append(f"Dating by CRL stops at {MAX_DATING_CRL_MM} mm, so it gives no value.")
    elif crl is not None:
        formulas = dating.intergrowth_crl_age, dating.robinson_crl_age, dating.hadlock_crl_age
        ages += [reasons.attempt(partial(formula, crl)) for formula in formulas]
    if hc or ac or fl:
        bpd = _outer_to_inner(sizes)
        ages.append(
            reasons.attempt(
                lambda: dating.hadlock_age(bpd_outer_inner_mm=bpd, hc_mm=hc, ac_mm=ac, fl_mm=fl)
            )
        )
    if hc:
        ages.append(reasons.attempt(lambda: dating.intergrowth_age(hc_mm=hc, fl_mm=fl)))
    return tuple(filter(None, ages))


def _with_weight(exam: Exam, sizes: dict[str, float], reasons: _Reasons) -> Exam:
    if not {"AC", "FL"} <= sizes.keys():
        reasons.append("Weight needs both AC and FL.")
        return exam
    if not any(age.method.startswith("Hadlock 1984") for age in exam.ages):
        reasons.append(
            "The sizes are outside the range of Hadlock's formulas, so no weight is given."
        )
        return exam
    bpd, hc = _outer_to_inner(sizes) if exam.chart_set == "hadlock" else None, sizes.get("HC")
    weight = hadlock_weight_g(
        ac_mm=sizes["AC"], fl_mm=sizes["FL"], hc_mm=hc, bpd_outer_inner_mm=bpd
    )
    inputs = "BPD, " * bool(bpd) + "HC, " * bool(hc) + "AC, FL"
    return replace(exam, weight_g=weight, weight_formula=f"Hadlock 1985 ({inputs})")


def _ranks(exam: Exam, sizes: dict[str, float], reasons: _Reasons) -> dict[str, Rank]:
    age_days = exam.age_by_dates_days
    if age_days is None:
        return {}
    charts, values = dict(SIZE_CHARTS[exam.chart_set]), dict(sizes)
    if exam.chart_set == "hadlock" and "BPD" in values:
        values["BPD"] = bpd_outer_to_inner(values["BPD"])
    if exam.weight_g and "HC" in sizes:
        charts["EFW"], values["EFW"] = WEIGHT_CHARTS[exam.chart_set], exam.weight_g
    elif exam.weight_g:
        reasons.append(
            "The weight chart is paired with a formula that needs the head, so weight has no centile."
        )
    scores = {
        name: reasons.attempt(partial(charts[name].z_score, value, age_days=age_days))
        for name, value in values.items()
        if name in charts
    }
    return {
        name: Rank(charts[name], values[name], z) for name, z in scores.items() if z is not None
    }


def _with_headers(dates: Dates, records: list[Record], reasons: _Reasons) -> Dates:
    def stored(name: str, label: str) -> date | None:
        found = {getattr(record.header, name) for record in records} - {None}
        if len(found) > 1:
            reasons.append(f"The headers disagree on the {label}, so theirs is not used.")
        return date.fromisoformat(found.pop()) if len(found) == 1 else None

    dates = replace(dates, scan_date=dates.scan_date or stored("scan_date", "scan date"))
    if dates.lmp is None and (lmp := stored("lmp", "LMP")):
        return replace(dates, lmp=lmp, source="LMP in the DICOM header")
    return dates


def _age_by_dates(dates: Dates, reasons: _Reasons) -> int | None:
    if dates.scan_date is None:
        reasons.append(
            "The scan date is unknown, so there is no due date or centile; give --scan-date."
        )
    if dates.lmp is None:
        reasons.append("Centiles need an age from outside the scan; give --lmp, --edd or --dates.")
    if dates.scan_date is None or dates.lmp is None:
        return None
    days = (dates.scan_date - dates.lmp).days
    if not 0 < days <= MAX_PREGNANCY_DAYS:
        reasons.append(
            f"The {dates.source} puts the scan at day {days} of the pregnancy; check the dates."
        )
        return None
    return days


def _redating(exam: Exam) -> str | None:
    if not exam.ages or exam.age_by_dates_days is None:
        return None
    gap, limit = (
        round(exam.ages[0].days) - exam.age_by_dates_days,
        dating.redating_threshold_days(exam.age_by_dates_days),
    )
    if abs(gap) <= limit:
        return None
    return (
        f"Consider re-dating: ultrasound is {abs(gap)} days {'ahead of' if gap > 0 else 'behind'} the dates, "
        f"over ACOG's {limit}-day threshold. The dates have not been changed."
    )
