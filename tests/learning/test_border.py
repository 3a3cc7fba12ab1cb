"""The chain that moves an outline onto its border."""

from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.learning.border import ring_marginals, traced
from fetometry.learning.settings import Settings
from fetometry.segmentation.scores import dice

Y, X = np.indices((96, 144))


def distance_from(x, y):
    return np.hypot(X - x, Y - y)


def evidence_for(mask):
    return np.where(mask, np.float32(1), np.float32(-1))


def wall_of(depth):
    return 2 * np.exp(-(depth**2) / 4) - 1


@given(st.floats(-5, 5), st.floats(-5, 5), st.floats(22, 30))
def test_an_outline_moves_onto_the_wall(across, down, radius):
    depth = 26 - distance_from(72, 48)
    guess = distance_from(72 + across, 48 + down) < radius
    assert dice(traced(evidence_for(guess), wall_of(depth), 1, Settings()) > 0, depth > 0) > 0.97


def test_holes_and_pieces_are_kept():
    from_middle = distance_from(50, 48)
    depth = np.maximum(8 - abs(from_middle - 25), 10 - distance_from(120, 48))
    speck = (X == 5) & (Y == 5)
    found = traced(evidence_for((depth > 1) | speck), wall_of(depth), 1, Settings()) > 0
    assert dice(found, depth > 0) > 0.95
    assert (found[48, 50], cv2.connectedComponents(found.view(np.uint8))[0] - 1) == (False, 3)


def test_a_strip_too_thin_to_show_two_walls_keeps_its_thickness():
    strip = (abs(Y - 40) < 4) & (abs(X - 70) < 50)
    found = traced(evidence_for(strip), wall_of(Y - 40), 4, Settings()) > 0
    assert np.array_equal(found, strip)


@pytest.mark.parametrize("mask", [X < 0, X >= 0, distance_from(9, 9) < 1, (Y == 40) & (X > 20)])
def test_with_no_wall_in_sight_an_outline_stays(mask):
    found = traced(evidence_for(mask), np.full(mask.shape, -1.0), 1, Settings()) > 0
    assert dice(found, mask) > 0.9


def test_the_rings_marginals_are_close_to_enumeration():
    association = np.random.default_rng(0).normal(size=(8, 3))
    interaction = -0.5 * np.subtract.outer(range(3), range(3)) ** 2
    exact = np.zeros((8, 3))
    for states in product(range(3), repeat=8):
        energy = association[range(8), states].sum() + interaction[states, np.roll(states, 1)].sum()
        exact[range(8), states] += np.exp(energy)
    exact /= exact.sum(1, keepdims=True)
    assert ring_marginals(association, interaction) == pytest.approx(exact, abs=0.01)
