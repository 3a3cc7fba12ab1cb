"""Each region's decision value d_i (eq. 4), with the adjustments that learned features need."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.networks.encoder import bundled_encoder
from fetometry.networks.maps import largest_piece
from fetometry.segmentation.features import Description, describe
from fetometry.segmentation.settings import Settings
from fetometry.segmentation.svm import Svm


@dataclass(frozen=True)
class Offsets:
    """What is taken from d, to allow for how little of a picture the structure fills.

    `close_up` is None for a model that learnt no close-ups, as strokes do not show their extent.
    """

    whole: float = 0.0
    close_up: float | None = None


def decide(
    svm: Svm,
    offsets: Offsets | None,
    description: Description,
    *,
    grey: np.ndarray,
    aspect: float,
    settings: Settings,
) -> np.ndarray:
    """With no `offsets`, the paper's plain SVM.

    Otherwise the structure that was found is judged again in a close-up. Two training images show
    two sizes at most, and close-ups give every structure the same one.
    """
    if offsets is None:
        return svm.decide(description.features)
    regions = description.regions
    decisions = _recentred(svm, description, settings) - offsets.whole
    lattice = decisions.astype(np.float32)[regions.labels]
    window = close_up_window(largest_piece(lattice)[0], settings)
    if offsets.close_up is None or window is None:
        return decisions
    near = describe(
        cut(grey, window), settings, aspect=aspect, features="learned", partition="grid"
    )
    near_decisions = _recentred(svm, near, settings) - offsets.close_up
    near_lattice = near_decisions.astype(np.float32)[near.regions.labels]
    replaced = cut(lattice, window)
    replaced[:] = cv2.resize(near_lattice, replaced.shape[::-1])
    return regions.mean(lattice)


def _recentred(svm: Svm, description: Description, settings: Settings) -> np.ndarray:
    """A new scan's structure scores lower than the few that the SVM knows, and would shrink.

    So zero moves to halfway between that scan's two classes.
    """
    decisions = svm.decide(description.features)
    sizes = description.regions.sizes
    threshold = 0.0
    for _ in range(settings.recentring_rounds):
        above = decisions > threshold
        if above.any() and not above.all():
            means = (decisions[side] @ sizes[side] / sizes[side].sum() for side in (above, ~above))
            threshold = min(max(sum(means) / 2, -settings.max_recentring), settings.max_recentring)
    return decisions - threshold


def close_up_window(mask: np.ndarray, settings: Settings) -> np.ndarray | None:
    """[[top, bottom], [left, right]] round a mask, as shares of its size; None if it is empty."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        return None
    canvas_width, canvas_height = bundled_encoder(settings.encoder).input_size
    needed = settings.close_up_margin * max(width, height * canvas_width / canvas_height)
    across = max(needed, mask.shape[1] / settings.max_enlargement)
    centre = np.array([[y + height / 2], [x + width / 2]])
    half = np.array([[canvas_height / canvas_width], [1]]) * across / 2
    edges = centre + half * (-1, 1)
    return (edges / np.reshape(mask.shape, (2, 1))).clip(0, 1)


def cut(picture: np.ndarray, window: np.ndarray) -> np.ndarray:
    (top, bottom), (left, right) = window * np.reshape(picture.shape, (2, 1))
    return picture[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
