"""Twins stay apart in the table, the page and the DICOM report."""

import re
import subprocess

import pytest

import fetometry
from fetometry.scans.structured_reports import scanner_report_in
from fetometry.store.store import Store
from tests.clinic import START, image, own_report, report_file, study

DAY = 140
SIZES = {"A": {"HC": 178, "AC": 156, "FL": 33}, "B": {"HC": 162, "AC": 128, "FL": 28}}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Their rows and folder. The one image, of a head, is A's."""
    folder = tmp_path_factory.mktemp("twins")
    out = folder / "out"
    head = image(folder / "in/head.dcm", "head", study(DAY))
    report_file(folder / "in/sr.dcm", SIZES["A"], study(DAY), lmp=START, twin_mm=SIZES["B"])
    fetometry.report(folder / "in", out, dicom=True)
    (record,) = fetometry.measure(head, output=out)
    with Store(out) as store, store.database.writing():
        store.assignments.assign(record, "A")
    return fetometry.report(output=out), out


def test_each_has_a_row(twins):
    (first, second), _ = twins
    assert [(row["fetus"], row["sonographer_ac_mm"]) for row in (first, second)] == [
        ("A", 156),
        ("B", 128),
    ]
    assert (bool(first["hc_mm"]), second["hc_mm"]) == (True, None)
    assert (first["from_sonographer"], second["from_sonographer"]) == ("AC FL", "HC AC FL")
    percent = 100 * (1 - second["efw_g"] / first["efw_g"])
    assert (
        first["discordance_percent"]
        == second["discordance_percent"]
        == pytest.approx(percent, abs=0.3)
    )
    assert ["below-3rd" in row["flags"] for row in (first, second)] == [False, True]
    assert first["dates_edd"] == second["dates_edd"]


def test_each_has_a_part_of_the_page(twins):
    rows, out = twins
    _, *parts = re.split(r'<h2 class="fetus"', (out / rows[0]["report"]).read_text("utf-8"))
    for row, part in zip(rows, parts, strict=True):
        assert f"Fetus {row['fetus']}</h2>" in part
        assert f"<b>{row['efw_g']} g</b>" in part
        assert ("Under the 3rd" in part) == (row["fetus"] == "B")


def tree(item):
    """Return a container's code with its children's trees, and any other item's code and value."""
    code = item.ConceptNameCodeSequence[0].CodeValue
    if item.ValueType == "CONTAINER":
        return code, [tree(child) for child in item.ContentSequence]
    if item.ValueType == "NUM":
        return code, float(item.MeasuredValueSequence[0].NumericValue)
    return code, item.get("TextValue")


def test_each_section_of_the_dicom_report_names_its_fetus(twins):
    rows, out = twins
    _, (_, _, (_, summary), *sections) = tree(own_report(out, rows[0]))
    assert dict(summary)["11878-6"] == 2
    assert dict(summary)["98031-8"] == rows[0]["discordance_percent"]
    summaries = [dict(children) for code, children in summary if code == "125008"]
    found = [(each["121030"], each["11727-5"]) for each in summaries]
    assert found == [(row["fetus"], row["efw_g"]) for row in rows]
    outline = [
        (code, subject, [group[0] for _, group in groups]) for code, (subject, *groups) in sections
    ]
    assert [(code, subject) for code, subject, _ in outline] == [
        (code, ("121030", letter)) for letter in "AB" for code in ("125002", "125003")
    ]
    assert dict(outline[0][2])["11984-2"] == pytest.approx(rows[0]["hc_mm"], abs=0.06)
    assert outline[2][2] == [("11984-2", 162), ("11979-2", 128)]


def test_our_own_reader_finds_both_in_it(twins):
    rows, out = twins
    values = scanner_report_in(own_report(out, rows[0])).values
    assert {letter: own["AC"] for letter, own in values.items()} == {"A": 156, "B": 128}


def test_dciodvfy_finds_no_error_in_it(twins, program):
    (path,) = twins[1].glob("reports/*/*-sr.dcm")
    said = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True).stderr
    assert "ComprehensiveSR" in said
    assert "Error" not in said


def test_forgetting_removes_whose_a_picture_was(tmp_path, out):
    (record,) = fetometry.measure(image(tmp_path / "head.dcm", "head", study(DAY)), output=out)
    with Store(out) as store, store.database.writing():
        store.assignments.assign(record, "B")
    fetometry.forget(out, patient="P1")
    with Store(out) as store:
        assert store.assignments.get(record) is None


def test_a_scan_date_of_another_calendar_is_named(tmp_path, out):
    report_file(tmp_path / "sr.dcm", SIZES["A"], study(DAY, StudyDate="25690521"))
    (row,) = fetometry.report(tmp_path / "sr.dcm", out)
    assert (row["scan_date"], row["assessed"]) == (None, "not assessed")
    assert "2569-05-21, is in the future" in row["reasons"]
    page = (out / row["report"]).read_text("utf-8")
    assert "Not assessed" in page
    assert "no flags" not in page.casefold()
