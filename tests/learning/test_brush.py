import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.learning.brush import Brush, stroke_mask
from fetometry.scans.scan import Scan
from fetometry.segmentation.scores import dice
from tests.helpers import simulated

FETUS = simulated("sagittal")
MIDDLE = np.argwhere(FETUS.mask).mean(0)[::-1].round().astype(np.int32)
BLANK = np.zeros(FETUS.mask.shape, np.uint8)


@pytest.fixture(scope="module")
def brush():
    return Brush(Scan.from_array(FETUS.pixels))


def ring(radius, turns=1.0):
    angles = np.linspace(0, 2 * np.pi * turns, 60)
    return np.int32((MIDDLE + radius * np.c_[np.cos(angles), np.sin(angles)]).round())


def disc(radius):
    return cv2.circle(BLANK.copy(), MIDDLE.tolist(), radius, 1, -1)


@given(st.integers(10, 150), st.floats(0.88, 2.1), st.integers(2, 40))
def test_a_ring_gives_or_takes_what_it_encloses(brush, radius, turns, width):
    given_by = brush.apply(BLANK, ring(radius, turns), width, 1)
    taken_by = 1 - brush.apply(BLANK + 1, ring(radius, turns), width, 0)
    assert np.array_equal(given_by, taken_by)
    assert dice(given_by > 0, disc(radius) > 0) > 0.9


def test_a_ring_of_not_it_leaves_all_that_lies_outside(brush):
    labels = FETUS.mask.astype(np.uint8)
    after = brush.apply(labels, ring(110), 14, 0)
    outside = disc(112) == 0
    assert np.array_equal(after[outside], labels[outside])


def test_a_class_can_be_ringed_within_another_or_round_it(brush):
    inner_last = brush.apply(brush.apply(BLANK, ring(90), 14, 1), ring(20), 14, 2)
    outer_last = brush.apply(brush.apply(BLANK, ring(20), 14, 2), ring(90), 14, 1)
    assert np.array_equal(inner_last, outer_last)
    assert dice(inner_last == 2, disc(20) > 0) > 0.9


def test_a_dab_takes_its_width_and_a_stroke_spreads_only_nearby(brush):
    dab = MIDDLE[None]
    assert np.array_equal(brush.apply(BLANK, dab, 14, 1), stroke_mask(dab, 14, BLANK.shape))
    across = np.int32([MIDDLE - (120, 0), MIDDLE + (120, 0)])
    assert dice(brush.apply(BLANK, across, 14, 1) > 0, FETUS.mask) > 0.6
    labels = FETUS.mask.astype(np.uint8)
    after = brush.apply(labels, np.int32([MIDDLE, MIDDLE + (50, 0)]), 12, 0)
    assert 0 < (labels != after).sum() < 0.15 * labels.sum()
