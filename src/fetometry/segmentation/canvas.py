"""Placing a picture on the networks' fixed input, with square pixels and no black margin."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.geometry import resizing

WIDTH, HEIGHT = 288, 192
BLACK = 6

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Canvas:
    """`placement` maps the picture's pixels to the canvas's, and `filled` is the box they cover."""

    pixels: np.ndarray
    placement: np.ndarray
    filled: tuple[int, int, int, int]

    def mirrored(self) -> "Canvas":
        left, top, right, bottom = self.filled
        mirror = np.array([[-1, 0, WIDTH - 1], [0, 1, 0], [0, 0, 1]])
        return Canvas(
            cv2.flip(self.pixels, 1),
            mirror @ self.placement,
            (WIDTH - right, top, WIDTH - left, bottom),
        )

    def to_picture(self, stride: int) -> np.ndarray:
        """The map from the cells of a network's output to the picture's pixels."""
        return np.asarray(np.linalg.inv(self.placement) @ resizing(stride, stride))


def content_box(grey: np.ndarray) -> tuple[int, int, int, int]:
    """(left, top, right, bottom) of what is not black, or of the whole of a black picture."""
    columns, rows = (np.flatnonzero(grey.max(axis) > BLACK) for axis in (0, 1))
    if not len(rows):
        return 0, 0, grey.shape[1], grey.shape[0]
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def place(
    grey: np.ndarray,
    content: tuple[int, int, int, int],
    *,
    aspect: float,
    window: Box | None = None,
) -> Canvas:
    """Fit `window`, by default all of `content`, to the canvas and centre it there."""
    x0, y0, x1, y1 = window or content
    across = min(WIDTH / (x1 - x0), HEIGHT / ((y1 - y0) * aspect))
    factors, centre = np.array([across, across * aspect]), np.array([x0 + x1, y0 + y1]) / 2
    size = np.array([WIDTH, HEIGHT])
    start = np.clip(
        np.round(centre - size / factors / 2), content[:2], np.subtract(content[2:], 1)
    ).astype(int)
    stop = np.clip(np.round(centre + size / factors / 2), start + 1, content[2:]).astype(int)
    width, height = np.clip(np.round((stop - start) * factors), 1, size).astype(int).tolist()
    left, top = (
        np.clip(np.round(size / 2 + (start - centre) * factors), 0, size - (width, height))
        .astype(int)
        .tolist()
    )
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    part = grey[start[1] : stop[1], start[0] : stop[0]]
    method = cv2.INTER_AREA if factors.max() < 1 else cv2.INTER_LINEAR
    pixels[top : top + height, left : left + width] = cv2.resize(
        part, (width, height), interpolation=method
    )
    x_factor, y_factor = (width, height) / (stop - start)
    placement = resizing(x_factor, y_factor, left - start[0] * x_factor, top - start[1] * y_factor)
    return Canvas(pixels, placement, (left, top, left + width, top + height))
