import numpy as np
import pydicom
import pytest

import fetometry
from tests.helpers import cli, csv_rows, dicom, save, save_dicom, simulated


def test_a_users_own_masks_are_safe_after_measure_has_used_the_folder(tmp_path):
    save(tmp_path / "images/a.png", simulated("head").pixels)
    own = save(tmp_path / "masks/a.png", simulated("head").mask).read_bytes()
    fetometry.measure(tmp_path / "images", output=tmp_path)
    with pytest.raises(fetometry.FetometryError, match="would be lost"):
        fetometry.segment_files(tmp_path / "images", tmp_path)
    assert (tmp_path / "masks/a.png").read_bytes() == own


def test_a_corrected_mask_is_kept_and_the_rest_are_replaced(labelled, tmp_path):
    masks = tmp_path / "out/masks"
    cli("segment", labelled[0], "-o", masks.parent)
    save(masks / "1.png", np.zeros((540, 800), bool))
    before = [path.read_bytes() for path in sorted(masks.iterdir())]
    done = cli("segment", labelled[0], "-o", masks.parent, "--model", "paper")
    after = [path.read_bytes() for path in sorted(masks.iterdir())]
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True, False]
    assert "1.png is not as fetometry wrote it" in done.stderr
    assert "1 kept" in done.stderr


@pytest.mark.parametrize("name", ["results.csv", "exams.csv"])
def test_a_table_that_the_user_added_to_stops_the_run(exam, tmp_path, name):
    fetometry.report(exam[0], tmp_path / "out")
    table = tmp_path / "out" / name
    table.write_text(table.read_text() + "my note")
    with pytest.raises(fetometry.FetometryError, match="rename it"):
        fetometry.report(exam[0], tmp_path / "out")
    assert table.read_text().endswith("my note")


@pytest.mark.parametrize("inside", ["out", "."])
def test_results_inside_the_input_are_no_input_and_keep_their_uids(tmp_path, inside):
    def write(view):
        scan = simulated(view)
        save_dicom(tmp_path / f"reports/{view}", dicom(scan.pixels, scan.mm_per_px))

    def reported(out):
        fetometry.report(tmp_path, out, dicom=True)
        paths = out.glob("reports/exam-*/*.dcm")
        return {path.name: pydicom.dcmread(path).SOPInstanceUID for path in paths}

    write("abdomen")
    out = tmp_path / inside
    fetometry.measure(tmp_path, output=out)
    first = reported(out)
    assert len(first) == 2
    assert reported(out) == reported(tmp_path / "elsewhere") == first
    write("femur")
    grown = reported(out)
    assert [grown[name] == uid for name, uid in sorted(first.items())] == [False, True]
    assert len(csv_rows(out / "results.csv")) == 2
