from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import DUE, START, alone, follow, sizes_at, visit_on
from tests.helpers import record_of


def said(exam):
    return " ".join(finding.sentence for finding in exam.findings)


def test_a_normal_fetus_has_no_flag():
    assert alone(224, sizes_at(224), edd=DUE).flags == []


def test_a_small_fetus_with_a_due_date_is_flagged_and_never_re_dated():
    exam = alone(224, sizes_at(224, -2.5), edd=DUE)
    assert (exam.flags, exam.redating) == (["below-3rd", "below-10th"], None)


@pytest.mark.parametrize(("z", "word"), [(-3.2, "small"), (3.5, "large")])
def test_against_a_last_period_size_is_said_before_dates(z, word):
    advice = alone(182, sizes_at(182, z), lmp=START).redating
    assert advice.index(f"may be {word}") < advice.index("dates may also be wrong")
    assert "re-dating" not in advice


def test_a_later_visit_never_questions_dates_that_the_first_supported():
    first, later = follow(
        [visit_on(140, sizes_at(140, 0.7), lmp=START), visit_on(224, sizes_at(196))]
    )
    assert (first.redating, later.redating) == (None, None)
    assert later.flags[:2] == ["below-3rd", "slowing"]
    assert [ranks["AC"].age_days for ranks in later.earlier] == [140]


def test_a_flag_says_when_the_interval_straddles_its_line():
    assert "straddles" in said(alone(224, sizes_at(224, -1.4), edd=DUE))
    assert "straddles" not in said(alone(224, sizes_at(224, -4.5), edd=DUE))


def test_a_short_femur_that_dates_and_abdomen_support_counts():
    sizes = sizes_at(224, HC=0.8, AC=-2.4, FL=-3)
    assert alone(224, sizes).sizes["FL"].in_doubt
    exam = alone(224, sizes, edd=DUE)
    assert "FL" in exam.weight.inputs
    assert "below-3rd" in exam.flags


def test_one_size_far_from_the_others_is_to_be_checked():
    exam = alone(168, sizes_at(168, AC=-4.7), edd=DUE)
    assert "check-measurement" in exam.flags
    assert "AC is far out of proportion" in said(exam)


def test_the_rest_of_the_exam_decides_against_a_stray_head():
    visit = visit_on(140, sizes_at(140), edd=DUE)
    stray = record_of("HC", 290, 9)
    (exam,) = follow([replace(visit, records=(*visit.records, stray))])
    assert exam.sizes["HC"].left_out == ((stray, "outlier"),)
    assert exam.weight == follow([visit])[0].weight


def test_a_folder_of_two_fetuses_is_to_be_checked():
    other = [record_of(name, mm, 9) for name, mm in sizes_at(224).items()]
    visit = visit_on(140, sizes_at(140), edd=DUE)
    (exam,) = follow([replace(visit, records=(*visit.records, *other))])
    assert (exam.flags, exam.weight) == (["check-measurement"], None)


def test_another_body_part_has_no_age_and_is_no_visit():
    exam = alone(140, sizes_at(140), header=Header(subject="other"))
    assert (exam.ages, exam.pregnancy_code) == ((), None)


def test_twins_named_at_one_visit_are_twins_at_all():
    visits = visit_on(140, sizes_at(140), Header(twins=True)), visit_on(196, sizes_at(196))
    assert [(exam.flags, exam.weight) for exam in follow(visits)] == [(["multiple"], None)] * 2


def test_a_due_date_comes_before_a_crl_and_a_crl_before_a_last_period():
    def source(**supplied):
        visits = [visit_on(87, {}, crl_mm=60), visit_on(196, sizes_at(196), **supplied)]
        return {exam.dating.source for exam in follow(visits)}

    assert source(edd=DUE) == {"due date"}
    assert source(lmp=START) == source() == {"CRL"}


def test_a_last_period_that_the_first_scan_refutes_is_not_used_and_is_named():
    early = visit_on(126, sizes_at(126), lmp=START - timedelta(21))
    _, later = follow([early, visit_on(224, sizes_at(224))])
    assert later.dating.source == "first scan"
    assert abs(later.age_by_dates_days - 224) <= 4
    assert "period-not-used" in dict(later.notes)


@given(st.integers(100, 270), st.integers(40, 900), st.integers(100, 270))
def test_her_next_pregnancy_is_another(last_age, pause, next_age):
    first = visit_on(last_age, sizes_at(last_age), edd=DUE)
    second = visit_on(last_age + pause + next_age, sizes_at(next_age))
    before, after = follow([second, first])
    assert before.pregnancy_code != after.pregnancy_code
    assert (after.dating, after.earlier) == (None, ())


@given(st.integers(100, 180), st.integers(7, 95), st.floats(-4, 3))
def test_however_it_grows_a_pregnancy_stays_one(first_age, gap, z):
    age = first_age + gap
    exams = follow([visit_on(first_age, sizes_at(first_age)), visit_on(age, sizes_at(age, z))])
    assert len({exam.pregnancy_code for exam in exams}) == 1


def test_a_sonographers_size_beyond_our_interval_is_flagged():
    sizes = sizes_at(196)
    agreeing = ScannerReport(Header(), {"": sizes})
    assert alone(196, sizes, reports=[agreeing], edd=DUE).flags == []
    differing = ScannerReport(Header(), {"": sizes | {"AC": sizes["AC"] * 1.2}})
    exam = alone(196, sizes, reports=[differing], edd=DUE)
    assert "The sonographer's AC" in said(exam)
    assert exam.sizes["AC"].value_mm == pytest.approx(sizes["AC"], abs=0.01)


def test_a_study_with_only_a_report_is_a_visit():
    report = ScannerReport(Header(), {"": {"CRL": 60}})
    first, later = follow([visit_on(87, {}, reports=[report]), visit_on(196, sizes_at(196))])
    assert (first.pregnancy_code, later.dating.source) == (later.pregnancy_code, "CRL")
