"""Where each formula and chart starts and stops, its spread, and what it is cited as."""

import pickle
from math import inf, nan

import pytest

from fetometry import obstetrics as ob
from fetometry.errors import UsageError
from fetometry.formulas.age import ages_implied_by

# Hadlock 1984's 2 SD in weeks, for 12-18, 18-24, 24-30, 30-36 and 36-42 weeks.
SPREADS = {
    ("bpd_outer_inner_mm",): (1.19, 1.73, 2.18, 3.08, 3.20),
    ("hc_mm",): (1.19, 1.48, 2.06, 2.98, 3.20),
    ("ac_mm",): (1.66, 2.06, 2.18, 2.96, 3.04),
    ("fl_mm",): (1.38, 1.80, 2.08, 2.96, 3.12),
    ("bpd_outer_inner_mm", "hc_mm", "ac_mm", "fl_mm"): (1.08, 1.40, 1.80, 2.44, 2.30),
}
MEASURE_OF = {"bpd_outer_inner_mm": "BPD", "hc_mm": "HC", "ac_mm": "AC", "fl_mm": "FL"}


def has_value(formula, *arguments, **keywords):
    try:
        formula(*arguments, **keywords)
    except ob.OutOfRangeError:
        return False
    return True


def ac_of(weeks):
    """Hadlock's equation for AC, solved for AC."""
    return 10 * (-0.753 + (0.753**2 + 4 * 0.0036 * (weeks - 8.14)) ** 0.5) / (2 * 0.0036)


# Ranges


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [(ob.intergrowth_crl_age, 15, 95), (ob.robinson_crl_age, 5, 84), (ob.hadlock_crl_age, 2, 120)],
)
def test_crl_ranges(formula, low, high):
    found = [has_value(formula, mm) for mm in (low - 0.01, low, high, high + 0.01)]
    assert found == [False, True, True, False]


def test_hadlocks_age_covers_12_to_42_weeks_to_the_nearest_day():
    found = [
        has_value(ob.hadlock_age, ac_mm=ac_of(days / 7)) for days in (83.4, 83.6, 294.4, 294.6)
    ]
    assert found == [False, True, True, False]


def test_intergrowths_age_covers_14_to_34_weeks():
    # By the equation for HC alone these are of 97.4, 97.6, 238.2 and 239.2 days.
    found = [has_value(ob.intergrowth_age, hc_mm=mm) for mm in (96.6, 97, 308, 309)]
    assert found == [False, True, True, False]


@pytest.mark.parametrize(
    ("chart", "first", "last"),
    [
        *(
            (ob.SIZE_CHARTS["intergrowth"][name], 98, 280)
            for name in ("HC", "BPD", "OFD", "AC", "FL")
        ),
        *((chart, 84, 294) for chart in ob.SIZE_CHARTS["hadlock"].values()),
        (ob.SIZE_CHARTS["intergrowth"]["CRL"], 58, 105),
        (ob.WEIGHT_CHARTS["intergrowth"], 126, 287),
        (ob.WEIGHT_CHARTS["intergrowth-2017"], 154, 280),
        (ob.WEIGHT_CHARTS["hadlock"], 70, 280),
        (ob.WEIGHT_CHARTS["who"], 98, 280),
        (ob.WEIGHT_CHARTS["fmf"], 140, 287),
    ],
)
def test_chart_ranges_in_days(chart, first, last):
    days = first - 1, first, last, last + 1
    assert [has_value(chart.value, 0, age_days=day) for day in days] == [False, True, True, False]
    assert [chart.covers(day) for day in days] == [False, True, True, False]
    assert pickle.loads(pickle.dumps(chart)) == chart


@pytest.mark.parametrize("days", [nan, inf])
def test_an_age_that_is_no_number_is_out_of_range(days):
    assert not has_value(ob.WEIGHT_CHARTS["hadlock"].value, 0, age_days=days)


def test_a_refusal_names_the_formula_its_range_and_the_value():
    with pytest.raises(ob.OutOfRangeError, match=r"Robinson 1975 covers 5 to 84 mm, .* for 85\.0"):
        ob.robinson_crl_age(85)
    with pytest.raises(ob.OutOfRangeError, match=r"2020 chart covers 18\+0 to 41\+0, .* for 17\+1"):
        ob.WEIGHT_CHARTS["intergrowth"].value(0, age_days=120)


