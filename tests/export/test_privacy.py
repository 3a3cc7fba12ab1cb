"""What is written outside the measured structure never reaches a report."""

import base64
import io
import re

import cv2
import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

import fetometry
from fetometry.anatomy.calipers import calipers_through
from fetometry.biometry.decision import Decision
from fetometry.scans.blanking import surroundings
from fetometry.store.store import Store
from tests.helpers import save, simulated

NAMES = "MADEUP, ONE 1990-03-04", "XYZWVU, TWO 2001-11-22"
writings = st.tuples(
    st.integers(0, 700),
    st.integers(10, 535),
    st.floats(0.3, 1.4),
    st.integers(1, 4),
    st.integers(0, 255),
)


def reported_picture(folder, scan, pixels):
    """The calipers are set in review, since text can move the automatic ones by a hair."""
    (record,) = fetometry.measure(save(folder / "in/a.png", pixels), output=folder / "out")
    points = {scan.view: tuple(map(tuple, scan.calipers.tolist()))}
    choice = {"view": scan.view, "frame": 0, "ruler_mm_per_px": None}
    with Store(folder / "out") as store:
        store.decisions.save(record, Decision.on(record, points=points, **choice))
    (row,) = fetometry.report(folder / "in", folder / "out")
    html = (folder / "out" / row["report"]).read_text(encoding="utf-8")
    (picture,) = re.findall(r'src="data:image/jpeg;base64,([^"]+)', html)
    return np.array(Image.open(io.BytesIO(base64.b64decode(picture))))


@settings(max_examples=12)
@given(st.sampled_from(["head", "abdomen", "femur"]), st.lists(writings, min_size=3, max_size=6))
def test_two_names_give_the_same_pictures(tmp_path_factory, view, places):
    scan = simulated(view)
    shown = surroundings(calipers_through(scan.calipers), scan.pixels.shape)
    pictures = [scan.pixels.copy() for _ in NAMES]
    for x, y, size, weight, grey in places:
        inks = [cv2.putText(0 * scan.pixels, name, (x, y), 0, size, 255, weight) for name in NAMES]
        if not any(ink[shown].any() for ink in inks):
            for picture, ink in zip(pictures, inks, strict=True):
                picture[ink > 127] = grey
    assume(not np.array_equal(*pictures))
    first, second = (
        reported_picture(tmp_path_factory.mktemp("name"), scan, each) for each in pictures
    )
    assert first.mean() > 5
    assert np.array_equal(first, second)
