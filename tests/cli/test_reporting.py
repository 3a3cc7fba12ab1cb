import base64
import re

import cv2
import numpy as np
import pytest

from tests.helpers import cli, csv_rows, dicom, save_dicom, simulated
from tests.scans.test_blanking import with_banner


def write_study(folder, views, **attributes):
    for number, (view, seed, zoom) in enumerate(views):
        scan = simulated(view, seed)
        pixels = with_banner(scan.pixels, 60, 255, 0.9)
        save_dicom(folder / f"{view}{number}", dicom(pixels, scan.mm_per_px * zoom, **attributes))
    return folder


CLEAN = [(view, seed, 1) for view in ("head", "abdomen", "femur") for seed in range(3)]


def test_a_messy_exam_gives_the_age_of_the_clean_one_and_leaks_no_name(tmp_path):
    messy = (
        CLEAN + CLEAN[:4] * 2 + [("head", 3, 1.3)] + [("other", seed % 3, 1) for seed in range(32)]
    )
    assert len(messy) == 50
    named = {
        "PatientName": "PLANTED^NAME",
        "PatientID": "PLANTED",
        "AccessionNumber": "PLANTED",
        "StudyDescription": "PLANTED",
    }
    rows = []
    for name, views in (("clean", CLEAN), ("messy", messy)):
        folder = write_study(tmp_path / f"PLANTED {name}", views, **named)
        cli("report", folder, "-o", tmp_path / name, "--lmp", "1 Jan 2026")
        rows += csv_rows(tmp_path / name / "exams.csv")
    assert rows[0]["age_days"] == rows[1]["age_days"]
    assert float(rows[0]["age_days"]) == pytest.approx(140, abs=5)
    assert (rows[1]["dates_age_days"], rows[1]["outliers"][:8]) == ("139", "HC image")

    (page,) = tmp_path.glob("messy/reports/*")
    html = page.read_text(encoding="utf-8")
    assert (
        page.name,
        "PLANTED" in html,
        "1.2.826" in html,
        "http" in html.replace("http-equiv", ""),
    ) == ("exam-0001.html", False, False, False)
    pictures = re.findall(r'src="data:image/jpeg;base64,([^"]+)', html)
    assert len(pictures) >= 10
    for picture in pictures:
        assert cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), 0)[:8].max() < 128


def test_identify_shows_paths_as_text(tmp_path):
    write_study(tmp_path / "a&b", CLEAN[:1])
    cli("report", tmp_path / "a&b", "-o", tmp_path / "out", "--identify")
    assert "a&amp;b" in (tmp_path / "out/reports/exam-0001.html").read_text(encoding="utf-8")


def test_many_exams_take_their_dates_from_a_table(tmp_path, exam):
    scans, scales = exam
    write_study(scans / "study", CLEAN[:1], AccessionNumber="=A1")
    (tmp_path / "dates.csv").write_text(
        "accession,folder,edd,scan date\n=A1,,2026-10-08,\n,scans,2026-10-08,2026-05-27"
    )
    arguments = "report", scans, "-o", tmp_path / "out", "--scale-table", scales
    assert "apply to one exam" in cli(*arguments, "--lmp", "2026-01-01", status=2).stderr
    assert "ambiguous" in cli(*arguments, "--lmp", "01/02/2026", status=2).stderr
    cli(*arguments, "--dates", tmp_path / "dates.csv")
    plain, study = csv_rows(tmp_path / "out/exams.csv")
    assert (plain["dates_age_days"], study["dates_age_days"], study["accession"]) == (
        "146",
        "139",
        "'=A1",
    )
    assert 0 < float(plain["efw_centile"]) < 50


def test_an_unreadable_file_is_listed_without_its_name(tmp_path, exam):
    exam[1].copy(exam[0] / "PLANTED.png")
    cli("report", exam[0], "-o", tmp_path / "out", status=1)
    html = (tmp_path / "out/reports/exam-0001.html").read_text(encoding="utf-8")
    assert (
        "not an image" in html,
        "PLANTED" in html,
        "Nothing was measured in millimetres" in html,
    ) == (True, False, True)
