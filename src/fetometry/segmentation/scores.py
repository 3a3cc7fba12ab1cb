"""How well two masks agree."""

import math

import cv2
import numpy as np


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """2|A and B| / (|A| + |B|), and 1 where both are empty.

    >>> dice(np.array([True, True]), np.array([True, False]))
    0.6666666666666666
    """
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else 1.0


def iou(first: np.ndarray, second: np.ndarray) -> float:
    score = dice(first, second)
    return score / (2 - score)


def hausdorff95(first: np.ndarray, second: np.ndarray) -> float:
    """The larger of the two 95th percentiles of border-to-border distance, in pixels.

    It is infinite where only one mask is empty.
    """
    if not (first.any() and second.any()):
        return math.inf if first.any() or second.any() else 0.0
    borders = [_border(first), _border(second)]
    distances = [
        cv2.distanceTransform((~border).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for border in borders
    ]
    return max(float(np.percentile(distances[1 - side][borders[side]], 95)) for side in (0, 1))


def _border(mask: np.ndarray) -> np.ndarray:
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return np.asarray(mask & (cv2.erode(mask.astype(np.uint8), cross, borderValue=0) == 0))
