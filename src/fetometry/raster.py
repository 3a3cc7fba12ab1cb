"""Drawing shapes whose (x, y) corners lie between pixels."""

from collections.abc import Iterable

import cv2
import numpy as np

_SUBPIXEL_BITS = 4


def polygon_mask(polygons: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """In a picture of (height, width). A polygon within another is a hole."""
    mask = np.zeros(shape[:2], np.uint8)
    cv2.fillPoly(mask, [_fixed_point(each) for each in polygons], 1, shift=_SUBPIXEL_BITS)
    return mask.view(bool)


def draw_line(
    picture: np.ndarray,
    points: np.ndarray,
    colour: int | tuple[int, ...],
    weight: int,
    *,
    is_closed: bool,
) -> None:
    """With smooth edges."""
    corners = [_fixed_point(points)]
    cv2.polylines(picture, corners, is_closed, colour, weight, cv2.LINE_AA, _SUBPIXEL_BITS)


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return np.round(points * 2**_SUBPIXEL_BITS).astype(np.int32)
