"""What an exam's several scanner's reports say together, and what that counts for."""

from dataclasses import replace
from itertools import permutations

import pytest

from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import DUE, alone, follow, images_of, reasons, sentences, sizes_at, visit_on

BIOMETRY = ScannerReport(
    Header(lmp="2026-01-01", operator="a", subject="obstetric"),
    {"": {"HC": 261.0, "AC": 225.0, "FL": 51.0}},
    edd=DUE.isoformat(),
    written="20260730 0900",
)
CERVIX = ScannerReport(Header(operator="b"), written="20260730 0930")


def later(sizes_mm=None, **fields):
    fields = {"header": Header(), "written": "20260730 1000"} | fields
    return ScannerReport(values={"": sizes_mm} if sizes_mm else {}, **fields)


def test_no_report_or_one():
    assert (ScannerReport.merged([]), ScannerReport.merged([CERVIX])) == (None, CERVIX)


def test_each_value_is_that_of_the_latest_report_that_has_it_in_any_order():
    revised = later({"AC": 230.0}, edd="2026-10-10")
    header = Header(lmp="2026-01-01", operator="b", subject="obstetric")
    sizes_mm = {"HC": 261.0, "AC": 230.0, "FL": 51.0}
    expected = ScannerReport(header, {"": sizes_mm}, "2026-10-10", revised.written)
    for reports in permutations([BIOMETRY, CERVIX, revised]):
        assert ScannerReport.merged(reports) == expected


def test_a_report_of_only_the_cervix_erases_neither_weight_nor_flag():
    before, after = (alone(210, {}, reports=each) for each in ([BIOMETRY], [BIOMETRY, CERVIX]))
    assert after.fetus == before.fetus
    assert after.weight
    assert "below-3rd" in after.flags


def test_nor_does_a_report_whose_header_names_another_body_part():
    kidneys = later(header=Header(subject="other"))
    assert "below-3rd" in alone(210, {}, reports=[BIOMETRY, kidneys]).flags


def test_twins_in_any_report_leave_no_sizes():
    twins = ScannerReport(Header(twins=True), written="20260730 0800")
    exam = alone(210, {}, reports=[twins, BIOMETRY])
    assert (exam.sizes, exam.sonographer_mm) == ({}, {})
    assert reasons(exam) == ["multiple", "values-of-no-fetus"]


@pytest.mark.parametrize("labels", [("A", ""), ("", "A")])
def test_a_singletons_revision_stands_with_or_without_its_label(labels):
    first = ScannerReport(Header(), {labels[0]: {"HC": 261.0, "AC": 225.0}}, written="1")
    revised = ScannerReport(Header(), {labels[1]: {"AC": 230.0}}, written="2")
    assert alone(210, {}, reports=[revised, first]).sonographer_mm == {"HC": 261, "AC": 230}


def test_items_that_were_not_understood_are_counted_once_in_a_revision():
    reports = [later(unread={"1 99X": 2}), later(unread={"1 99X": 2, "2 99X": 1})]
    assert "(3 in all)" in sentences(alone(210, {}, reports=[BIOMETRY, *reports]))


def test_each_problem_is_named_once_and_stops_nothing():
    reports = [BIOMETRY, later(problem="AC in inches"), later(problem="AC in inches")]
    exam = alone(210, {}, reports=[*reports, later(problem="no date", written="20260730 1100")])
    assert "not used: AC in inches; no date." in sentences(exam)
    assert exam.weight


# The sonographer's sizes


def test_they_stand_in_where_no_image_gave_a_size_but_bpd_does_not():
    exam = alone(210, {}, reports=[BIOMETRY, later({"BPD": 74.0})])
    found = [(size.name, size.value_mm, size.origin) for size in exam.sizes.values()]
    assert found == [("HC", 261, "scanner"), ("AC", 225, "scanner"), ("FL", 51, "scanner")]
    assert reasons(exam) == ["sonographers-sizes"]


def test_each_size_that_the_images_lack_is_theirs():
    exam = alone(210, {"HC": 261}, reports=[BIOMETRY], edd=DUE)
    origins = [exam.sizes[name].origin for name in ("HC", "AC", "FL")]
    assert origins == ["automatic", "scanner", "scanner"]
    assert "No image gave AC, FL" in sentences(exam)
    assert "below-3rd" in exam.flags


def test_theirs_stands_in_for_images_with_no_majority_which_are_still_to_be_checked():
    records = images_of(AC=[190, 270])
    facts = replace(visit_on(210, {}, reports=[BIOMETRY]), records=tuple(records))
    (exam,) = follow([facts])
    assert (exam.sizes["AC"].value_mm, len(exam.sizes["AC"].disagreeing)) == (225, 2)
    assert {"below-3rd", "check-measurement"} <= set(exam.flags)


@pytest.mark.parametrize(
    ("theirs", "origin", "flag"), [(42.5, "automatic", "short-femur"), (55, "scanner", None)]
)
def test_a_doubted_femur_counts_if_the_sonographer_agrees_and_else_gives_way(theirs, origin, flag):
    exam = alone(210, sizes_at(210) | {"FL": 42}, reports=[later({"FL": theirs})], edd=DUE)
    assert (exam.sizes["FL"].origin, exam.sizes["FL"].in_doubt) == (origin, False)
    assert ("short-femur" in exam.flags) == bool(flag)
    assert "check-measurement" in exam.flags


def test_the_users_crl_comes_before_calipers_and_calipers_before_the_scanners():
    reports = [later({"CRL": 60.0})]
    assert alone(87, {"CRL": 61}, reports=reports).sizes["CRL"].value_mm == 61
    exam = alone(87, {"CRL": 61}, reports=reports, crl_mm=50)
    size = exam.sizes["CRL"]
    assert (size.name, size.value_mm, size.origin, exam.flags) == ("CRL", 50, "user", [])


@pytest.mark.parametrize(
    ("theirs", "differs"), [(242, True), (243, False), (257, False), (258, True)]
)
def test_one_outside_our_interval_is_to_be_checked(theirs, differs):
    # Made records have an interval of 3%: here 242.5 to 257.5 mm.
    exam = alone(210, sizes_at(210) | {"AC": 250}, reports=[later({"AC": theirs})])
    assert exam.flags == ["check-measurement"] * differs


@pytest.mark.parametrize(("gap_mm", "differs"), [(-6, True), (-4, False), (2, False), (3, True)])
def test_their_bpd_may_be_by_either_convention(gap_mm, differs):
    # At 79 mm our interval is 2.4 mm either way, and outer to inner is 2.7 mm less.
    sizes = sizes_at(210)
    ours = alone(210, sizes).sizes["BPD"].value_mm
    exam = alone(210, sizes, reports=[later({"BPD": ours + gap_mm})])
    assert exam.flags == ["check-measurement"] * differs
