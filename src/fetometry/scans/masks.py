"""Users' labels: filled masks, closed outlines, or strokes."""

import cv2
import numpy as np
from PIL import Image

from fetometry.errors import FetometryError
from fetometry.files import PathLike
from fetometry.scans.reader import is_in_memory, read
from fetometry.scans.scan import Scan

LabelSource = PathLike | np.ndarray | Image.Image


def read_labels(source: LabelSource) -> np.ndarray:
    """(height, width) int8: 1 on foreground, -1 on background, 0 where unlabelled.

    Green and red strokes mark foreground and background; so do white and black on mid-grey, and
    1 and -1 in an array. Anything else is a mask or an outline, with every pixel labelled.
    """
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.min(initial=0) < 0:
        return np.sign(source).astype(np.int8)
    scan = read(source)
    name = "The mask" if is_in_memory(source) else str(source)
    strokes = _coloured_strokes(scan)
    if strokes is not None:
        return strokes
    level = scan.pixels if scan.colour is None else scan.colour.max(2)
    peak = int(level.max())
    between = ((level > peak / 4) & (level < 3 * peak / 4)).view(np.uint8)
    if cv2.erode(between, np.ones((7, 7), np.uint8)).any():
        if peak < 250 or (abs(level[between > 0].astype(int) - 128) < 8).mean() < 0.8:
            raise FetometryError(
                f"{name} has more than two grey levels; paint one structure white on black."
            )
        return (level > 191).view(np.int8) - (level < 64).view(np.int8)
    return 2 * _filled(level > peak / 2, name).view(np.int8) - 1


def read_mask(source: LabelSource) -> np.ndarray:
    return read_labels(source) > 0


def require_same_size(name: str, mask: np.ndarray, other_name: str, other: np.ndarray) -> None:
    if mask.shape != other.shape:
        sizes = ["x".join(map(str, array.shape[::-1])) for array in (mask, other)]
        raise FetometryError(
            f"{name} is {sizes[0]} but {other_name} is {sizes[1]}; save masks at the scan's size."
        )


def _coloured_strokes(scan: Scan) -> np.ndarray | None:
    if scan.colour is None:
        return None
    red, green, blue = scan.colour.astype(np.int16).transpose(2, 0, 1)
    foreground, background = green - np.maximum(red, blue) > 60, red - np.maximum(green, blue) > 60
    if not (foreground.any() and background.any()):
        return None
    return np.asarray(foreground.view(np.int8) - background.view(np.int8))


def _filled(mask: np.ndarray, name: str) -> np.ndarray:
    """Fill a thin outline, even one that the picture's edge cuts. Other masks stay as they are."""
    ink = mask.view(np.uint8)
    if (
        not mask.any()
        or cv2.distanceTransform(ink, cv2.DIST_L1, 3).max() > 4 + max(mask.shape) / 200
    ):
        return mask
    hull = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(ink)), 1)
    count, parts = cv2.connectedComponents(1 - ink, connectivity=4)
    share_in_hull = np.bincount(parts.ravel(), hull.ravel(), count) / np.bincount(
        parts.ravel(), None, count
    ).clip(1)
    edge = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    # A bay in a closed outline lies inside its hull too, but belongs to the outside.
    filled = mask | (share_in_hull > np.where(np.isin(np.arange(count), edge), 0.85, 0))[parts]
    line = max(cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    if filled.sum() < 1.5 * mask.sum() and cv2.contourArea(cv2.convexHull(line)) > 8 * mask.sum():
        raise FetometryError(f"{name} has an outline that is not closed; close the gap or fill it.")
    return np.asarray(filled)
