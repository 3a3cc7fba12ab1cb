"""The ways in which a small fetus could pass unflagged."""

from dataclasses import replace
from datetime import date

import pytest

from fetometry.exams.assessment import assessed_exams
from fetometry.exams.facts import PatientFacts
from fetometry.export.figures import assessment
from fetometry.formulas.published_charts import DEFAULT_CHARTS, SIZE_CHARTS
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import (
    DUE,
    START,
    alone,
    follow,
    images_of,
    on,
    reasons,
    sentences,
    sizes_at,
    visit_on,
)

CRL_MM = SIZE_CHARTS["intergrowth"]["CRL"].value(0, age_days=84)


def growth_scan(ac_z, *, edd, lmp=None):
    """At 32 weeks, after a CRL that gives START. The scanner's dates count from START too."""
    header = Header(lmp=None if lmp is None else on(lmp).isoformat())
    reports = [ScannerReport(header, edd=on(edd).isoformat())]
    first = visit_on(84, {"CRL": CRL_MM}, reports=reports)
    return follow([first, visit_on(224, sizes_at(224, AC=ac_z), reports=reports)])[1]


@pytest.mark.parametrize(
    ("edd", "source"), [(292, "CRL"), (294, "CRL"), (295, "due date in the scanner's report")]
)
def test_a_scanners_due_date_that_is_the_period_again_counts_as_the_period(edd, source):
    assert growth_scan(-1.6, lmp=12, edd=edd).dating.source == source


def test_a_fetus_that_is_small_by_the_early_scan_is_flagged_and_both_dates_are_given():
    exam = growth_scan(-1.6, edd=292)
    assert exam.ranks["AC"].centile > 25
    assert round(exam.rival_ranks["AC"].z, 1) == -1.6
    assert "below-10th" in exam.flags
    assert f"{on(292)}, is 12 days from that by the CRL, {DUE}" in sentences(exam)


def test_one_that_is_small_by_the_scanners_date_is_flagged_too_but_large_by_the_scan_is_not():
    assert "below-10th" in growth_scan(0, edd=266).flags
    assert "above-90th" not in growth_scan(1.5, edd=268).flags


@pytest.mark.parametrize(("edd", "has_rival"), [(287, False), (288, True)])
def test_the_early_scan_is_a_rival_only_beyond_acogs_threshold(edd, has_rival):
    assert bool(growth_scan(0, edd=edd).dating.rival) == has_rival


def test_a_late_scan_is_no_rival_and_the_users_due_date_has_none():
    reports = [ScannerReport(Header(), edd=on(310).isoformat())]
    assert alone(224, sizes_at(224), reports=reports).dating.rival is None
    assert alone(84, {"CRL": CRL_MM}, edd=on(292)).dating.rival is None


def test_under_the_line_at_the_charts_end_is_still_under_it():
    exam = alone(292, sizes_at(252), edd=DUE)
    assert exam.ranks == {}
    assert "below-10th" in exam.flags
    assert "even for 41+0, where its chart ends" in sentences(exam)


def test_over_the_line_at_the_charts_end_says_nothing():
    exam = alone(292, sizes_at(280, 1.5), edd=DUE)
    assert (exam.flags, assessment(exam.fetus)) == ([], "Not assessed")


@pytest.mark.parametrize(
    ("name", "z", "flags"),
    [("HC", -3.1, ["small-head"]), ("HC", -2.9, []), ("HC", 3.1, ["large-head"]), ("HC", 2.9, []),
     ("FL", -3.1, ["short-femur"]), ("FL", -2.9, []), ("FL", 3.1, [])],
)  # fmt: skip
def test_a_head_or_femur_beyond_three_sd(name, z, flags):
    assert alone(196, {name: sizes_at(196, z)[name]}, edd=DUE).flags == flags


def test_no_flags_is_said_only_where_all_was_judged():
    assert assessment(alone(196, sizes_at(196), edd=DUE).fetus) == "No flags"
    assert assessment(alone(196, sizes_at(196)).fetus) == "Not assessed"
    head = alone(196, {"HC": sizes_at(196)["HC"]}, edd=DUE)
    assert assessment(head.fetus) == "EFW, AC, FL not assessed; no flag on HC"


@pytest.mark.parametrize(
    ("counted", "outlier", "is_checked"), [(-0.5, -2.4, True), (-2.3, 0, True), (0.9, -1.1, False)]
)
def test_an_outlier_that_would_change_a_flag_is_to_be_checked(counted, outlier, is_checked):
    ac_mm, stray_mm = (sizes_at(238, z)["AC"] for z in (counted, outlier))
    records = images_of(AC=[ac_mm, ac_mm + 1, stray_mm])
    (exam,) = follow([replace(visit_on(238, {}, edd=DUE), records=tuple(records))])
    assert len(exam.sizes["AC"].disagreeing) == 1
    assert ("check-measurement" in exam.flags) == is_checked


# Dates that are not on one calendar


@pytest.mark.parametrize(("latest_day", "is_used"), [(on(140), True), (on(139), False)])
def test_a_scan_date_in_the_future_is_named_and_not_used(latest_day, is_used):
    facts = PatientFacts((visit_on(140, sizes_at(140), lmp=START),), latest_day=latest_day)
    (fetus,) = assessed_exams(facts, DEFAULT_CHARTS)[140].fetuses
    assert bool(fetus.ranks) == is_used
    assert (f"{on(140)}, is in the future" in sentences(fetus)) != is_used


def from_files(days_moved, *, shifted=True, in_step=None, z=0.0, **supplied):
    """A scan at 32 weeks whose date was moved, while its period stayed."""
    header = Header(scan_date=on(224 + days_moved).isoformat(), dates_shifted=shifted)
    report = ScannerReport(replace(header, lmp=START.isoformat()), is_in_step=in_step)
    facts = visit_on(224, sizes_at(224, z), header, [report])
    statement = replace(facts.statements[0], values={k: v.isoformat() for k, v in supplied.items()})
    return follow([replace(facts, statements=(statement,))])[0]


@pytest.mark.parametrize("supplied", [{}, {"lmp": START}])
def test_a_period_that_the_anonymiser_left_behind_is_not_used(supplied):
    exam = from_files(18, **supplied)
    assert (exam.dating, exam.flags) == (None, [])
    assert "dates-shifted" in reasons(exam)
    assert "below-10th" in from_files(18, shifted=False, **supplied).flags


def test_nor_is_one_that_the_scanners_own_age_belies_however_small_the_gap():
    exam = from_files(4, shifted=False, in_step=False)
    assert (exam.dating, reasons(exam)[-1]) == (None, "dates-out-of-step")


def test_moved_dates_stand_if_the_size_or_the_scanners_age_fits_or_the_user_gives_both():
    assert from_files(0).ranks
    assert not from_files(0, z=-3).ranks
    assert "below-3rd" in from_files(0, z=-3, in_step=True).flags
    assert "below-3rd" in from_files(40, z=-3, lmp=START, scan_date=date(2026, 8, 13)).flags
