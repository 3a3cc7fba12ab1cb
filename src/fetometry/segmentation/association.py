"""Each region's decision value d_i (eq. 4), with the adjustments that learned features need."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.segmentation.canvas import HEIGHT, WIDTH
from fetometry.segmentation.features import Description, describe
from fetometry.segmentation.outline import largest_piece
from fetometry.segmentation.svm import Svm

RECENTRING_ROUNDS, MAX_RECENTRING = 8, 0.6
CLOSE_UP_MARGIN, MAX_ENLARGEMENT = 1.2, 2.5


@dataclass(frozen=True)
class Offsets:
    """What is taken from d, to allow for how little of a picture the structure fills.

    `close_up` is None for a model that learnt no close-ups, as strokes do not show their extent.
    """

    whole: float = 0.0
    close_up: float | None = None


def decide(
    svm: Svm, offsets: Offsets | None, description: Description, grey: np.ndarray, aspect: float
) -> np.ndarray:
    """With no `offsets`, the paper's plain SVM.

    Otherwise the structure that was found is judged again in a close-up. Two training images show
    two sizes at most, and close-ups give every structure the same one.
    """
    if offsets is None:
        return svm.decide(description.features)
    regions, decisions = description.regions, _recentred(svm, description) - offsets.whole
    lattice = decisions.astype(np.float32)[regions.labels]
    window = close_up_window(largest_piece(lattice)[0])
    if offsets.close_up is None or window is None:
        return decisions
    near = describe(cut(grey, window), aspect=aspect, features="learned", partition="grid")
    closer = (_recentred(svm, near) - offsets.close_up).astype(np.float32)[near.regions.labels]
    cut(lattice, window)[:] = cv2.resize(closer, cut(lattice, window).shape[::-1])
    return regions.mean(lattice)


def _recentred(svm: Svm, description: Description) -> np.ndarray:
    """A new scan's structure scores lower than the few that the SVM knows, and would shrink.

    So zero moves to halfway between that scan's two classes.
    """
    decisions, sizes, threshold = svm.decide(description.features), description.regions.sizes, 0.0
    for _ in range(RECENTRING_ROUNDS):
        above = decisions > threshold
        if above.any() and not above.all():
            means = (decisions[side] @ sizes[side] / sizes[side].sum() for side in (above, ~above))
            threshold = min(max(sum(means) / 2, -MAX_RECENTRING), MAX_RECENTRING)
    return decisions - threshold


def close_up_window(mask: np.ndarray) -> np.ndarray | None:
    """[[top, bottom], [left, right]] round a mask, as shares of its size; None if it is empty."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        return None
    across = max(
        CLOSE_UP_MARGIN * max(width, height * WIDTH / HEIGHT), mask.shape[1] / MAX_ENLARGEMENT
    )
    centre, half = (
        np.array([[y + height / 2], [x + width / 2]]),
        np.array([[HEIGHT / WIDTH], [1]]) * across / 2,
    )
    return ((centre + half * (-1, 1)) / np.reshape(mask.shape, (2, 1))).clip(0, 1)


def cut(picture: np.ndarray, window: np.ndarray) -> np.ndarray:
    (top, bottom), (left, right) = window * np.reshape(picture.shape, (2, 1))
    return picture[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