@pytest.mark.parametrize(
    ("formula", "sizes"),
    [
        (ob.intergrowth_age, {"hc_mm": 0}),
        (ob.intergrowth_age, {"hc_mm": 175, "fl_mm": 3}),
        (ob.intergrowth_weight_g, {"hc_mm": 29, "ac_mm": 260}),
        (ob.intergrowth_weight_g, {"hc_mm": 290, "ac_mm": 26}),
    ],
)
def test_an_impossible_size_is_refused(formula, sizes):
    assert not has_value(formula, **sizes)


def test_a_formula_without_its_sizes_is_the_callers_mistake():
    with pytest.raises(UsageError):
        ob.hadlock_age()
    with pytest.raises(UsageError):
        ob.hadlock_weight_g(ac_mm=260, fl_mm=None)


def test_implied_ages_go_beyond_hadlocks_range_but_not_beyond_his_crls():
    ages = ages_implied_by({"AC": 30, "FL": 33, "CRL": 53.5}, ("HC", "AC", "CRL"))
    assert ages == pytest.approx({"AC": 7 * 10.4314, "CRL": 7 * 12.001}, abs=0.005)
    found = [bool(ages_implied_by({"CRL": mm}, ("CRL",))) for mm in (1.9, 2, 120, 120.1)]
    assert found == [False, True, True, False]


# Spreads


@pytest.mark.parametrize(("inputs", "spreads"), SPREADS.items())
def test_every_cell_of_hadlocks_spread(inputs, spreads):
    charts = ob.SIZE_CHARTS["hadlock"]
    for week, spread in zip((15, 21, 27, 33, 39), spreads, strict=True):
        sizes = {name: charts[MEASURE_OF[name]].value(0, age_days=7 * week) for name in inputs}
        assert ob.hadlock_age(**sizes).spread_days == pytest.approx(7 * spread)


@pytest.mark.parametrize(("band", "week"), list(enumerate((18, 24, 30, 36))))
def test_its_bands_change_every_six_weeks(band, week):
    found = [ob.hadlock_age(ac_mm=ac_of(week + gap)).spread_days / 7 for gap in (-0.01, 0.01)]
    assert found == pytest.approx(SPREADS["ac_mm",][band : band + 2])


def test_the_spreads_of_crl_ages():
    assert ob.robinson_crl_age(50).spread_days == 4.7
    assert ob.hadlock_crl_age(53.5).spread_days == pytest.approx(0.08 * 84, abs=0.001)
    # 1.96 x (2.39102 + 0.0193474 x 60)
    assert ob.intergrowth_crl_age(60).spread_days == pytest.approx(6.9617, abs=0.0001)


def test_the_spread_of_intergrowths_late_age():
    # 1.96 x (0.04009 x 200.52 - 1.149), for the paper's example.
    assert ob.intergrowth_age(hc_mm=250, fl_mm=55).spread_days == pytest.approx(13.504, abs=0.001)


@pytest.mark.parametrize(("name", "sd"), [("BPD", 1.7433), ("FL", 1.5170)])
def test_sds_by_the_published_equations_where_the_tables_are_too_coarse(name, sd):
    chart = ob.SIZE_CHARTS["intergrowth"][name]
    assert chart.value(1, age_days=98) - chart.value(0, age_days=98) == pytest.approx(sd, abs=1e-4)


def test_the_bpd_conversions_by_hand():
    assert ob.bpd_outer_to_inner(100) == pytest.approx(96.738072)
    assert ob.bpd_outer_to_outer(100) == pytest.approx(103.287734)


def test_centiles_of_well_known_z_scores():
    found = [ob.centile(z) for z in (-1.8808, -1.2816, 0, 1.96)]
    assert found == pytest.approx([3, 10, 50, 97.5], abs=0.001)


# Citations


def test_each_age_cites_its_formula_and_inputs():
    ages = {
        "Hadlock 1984 (HC, FL)": ob.hadlock_age(hc_mm=177, fl_mm=33),
        "INTERGROWTH-21st 2016 (HC, FL)": ob.intergrowth_age(hc_mm=177, fl_mm=33),
        "INTERGROWTH-21st 2014 (CRL)": ob.intergrowth_crl_age(50),
        "Robinson 1975, corrected (CRL)": ob.robinson_crl_age(50),
        "Robinson 1975, original (CRL)": ob.robinson_crl_age(50, corrected=False),
        "Hadlock 1992 (CRL)": ob.hadlock_crl_age(50),
    }
    assert [age.method for age in ages.values()] == list(ages)
