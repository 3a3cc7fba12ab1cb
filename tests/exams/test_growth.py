"""Which ages, weight and centiles a visit gets, and the reason for each that it lacks."""

import pytest

from fetometry.exams.visit import Visit
from fetometry.scans.scan import Header
from tests.exams.visits import DUE, alone, images_of, reasons, sentences, summarise
from tests.helpers import record_of

# A fetus of 30 weeks.
SIZES_MM = {"HC": 284, "AC": 260, "FL": 58}


def methods(exam):
    return [age.method for age in exam.ages]


# Ages


@pytest.mark.parametrize(
    ("crl_mm", "years"),
    [(4.9, ["1992"]), (14.9, ["1975", "1992"]), (84, ["2014", "1975", "1992"]), (84.1, [])],
)
def test_each_crl_formula_has_its_range_and_none_dates_beyond_84_mm(crl_mm, years):
    exam = alone(90, {}, crl_mm=crl_mm)
    assert [age.formula.split("-")[1] for age in exam.ages] == years
    assert ("stops at 84 mm" in sentences(exam)) == (not years)


def test_the_age_by_crl_comes_first():
    assert methods(alone(90, {"AC": 60}, crl_mm=60))[::3] == [
        "INTERGROWTH-21st 2014 (CRL)",
        "Hadlock 1984 (AC)",
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HC", ["Hadlock 1984 (BPD, HC)", "INTERGROWTH-21st 2016 (HC)"]),
        ("AC", ["Hadlock 1984 (AC)"]),
        ("FL", ["Hadlock 1984 (FL)"]),
    ],
)
def test_one_size_gives_an_age_but_no_weight(name, expected):
    exam = alone(210, {name: SIZES_MM[name]}, edd=DUE)
    assert (methods(exam), exam.weight, reasons(exam)) == (expected, None, ["weight-needs-sizes"])


def test_an_embryo_is_not_said_to_lack_a_weight():
    assert reasons(alone(87, {}, crl_mm=60, edd=DUE)) == []


# Weight


def test_the_weight_takes_the_head_but_not_its_bpd_on_intergrowths_charts():
    weight = alone(210, SIZES_MM).weight
    assert (round(weight.grams, 1), weight.inputs) == (1561.2, ("HC", "AC", "FL"))


def test_on_hadlocks_it_takes_the_bpd_from_outer_to_inner():
    # The head's BPD is 80.11 mm, or 77.42 converted, and the equation gives 1561.9 g for that.
    exam = alone(210, SIZES_MM, "hadlock", edd=DUE)
    assert exam.weight.grams == pytest.approx(1561.9, abs=0.1)
    assert exam.ranks["EFW"].chart.name == "Hadlock 1991, log-normal"
    assert exam.ranks["BPD"].z == pytest.approx((77.42 - 75.73) / 3, abs=0.005)


def test_intergrowths_bpd_is_ranked_as_measured():
    exam = alone(210, SIZES_MM, edd=DUE)
    assert exam.ranks["BPD"].value == exam.sizes["BPD"].value_mm


@pytest.mark.parametrize("chart_set", ["intergrowth", "hadlock"])
def test_with_no_head_there_is_a_weight_but_it_has_no_centile(chart_set):
    exam = alone(210, {"AC": 260, "FL": 58}, chart_set, edd=DUE)
    assert (round(exam.weight.grams, 1), exam.weight.inputs) == (1577.2, ("AC", "FL"))
    assert (list(exam.ranks), reasons(exam)) == (["AC", "FL"], ["weight-chart-needs-head"])


def test_beyond_hadlocks_ages_there_is_no_weight():
    exam = alone(280, {"AC": 440, "FL": 88})
    assert exam.weight is None
    assert "weight-out-of-range" in reasons(exam)


def test_beyond_a_chart_there_is_no_centile_and_that_is_said_once():
    exam = alone(281, {"AC": 350, "HC": 334, "FL": 72}, edd=DUE)
    assert list(exam.ranks) == ["EFW"]
    assert sentences(exam).count("covers 14+0 to 40+0, so it gives no value for 40+1") == 1


# Obstacles


@pytest.mark.parametrize("name", ["HC", "AC", "FL", "CRL"])
def test_any_dating_measure_with_no_majority_stops_age_and_weight(name):
    exam = summarise(images_of(**{name: [50, 70]}))
    assert (exam.ages, exam.flags) == ((), ["check-measurement"])
    assert f"The images of {name} disagree" in sentences(exam)


def test_another_measure_with_none_does_not():
    assert summarise(images_of(HC=[175], HL=[20, 30])).ages


def test_the_most_stated_value_of_a_header_is_the_visits():
    headers = [Header(operator=name) for name in ("a", "b", "b", None, None, None)]
    visit = Visit(tuple(record_of("HC", 175, header=header) for header in headers))
    assert (visit.most_stated("operator"), visit.most_stated("scanner")) == ("b", None)
