"""Which files are one image, and one exam, however they are moved, copied and replaced."""

import shutil

import numpy as np
import pytest

import fetometry
from tests.helpers import csv_rows, dicom, save, save_dicom, simulated

VIEWS = "head", "abdomen", "femur"


def plain_exam(folder, seed):
    for view in VIEWS:
        save(folder / f"{view}.png", simulated(view, seed).pixels)
    save(folder / "0 title.png", np.zeros((60, 80), np.uint8))
    return folder


def dicom_file(path, view, seed=0, **attributes):
    scan = simulated(view, seed)
    dataset = dicom(scan.pixels, scan.mm_per_px)
    for keyword, value in attributes.items():
        delattr(dataset, keyword) if value is None else setattr(dataset, keyword, value)
    return save_dicom(path, dataset)


def codes(out):
    return [(row["image_code"], row["exam_code"]) for row in csv_rows(out / "results.csv")]


@pytest.mark.parametrize("study", [{}, {"StudyInstanceUID": None}])
@pytest.mark.parametrize(
    "other", [{"PatientID": "2"}, {"PatientName": "B^B"}, {"PatientID": "", "PatientName": ""}]
)
def test_an_exam_never_holds_two_patients(tmp_path, out, study, other):
    first = {"PatientID": "1", "PatientName": "A^A"} | study
    dicom_file(tmp_path / "in/1", "head", **first)
    dicom_file(tmp_path / "in/2", "abdomen", **first | other)
    dicom_file(tmp_path / "in/3", "femur", **first | {"PatientName": "a^a^^^"})
    rows = fetometry.report(tmp_path / "in", out)
    measured = [[name for name in ("hc", "ac", "fl") if row[f"{name}_mm"]] for row in rows]
    assert measured == [["hc", "fl"], ["ac"]]


def test_one_patients_visits_with_no_study_uid_stay_apart(tmp_path, out):
    for view, day in zip(VIEWS, ("20260101", "20260301", "20260101"), strict=True):
        dicom_file(tmp_path / "in" / view, view, StudyInstanceUID=None, StudyDate=day)
    assert [row["images"] for row in fetometry.report(tmp_path / "in", out)] == [1, 2]


def test_the_next_patient_in_a_folder_gets_her_own_report(tmp_path, out):
    pages = []
    for seed in range(2):
        (row,) = fetometry.report(plain_exam(tmp_path / "stick", seed), out)
        pages.append((out / row["report"]).read_bytes())
    assert [page.read_bytes() for page in sorted(out.glob("reports/*"))] == pages
    assert len(csv_rows(out / "exams.csv")) == 2
    assert sum(row["status"] == "measured" for row in csv_rows(out / "results.csv")) == 6


def test_a_file_that_is_left_in_the_folder_is_not_lost_to_its_first_exam(tmp_path, out):
    fetometry.report(plain_exam(tmp_path / "stick", 0), out)
    for view in VIEWS[1:]:
        (tmp_path / f"stick/{view}.png").unlink()
    for view in VIEWS:
        save(tmp_path / f"stick/next {view}.png", simulated(view, 1).pixels)
    (row,) = fetometry.report(tmp_path / "stick", out)
    assert (row["exam_code"], csv_rows(out / "exams.csv")[0]["images"]) == ("exam-0002", "4")


def test_a_folder_stays_its_exam_as_files_are_added_removed_or_saved_again(tmp_path, out):
    folder = plain_exam(tmp_path / "in", 0)
    fetometry.report(folder, out)
    plain_exam(folder, 0)
    for seed in range(1, 5):
        save(folder / f"a{seed}.png", simulated("head", seed).pixels)
    fetometry.report(folder, out)
    (folder / "head.png").unlink()
    save(folder / "femur.png", simulated("femur", 1).pixels)
    fetometry.report(folder, out)
    assert [row["images"] for row in csv_rows(out / "exams.csv")] == ["8"]
    assert len(codes(out)) == 8


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_an_archive_that_moves_keeps_its_rows_and_codes(tmp_path, out, carry):
    for seed in range(2):
        plain_exam(tmp_path / f"first/{seed}", seed)
    dicom_file(tmp_path / "first/study/IM1", "head")
    (tmp_path / "first/0/broken.png").write_text("no picture")
    fetometry.measure(tmp_path / "first", output=out)
    before = codes(out)
    carry(tmp_path / "first", tmp_path / "second")
    (tmp_path / "second/study/IM1").rename(tmp_path / "second/study/renamed")
    fetometry.measure(tmp_path / "second", output=out)
    assert codes(out) == before
    assert all("second" in row["file"] for row in csv_rows(out / "results.csv"))


def test_copies_that_are_both_inputs_stay_two_exams(tmp_path, out):
    for name in "ab":
        plain_exam(tmp_path / "in" / name, 0)
    for _ in range(2):
        assert [row["images"] for row in fetometry.report(tmp_path / "in", out)] == [4, 4]
    assert len(codes(out)) == 8


def test_a_folder_that_the_user_splits_becomes_two_exams(tmp_path, out):
    fetometry.report(plain_exam(tmp_path / "mixed", 0), out)
    (tmp_path / "other").mkdir()
    for name in ("abdomen.png", "femur.png"):
        (tmp_path / "mixed" / name).rename(tmp_path / "other" / name)
    (other,) = fetometry.report(tmp_path / "other", out)
    (rest,) = fetometry.report(tmp_path / "mixed", out)
    assert (rest["exam_code"], other["exam_code"], len(codes(out))) == ("exam-0001", "exam-0002", 4)


def test_reporting_one_exam_again_keeps_the_others_rows(tmp_path, out):
    for seed in range(2):
        plain_exam(tmp_path / f"in/{seed}", seed)
    fetometry.report(tmp_path / "in", out)
    before = csv_rows(out / "exams.csv")
    fetometry.report(tmp_path / "in/0", out, crl_mm=60)
    first, second = csv_rows(out / "exams.csv")
    assert (first["crl_mm"], second) == ("60", before[1])
