import csv
import subprocess
import sys
from datetime import date

import numpy as np
import pytest
from PIL import Image

import fetometry
from fetometry.networks.manifests import default_id
from tests.helpers import cli, dicom, save, simulated


def test_a_path_and_its_array_give_the_same(tmp_path):
    pixels = simulated("head").pixels
    (from_file,) = fetometry.measure(save(tmp_path / "a.png", pixels), mm_per_px=0.2)
    (from_array,) = fetometry.measure(pixels, mm_per_px=0.2)
    assert from_file.measurements == from_array.measurements
    assert (from_file.file, from_array.file) == (str(tmp_path / "a.png"), None)


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((0, 4)), np.zeros((9, 9, 7)), np.full((9, 9), np.nan)]
)
def test_arrays_that_are_no_image_are_refused(array):
    with pytest.raises(fetometry.FetometryError):
        fetometry.measure(array)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3), (50, 50)])
def test_degenerate_sizes_give_a_mask_and_no_number(shape, learned_model):
    pixels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    assert fetometry.measure(pixels)[0].status == "declined"
    for model in (None, "paper", learned_model):
        assert fetometry.segment(pixels, model=model).mask.shape == shape


@pytest.mark.parametrize("scale", [0, -1, float("nan"), 120])
def test_impossible_scales_are_refused(scale):
    with pytest.raises(fetometry.FetometryError, match="pixel size"):
        fetometry.measure(simulated("head").pixels, mm_per_px=scale)


def test_measuring_loads_no_slow_library():
    code = (
        "import sys, fetometry; from fetometry.scans.simulate import simulate;"
        "fetometry.measure(simulate('head').pixels);"
        "print({'torch', 'sklearn', 'scipy', 'pydicom', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_pillow_image_and_a_dataset_give_what_their_files_give(tmp_path):
    scan = simulated("head")
    (expected,) = fetometry.measure(scan.pixels, mm_per_px=scan.mm_per_px)
    (from_image,) = fetometry.measure(Image.fromarray(scan.pixels), mm_per_px=scan.mm_per_px)
    (from_dataset,) = fetometry.measure(dicom(scan.pixels, scan.mm_per_px))
    assert from_image.measurements == from_dataset.measurements == expected.measurements


@pytest.mark.parametrize("wrong", [None, 7, b"\x89PNG", {"a": 1}, [[0, 1], [1, 0]], object()])
def test_any_other_type_is_a_fetometry_error(wrong, tmp_path):
    calls = [
        fetometry.measure,
        fetometry.read,
        fetometry.segment,
        fetometry.load_model,
        lambda given: fetometry.train(given, given),
        lambda given: fetometry.report(given, tmp_path),
        lambda given: fetometry.evaluate(given, given),
        lambda given: fetometry.measure(tmp_path, view=given or 0),
    ]
    for call in calls:
        with pytest.raises(fetometry.FetometryError):
            call(wrong)


def test_a_folder_gives_the_rows_that_the_command_prints(exam):
    scans, table = exam
    rows = fetometry.as_rows(fetometry.measure(scans, scale_table=table))
    printed = cli("measure", scans, "--scale-table", table, "--format", "csv").stdout
    as_text = [
        {key: "" if cell is None else str(cell) for key, cell in row.items()} for row in rows
    ]
    assert as_text == list(csv.DictReader(printed.splitlines()))
    assert [row["reason_code"] for row in rows] == [None, None, None, "other-view"]
    assert {row["network"] for row in rows} == {default_id("network")}
    assert {type(cell) for row in rows for cell in row.values()} == {str, int, float, type(None)}


def test_a_script_with_threads_and_no_main_guard_can_measure_a_folder(exam, tmp_path):
    (tmp_path / "script.py").write_text(
        "import threading, time, fetometry\n"
        "threading.Thread(target=time.sleep, args=(99,), daemon=True).start()\n"
        f"print(*(record.status for record in fetometry.measure({str(exam[0])!r})))\n"
    )
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed == "measured measured measured declined\n"


def test_report_and_evaluate_return_their_rows(exam, labelled, tmp_path):
    dates = {"lmp": date(2026, 1, 1), "scan_date": "21 May 2026"}
    (row,) = fetometry.report(exam[0], tmp_path / "out", scale_table=exam[1], **dates)
    assert (row["dates_age_days"], (tmp_path / "out" / row["report"]).exists()) == (140, True)
    scores = fetometry.evaluate(labelled[1], labelled[1])
    assert (len(scores.rows), scores.means["dice"]) == (3, 1)


def test_dir_lists_the_public_calls():
    assert {"measure", "report", "train", "FetometryError"} <= set(dir(fetometry))
