"""Whether sizes suit each other, and what follows for a femur or for rival images."""

from dataclasses import replace

import pytest
from scipy.optimize import brentq

from fetometry.exams.proportions import misfit
from fetometry.exams.supplied import Supplied
from tests.exams.visits import (
    DUE,
    alone,
    images_of,
    on,
    reasons,
    sentences,
    sizes_at,
    summarise,
)

# Hadlock's means at 30 weeks.
MEANS_MM = {"HC": 284.4, "AC": 260.18, "FL": 58.4}
# A step of one SD that no change of age can explain: C n / sqrt(n C n), where n is square to the
# weekly growth (8.72, 10.11 and 2.23 mm), and C has Hadlock's SDs, correlated at 0.4, and our error.
HEAD_AND_FEMUR = {"HC": -5.209, "FL": 2.167}
HEAD_AND_ABDOMEN = {"HC": -5.211, "AC": 9.972}


def apart(step, sds):
    return {name: MEANS_MM[name] + sds * mm for name, mm in step.items()}


def dated(age_days):
    return Supplied(edd=DUE, scan_date=on(age_days))


@pytest.mark.parametrize("step", [HEAD_AND_FEMUR, HEAD_AND_ABDOMEN])
@pytest.mark.parametrize("sds", [0, 1, -1])
def test_misfit_is_in_standard_deviations(step, sds):
    assert misfit(apart(step, sds), "hadlock") == pytest.approx(abs(sds), abs=0.002)


def test_dates_count_with_an_sd_of_a_week():
    # At 29 weeks a femur's SD of 3.25 mm is 9.9 days' growth, and 14 / sqrt(9.9² + 7²) is 1.15.
    assert misfit({"FL": 58.4}, "hadlock", age_days=196) == pytest.approx(1.15, abs=0.01)
    assert misfit({"HC": 284.4, "FL": 58.4}, age_days=168) > 3


@pytest.mark.parametrize(
    ("chart_set", "day"),
    [("intergrowth", 98), ("intergrowth", 280), ("hadlock", 84), ("hadlock", 294)],
)
def test_a_median_fetus_of_either_set_fits_at_both_ends_of_its_range(chart_set, day):
    assert misfit(sizes_at(day, chart_set=chart_set), age_days=day) < 1e-6


# Out of proportion


@pytest.mark.parametrize(("sds", "flags"), [(3.6, []), (3.8, ["check-measurement"])])
def test_two_sizes_over_3_7_sd_apart_are_to_be_checked(sds, flags):
    assert alone(210, apart(HEAD_AND_ABDOMEN, sds), "hadlock").flags == flags


@pytest.mark.parametrize(
    ("odd", "z", "others"),
    [("HC", -6, "AC and FL"), ("AC", 6, "HC and FL"), ("FL", 7, "HC and AC")],
)
def test_the_odd_one_of_three_is_named(odd, z, others):
    sizes = sizes_at(210, **{odd: z})
    records = images_of(**{name: [mm] for name, mm in sizes.items()})
    exam = summarise([replace(record, review="accepted") for record in records])
    assert f"{odd} is far out of proportion to {others};" in sentences(exam)


def test_a_fetus_too_young_for_the_chosen_charts_is_judged_on_the_others():
    assert alone(86, sizes_at(86, chart_set="hadlock")).flags == []


@pytest.mark.parametrize(("ac", "is_refused"), [(203, False), (205, True)])
def test_sizes_whose_ages_differ_by_a_quarter_are_not_one_fetuss(ac, is_refused):
    # By Hadlock 1984 the head is of 19.96 weeks, and the abdomens of 24.91 and 25.09.
    exam = alone(140, {"HC": 174.3, "AC": ac})
    assert ("not-one-fetus" in reasons(exam), not exam.ages) == (is_refused, is_refused)


@pytest.mark.parametrize(
    "sizes", [{"AC": 150, "FL": 58}, {"FL": 33, "CRL": 53.5}, {"AC": 150, "CRL": 53.5}]
)
def test_with_no_head_the_femur_counts_in_that(sizes):
    exam = alone(140, sizes)
    assert (reasons(exam)[0], exam.flags) == ("not-one-fetus", ["check-measurement"])


def test_the_refusal_gives_each_sizes_age():
    assert "(AC 20+2, FL 30+2)" in sentences(alone(140, {"AC": 150, "FL": 58}))


# A femur in doubt


@pytest.mark.parametrize(("sds", "in_doubt"), [(2.75, False), (2.85, True)])
def test_a_femur_over_2_8_sd_from_its_head_is_in_doubt(sds, in_doubt):
    exam = alone(210, apart(HEAD_AND_FEMUR, sds))
    assert exam.sizes["FL"].in_doubt == ("femur-in-doubt" in reasons(exam)) == in_doubt
    assert ("FL" not in exam.age.inputs) == in_doubt
    assert "check-measurement" in exam.flags or not in_doubt


