from datetime import date
from itertools import combinations

import pytest

from fetometry import obstetrics as ob

NAMES = ("bpd_outer_inner_mm", "hc_mm", "ac_mm", "fl_mm")
CASE_A, CASE_B = (46, 177, 150, 33), (76, 284, 260, 58)
SUBSETS = [subset for size in range(1, 5) for subset in combinations(range(4), size)]
WEEKS_A = (
    19.90,
    20.18,
    20.25,
    20.32,
    19.88,
    20.01,
    19.98,
    19.84,
    19.93,
    20.08,
    19.58,
    19.98,
    20.06,
    20.01,
    19.96,
)
WEEKS_B = (
    30.48,
    31.17,
    30.15,
    30.34,
    30.36,
    30.24,
    30.24,
    30.00,
    30.19,
    30.16,
    29.72,
    30.36,
    30.16,
    30.18,
    30.19,
)


def hadlock(sizes, subset):
    return ob.hadlock_age(**{NAMES[i]: sizes[i] for i in subset})


@pytest.mark.parametrize(("sizes", "weeks"), [(CASE_A, WEEKS_A), (CASE_B, WEEKS_B)])
def test_all_fifteen_hadlock_equations(sizes, weeks):
    assert [hadlock(sizes, subset).days / 7 for subset in SUBSETS] == pytest.approx(
        weeks, abs=0.0051
    )


@pytest.mark.parametrize(
    ("name", "mm", "days", "written"),
    [
        ("bpd_outer_inner_mm", 45.04, 137.3, "19+4"),
        ("ac_mm", 147.83, 140.4, "20+0"),
        ("fl_mm", 30.18, 135.3, "19+2"),
    ],
)
def test_hadlock_against_a_clinical_report(name, mm, days, written):
    age = ob.hadlock_age(**{name: mm})
    assert (round(age.days, 1), ob.weeks_and_days(age.days)) == (days, written)


@pytest.mark.parametrize(
    ("week", "low", "high"),
    [(14, 13.8, 14.8), (20, 19.5, 20.2), (30, 29.7, 31.2), (40, 38.2, 40.1)],
)
def test_hadlock_ages_of_hadlock_mean_sizes(week, low, high):
    sizes = [
        ob.SIZE_CHARTS["hadlock"][name].value(0, age_days=7 * week)
        for name in ("BPD", "HC", "AC", "FL")
    ]
    weeks = [hadlock(sizes, subset).days / 7 for subset in SUBSETS]
    assert (min(weeks), max(weeks)) == pytest.approx((low, high), abs=0.051)


def test_hadlock_spread():
    spreads = [
        hadlock(*case).spread_days / 7
        for case in ((CASE_A, range(4)), (CASE_B, [3]), (CASE_A, [1, 2]))
    ]
    assert spreads == pytest.approx([1.40, 2.96, 2.06])


@pytest.mark.parametrize(
    ("crl", "corrected", "days"),
    [
        (25, False, 63.99),
        (48, False, 79.52),
        (10, True, 49.66),
        (30, True, 68.64),
        (45, True, 78.73),
        (50, True, 81.71),
    ],
)
def test_robinson(crl, corrected, days):
    assert ob.robinson_crl_age(crl, corrected=corrected).days == pytest.approx(days, abs=0.0051)


@pytest.mark.parametrize(("crl", "weeks"), [(9.6, 7.001), (31.3, 10.002), (53.5, 12.001)])
def test_hadlock_crl(crl, weeks):
    assert ob.hadlock_crl_age(crl).days / 7 == pytest.approx(weeks, abs=0.00051)


@pytest.mark.parametrize(
    ("crl", "days", "table"),
    [(15, 58.59, "7+5 8+3 9+1"), (60, 86.75, "11+3 12+3 13+2"), (95, 105.40, "13+6 15+0 16+1")],
)
def test_intergrowth_crl(crl, days, table):
    age = ob.intergrowth_crl_age(crl)
    assert age.days == pytest.approx(days, abs=0.0051)
    assert [
        ob.weeks_and_days(age.days + z * age.spread_days / 1.96) for z in (-1.881, 0, 1.881)
    ] == table.split()


@pytest.mark.parametrize(
    ("hc", "fl", "days", "tolerance"),
    [(250, None, 189.80, 0.005), (250, 55, 200.52, 0.005), (130, 20, 7 * 16.370728, 1e-5)],
)
def test_intergrowth_late_dating(hc, fl, days, tolerance):
    assert ob.intergrowth_age(hc_mm=hc, fl_mm=fl).days == pytest.approx(days, abs=tolerance)


@pytest.mark.parametrize(
    ("week", "with_fl", "alone"), [(14, 5.4, 7.1), (26, 12.0, 13.5), (34, 16.4, 23.0)]
)
def test_intergrowth_late_spread(week, with_fl, alone):
    for fl_share, expected in ((0.18, with_fl), (None, alone)):
        ages = []
        for hc in range(8000, 34000, 5):
            try:
                ages.append(
                    ob.intergrowth_age(hc_mm=hc / 100, fl_mm=fl_share and fl_share * hc / 100)
                )
            except ob.OutOfRangeError:
                continue
        assert min(ages, key=lambda age: abs(age.days - 7 * week)).spread_days == pytest.approx(
            expected, abs=0.07
        )


@pytest.mark.parametrize(
    ("week", "gap_mm", "days_added"), [(20, 1.8, 4), (30, 2.7, 8), (40, 3.1, 10)]
)
def test_the_bpd_conversion(week, gap_mm, days_added):
    outer = ob.SIZE_CHARTS["intergrowth"]["BPD"].value(0, age_days=7 * week)
    inner = ob.bpd_outer_to_inner(outer)
    assert outer - inner == pytest.approx(gap_mm, abs=0.051)
    assert ob.bpd_outer_to_outer(inner) == pytest.approx(outer, abs=0.1)
    assert round(hadlock([outer], [0]).days - hadlock([inner], [0]).days) == days_added


def test_acog_thresholds():
    expected = {62: 5, 63: 7, 97: 7, 98: 7, 111: 7, 112: 10, 153: 10, 154: 14, 195: 14, 196: 21}
    assert {days: ob.redating_threshold_days(days) for days in expected} == expected


def test_due_dates():
    assert ob.due_date(date(2026, 5, 21), 140) == date(2026, 10, 8)
    assert ob.ivf_due_date(date(2026, 1, 20), embryo_age_days=5) == date(2026, 10, 8)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ob.hadlock_age(hc_mm=45),
        lambda: ob.hadlock_age(hc_mm=395),
        lambda: ob.hadlock_age(fl_mm=float("nan")),
        lambda: ob.intergrowth_age(hc_mm=335, fl_mm=72),
        lambda: ob.intergrowth_crl_age(14),
        lambda: ob.robinson_crl_age(85),
        lambda: ob.WEIGHT_CHARTS["intergrowth"].z_score(200, age_days=7 * 17),
    ],
)
def test_outside_its_range_a_formula_gives_no_value(call):
    with pytest.raises(ob.OutOfRangeError, match="gives no value"):
        call()
