import math

import numpy as np
import pytest

from fetometry.segmentation.scores import dice, hausdorff95, iou


def test_scores_of_a_shifted_square():
    first = np.zeros((100, 100), bool)
    first[20:60, 20:60] = True
    second = np.roll(first, 10, 1)
    assert (dice(first, second), iou(first, second), hausdorff95(first, second)) == pytest.approx(
        (0.75, 0.6, 10)
    )


def test_scores_of_empty_masks():
    empty = np.zeros((5, 5), bool)
    assert (dice(empty, empty), hausdorff95(empty, empty)) == (1, 0)
    assert (dice(empty, ~empty), hausdorff95(empty, ~empty)) == (0, math.inf)