@pytest.mark.parametrize(("fl", "in_doubt"), [(64.35, False), (64.45, True)])
def test_the_abdomen_and_the_dates_support_a_femur_within_2_sd(fl, in_doubt):
    # Hadlock's mean is 58.4 mm, and his SD 3.
    assert alone(210, {"HC": 260, "AC": 270, "FL": fl}, edd=DUE).sizes["FL"].in_doubt == in_doubt


@pytest.mark.parametrize(("ac", "in_doubt"), [(242.8, False), (243.3, True)])
def test_or_a_short_one_where_the_abdomen_is_under_the_10th_centile_too(ac, in_doubt):
    # Hadlock's 10th centile is 260.18 - 1.28 x 13.4, or 243.03 mm.
    assert alone(210, {"HC": 295, "AC": ac, "FL": 49}, edd=DUE).sizes["FL"].in_doubt == in_doubt


@pytest.mark.parametrize("abdomen", [{}, {"AC": 195}])
def test_the_dates_are_not_enough_without_an_abdomen_that_suits(abdomen):
    assert alone(210, {"HC": 250, "FL": 63} | abdomen, edd=DUE).sizes["FL"].in_doubt


def test_a_femur_that_fits_the_head_comes_before_a_longer_group():
    exam = summarise(images_of(HC=[175], FL=[32, 32.4, 33, 44, 44.5]))
    assert (exam.sizes["FL"].value_mm, exam.sizes["FL"].in_doubt) == (32.4, False)


def test_and_a_group_that_fits_comes_before_a_lone_bone_that_does():
    exam = summarise(images_of(HC=[175], FL=[30, 30.2, 30.4, 30.6, 34, 44, 44.5]))
    assert exam.sizes["FL"].value_mm == pytest.approx(30.3)


def test_of_two_lone_bones_the_head_chooses_the_longer_that_fits():
    assert summarise(images_of(FL=[29, 33])).sizes["FL"].value_mm is None
    for values in ([29, 33], [33, 44]):
        assert summarise(images_of(HC=[175], FL=values)).sizes["FL"].value_mm == 33


# Rival images


def chosen(dates=None, **sizes_mm):
    return summarise(images_of(**sizes_mm), dates).sizes["HC"].value_mm


def test_two_witnesses_choose_between_rivals_and_the_dates_are_one():
    assert chosen(HC=[175, 230], AC=[150], FL=[32]) == 175
    assert chosen(dated(140), HC=[175, 230], AC=[150]) == 175
    assert chosen(dated(175), HC=[175, 230], AC=[200]) == 230
    assert chosen(HC=[175, 230], AC=[150]) is None
    assert chosen(dated(140), HC=[175, 230]) is None


def test_they_do_not_where_both_fit_or_neither_does():
    assert chosen(HC=[168, 182], AC=[150], FL=[32]) is None
    assert chosen(HC=[240, 300], AC=[150], FL=[32]) is None
    assert chosen(HC=[168, 182, 300, 301, 169, 183], AC=[150], FL=[32]) is None


def head_that_is(sds):
    """So far from a mean femur and the dates at 30 weeks; too small where `sds` is negative."""

    def excess(hc):
        return misfit({"HC": hc, "FL": 58.4}, age_days=210) - abs(sds)

    return brentq(excess, 284.4, 400 if sds > 0 else 100)


@pytest.mark.parametrize(("sds", "is_chosen"), [(3.95, True), (4.05, False)])
def test_the_better_must_fit_within_4_sd(sds, is_chosen):
    heads = [head_that_is(-sds), 150]
    assert bool(chosen(dated(210), HC=heads, FL=[58.4])) == is_chosen


@pytest.mark.parametrize(("lead", "is_chosen"), [(5.9, False), (6.1, True)])
def test_and_be_20_times_as_likely_as_every_other(lead, is_chosen):
    # The likelihood is exp(-SD² / 2), and exp(6 / 2) is 20.
    better, rival = head_that_is(1.5), head_that_is(-((1.5**2 + lead) ** 0.5))
    heads = [better - 0.1, better + 0.1, rival, 150]
    assert bool(chosen(dated(210), HC=heads, FL=[58.4])) == is_chosen


def test_nothing_is_chosen_where_most_images_would_be_strays():
    assert chosen(HC=[174, 176, 230, 300], AC=[150], FL=[32]) == 175
    assert chosen(HC=[175, 230, 300], AC=[150], FL=[32]) is None


def test_the_images_that_lose_are_outliers_and_a_duplicate_stays_one():
    stray, head, *rest = images_of(HC=[120, 175], AC=[150], FL=[32])
    sizes = summarise([stray, head, head, *rest]).sizes
    assert sizes["HC"].left_out == ((head, "duplicate"), (stray, "outlier"))
    assert (sizes["BPD"].used, sizes["BPD"].left_out) == ((head,), sizes["HC"].left_out)
