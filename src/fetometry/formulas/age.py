"""Gestational age from size. Ages are menstrual, in days."""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from fetometry.errors import UsageError
from fetometry.formulas.citations import Formula
from fetometry.formulas.ranges import given_sizes_cm, require_age_within, require_within

TERM_DAYS = 280
MAX_PREGNANCY_DAYS = 44 * 7
HADLOCK_CRL_MM = 2, 120

# Centimetres in, weeks out. The arguments are in the order of the key.
_HADLOCK_1984: dict[str, Callable[..., float]] = {
    "BPD": lambda b: 9.54 + 1.482 * b + 0.1676 * b**2,
    "HC": lambda h: 8.96 + 0.540 * h + 0.0003 * h**3,
    "AC": lambda a: 8.14 + 0.753 * a + 0.0036 * a**2,
    "FL": lambda f: 10.35 + 2.460 * f + 0.170 * f**2,
    "BPD, HC": lambda b, h: 10.32 + 0.009 * h**2 + 1.32 * b + 0.00012 * h**3,
    "BPD, AC": lambda b, a: 9.57 + 0.524 * a + 0.122 * b**2,
    "BPD, FL": lambda b, f: 10.50 + 0.197 * b * f + 0.95 * f + 0.73 * b,
    "HC, AC": lambda h, a: 10.31 + 0.012 * h**2 + 0.385 * a,
    "HC, FL": lambda h, f: 11.19 + 0.070 * h * f + 0.263 * h,
    "AC, FL": lambda a, f: 10.47 + 0.442 * a + 0.314 * f**2 - 0.0121 * f**3,
    "BPD, HC, AC": lambda b, h, a: 10.58 + 0.005 * h**2 + 0.3635 * a + 0.02864 * b * a,
    "BPD, HC, FL": lambda b, h, f: 11.38 + 0.070 * h * f + 0.98 * b,
    "BPD, AC, FL": lambda b, a, f: 10.61 + 0.175 * b * f + 0.297 * a + 0.71 * f,
    "HC, AC, FL": lambda h, a, f: 10.33 + 0.031 * h * f + 0.361 * h + 0.0298 * a * f,
    "BPD, HC, AC, FL": lambda b, h, a, f: 10.85 + 0.060 * h * f + 0.67 * b + 0.168 * a,
}
# Two SD in weeks, by six-week band from 12 weeks. Of the two published last HC cells, the wider.
_HADLOCK_SPREAD = {
    "BPD": (1.19, 1.73, 2.18, 3.08, 3.20),
    "HC": (1.19, 1.48, 2.06, 2.98, 3.20),
    "AC": (1.66, 2.06, 2.18, 2.96, 3.04),
    "FL": (1.38, 1.80, 2.08, 2.96, 3.12),
    "BPD, HC, AC, FL": (1.08, 1.40, 1.80, 2.44, 2.30),
}


@dataclass(frozen=True)
class Age:
    """`spread_days` is half the width of the 95% range, and `inputs` are the measures used."""

    days: float
    spread_days: float
    formula: Formula
    inputs: tuple[str, ...]

    @property
    def method(self) -> str:
        return self.formula.cited_with(self.inputs)


def due_date(scan_date: date, age_days: float) -> date:
    """The day on which a fetus that is `age_days` old on `scan_date` reaches 40 weeks."""
    return scan_date + timedelta(TERM_DAYS - round(age_days))


def ivf_due_date(transfer_date: date, *, embryo_age_days: int) -> date:
    """From the day of the transfer, and the embryo's age then: usually 3 or 5 days."""
    return transfer_date + timedelta(266 - embryo_age_days)


def bpd_outer_to_inner(outer_to_outer_mm: float) -> float:
    """Wong et al. 2018. fetometry measures outer to outer; Hadlock's formulas take outer to inner."""
    return -0.403458 + 0.9714153 * outer_to_outer_mm


def bpd_outer_to_outer(outer_to_inner_mm: float) -> float:
    """Wong et al. 2018, the other way. It is a regression of its own, not the inverse."""
    return 0.555934 + 1.027318 * outer_to_inner_mm


def hadlock_weeks(sizes_cm: dict[str, float]) -> float:
    """The bare equation for sizes in the order BPD, HC, AC, FL, with no check of its range."""
    return _HADLOCK_1984[", ".join(sizes_cm)](*sizes_cm.values())


