import cv2
import numpy as np
import pytest

import fetometry
from fetometry.segmentation.scores import dice
from tests.helpers import simulated, true_value
from training.data import load_rows

HEAD = simulated("head")


def measured(pixels, **options):
    (record,) = fetometry.measure(pixels, **options)
    return record


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("view", "names"), [("head", ["HC", "BPD", "OFD"]), ("abdomen", ["AC"]), ("femur", ["FL"])]
)
def test_simulated_sizes_are_found(view, names, seed):
    scan = simulated(view, seed)
    record = measured(scan.pixels, mm_per_px=scan.mm_per_px)
    assert (record.status, record.view, list(record.measurements)) == ("measured", view, names)
    for name, found in record.measurements.items():
        assert found.value == pytest.approx(true_value(scan, name), rel=0.03)
        assert found.low < found.value < found.high
        assert (found.unit, len(found.points)) == ("mm", 4 if name in ("HC", "AC") else 2)


def test_with_no_scale_values_are_in_pixels():
    record = measured(HEAD.pixels)
    assert record.measurements["HC"].unit == "px"
    assert "no scale" in record.scale.reason


def test_a_sagittal_view_is_outlined_but_not_measured():
    scan = simulated("sagittal")
    record = measured(scan.pixels)
    assert (record.status, record.view) == ("declined", "sagittal")
    assert dice(fetometry.segment(scan.pixels).mask, scan.mask) > 0.95


def not_ultrasound():
    rng, black = np.random.default_rng(0), np.zeros((540, 800), np.uint8)
    sheet = black + 255
    for row in range(40, 520, 35):
        cv2.putText(sheet, "BPD 4.61 cm   HC 17.70 cm   GA 20w1d", (30, row), 0, 0.8, 0, 2)
    ring = cv2.ellipse(black.copy(), (400, 270), (220, 170), 10, 0, 360, 255, 10)
    return {
        "blank": black,
        "white": black + 255,
        "noise": rng.integers(0, 256, black.shape, np.uint8),
        "speckle": rng.rayleigh(40, black.shape).clip(0, 255).astype(np.uint8),
        "worksheet": sheet,
        "ring": ring,
        "noisy ring": cv2.add(cv2.blur(ring, (7, 7)), rng.integers(0, 50, black.shape, np.uint8)),
        "disc": cv2.ellipse(black.copy(), (400, 270), (200, 180), 0, 0, 360, 160, -1),
        "bar": cv2.line(black.copy(), (250, 260), (550, 280), 255, 14),
    }


@pytest.mark.parametrize("view", [None, "head"])
@pytest.mark.parametrize("name", not_ultrasound())
def test_what_is_no_ultrasound_is_declined_even_with_a_view(name, view):
    record = measured(not_ultrasound()[name], view=view)
    assert (record.status, record.view, record.measurements) == ("declined", "other", {})
    assert "no ultrasound" in record.reason


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 0.55), (0.6, 0.8, 1)])
@pytest.mark.parametrize("flow", [(220, 30, 10), (20, 60, 230)])
def test_colour_flow_is_declined_but_tint_and_coloured_calipers_are_not(tint, flow):
    picture = (HEAD.pixels[..., None] * tint).astype(np.uint8)
    x, y = HEAD.calipers.mean(0).astype(int).tolist()
    cv2.line(picture, (x - 100, y), (x + 100, y), (255, 255, 0), 2)
    assert measured(picture).status == "measured"
    assert "Colour flow" in measured(cv2.circle(picture, (x, y), 25, flow, -1)).reason


def test_a_cut_head_is_fitted_to_its_true_border_or_declined():
    right = int(HEAD.calipers[:, 0].max())
    slightly_cut = measured(HEAD.pixels[:, 220 : right - 20], mm_per_px=HEAD.mm_per_px)
    assert slightly_cut.measurements["HC"].value == pytest.approx(true_value(HEAD, "HC"), rel=0.02)
    assert measured(HEAD.pixels[:, 220 : right - 130], view="head").status == "declined"


def test_a_cut_femur_is_declined():
    scan = simulated("femur")
    assert (
        measured(scan.pixels[:, : int(scan.calipers[:, 0].max()) - 70], view="femur").status
        == "declined"
    )


def test_a_femur_that_leaves_the_sector_is_declined():
    scan = simulated("femur")
    pixels = scan.pixels.copy()
    pixels[100:, int(scan.calipers[:, 0].max()) - 60 :] = 0
    assert measured(pixels).status == "declined"


def test_two_heads_in_one_plain_picture_are_declined():
    assert (
        measured(
            np.hstack([HEAD.pixels[:, 150:650], simulated("head", 1).pixels[:, 150:650]])
        ).status
        == "declined"
    )


def test_an_impossible_size_is_declined():
    record = measured(HEAD.pixels, mm_per_px=1.0)
    assert (record.view, record.measurements) == ("head", {})
    assert "impossible" in record.reason


def test_a_black_margin_moves_only_the_points():
    plain, padded = (
        measured(pixels).measurements["HC"] for pixels in (HEAD.pixels, np.pad(HEAD.pixels, 100))
    )
    assert padded.value == pytest.approx(plain.value, rel=1e-4)
    assert np.mean(padded.points, 0) == pytest.approx(np.mean(plain.points, 0) + 100, abs=0.1)


@pytest.mark.parametrize(
    ("view", "name", "tolerance"), [("head", "HC", 0.05), ("femur", "FL", 0.1)]
)
def test_a_trained_model_is_measured_with_no_interval(view, name, tolerance):
    taught, unseen = [simulated(view, seed) for seed in (0, 1)], simulated(view, 2)
    model = fetometry.train([scan.pixels for scan in taught], [scan.mask for scan in taught])
    found = measured(
        unseen.pixels, mm_per_px=unseen.mm_per_px, model=model, view=view
    ).measurements[name]
    assert found.value == pytest.approx(true_value(unseen, name), rel=tolerance)
    assert (found.low, found.high) == (None, None)
    with pytest.raises(fetometry.FetometryError, match="--view"):
        measured(unseen.pixels, model=model)


# The one miss of the 15% limit, which the model card describes.
KNOWN_MISS = "test/abdomen/images/barcelona_Patient00168_Plane2_2_of_2.jpg"


@pytest.fixture(scope="module")
def real_errors(data):
    """By test image with calipers on a biometry plane: its relative error, or None if declined."""
    errors = {}
    for row in load_rows("test"):
        if row.calipers is not None and not row.is_off_plane:
            name, reference = next(iter(row.references_px.items()))
            found = measured(row.image).measurements.get(name)
            image = row.image.relative_to(data / "scans").as_posix()
            errors[image] = found and abs(found.value / reference - 1)
    return errors


def test_accepted_real_measurements_are_within_15_percent(real_errors):
    accepted = {image: error for image, error in real_errors.items() if error is not None}
    assert len(accepted) > 0.93 * len(real_errors)
    assert {image for image, error in accepted.items() if error > 0.15} <= {KNOWN_MISS}
    assert np.mean(list(accepted.values())) < 0.025


@pytest.mark.xfail(strict=True, reason="the expert's ellipse takes in a shadowed side")
def test_the_known_miss_is_declined_or_within_15_percent(real_errors):
    assert (real_errors[KNOWN_MISS] or 0) <= 0.15
