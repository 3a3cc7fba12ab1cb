"""Split screens in files that do not say so."""

import cv2
import numpy as np
import pytest

import fetometry
from fetometry.networks.canvas import content_box
from fetometry.scans.split_screen import find_seam
from tests.helpers import simulated, true_value
from training.data import load_rows

HALF = slice(130, 670)


def side_by_side(left, right, gap=0):
    halves = simulated(left).pixels[:, 60:600], simulated(right, 1).pixels[:, HALF]
    return np.hstack([halves[0], np.zeros((540, gap), np.uint8), halves[1]])


def seam_in(grey):
    return find_seam(grey, content_box(grey))


@pytest.mark.parametrize("gap", [0, 1, 30])
def test_the_seam_is_found_whether_the_pictures_touch_or_not(gap):
    assert 540 <= seam_in(side_by_side("head", "other", gap)) <= 540 + gap


def test_a_cursor_or_a_shadow_is_no_seam():
    grey = simulated("abdomen").pixels
    assert seam_in(cv2.line(grey.copy(), (400, 0), (400, 539), 255, 1)) is None
    shadowed = grey.copy()
    shadowed[120:, 380:420] = 0
    assert seam_in(cv2.blur(shadowed, (7, 1))) is None


@pytest.mark.parametrize("gap", [0, 30])
def test_each_half_has_its_own_middle(gap):
    (record,) = fetometry.measure(side_by_side("other", "head", gap))
    head = simulated("head", 1)
    found = record.measurements["HC"]
    assert found.value * head.mm_per_px == pytest.approx(true_value(head, "HC"), rel=0.03)
    centre = head.calipers.mean(0) + (540 + gap - HALF.start, 0)
    assert np.mean(found.points, 0) == pytest.approx(centre, abs=5)


def test_two_planes_give_a_record_each():
    records = fetometry.measure(side_by_side("head", "abdomen"))
    assert [(each.view, each.status) for each in records] == [
        ("head", "measured"),
        ("abdomen", "measured"),
    ]


def test_the_same_plane_in_both_halves_is_declined():
    (record,) = fetometry.measure(side_by_side("head", "head", gap=30))
    assert record.reason_code == "two-structures"


@pytest.mark.usefixtures("data")
def test_no_real_fetal_scan_is_split():
    rows = [row for row in load_rows("validation") if row.kind != "non-fetal"]
    assert [row.image.name for row in rows if seam_in(row.grey())] == []
