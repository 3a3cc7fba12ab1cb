"""Placing a picture on the networks' fixed input, with square pixels and no black margin."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.geometry import resizing

WIDTH, HEIGHT = 288, 192
BLACK = 6
# Blocks may be a little larger than a canvas pixel, which blurs less than interpolation aliases.
BINNING_SLACK = 1.1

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
        (x_factor, _, x_shift), (_, y_factor, y_shift), _ = self.placement.tolist()
        middle = (stride - 1) / 2
        across = stride / x_factor, 0, (middle - x_shift) / x_factor
        return np.array([across, (0, stride / y_factor, (middle - y_shift) / y_factor), (0, 0, 1)])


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
    x = _Span.fit((x0 + x1) / 2, across, content[0], content[2], WIDTH)
    y = _Span.fit((y0 + y1) / 2, across * aspect, content[1], content[3], HEIGHT)
    part = grey[y.start : y.stop, x.start : x.stop]
    if x.bin > 1 or y.bin > 1:
        # Averaging whole blocks and then interpolating is five times as quick as one area resize.
        part = cv2.resize(
            part, (part.shape[1] // x.bin, part.shape[0] // y.bin), interpolation=cv2.INTER_AREA
        )
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    pixels[y.offset : y.offset + y.size, x.offset : x.offset + x.size] = cv2.resize(
        part, (x.size, y.size)
    )
    placement = resizing(
        x.factor, y.factor, x.offset - x.start * x.factor, y.offset - y.start * y.factor
    )
    return Canvas(pixels, placement, (x.offset, y.offset, x.offset + x.size, y.offset + y.size))


class _Span(NamedTuple):
    """Along one axis, the picture's `start` to `stop` lands on `size` canvas pixels from `offset`."""

    start: int
    stop: int
    bin: int
    offset: int
    size: int

    @classmethod
    def fit(cls, centre: float, factor: float, low: int, high: int, room: int) -> "_Span":
        start = min(max(round(centre - room / factor / 2), low), high - 1)
        stop = min(max(round(centre + room / factor / 2), start + 1), high)
        block = min(max(int(BINNING_SLACK / factor), 1), stop - start)
        stop -= (stop - start) % block
        size = min(max(round((stop - start) * factor), 1), room)
        return cls(
            start,
            stop,
            block,
            min(max(round(room / 2 + (start - centre) * factor), 0), room - size),
            size,
        )

    @property
    def factor(self) -> float:
        return self.size / (self.stop - self.start)
