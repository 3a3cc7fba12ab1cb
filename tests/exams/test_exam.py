from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import obstetrics as ob
from fetometry.exams.supplied import Supplied
from fetometry.scans.scan import Header
from tests.exams.visits import summarise
from tests.helpers import record_of

TWENTY_WEEKS = Supplied(lmp=date(2026, 1, 1), scan_date=date(2026, 5, 21))


def exam_of(hc=(174, 175, 176), ac=(148, 150, 153), fl=(32, 32.5, 33)):
    return [
        record_of(name, mm, place)
        for name, sizes in (("HC", hc), ("AC", ac), ("FL", fl))
        for place, mm in enumerate(sizes)
    ]


def test_a_full_exam_uses_medians_and_the_converted_bpd():
    exam = summarise(exam_of(), dates=TWENTY_WEEKS)
    inner = ob.bpd_outer_to_inner(exam.sizes["BPD"].value_mm)
    assert exam.ages == (
        ob.hadlock_age(bpd_outer_inner_mm=inner, hc_mm=175, ac_mm=150, fl_mm=32.5),
        ob.intergrowth_age(hc_mm=175, fl_mm=32.5),
    )
    assert exam.weight.grams == ob.hadlock_weight_g(hc_mm=175, ac_mm=150, fl_mm=32.5)
    assert exam.ranks["EFW"].chart.name == "INTERGROWTH-21st 2020"
    assert (exam.age_by_dates_days, exam.redating, exam.notes) == (140, None, ())


def test_hadlock_charts_get_their_own_weight_formula_and_bpd():
    exam = summarise(exam_of(), dates=TWENTY_WEEKS, chart_set="hadlock")
    assert exam.weight.method == "Hadlock 1985 (BPD, HC, AC, FL)"
    assert exam.ranks["BPD"].value == ob.bpd_outer_to_inner(exam.sizes["BPD"].value_mm)


@given(
    st.sampled_from([("HC", 175), ("AC", 150), ("FL", 32.5)]),
    st.floats(0.5, 0.88) | st.floats(1.13, 2),
)
def test_one_wrong_measurement_changes_nothing(measure, factor):
    name, mm = measure
    planted = record_of(name, mm * factor, 9)
    exam = summarise([planted, *exam_of()])
    assert exam.ages == summarise(exam_of()).ages
    assert exam.sizes[name].left_out == ((planted, "outlier"),)


def test_duplicates_count_once():
    copies = [record_of("HC", 200, 9, digest=f"saved again {n}") for n in range(4)]
    assert summarise(exam_of() + copies).sizes["HC"].value_mm == 175


@pytest.mark.parametrize(
    ("records", "why"),
    [
        (exam_of(hc=(164, 186)), "no majority"),
        (exam_of(hc=(), ac=(), fl=range(20, 70, 2)), "no majority"),
        (exam_of(hc=(), ac=(), fl=(31, 31.5, 32, 32.2, 32.5, 33, 45, 60, 61, 70)), "no majority"),
        (exam_of(ac=(280,)), "cannot belong to one fetus"),
        ([*exam_of(), record_of("HC", 175, 9, header=Header(twins=True))], "twins"),
    ],
)
def test_everything_is_shown_but_no_age_or_weight(records, why):
    exam = summarise(records, dates=TWENTY_WEEKS)
    assert (exam.ages, exam.weight, exam.ranks) == ((), None, {})
    assert why in exam.notes[0].sentence
    # Twins' images would give one fetus the sizes of two.
    assert ("FL" in exam.sizes) == ("multiple" not in exam.flags)


def test_the_femur_is_the_longest_group_even_if_outnumbered():
    assert summarise(exam_of(fl=(28, 28.2, 28.5, 32, 33))).sizes["FL"].value_mm == 32.5


def test_two_femurs_beat_seven_shorter_bones():
    shorter = (27.5, 27.8, 28, 28.2, 29, 29.3, 29.5)
    assert summarise(exam_of(fl=(*shorter, 32.5, 33))).sizes["FL"].value_mm == 32.75


def test_a_femur_far_from_the_head_waits_for_review():
    records = exam_of(fl=(20,))
    exam = summarise(records)
    assert (exam.sizes["FL"].value_mm, exam.weight) == (20, None)
    assert exam.sizes["FL"].in_doubt
    assert exam.ages[0].method == "Hadlock 1984 (BPD, HC, AC)"
    reviewed = summarise([*records[:-1], replace(records[-1], review="accepted")])
    assert reviewed.weight.grams == ob.hadlock_weight_g(hc_mm=175, ac_mm=150, fl_mm=20)


def test_a_femur_that_only_the_other_charts_allow_counts_but_is_to_be_checked():
    exam = summarise(exam_of(fl=(24,)))
    assert exam.weight
    assert exam.flags == ["check-measurement"]


def test_a_reviewed_image_takes_the_place_of_unreviewed_ones():
    assert (
        summarise([*exam_of(), record_of("HC", 160, 9, review="corrected")]).sizes["HC"].value_mm
        == 160
    )


def test_centiles_need_dates_from_outside_and_the_day_of_the_scan():
    for dates in (
        Supplied(),
        Supplied(lmp=date(2026, 1, 1)),
        replace(TWENTY_WEEKS, lmp=date(2026, 6, 1)),
    ):
        exam = summarise(exam_of(), dates=dates)
        assert exam.ages
        assert not exam.ranks
        assert exam.notes
    header = Header(scan_date="2026-05-21", lmp="2026-01-01")
    assert (
        summarise([replace(record, header=header) for record in exam_of()]).age_by_dates_days == 140
    )


def test_redating_is_suggested_and_not_applied():
    exam = summarise(exam_of(), dates=replace(TWENTY_WEEKS, lmp=date(2026, 1, 15)))
    assert "10-day threshold" in exam.redating
    assert exam.age_by_dates_days == 126
    assert exam.ranks["HC"].centile > 99


def test_a_supplied_crl_dates_the_exam():
    assert summarise([], Supplied(crl_mm=60)).ages[0] == ob.intergrowth_crl_age(60)
    assert "crl-too-long" in dict(summarise([], Supplied(crl_mm=90)).notes)
    assert not summarise(exam_of(), Supplied(crl_mm=30)).ages
