"""A patient's visits, from DICOM files to exams.csv, her reports and the index."""

from datetime import timedelta

import pydicom
import pytest

import fetometry
from fetometry.export.exam_index import index_entry, render_index
from fetometry.scans.own_objects import is_own
from fetometry.scans.simulated_dicom import scanner_image, scanner_report
from fetometry.scans.structured_reports import scanner_report_in
from tests.exams.visits import START
from tests.helpers import csv_rows, simulated
from tests.review.driving import choose_in, type_in

PHONE = {"width": 390, "height": 800}


def study(day):
    return {
        "PatientID": "P7",
        "PatientName": "PLANTED^<b>NAME",
        "StudyInstanceUID": f"1.2.3.{day}",
        "StudyDate": f"{START + timedelta(day):%Y%m%d}",
    }


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A CRL that only the scanner reports, and then a fetus of 20 weeks' size at 22 weeks."""
    folder = tmp_path_factory.mktemp("clinic")
    (folder / "in").mkdir()
    datasets = {
        "early": scanner_report({"CRL": 60}, study(87)),
        "later": scanner_report({"HC": 150}, study(154)),
    }
    for view in ("head", "abdomen", "femur"):
        scan = simulated(view)
        datasets[view] = scanner_image(scan.pixels, scan.mm_per_px, 0, study(154), view)
    for name, dataset in datasets.items():
        dataset.save_as(folder / "in" / name, enforce_file_format=True)
    fetometry.report(folder / "in", output=folder / "out", dicom=True)
    return folder


def visits_in(results):
    return sorted(csv_rows(results / "exams.csv"), key=lambda row: row["visit"])


def test_visits_are_linked_dated_once_and_flagged(clinic):
    early, later = visits_in(clinic / "out")
    assert early["pregnancy_code"] == later["pregnancy_code"] == "pregnancy-0001"
    assert (later["dates_source"], later["dates_edd"]) == ("CRL", early["dates_edd"])
    assert later["edd_by_this_scans_size"] > later["dates_edd"]
    assert later["flags"] == "below-3rd;below-10th;check-measurement"
    assert float(later["sonographer_hc_mm"]) == 150


def test_our_own_report_reads_back_and_is_never_the_sonographers(clinic, tmp_path):
    later = visits_in(clinic / "out")[1]
    written = map(pydicom.dcmread, (clinic / "out/reports" / later["exam_code"]).iterdir())
    (ours,) = (dataset for dataset in written if dataset.Modality == "SR")
    assert is_own(ours)
    sizes = scanner_report_in(ours).sizes_mm
    assert sizes == pytest.approx(
        {name: float(later[f"{name.lower()}_mm"]) for name in sizes}, abs=0.051
    )
    assert sizes.keys() >= {"HC", "BPD", "AC", "FL"}

    ours.save_as(tmp_path / "ours.dcm")
    fetometry.report([clinic / "in/head", tmp_path / "ours.dcm"], output=tmp_path / "out")
    (again,) = csv_rows(tmp_path / "out/exams.csv")
    assert (again["sonographer_hc_mm"], again["ac_mm"]) == ("", "")


def test_a_report_says_whose_it_is_only_when_asked(clinic, tmp_path):
    assert not any("PLANTED" in page.read_text() for page in (clinic / "out").rglob("*.html"))
    fetometry.report(clinic / "in/head", output=tmp_path, identify=True)
    page = (tmp_path / "reports/exam-0001.html").read_text()
    assert ("PLANTED" in page, "<b>NAME" in page) == (True, False)


def test_on_a_phone_nothing_is_cut_off_and_charts_can_be_read(clinic, browser):
    page = browser.new_page(viewport=PHONE)
    for name in ("index.html", visits_in(clinic / "out")[1]["report"]):
        page.goto((clinic / "out" / name).as_uri())
        overflowing = """all => all.filter(each => each.getBoundingClientRect().right > 391
            || each.scrollWidth > each.clientWidth + 1 && each.clientWidth).map(each => each.outerHTML)"""
        assert page.eval_on_selector_all("td, p, h1, svg, img, section", overflowing) == []
    heights = "all => all.map(each => each.getBoundingClientRect().height)"
    assert min(page.eval_on_selector_all("svg text", heights)) >= 10
    assert "--" not in page.inner_text("body")


def test_the_index_of_10000_exams_leads_with_flags_and_sorts_and_searches(browser, tmp_path):
    rows = [
        {"exam_code": f"exam-{n:04d}", "visit": 1, "efw_g": 500 + n, "flags": ""}
        for n in range(10_000)
    ]
    rows[7000]["flags"] = "below-3rd"
    (tmp_path / "index.html").write_text(
        render_index([index_entry(row, {}) for row in rows]), encoding="utf-8"
    )
    page = browser.new_page()
    page.goto((tmp_path / "index.html").as_uri())
    first_row = page.locator("tbody tr").first
    assert "exam-7000" in first_row.inner_text()
    for _ in range(2):
        page.locator("th").get_by_text("Weight", exact=True).click()
    assert "exam-9999" in first_row.inner_text()
    choose_in(page.locator("#flag"), "Any flag")
    assert page.inner_text("#shown") == "Showing 1 of 1"
    choose_in(page.locator("#flag"), "All exams")
    type_in(page.locator("#search"), "EXAM-0042")
    assert page.inner_text("#shown") == "Showing 1 of 1"
