"""Outputs come from the store alone, follow every change, and go when they no longer apply."""

import shutil
import subprocess

import pytest

import fetometry
from fetometry.biometry.record import Verdict
from fetometry.export import patient_job, results
from fetometry.store import changes, images
from tests.clinic import (
    DUE,
    SMALL_AT,
    dating_scan,
    decide,
    files_holding,
    image,
    own_report,
    pictures,
    report_file,
    rows_in,
    study,
    visit,
)
from tests.helpers import cli, csv_rows


def predecessors(report):
    studies = report.get("PredecessorDocumentsSequence", [])
    found = (element for each in studies for element in each.iterall())
    return [each.value for each in found if each.keyword == "ReferencedSOPInstanceUID"]


def test_a_late_image_or_report_adds_to_its_exam(tmp_path, out):
    fetometry.report(visit(tmp_path / "in"), out, edd=DUE)
    fetometry.report(report_file(tmp_path / "a", {"AC": 150}, study(SMALL_AT)), out)
    fetometry.report(report_file(tmp_path / "a", {"HC": 175}, study(SMALL_AT), "second"), out)
    (row,) = fetometry.report(image(tmp_path / "a", "other", study(SMALL_AT)), out)
    assert (row["images"], row["sonographer_ac_mm"], row["sonographer_hc_mm"]) == (4, 150, 175)
    assert "below-3rd" in row["flags"]


@pytest.mark.parametrize("how", ["deleted", "replaced"])
def test_a_report_keeps_its_own_pictures_and_name_once_its_files_have_gone(tmp_path, out, how):
    options = {"identify": True, "dicom": True}
    (before,) = fetometry.report(visit(tmp_path / "inbox"), out, **options)
    hers = pictures(out, before)
    shutil.rmtree(tmp_path / "inbox")
    if how == "replaced":
        fetometry.report(visit(tmp_path / "inbox", 160, "P2", seed=1), out, **options)
    fetometry.report(dating_scan(tmp_path / "early"), out)
    after = rows_in(out)[1]
    assert ("below-3rd" in after["flags"], after["dicom_files"]) == (True, "4")
    assert (len(hers), pictures(out, after)) == (3, hers)
    assert "PLANTED P1" in (out / after["report"]).read_text("utf-8")
    assert own_report(out, after).PatientName == "PLANTED^P1"


def test_measure_keeps_the_pictures_for_a_later_report(tmp_path, out):
    fetometry.measure(visit(tmp_path / "in"), output=out)
    shutil.rmtree(tmp_path / "in")
    (row,) = fetometry.report(output=out)
    assert len(pictures(out, row)) == 3


def test_what_was_not_kept_is_taken_in_only_from_the_same_file(tmp_path, out):
    fetometry.measure(visit(tmp_path / "in"), output=out, overlays=False)
    image(tmp_path / "in/head.dcm", "head", study(SMALL_AT), seed=1)
    image(tmp_path / "in/femur.dcm", "femur", study(SMALL_AT, "P2"))
    (tmp_path / "in/abdomen.dcm").touch()
    (row,) = fetometry.report(output=out, identify=True, dicom=True)
    assert (len(pictures(out, row)), row["dicom_files"]) == (1, 2)
    assert (files_holding(out, "PLANTED^P2"), own_report(out, row).PatientID) == ([], "P1")


def test_with_no_input_only_what_is_stale_is_written(tmp_path, out):
    visit(tmp_path / "in/a"), visit(tmp_path / "in/b", 160, "P2", seed=1)
    fetometry.report(tmp_path / "in", out, dicom=True)
    (femur,) = fetometry.measure(tmp_path / "in/a/femur.dcm")
    shutil.rmtree(tmp_path / "in")
    other = (out / "reports/exam-0002.html").stat().st_mtime_ns
    assert fetometry.report(output=out) == []
    decide(out, femur, Verdict.REJECTED)
    assert cli("report", "-o", out).stdout.count("exam-") == 1
    row = rows_in(out)[0]
    assert (row["fl_mm"], row["efw_g"], len(pictures(out, row))) == ("", "", 2)
    assert "11963-6" not in str(own_report(out, row))
    assert len(list(out.glob("reports/exam-0001/*-seg.dcm"))) == 2
    assert csv_rows(out / "results.csv")[1]["review"] == "reviewed: rejected"
    assert (out / "reports/exam-0002.html").stat().st_mtime_ns == other


