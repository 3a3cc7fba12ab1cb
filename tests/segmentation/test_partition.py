import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetometry.segmentation.fcm import fuzzy_centres, memberships
from fetometry.segmentation.partition import PARTITIONS
from fetometry.segmentation.settings import PaperSettings


@pytest.mark.parametrize("name", PARTITIONS)
@settings(max_examples=15)
@given(st.integers(1, 30), st.integers(1, 30), st.booleans())
def test_regions_are_connected_and_edges_join_those_that_touch(name, rows, columns, flat):
    texture = np.random.default_rng(rows).normal(size=(rows, columns, 3)).astype(np.float32) * (
        not flat
    )
    regions = PARTITIONS[name](texture, PaperSettings())
    labels = regions.labels
    for label in range(len(regions)):
        assert cv2.connectedComponents((labels == label).view(np.uint8), connectivity=4)[0] == 2
    sides = [
        *zip(labels[1:].flat, labels[:-1].flat, strict=True),
        *zip(labels[:, 1:].flat, labels[:, :-1].flat, strict=True),
    ]
    assert regions.edges.tolist() == [
        list(pair) for pair in sorted({tuple(sorted(s)) for s in sides if s[0] != s[1]})
    ]
    assert name != "fcm" or regions.sizes.min() >= min(PaperSettings().fcm_crumb, labels.size)


def test_the_hybrid_is_as_fine_as_the_grid_but_follows_texture():
    y, x = np.indices((80, 80))
    disc = np.hypot(x - 41, y - 38) < 25
    texture = np.dstack([disc] * 3).astype(np.float32)
    grid, hybrid = (
        PARTITIONS["grid"](texture, PaperSettings()),
        PARTITIONS["hybrid"](texture, PaperSettings()),
    )

    def misplaced(regions):
        return ((regions.mean(disc) > 0.5)[regions.labels] != disc).sum()

    assert misplaced(hybrid) < misplaced(grid) / 4
    assert len(hybrid) == pytest.approx(len(grid), rel=0.1)


def test_fuzzy_c_means_finds_known_centres():
    centres = np.array([[0.0, 5], [4, 0], [9, 4]])
    points = np.repeat(centres, (100, 200, 150), 0) + np.random.default_rng(0).normal(
        0, 0.3, (450, 2)
    )
    assert fuzzy_centres(points, 3) == pytest.approx(centres, abs=0.1)
    assert memberships(points, centres).sum(0) == pytest.approx(1)
