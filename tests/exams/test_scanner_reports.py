"""What an exam's several scanner's reports say together, and what that counts for."""

from itertools import permutations

import pytest

from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import DUE, alone, reasons, sentences, sizes_at

BIOMETRY = ScannerReport(
    Header(lmp="2026-01-01", operator="a", subject="obstetric"),
    {"HC": 261.0, "AC": 225.0, "FL": 51.0},
    edd=DUE.isoformat(),
    written="20260730 0900",
)
CERVIX = ScannerReport(Header(operator="b"), written="20260730 0930")


def later(sizes_mm=None, **fields):
    fields = {"header": Header(), "written": "20260730 1000"} | fields
    return ScannerReport(sizes_mm=sizes_mm or {}, **fields)


def test_no_report_or_one():
    assert (ScannerReport.merged([]), ScannerReport.merged([CERVIX])) == (None, CERVIX)


def test_each_value_is_that_of_the_latest_report_that_has_it_in_any_order():
    revised = later({"AC": 230.0}, edd="2026-10-10")
    header = Header(lmp="2026-01-01", operator="b", subject="obstetric")
    sizes_mm = {"HC": 261.0, "AC": 230.0, "FL": 51.0}
    expected = ScannerReport(header, sizes_mm, "2026-10-10", revised.written)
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
    merged = ScannerReport.merged([twins, BIOMETRY])
    assert (merged.header.twins, merged.sizes_mm) == (True, {})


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


def test_beside_an_images_size_only_their_crl_counts():
    exam = alone(87, {"HC": 75}, reports=[later({"CRL": 60.0, "AC": 60.0})])
    assert list(exam.sizes) == ["HC", "BPD", "OFD", "CRL"]
    assert "sonographers-sizes" not in reasons(exam)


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
