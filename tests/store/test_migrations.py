"""Folders that earlier releases reported into. Their files lay under /archive, and have gone."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import fetometry
from tests.clinic import (
    DUE,
    dating_scan,
    files_holding,
    own_report,
    pictures,
    rows_in,
)
from tests.helpers import csv_rows

STORED = Path(__file__).parent.parent / "stored"
EACH = pytest.mark.parametrize("version", ["version-1-reported", "version-2", "version-3"])
RESULTS = "exam_code", "scan_date", "hc_mm", "ac_mm", "fl_mm", "efw_g", "efw_centile", "hc_centile"


def reports(folder):
    return {path.name: path.read_bytes() for path in folder.glob("reports/**/*") if path.is_file()}


def early_scan(tmp_path):
    return dating_scan(tmp_path / "early", PatientName="SIMULATED^P1")


def with_its_files(version, tmp_path, out):
    """The folder as it would be had its scans lain in `tmp_path`."""
    (STORED / version).copy(out)
    scans = (STORED / "simulated-scans").copy(tmp_path / "scans")
    if version != "version-1-reported":
        with closing(sqlite3.connect(out / "fetometry.sqlite")) as database, database:
            moved = "UPDATE images SET folder = CAST(replace(folder, '/archive', ?) AS BLOB)"
            database.execute(moved, [tmp_path.as_posix()])
    else:
        lines = (out / "results.jsonl").read_text()
        (out / "results.jsonl").write_text(lines.replace("/archive", tmp_path.as_posix()))
    return scans


@EACH
def test_rows_codes_dates_and_reports_stay_as_they_were(version, out):
    (STORED / version).copy(out)
    fetometry.report(output=out)
    for name, columns in (
        ("exams.csv", (*RESULTS, "dates_edd", "reviewed", "dicom_files")),
        ("results.csv", ("image_code", "HC", "review")),
    ):
        before, after = (
            [[row[each] for each in columns] for row in csv_rows(folder / name)]
            for folder in (STORED / version, out)
        )
        assert after == before
    before, after = reports(STORED / version), reports(out)
    assert after.keys() == before.keys()
    # From version 3 on, the store has all that it takes to write them again.
    assert after == before or version == "version-3"


@EACH
def test_an_old_visit_counts_toward_its_pregnancy_and_keeps_its_pictures(version, tmp_path, out):
    (STORED / version).copy(out)
    hers = pictures(out, csv_rows(out / "exams.csv")[0])
    (early,) = fetometry.report(early_scan(tmp_path), out, edd="2026-09-20")
    row = csv_rows(out / "exams.csv")[0]
    assert (row["pregnancy_code"], row["visit"]) == (early["pregnancy_code"], "2")
    assert "Under the 3rd" in (out / row["report"]).read_text("utf-8")
    assert (len(hers), pictures(out, row)) == (3, hers)
    assert (out / "reports/exam-0001").exists() == (version == "version-3")


@EACH
def test_files_that_are_still_there_give_crops_and_a_revised_report(version, tmp_path, out):
    scans = with_its_files(version, tmp_path, out)
    before = own_report(out, {"exam_code": "exam-0001"})
    fetometry.report(early_scan(tmp_path), out, edd=DUE)
    row = csv_rows(out / "exams.csv")[0]
    assert (len(pictures(out, row)), row["dates_source"]) == (3, "due date")
    assert "earlier report" not in (out / row["report"]).read_text("utf-8")
    assert before.SOPInstanceUID in str(own_report(out, row).PredecessorDocumentsSequence[0])
    codes = [each["image_code"] for each in csv_rows(out / "results.csv")][:3]
    assert fetometry.report(scans / "first", out)[0]["exam_code"] == "exam-0001"
    hers = [
        each["image_code"]
        for each in csv_rows(out / "results.csv")
        if each["exam_code"] == "exam-0001"
    ]
    assert hers == codes


def test_version_1_learns_its_patient_from_her_files(tmp_path, out):
    with_its_files("version-1-reported", tmp_path, out)
    shutil.rmtree(out / "reports/exam-0001")
    fetometry.report(early_scan(tmp_path), out)
    assert [row["visit"] for row in rows_in(out)] == ["1", "2"]


def test_a_page_that_names_her_does_not_stay_once_that_is_no_longer_asked_for(tmp_path, out):
    scans = with_its_files("version-2", tmp_path, out)
    with closing(sqlite3.connect(out / "fetometry.sqlite")) as database, database:
        database.execute("UPDATE exams SET selection = json_set(selection, '$.identify', 1)")
    for path in (scans / "first").glob("[ahf]*"):
        path.unlink()
    (row,) = fetometry.report(scans / "first", out)
    assert (row["efw_g"], pictures(out, row)) == (354, [])


def test_an_edited_report_is_kept(tmp_path, out):
    with_its_files("version-2", tmp_path, out)
    (out / "reports/exam-0001.html").write_text("my notes")
    fetometry.report(early_scan(tmp_path), out)
    assert (out / "reports/exam-0001.html").read_text() == "my notes"


def test_operators_keep_their_codes(tmp_path, out):
    scans = with_its_files("version-2", tmp_path, out)
    fetometry.audit(scans / "second", out)
    assert [row["operator_code"] for row in csv_rows(out / "operators.csv")] == ["operator-02"]


@EACH
def test_an_old_exam_can_be_forgotten(version, out):
    (STORED / version).copy(out)
    fetometry.forget(out, patient="P1")
    assert files_holding(out, "1.2.3.1.20260521", "AP105", "SIMULATED^P1", "scans/first") == []
    assert len(csv_rows(out / "exams.csv")) == (version != "version-1-reported")