def hadlock_age(
    *,
    bpd_outer_inner_mm: float | None = None,
    hc_mm: float | None = None,
    ac_mm: float | None = None,
    fl_mm: float | None = None,
) -> Age:
    """Hadlock et al. 1984, for 12 to 42 weeks, by the equation for the sizes given.

    We found no published spread for two or three sizes, so they take the widest of their own.

    Parameters
    ----------
    bpd_outer_inner_mm : BPD from the outer edge of the skull to the inner; see `bpd_outer_to_inner`.
    hc_mm, ac_mm, fl_mm : The other sizes. At least one of the four is needed.

    >>> from fetometry.formulas.ranges import weeks_and_days
    >>> weeks_and_days(hadlock_age(hc_mm=177, fl_mm=33).days)
    '20+0'
    """
    sizes = given_sizes_cm("Hadlock 1984", BPD=bpd_outer_inner_mm, HC=hc_mm, AC=ac_mm, FL=fl_mm)
    if not sizes:
        raise UsageError("Hadlock's age needs at least one of BPD, HC, AC and FL.")
    weeks = hadlock_weeks(sizes)
    inputs = ", ".join(sizes)
    require_age_within(7 * weeks, (12, 42), formula="Hadlock 1984")
    rows = [inputs] if inputs in _HADLOCK_SPREAD else list(sizes)
    band = bisect((18, 24, 30, 36), weeks)
    spread = max(_HADLOCK_SPREAD[row][band] for row in rows)
    return Age(7 * weeks, 7 * spread, Formula.HADLOCK_AGE, tuple(sizes))


def intergrowth_age(*, hc_mm: float, fl_mm: float | None = None) -> Age:
    """Papageorghiou et al. 2016, for 14 to 34 weeks. Leave out FL only where it is missing."""
    sizes = given_sizes_cm("INTERGROWTH-21st dating", HC=hc_mm, FL=fl_mm)
    log_hc = math.log(hc_mm)
    if fl_mm is None:
        days = math.exp(0.05970 * log_hc**2 + 0.000000006409 * hc_mm**3 + 3.3258)
        sd = 0.6492 * (days / 100) ** 3 + 2.991
    else:
        days = math.exp(0.03243 * log_hc**2 + 0.001644 * fl_mm * log_hc + 3.813)
        sd = 0.04009 * days - 1.149
    require_age_within(days, (14, 34), formula="INTERGROWTH-21st dating")
    return Age(days, 1.96 * sd, Formula.INTERGROWTH_AGE, tuple(sizes))


def intergrowth_crl_age(crl_mm: float) -> Age:
    """Papageorghiou et al. 2014."""
    require_within(crl_mm, 15, 95, formula="INTERGROWTH-21st CRL dating", unit="mm")
    days = 40.9041 + 3.21585 * math.sqrt(crl_mm) + 0.348956 * crl_mm
    sd = 2.39102 + 0.0193474 * crl_mm
    return Age(days, 1.96 * sd, Formula.INTERGROWTH_CRL_AGE, ("CRL",))


def robinson_crl_age(crl_mm: float, *, corrected: bool = True) -> Age:
    """Robinson and Fleming 1975. The corrected form, usual in the UK, scales CRL by 1.037."""
    require_within(crl_mm, 5, 84, formula="Robinson 1975", unit="mm")
    days = 8.052 * math.sqrt((1.037 if corrected else 1) * crl_mm) + 23.73
    formula = Formula.ROBINSON_CORRECTED_AGE if corrected else Formula.ROBINSON_AGE
    return Age(days, 4.7, formula, ("CRL",))


def hadlock_crl_age(crl_mm: float) -> Age:
    """Hadlock et al. 1992."""
    require_within(crl_mm, *HADLOCK_CRL_MM, formula="Hadlock 1992", unit="mm")
    cm = crl_mm / 10
    days = 7 * math.exp(
        1.684969 + 0.315646 * cm - 0.049306 * cm**2 + 0.004057 * cm**3 - 0.000120456 * cm**4
    )
    return Age(days, 0.08 * days, Formula.HADLOCK_CRL_AGE, ("CRL",))


def ages_implied_by(sizes_mm: dict[str, float], names: tuple[str, ...]) -> dict[str, float]:
    """In days, by each of these measures alone, with no check of Hadlock's range for the ages."""
    sizes = {name: sizes_mm[name] for name in names if name in sizes_mm}
    crl = sizes.pop("CRL", 0)
    ages = {name: 7 * hadlock_weeks({name: mm / 10}) for name, mm in sizes.items()}
    if HADLOCK_CRL_MM[0] <= crl <= HADLOCK_CRL_MM[1]:
        ages["CRL"] = hadlock_crl_age(crl).days
    return ages


def redating_threshold_days(age_by_dates_days: float) -> int:
    """ACOG Committee Opinion 700: consider re-dating where ultrasound differs by more than this."""
    return (5, 7, 10, 14, 21)[bisect((63, 112, 154, 196), age_by_dates_days)]
