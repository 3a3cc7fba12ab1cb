import cv2
import numpy as np
import pytest

from fetometry import FetometryError
from fetometry.scans.masks import read_labels, read_mask
from fetometry.segmentation.scores import dice
from tests.helpers import save, simulated

MASK = simulated("sagittal").mask


def outline(mask):
    return mask & (cv2.erode(mask.view(np.uint8), np.ones((5, 5), np.uint8)) == 0)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("ones.png", MASK.astype(np.uint8)),
        ("deep ones.png", MASK.astype(np.uint16)),
        ("full.png", MASK),
        ("soft.jpg", cv2.blur(MASK * np.uint8(255), (5, 5))),
        ("red.png", MASK[..., None] * np.uint8([128, 0, 0])),
        ("outline.png", outline(MASK)),
    ],
)
def test_every_form_gives_the_same_mask(tmp_path, name, pixels):
    assert dice(read_mask(save(tmp_path / name, pixels)), MASK) > 0.995


@pytest.mark.parametrize("crop", [np.s_[:, 330:], np.s_[220:380], np.s_[:360, :500]])
def test_an_outline_that_leaves_the_picture_is_filled(crop):
    head = simulated("head").mask
    assert dice(read_mask(outline(head)[crop]), head[crop]) > 0.99


def test_a_thin_bone_stays_as_it_is():
    line = cv2.line(np.zeros((540, 800), np.uint8), (100, 200), (500, 260), 255, 5) > 0
    assert np.array_equal(read_mask(line), line)


def test_an_open_outline_is_refused():
    ring = outline(MASK)
    ring[:300, 400:420] = False
    with pytest.raises(FetometryError, match="not closed"):
        read_mask(ring)


def test_several_labels_are_refused():
    labels = MASK.astype(np.uint8)
    labels[:50, :50] = 2
    with pytest.raises(FetometryError, match="more than two"):
        read_mask(labels)


def test_strokes_leave_the_rest_unlabelled():
    expected = np.zeros((100, 100), np.int8)
    expected[20:25], expected[70:75] = 1, -1
    coloured = np.uint8([[90, 90, 90], [0, 255, 0], [255, 0, 0]])[expected]
    for form in (expected, coloured, np.uint8([128, 255, 0])[expected]):
        assert np.array_equal(read_labels(form), expected)
