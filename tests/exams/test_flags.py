"""Each flag, just either side of its line."""

from statistics import NormalDist

import pytest

from fetometry.exams.exam import Flag
from fetometry.exams.flags import centile_text
from fetometry.scans.scan import Header
from tests.exams.visits import (
    DUE,
    alone,
    follow,
    images_of,
    sentences,
    sizes_at,
    summarise,
    visit_on,
)

UNDER_3RD = ["below-3rd", "below-10th"]


def at_30_weeks(**sizes_mm):
    return alone(210, sizes_mm, edd=DUE)


def abdomen(day, centile):
    return visit_on(day, {"AC": sizes_at(day, NormalDist().inv_cdf(centile / 100))["AC"]}, edd=DUE)


# Size


@pytest.mark.parametrize(
    ("line_mm", "below", "above"),
    [(230.6, UNDER_3RD, ["below-10th"]), (238.0, ["below-10th"], []), (269.6, [], ["above-90th"])],
)
def test_the_lines_for_ac(line_mm, below, above):
    # INTERGROWTH-21st has a 3rd centile of 230.6 and a median of 253.8, so an SD of 12.33.
    assert at_30_weeks(AC=line_mm - 0.15).flags == below
    assert at_30_weeks(AC=line_mm + 0.15).flags == above


@pytest.mark.parametrize(
    ("sizes_mm", "line_g", "below", "above"),
    [
        ((265, 245, 49.58), 1175, UNDER_3RD, ["below-10th"]),
        ((265, 245, 53.11), 1252, ["below-10th"], []),
        ((290, 265, 58.68), 1649, [], ["above-90th"]),
    ],
)
def test_the_lines_for_weight(sizes_mm, line_g, below, above):
    # The femurs are those with which Hadlock's equation gives INTERGROWTH-21st's published lines.
    hc, ac, fl = sizes_mm
    lighter, heavier = (at_30_weeks(HC=hc, AC=ac, FL=fl + mm) for mm in (-0.1, 0.1))
    assert line_g - 4 < lighter.weight.grams < line_g < heavier.weight.grams < line_g + 4
    assert (lighter.flags, heavier.flags) == (below, above)


def test_a_head_or_a_femur_is_not_judged_by_centiles():
    assert at_30_weeks(HC=258).flags == at_30_weeks(FL=65).flags == []


def test_a_small_ac_is_flagged_though_the_weight_is_normal():
    exam = at_30_weeks(HC=285, AC=237, FL=57)
    assert exam.flags == ["below-10th"]
    assert sentences(exam).startswith("AC is under the 10th")


@pytest.mark.parametrize(
    ("ac", "straddles"), [(223.7, False), (224.1, True), (277.7, True), (278.2, False)]
)
def test_an_acs_interval_straddles_a_line_within_3_percent(ac, straddles):
    # 230.6 / 1.03 is 223.9, and 269.6 / 0.97 is 277.9.
    assert ("straddles" in sentences(at_30_weeks(AC=ac))) == straddles


def test_an_ac_keeps_its_own_interval_beside_a_weight():
    assert "straddles" in sentences(at_30_weeks(HC=285, AC=237, FL=57))


def test_a_weights_interval_is_15_percent_either_way():
    exam = at_30_weeks(HC=284, AC=260, FL=58)
    assert exam.weight.interval_g == pytest.approx((1327.0, 1795.4), abs=0.1)


@pytest.mark.parametrize(("ac", "straddles"), [(215, False), (228, True)])
def test_and_it_is_that_interval_which_straddles(ac, straddles):
    # They weigh 946 and 1026 g, and 1175 / 1.15 is 1022.
    (weight, _) = at_30_weeks(HC=255, AC=ac, FL=49.3).findings
    assert ("straddles" in weight.sentence) == straddles


# Growth


@pytest.mark.parametrize(("days_apart", "flags"), [(1, []), (20, []), (21, ["slowing"])])
def test_slowing_needs_visits_three_weeks_apart(days_apart, flags):
    assert follow([abdomen(196, 85), abdomen(196 + days_apart, 15)])[-1].flags == flags


@pytest.mark.parametrize(("centile", "flags"), [(30.2, []), (29.8, ["slowing"])])
def test_slowing_is_a_fall_of_50_centiles(centile, flags):
    assert follow([abdomen(168, 80), abdomen(224, centile)])[-1].flags == flags


def test_the_fall_is_from_the_highest_earlier_visit():
    exams = follow([abdomen(140, 40), abdomen(168, 85), abdomen(196, 55), abdomen(224, 25)])
    assert [exam.flags for exam in exams] == [[], [], [], ["slowing"]]
    assert "from centile 85 at 24+0 to 25." in sentences(exams[-1])


def test_a_rise_is_not_slowing():
    assert follow([abdomen(168, 15), abdomen(224, 85)])[-1].flags == []


def test_the_weight_can_slow_while_the_ac_does_not():
    first = visit_on(168, sizes_at(168, 1.5, AC=0), edd=DUE)
    later = follow([first, visit_on(224, sizes_at(224, -1.5, AC=0))])[-1]
    assert later.flags == ["slowing"]
    assert sentences(later).startswith("Estimated weight has fallen")


# Measurements to check


@pytest.mark.parametrize(
    ("heads", "abdomens", "is_flagged"),
    [(1, 0, False), (2, 0, False), (3, 0, True), (0, 2, False), (0, 3, True), (1, 1, True)],
)
def test_strays_suggest_another_fetus_if_of_both_views_or_three_of_one(heads, abdomens, is_flagged):
    records = images_of(HC=[175] * 4 + [230] * heads, AC=[150] * 4 + [200] * abdomens)
    assert summarise(records).flags == ["check-measurement"] * is_flagged


def test_one_stray_is_not_enough_where_there_is_only_one_view():
    assert summarise(images_of(HC=[174, 176, 230])).flags == []


def test_twins_are_flagged_with_the_reason_that_they_have_no_weight():
    (finding,) = alone(140, sizes_at(140), header=Header(twins=True)).findings
    assert finding.flag == "multiple"
    assert "No age or weight" in finding.sentence


# How they are shown


def test_findings_come_most_pressing_first():
    later = follow([abdomen(168, 80), abdomen(224, 5)])[-1]
    assert [finding.flag for finding in later.findings] == ["slowing", "below-10th"]
    assert [flag for flag in Flag if not flag.is_on_size] == ["check-measurement", "multiple"]


def test_a_centile_has_a_decimal_near_the_lines():
    centiles = 0.94, 1, 2.94, 12, 12.4, 87.6, 88, 99, 99.06
    assert " ".join(map(centile_text, centiles)) == "<1 1.0 2.9 12.0 12 88 88.0 99.0 >99"
