import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fetometry
from fetometry.export.overlay import INK
from fetometry.scans.scaling import Scaling
from fetometry.scans.scan import Scan
from tests.helpers import csv_rows, dicom, save, simulated, true_value

HEAD = simulated("head")
HALVES_WHOLES_AND_FIVES = 9, 1, 3, 1, 3, 1, 3, 1, 3, 1
WHOLES_AND_FIVES = 9, 3, 3, 3, 3


def with_ruler(pixels, step, lengths=HALVES_WHOLES_AND_FIVES, *, first=5, phase=0, column=30):
    """Ticks lie on whole pixels, as a scanner draws them."""
    ruled = pixels.copy()
    for place, row in enumerate(np.arange(first, len(pixels) - 2, step).round().astype(int)):
        length = lengths[(place + phase) % len(lengths)]
        ruled[row : row + 2, column - length // 2 : column + (length + 1) // 2] = 255
    return ruled


def scale_of(pixels, ruler_mm=50, **options):
    return Scaling(None, ruler_mm).one(Scan.from_array(pixels, **options)).scale


@given(
    st.sampled_from([HALVES_WHOLES_AND_FIVES, WHOLES_AND_FIVES, (9, *[3] * 9), (12, 4)]),
    st.floats(12, 25),
    st.integers(0, 9),
    st.sampled_from([30, 400, 770]),
    st.booleans(),
)
def test_a_ruler_gives_the_scale_to_half_a_percent(lengths, step, phase, column, is_jpeg):
    pixels = with_ruler(HEAD.pixels // 2, step, lengths, phase=phase, column=column)
    if is_jpeg:
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0)
    expected = 50 / (step * len(lengths))
    assert scale_of(pixels).mm_per_px == pytest.approx((expected, expected), rel=0.005)


@given(st.floats(42, 52), st.integers(1, 9))
def test_one_long_tick_is_enough_among_halves_and_wholes(step, phase):
    assert scale_of(with_ruler(HEAD.pixels, step, phase=phase)).mm_per_px[0] == pytest.approx(
        5 / step, rel=0.005
    )


@pytest.mark.parametrize(
    ("step", "lengths", "phase"),
    [
        (60, HALVES_WHOLES_AND_FIVES, 1),
        (45, (9, *[3] * 9), 5),
        (25, (3,), 0),
        (25, (9, 3, 3), 0),
        (25, (9, 3, 3, 3, 3, 9, 3, 9, 3, 3), 0),
    ],
    ids=["no long tick in view", "one among equals", "all alike", "threes", "irregular"],
)
def test_short_ticks_are_never_assumed(step, lengths, phase):
    scale = scale_of(with_ruler(HEAD.pixels, step, lengths, phase=phase))
    assert scale.mm_per_px is None and "long ticks" in scale.reason


def test_a_dotted_caliper_line_and_text_are_no_ruler():
    pixels = HEAD.pixels // 2
    pixels[100:420:32, 400:402] = 255
    for row in (100, 420):
        cv2.drawMarker(pixels, (400, row), 255, cv2.MARKER_CROSS, 11)
    for row in range(20, 520, 18):
        cv2.putText(pixels, "FL - 3.2" if row % 5 else "Gn_4", (700, row), 0, 0.4, 255)
    assert scale_of(pixels).mm_per_px is None


def test_two_rulers_must_agree():
    one = with_ruler(HEAD.pixels, 25)
    assert scale_of(with_ruler(one, 25, column=770)).source == "ruler"
    assert "two rulers" in scale_of(with_ruler(one, 60, phase=1, column=770)).reason


def test_the_ruler_gives_a_pixels_height():
    assert scale_of(with_ruler(HEAD.pixels, 25), aspect=2).mm_per_px == pytest.approx((0.1, 0.2))


def test_each_frame_of_a_loop_has_its_own_depth():
    frames = [Scan.from_array(with_ruler(HEAD.pixels, step)) for step in (25, 25, 20)]
    sizes = [scan.scale.mm_per_px[0] for scan in Scaling(None, 50).each(frames)]
    assert sizes == pytest.approx([0.2, 0.2, 0.25])


def test_it_is_never_used_unasked_nor_over_a_region():
    ruled = with_ruler(HEAD.pixels, 25)
    (unasked,) = fetometry.measure(ruled)
    assert unasked.measurements["HC"].unit == "px" and "--ruler" in unasked.scale.reason
    assert "--ruler" not in fetometry.measure(HEAD.pixels)[0].scale.reason
    assert fetometry.measure(dicom(ruled, 0.21), ruler=50)[0].scale.source == "dicom-region"


@pytest.mark.parametrize("options", [{"ruler": 0}, {"ruler": "5"}, {"ruler": 50, "mm_per_px": 0.2}])
def test_a_wrong_call_is_refused(options):
    with pytest.raises(fetometry.FetometryError, match="ruler"):
        fetometry.measure(HEAD.pixels, **options)


def test_it_reaches_the_tables_the_overlay_and_the_report_but_a_table_comes_first(tmp_path, out):
    ruled = with_ruler(HEAD.pixels, 5 / HEAD.mm_per_px)
    for name in ("a/a.png", "b/b.png"):
        save(tmp_path / "in" / name, ruled)
    (tmp_path / "scales.csv").write_text("file,mm_per_px\nb.png,0.2")
    options = {"output": out, "scale_table": tmp_path / "scales.csv", "jobs": 1}
    fetometry.measure(tmp_path / "in", **options)
    fetometry.measure(tmp_path / "in", ruler=50, **options)
    first, second = csv_rows(out / "results.csv")
    assert (first["scale_source"], second["scale_source"]) == ("ruler", "scale-table")
    assert float(first["HC"]) == pytest.approx(true_value(HEAD, "HC"), rel=0.03)
    for name, is_marked in (("a/a.png", True), ("b/b.png", False)):
        beside_ticks = np.array(Image.open(out / "overlays" / name).convert("RGB"))[:400, 32]
        assert ((beside_ticks[:, 0] > INK[0] / 2) & (beside_ticks[:, 2] < 30)).any() == is_marked
    row, _ = fetometry.report(tmp_path / "in", ruler=50, **options)
    assert "s ruler" in (out / row["report"]).read_text("utf-8")
