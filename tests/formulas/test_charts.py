from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import obstetrics as ob
from fetometry.anatomy.calipers import Ellipse
from fetometry.formulas.weight import HADLOCK_1985

FIVE = (3, 10, 50, 90, 97)


def centiles(chart, week, wanted):
    return [chart.value(NormalDist().inv_cdf(c / 100), age_days=7 * week) for c in wanted]


@pytest.mark.parametrize(
    ("head", "bpd", "grams"),
    [
        (True, False, (340.7, 1561.2)),
        (True, True, (342.1, 1553.8)),
        (False, False, (344.9, 1577.2)),
        (False, True, (341.3, 1555.9)),
    ],
)
def test_all_four_hadlock_weights(head, bpd, grams):
    found = [
        ob.hadlock_weight_g(
            bpd_outer_inner_mm=b if bpd else None, hc_mm=h if head else None, ac_mm=a, fl_mm=f
        )
        for b, h, a, f in ((46, 177, 150, 33), (76, 284, 260, 58))
    ]
    assert found == pytest.approx(grams, abs=0.051)


def test_third_party_and_published_weights():
    assert ob.hadlock_weight_g(hc_mm=320, ac_mm=300, fl_mm=65) == pytest.approx(2364.29, abs=0.005)
    assert ob.hadlock_weight_g(hc_mm=311, ac_mm=302, fl_mm=83) == pytest.approx(2990.7, abs=0.05)
    four = ob.hadlock_weight_g(bpd_outer_inner_mm=90, hc_mm=330, ac_mm=300, fl_mm=70)
    assert (round(four), round(np.log10(four), 4)) == (2600, 3.4149)
    assert ob.intergrowth_weight_g(ac_mm=260, hc_mm=290) == pytest.approx(1498.608, abs=0.0005)


def test_the_impossible_fetus_checks_the_arithmetic_but_is_refused():
    assert 10 ** HADLOCK_1985["HC, AC, FL"](6, 9, 12) == pytest.approx(2129.7, abs=0.05)
    with pytest.raises(ob.OutOfRangeError):
        ob.hadlock_weight_g(hc_mm=60, ac_mm=90, fl_mm=120)


@pytest.mark.parametrize(
    ("chart", "week", "grams"),
    [
        ("intergrowth-2017", 22, (463, 481, 525, 578, 607)),
        ("intergrowth-2017", 30, (1106, 1190, 1396, 1647, 1783)),
        ("intergrowth-2017", 40, (2574, 2818, 3338, 3858, 4101)),
        ("intergrowth", 20, (271, 284, 318, 359, 381)),
        ("intergrowth", 30, (1175, 1252, 1435, 1649, 1760)),
        ("intergrowth", 40, (2667, 2888, 3409, 3999, 4302)),
        ("hadlock", 30, (1244, 1337, 1559, 1819, 1954)),
    ],
)
def test_weight_charts(chart, week, grams):
    assert centiles(ob.WEIGHT_CHARTS[chart], week, FIVE) == pytest.approx(grams, abs=0.6)


def test_weight_medians_and_the_official_calculator():
    medians = [ob.WEIGHT_CHARTS["hadlock"].value(0, age_days=7 * week) for week in (20, 30, 40)]
    assert medians == pytest.approx([331.0, 1559.3, 3619.2], abs=0.051)
    assert round(ob.WEIGHT_CHARTS["intergrowth"].value(0, age_days=7 * 22)) == 454
    assert round(ob.centile(ob.WEIGHT_CHARTS["hadlock"].z_score(1294, age_days=210))) == 6
    scores = [
        ob.WEIGHT_CHARTS["intergrowth-2017"].z_score(grams, age_days=210) for grams in (1499, 1119)
    ]
    assert scores == pytest.approx([0.556449, -1.783917], abs=1e-6)


