import numpy as np
import pytest

from benchmarks.departments import USUAL_SD, Department
from fetometry.auditing.comparison import Sample, departures

DEPARTMENT = Department((40, 10, 15, 25, 60, 100))
WOMEN = np.arange(200)
USUAL = np.random.default_rng(0).normal(1, 2, 200)


def flags_among(**groups):
    samples = {"AC": {name: Sample.of(*own) for name, own in groups.items()}}
    return {(each.group, each.fault) for each in departures(samples, samples)}


@pytest.mark.parametrize(
    ("planted", "fault"),
    [({"biases": {"AC": 3}}, "bias"), ({"scatters": dict.fromkeys(USUAL_SD, 7)}, "scatter")],
)
def test_a_planted_fault_is_flagged_as_what_it_is(planted, fault):
    rng = np.random.default_rng(0)
    audits = [{(f.group, f.fault) for f in DEPARTMENT.flags(rng, **planted)} for _ in range(40)]
    assert np.mean([flags == {(0, fault)} for flags in audits]) >= 0.85


def test_a_sound_department_with_heavy_tails_and_gross_errors_is_seldom_flagged():
    rng = np.random.default_rng(0)
    assert np.mean([bool(DEPARTMENT.flags(rng)) for _ in range(150)]) <= 0.04


def test_a_group_that_is_too_small_is_not_compared():
    usual = USUAL, WOMEN
    assert not flags_among(a=usual, b=usual, c=(5 * USUAL[:9] + 20, WOMEN[:9]))


def test_a_slip_of_the_keyboard_is_no_scatter_and_hides_no_bias():
    usual = USUAL, WOMEN
    slipped = np.append(USUAL[:29], -160)
    assert not flags_among(a=usual, b=usual, c=(slipped, WOMEN[:30]))
    assert flags_among(a=usual, b=usual, c=(slipped + 3, WOMEN[:30])) == {("c", "bias")}


def test_one_hard_woman_seen_many_times_is_no_scatter():
    usual = USUAL, WOMEN
    hard = np.append(USUAL[:12], 4 * USUAL[12:72]), np.append(WOMEN[:12], [12] * 60)
    assert ("c", "scatter") not in flags_among(a=usual, b=usual, c=hard)


def test_two_who_scatter_do_not_hide_each_other():
    usual = USUAL[:20], WOMEN[:20]
    wide = {"d": (4 * USUAL[20:40] - 3, WOMEN[:20]), "e": (4 * USUAL - 3, WOMEN)}
    assert flags_among(a=usual, b=usual, c=usual, **wide) == {("d", "scatter"), ("e", "scatter")}


def test_of_two_only_the_wider_scatters_and_a_slight_excess_is_no_flag():
    assert flags_among(a=(USUAL, WOMEN), b=(3 * USUAL - 2, WOMEN)) == {("b", "scatter")}
    many = np.tile(USUAL, 20), np.arange(4000)
    assert not flags_among(a=many, b=(1.3 * many[0] - 0.3, many[1]))
