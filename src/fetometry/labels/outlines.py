"""A thin closed line stands for the area inside it."""

import cv2
import numpy as np

from fetometry.errors import FetometryError

# A piece that the picture's edge cuts off is inside the line if its hull holds this much of it.
MIN_SHARE_IN_HULL = 0.85
# A line that encloses little, though its hull is this many times its own area, has a gap.
OPEN_HULL_RATIO = 8


def half_width(mask: np.ndarray) -> float:
    """Of a mask at its thickest, in pixels."""
    return float(cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L1, 3).max())


def filled(mask: np.ndarray, name: str) -> np.ndarray:
    """Fill a thin outline, even one that the picture's edge cuts. Other masks stay as they are."""
    if not mask.any() or half_width(mask) > 4 + max(mask.shape) / 200:
        return mask
    whole = enclosed(mask)
    lines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull_area = cv2.contourArea(cv2.convexHull(max(lines, key=len)))
    if whole.sum() < 1.5 * mask.sum() and hull_area > OPEN_HULL_RATIO * mask.sum():
        raise FetometryError(f"{name} has an outline that is not closed; close the gap or fill it.")
    return whole


def enclosed(line: np.ndarray) -> np.ndarray:
    """A line, and all that it surrounds."""
    ink = line.view(np.uint8)
    hull = np.zeros(line.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(ink)), 1)
    count, numbered = cv2.connectedComponents(1 - ink, connectivity=4)
    parts = np.asarray(numbered, np.intp)
    areas = np.bincount(parts.ravel(), None, count).clip(1)
    share_in_hull = np.bincount(parts.ravel(), hull.ravel(), count) / areas
    # A bay in a closed outline lies inside its hull too, but belongs to the outside.
    is_at_edge = np.isin(np.arange(count), rim_of(parts))
    return line | (share_in_hull > np.where(is_at_edge, MIN_SHARE_IN_HULL, 0))[parts]


def rim_of(picture: np.ndarray) -> np.ndarray:
    return np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
