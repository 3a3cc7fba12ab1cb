"""A table with a row for each file counts women, operators and scanners as they are."""

import re
import shutil

import numpy as np
import pytest

import fetometry
from tests.helpers import csv_rows, save, simulated

WOMEN = 8
COLUMNS = {"head": "170,,", "abdomen": ",152,", "femur": ",,33"}
SCANNERS = "Voluson E8", "Aloka", "VOLUSON  E8", "aloka"


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    """One folder with three images of each woman, measured."""
    folder = tmp_path_factory.mktemp("flat")
    rows = ["file,mm_per_px"]
    for woman in range(WOMEN):
        for view in COLUMNS:
            scan = simulated(view)
            save(folder / f"in/{woman}-{view}.png", np.roll(scan.pixels, woman, 1))
            rows.append(f"{woman}-{view}.png,{scan.mm_per_px}")
    (folder / "scales.csv").write_text("\n".join(rows))
    return folder


def audited(folder, patient_of, **options):
    rows = [
        f"{woman}-{view}.png,{sizes},{'AB'[woman // 4]},{SCANNERS[woman % 4]},{patient_of(woman)}"
        for woman in range(WOMEN)
        for view, sizes in COLUMNS.items()
    ]
    table = folder / "sizes.csv"
    table.write_text("\n".join(["file,hc_mm,ac_mm,fl_mm,operator,scanner,patient_id", *rows]))
    scales = folder / "scales.csv"
    rows = fetometry.audit(
        folder / "in", folder / "out", scale_table=scales, reference=table, **options
    )
    return rows, text_of(folder / "out")


def text_of(out):
    return " ".join(re.sub("<[^>]+>", " ", (out / "audit.html").read_text("utf-8")).split())


def test_one_folder_of_many_women(flat):
    rows, page = audited(flat, lambda woman: f"P{woman}", by="scanner")
    assert "Exams: 8 · pregnancies: 8 · operators: 2 · scanners: 2 ·" in page
    heads = {row["group"]: row["pregnancies"] for row in rows if row["measure"] == "HC"}
    assert heads == {"all": 8, "Aloka": 4, "VOLUSON  E8": 4}
    assert "all 100% 8 of 8" in page
    assert "Aloka 100% 4 of 4" in page


def test_images_of_no_stated_woman_are_not_called_pregnancies(flat):
    _, page = audited(flat, lambda woman: "")
    assert "Images of unknown women: 24 · operators: 2" in page
    assert "all not known" in page


def test_a_row_for_one_file_names_its_whole_exam_and_pregnancy(demo_folder, tmp_path):
    """The first woman has three visits with a scanner's report, and the table lists one image."""
    for visit in (demo_folder / "clinic").glob("SIM01W*"):
        shutil.copytree(visit, tmp_path / "in" / visit.name)
    table = tmp_path / "sizes.csv"
    table.write_text("file,ac_mm,scanner,patient_id\nSIM01W20/abdomen.dcm,150,Portable,SIM01")
    fetometry.audit(tmp_path / "in", tmp_path / "out", reference=table, by="scanner")
    rows = csv_rows(tmp_path / "out/audit.csv")
    assert {row["pregnancies"] for row in rows} == {"1"}
    assert len([row for row in rows if row["group"] == "Portable"]) == 4
    assert "Exams: 4 · pregnancies: 1 ·" in text_of(tmp_path / "out")
