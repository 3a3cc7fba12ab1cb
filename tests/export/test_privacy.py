"""What is written outside the measured structure cannot be read in a report."""

import base64
import io
import json
import re

import cv2
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

import fetometry
from fetometry.anatomy.calipers import calipers_through
from fetometry.biometry.decision import Decision
from fetometry.scans.blanking import blank_outside_field, surroundings
from fetometry.scans.crops import crop_of_structures
from fetometry.store.store import Store
from tests.helpers import save, simulated

NAMES = "MADEUP, ONE 1990-03-04", "XYZWVU, TWO 2001-11-22"
VIEWS = "head", "abdomen", "femur"
writings = st.tuples(
    st.integers(0, 600),
    st.integers(30, 535),
    st.floats(0.3, 1.2),
    st.integers(1, 3),
    st.integers(0, 255),
)


def pictures_in(page):
    found = re.findall(r'src="data:image/jpeg;base64,([^"]+)', page.read_text(encoding="utf-8"))
    return [np.array(Image.open(io.BytesIO(base64.b64decode(each)))) for each in found]


def reported_picture(folder, scan, pixels):
    """The calipers are set in review, since text can move the automatic ones by a hair."""
    (record,) = fetometry.measure(save(folder / "in/a.png", pixels), output=folder / "out")
    points = {scan.view: tuple(map(tuple, scan.calipers.tolist()))}
    choice = {"view": scan.view, "frame": 0, "ruler_mm_per_px": None}
    with Store(folder / "out") as store:
        store.decisions.save(record, Decision.on(record, points=points, **choice))
    (row,) = fetometry.report(folder / "in", folder / "out")
    (picture,) = pictures_in(folder / "out" / row["report"])
    return picture


def cropped(pixels, calipers, *, finds_text=True):
    """The crop, put back in its place in the frame."""
    scan = fetometry.read(pixels)
    field = blank_outside_field(scan) if finds_text else pixels
    crop = crop_of_structures(field, scan.panels[0], [calipers])
    return cv2.warpAffine(crop.pixels(), crop.to_frame(crop.pixels())[:2], pixels.shape[::-1])


def detail_of(picture):
    return picture - cv2.GaussianBlur(picture.astype(float), (0, 0), 4)


@settings(max_examples=60)
@given(st.sampled_from(VIEWS), writings)
def test_the_letters_of_a_name_that_was_not_found_do_not_get_through(view, writing):
    x, y, size, weight, grey = writing
    scan = simulated(view)
    calipers = calipers_through(scan.calipers)
    sharp = surroundings(calipers, scan.pixels.shape)
    inks = [cv2.putText(0 * scan.pixels, name, (x, y), 0, size, 255, weight) for name in NAMES]
    written = [np.where((ink > 127) & ~sharp, np.uint8(grey), scan.pixels) for ink in inks]
    letters = detail_of(written[0]) - detail_of(written[1])
    assume(np.abs(letters).sum() > 20_000)
    first, second = (detail_of(cropped(each, calipers, finds_text=False)) for each in written)
    share_that_shows = ((first - second) * letters).sum() / (letters**2).sum()
    assert share_that_shows < 0.05


@pytest.mark.parametrize("view", VIEWS)
def test_two_names_in_the_banner_give_the_same_picture(tmp_path, view):
    scan = simulated(view)
    first, second = (
        reported_picture(
            tmp_path / name[0], scan, cv2.putText(scan.pixels.copy(), name, (5, 20), 0, 0.5, 255)
        )
        for name in NAMES
    )
    assert first.mean() > 5
    assert np.array_equal(first, second)


def test_a_femur_is_shown_sharp_within_its_thigh():
    scan = simulated("femur")
    bone = calipers_through(scan.calipers)
    shown = cropped(scan.pixels, bone)
    sharp = surroundings(bone, shown.shape)
    beside = bone.mask(shown.shape, 0.3) & ~sharp
    assert np.corrcoef(shown[sharp], scan.pixels[sharp])[0, 1] > 0.98
    assert shown[beside].mean() > 0.5 * scan.pixels[beside].mean()


@pytest.mark.parametrize("has_file", [True, False])
def test_an_earlier_releases_crop_is_shown_until_its_file_gives_a_wider_one(tmp_path, has_file):
    file = save(tmp_path / "in/a.png", simulated("femur").pixels)
    fetometry.report(file, tmp_path / "out")
    flat = cv2.imencode(".jpg", np.full((60, 80), 200, np.uint8))[1].tobytes()
    with Store(tmp_path / "out") as store, store.database.writing():
        frame, ends, _ = json.loads(store.database.value("SELECT shows FROM crops"))
        store.database.rows("UPDATE crops SET shows = ?, jpeg = ?", json.dumps([frame, ends]), flat)
        store.database.set_fact("published version", "0.1.9")
    if not has_file:
        file.unlink()
    (row,) = fetometry.report(None, tmp_path / "out")
    (picture,) = pictures_in(tmp_path / "out" / row["report"])
    assert (np.median(picture) == 200) != has_file
    with Store(tmp_path / "out") as store:
        assert store.database.value("SELECT count(*) FROM crops") == 1