def test_a_deleted_output_comes_back(tmp_path, out):
    (row,) = fetometry.report(visit(tmp_path / "in"), out, dicom=True)
    before = (
        pictures(out, row),
        own_report(out, row).SOPInstanceUID,
        (out / "exams.csv").read_text(),
    )
    shutil.rmtree(out / "reports")
    (out / "exams.csv").unlink()
    fetometry.report(output=out)
    after = pictures(out, row), own_report(out, row).SOPInstanceUID, (out / "exams.csv").read_text()
    assert after == before


def test_each_revised_report_names_the_one_before(tmp_path, out):
    chain = []
    for options in ({}, {"edd": DUE}, {"identify": True}, {"clear_dates": True}):
        folder = tmp_path / "in" if chain else visit(tmp_path / "in")
        (row,) = fetometry.report(folder, out, dicom=True, **options)
        chain.append(own_report(out, row))
    first, dated, unchanged, as_at_first = (each.SOPInstanceUID for each in chain)
    assert list(map(predecessors, chain)) == [[], [first], [first], [dated]]
    assert (dated == unchanged, as_at_first == first) == (True, False)


def test_a_revised_report_is_valid(tmp_path, out, program):
    fetometry.report(visit(tmp_path / "in"), out, dicom=True)
    fetometry.report(output=out, edd=DUE)
    command = [program("dciodvfy"), out / "reports/exam-0001/exam-0001-sr.dcm"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Error" in done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_output_that_no_longer_applies_goes_unless_edited(tmp_path, out, is_edited, caplog):
    fetometry.report(visit(tmp_path / "in"), out, dicom=True)
    if is_edited:
        (out / "reports/exam-0001.html").write_text("my notes")
    (row,) = fetometry.report(visit(tmp_path / "in", patient="P2"), out)
    left = sorted(path.name for path in (out / "reports").iterdir())
    assert left == ["exam-0001.html"] * is_edited + ["exam-0002", "exam-0002.html"]
    assert ("out of date" in caplog.text, own_report(out, row).PatientID) == (is_edited, "P2")


def test_a_name_is_kept_only_while_an_output_needs_it(tmp_path, out):
    fetometry.report(visit(tmp_path / "in"), out, identify=True)
    fetometry.report(output=out, edd=DUE)
    assert sorted(files_holding(out, "PLANTED")) == [
        "exam-0001.html",
        "fetometry.sqlite",
        "index.html",
    ]
    fetometry.report(tmp_path / "in", out)
    assert not files_holding(out, "PLANTED")


def test_the_folder_remembers_its_charts(tmp_path, out):
    fetometry.report(visit(tmp_path / "a"), out, edd=DUE)
    fetometry.report(visit(tmp_path / "b", 160, "P2"), out, edd=DUE, charts="hadlock")
    fetometry.report(visit(tmp_path / "c", 161, "P3"), out, edd=DUE)
    assert [row["charts"][:7] for row in rows_in(out)] == ["Hadlock"] * 3


def test_a_bug_leaves_no_out_of_date_result_standing(tmp_path, out, monkeypatch):
    fetometry.report(visit(tmp_path / "in"), out)
    with monkeypatch.context() as patch:
        patch.setattr(patient_job, "render_report", None)
        (row,) = fetometry.report(output=out, edd=DUE)
    assert (row["efw_g"], row["reason_codes"], list(out.glob("reports/*"))) == (None, "bug", [])
    assert fetometry.report(output=out)[0]["efw_centile"] is not None


def test_only_the_changed_blocks_of_the_results_are_made_again(tmp_path, out, monkeypatch):
    for module in (changes, images):
        monkeypatch.setattr(module, "BLOCK_IMAGES", 2)
    visit(tmp_path / "in/a"), visit(tmp_path / "in/b", 160, "P2", seed=1)
    records = fetometry.measure(tmp_path / "in", output=out)
    made = []
    rendered = results._rendered
    monkeypatch.setattr(
        results, "_rendered", lambda *given: made.append(given[1]) or rendered(*given)
    )
    decide(out, records[1], Verdict.REJECTED)
    fetometry.report(output=out)
    patched = [(out / name).read_bytes() for name in ("results.csv", "results.jsonl")]
    assert made == [1]
    (out / "results.jsonl").unlink()
    fetometry.report(output=out)
    assert [(out / name).read_bytes() for name in ("results.csv", "results.jsonl")] == patched
    assert made[1:] == [0, 1, 2, 3]


def test_with_no_input_it_starts_no_folder(out):
    assert "holds no results" in cli("report", "-o", out, status=2).stderr
    assert not out.exists()