INTERGROWTH_SIZES = {
    "HC": "87.4 97.9 108.4 158.5 172.5 186.5 261.0 278.4 295.8 309.6 333.9 358.3",
    "BPD": "26.3 29.6 32.9 44.1 48.4 52.8 73.1 78.9 84.7 87.5 94.9 102.3",
    "OFD": "30.1 33.8 37.4 55.5 60.7 65.9 90.7 98.0 105.3 104.1 115.8 127.4",
    "AC": "72.9 80.6 88.4 133.4 147.7 162.1 230.6 253.8 277.0 307.7 349.8 392.0",
    "FL": "10.3 13.1 16.0 28.0 31.3 34.6 51.3 55.5 59.7 66.1 72.1 78.2",
}


@pytest.mark.parametrize(("name", "table"), INTERGROWTH_SIZES.items())
def test_intergrowth_sizes(name, table):
    found = [
        mm
        for week in (14, 20, 30, 40)
        for mm in centiles(ob.SIZE_CHARTS["intergrowth"][name], week, (3, 50, 97))
    ]
    assert found == pytest.approx([float(mm) for mm in table.split()], abs=0.1)


@pytest.mark.parametrize(
    ("days", "sizes"),
    [(58, (7.6, 14.6, 21.6)), (84, (43.5, 55.6, 67.7)), (105, (77.7, 93.9, 110.2))],
)
def test_intergrowth_crl_size(days, sizes):
    assert [
        ob.SIZE_CHARTS["intergrowth"]["CRL"].value(z, age_days=days) for z in (-2, 0, 2)
    ] == pytest.approx(sizes, abs=0.051)


@pytest.mark.parametrize(
    ("name", "means", "sd"),
    [
        ("BPD", (46.32, 75.73, 94.16), 3),
        ("HC", (176.82, 284.40, 346.13), 10),
        ("AC", (149.08, 260.18, 351.32), 13.4),
        ("FL", (32.70, 58.40, 77.30), 3),
    ],
)
def test_hadlock_sizes(name, means, sd):
    chart = ob.SIZE_CHARTS["hadlock"][name]
    assert [chart.value(1, age_days=7 * week) - sd for week in (20, 30, 40)] == pytest.approx(
        means, abs=0.0051
    )


def test_the_two_diameter_shortcut_falls_short_of_the_ellipse():
    shortfalls = [
        1 - np.pi * (1 + r) / Ellipse(np.zeros(2), np.diag([1, r])).length for r in (0.85, 0.70)
    ]
    assert shortfalls == pytest.approx([0.002, 0.008], abs=0.0005)


@given(
    st.sampled_from([*ob.WEIGHT_CHARTS.values(), *ob.SIZE_CHARTS["hadlock"].values()]),
    st.floats(-3, 3),
    st.floats(154, 280),
)
def test_z_score_inverts_value(chart, z, days):
    assert chart.z_score(chart.value(z, age_days=days), age_days=days) == pytest.approx(z, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "weeks", "grams"),
    [
        ("who", 28, (1026, 1189, 1368)),
        ("who", 32, (1635, 1901, 2187)),
        ("who", 40, (3084, 3617, 4135)),
        ("fmf", 28, (1043, 1159, 1287)),
        ("fmf", 32, (1701, 1899, 2120)),
        ("fmf", 40, (3070, 3459, 3897)),
    ],
)
def test_the_10th_50th_and_90th_weights_of_the_who_and_the_fmf(name, weeks, grams):
    chart = ob.WEIGHT_CHARTS[name]
    found = [chart.value(z, age_days=7 * weeks) for z in (-1.28155, 0, 1.28155)]
    assert found == pytest.approx(grams, abs=0.6)
    ranks = [ob.centile(chart.z_score(each, age_days=7 * weeks)) for each in grams]
    assert ranks == pytest.approx([10, 50, 90], abs=0.3)


def test_the_whos_bpd_is_outer_to_inner_and_its_centiles_end_at_the_1st():
    chart = ob.SIZE_CHARTS["who"]["BPD"]
    assert chart.is_outer_to_inner
    assert [chart.is_extrapolated(z) for z in (-2.4, -2.3, 2.3, 2.4)] == [True, False, False, True]
