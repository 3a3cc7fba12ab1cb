"""A clinician finds a patient in the index, reads her report, and goes on to her other visits."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

import fetometry
from fetometry.exams.flags import centile_text
from fetometry.formulas.ranges import weeks_and_days
from tests.clinic import START, files_holding, own_report, report_file, study
from tests.exams.visits import sizes_at
from tests.review.driving import choose_in, type_in

HER = {"PatientName": "PLANTÉD^<b>ZOË", "SpecificCharacterSet": "ISO_IR 192"}
SCREENS = {"laptop": (1366, 660), "tablet": (820, 1100), "phone": (390, 760)}


def write_clinic(folder):
    for day, z in ((140, 0.5), (196, 0), (238, -2.2)):
        report_file(folder / f"a{day}.dcm", sizes_at(day, z), study(day, "MRN77", **HER), lmp=START)
    report_file(folder / "b.dcm", sizes_at(210), study(210, "MRN88"), lmp=START)
    report_file(folder / "c.dcm", sizes_at(211), study(211, "MRN99"))
    return folder


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    fetometry.report(write_clinic(folder / "in"), folder / "out", identify=True, dicom=True)
    return folder / "out"


@pytest.fixture
def index(browser, named):
    page = browser.new_page()
    page.goto((named / "index.html").as_uri())
    yield page
    page.close()


@pytest.mark.parametrize("typed", ["mrn77", "zoe, planted"])
def test_she_is_found_by_her_id_or_her_name(index, typed):
    type_in(index.locator("#search"), typed)
    expect(index.locator("#shown")).to_have_text("Showing 3 of 3")
    expect(index.locator(".patient").first).to_contain_text("PLANTÉD <b>ZOË")


def test_the_index_names_her_only_while_it_is_asked_to_and_until_she_is_forgotten(tmp_path, out):
    scans = write_clinic(tmp_path / "in")
    fetometry.report(scans, out, identify=True)
    fetometry.forget(out, patient="MRN88")
    assert ("index.html" in files_holding(out, "MRN77"), files_holding(out, "MRN88")) == (True, [])
    fetometry.report(scans, out)
    assert "index.html" not in files_holding(out, "MRN", "PLANT", "ACC1")


def test_after_back_the_filters_apply_what_they_show(index):
    choose_in(index.locator("#flag"), "Under the 3rd centile")
    type_in(index.locator("#search"), "mrn7")
    index.get_by_role("link", name="exam-0003").click()
    index.go_back()
    expect(index.locator("#search")).to_have_value("mrn7")
    expect(index.locator("#flag")).to_have_value("below-3rd")
    expect(index.locator("#shown")).to_have_text("Showing 1 of 1")
    index.get_by_role("link", name="pregnancy-0001").click()
    expect(index.locator("#shown")).to_have_text("Showing 3 of 3")
    index.go_back()
    expect(index.locator("#shown")).to_have_text("Showing 1 of 1")


def test_exams_that_were_not_assessed_say_so_and_can_be_listed(index):
    choose_in(index.locator("#flag"), "Not assessed")
    expect(index.locator("#rows tr")).to_have_count(1)
    expect(index.locator("#rows")).to_contain_text("MRN99")
    expect(index.locator("#rows")).to_contain_text("Not assessed")


def test_a_report_leads_to_her_other_visits_and_back_to_the_index(index):
    index.get_by_role("link", name="exam-0001").click()
    expect(index.locator("#visits tr:has(td)")).to_have_count(3)
    index.get_by_role("link", name="exam-0003").click()
    expect(index.locator("#visits .this")).to_contain_text("Under the 3rd")
    index.get_by_role("link", name="All exams").click()
    expect(index.locator("#shown")).to_have_text("Showing 5 of 5")


@pytest.mark.parametrize("screen", SCREENS)
def test_the_first_screen_has_age_weight_trend_and_flags(index, named, screen):
    width, height = SCREENS[screen]
    index.set_viewport_size({"width": width, "height": height})
    index.goto((named / "reports/exam-0003.html").as_uri())
    expect(index.locator(".headline")).to_contain_text("By the LMP in the scanner's report")
    assert index.locator(".trend").inner_text().count("→") == 2
    for part in (".headline", ".findings .below-3rd", ".findings .slowing"):
        expect(index.locator(part)).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("screen", SCREENS)
def test_no_column_of_the_index_is_off_the_screen(index, screen):
    width, height = SCREENS[screen]
    index.set_viewport_size({"width": width, "height": height})
    assert index.evaluate("document.documentElement.scrollWidth") <= width


@given(st.floats(0, 100), st.floats(60, 300))
@settings(max_examples=300, derandomize=True)
def test_a_tables_rounded_value_has_the_text_of_the_value_itself(centile, days):
    for near in (centile, round(centile) + 0.47, round(centile) + 0.53):
        assert centile_text(round(near, 1)) == centile_text(near)
    for near in (days, round(days) + 0.47, round(days) + 0.53):
        assert weeks_and_days(round(near, 1)) == weeks_and_days(near)


def test_a_study_with_only_a_scanners_report_gets_ours(named):
    report = own_report(named, {"exam_code": "exam-0004"})
    assert (report.PatientID, report.StudyInstanceUID) == ("MRN88", study(210)["StudyInstanceUID"])
