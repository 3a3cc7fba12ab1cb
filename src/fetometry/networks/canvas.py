"""Placing a picture on a network's fixed input, with square pixels and no black margin."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.geometry import Box, resizing

BLACK = 6
FAINTEST_ECHO = 1
# In canvas pixels. Text, rulers and grey bars are thinner than this, and tissue is not.
MIN_ECHO_PATCH = 9
# Blocks may be a little larger than a canvas pixel, which blurs less than interpolation aliases.
BINNING_SLACK = 1.1

# Left, top, right and bottom, in the picture's pixels. It may reach beyond the picture.
type Window = tuple[float, float, float, float]


@dataclass(frozen=True)
class Canvas:
    """`placement` maps the picture's pixels to the canvas's, and `filled` is the box they cover."""

    pixels: np.ndarray
    placement: np.ndarray
    filled: Box

    def mirrored(self) -> Canvas:
        width = self.pixels.shape[1]
        left, top, right, bottom = self.filled
        mirror = np.array([[-1, 0, width - 1], [0, 1, 0], [0, 0, 1]])
        filled = width - right, top, width - left, bottom
        return Canvas(cv2.flip(self.pixels, 1), mirror @ self.placement, filled)

    def offset_from_middle(self, point: np.ndarray) -> float:
        """How far a point of the picture lies to the side of the echoes' middle, in their widths."""
        lit = (self.pixels > FAINTEST_ECHO).view(np.uint8)
        echoes = cv2.erode(lit, np.ones((MIN_ECHO_PATCH, MIN_ECHO_PATCH), np.uint8))
        left, _, width, _ = cv2.boundingRect(echoes)
        if not width:
            return 0.0
        factor, _, shift = self.placement[0].tolist()
        middle = left + (width - 1) / 2
        return float(abs(factor * point[0] + shift - middle) / (width + MIN_ECHO_PATCH - 1))

    def to_picture(self, stride: int) -> np.ndarray:
        """The map from the cells of a network's output to the picture's pixels."""
        (x_factor, _, x_shift), (_, y_factor, y_shift), _ = self.placement.tolist()
        middle = (stride - 1) / 2
        across = stride / x_factor, 0, (middle - x_shift) / x_factor
        down = 0, stride / y_factor, (middle - y_shift) / y_factor
        return np.array([across, down, (0, 0, 1)])


def content_box(grey: np.ndarray) -> Box:
    """The box round what is not black, or the whole of a black picture."""
    columns = np.flatnonzero(grey.max(0) > BLACK)
    rows = np.flatnonzero(grey.max(1) > BLACK)
    if not len(rows):
        return 0, 0, grey.shape[1], grey.shape[0]
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def place(
    grey: np.ndarray,
    content: Box,
    size: tuple[int, int],
    *,
    aspect: float,
    window: Window | None = None,
) -> Canvas:
    """Fit part of a picture to a canvas, and centre it there.

    Parameters
    ----------
    grey : (height, width) uint8
    content : The box outside which nothing of the picture is taken.
    size : The canvas's width and height.
    aspect : A pixel's height over its width.
    window : What the canvas shows; by default all of `content`.
    """
    width, height = size
    left, top, right, bottom = window or content
    across = min(width / (right - left), height / ((bottom - top) * aspect))
    x = _Span.fit((left + right) / 2, across, content[0], content[2], width)
    y = _Span.fit((top + bottom) / 2, across * aspect, content[1], content[3], height)
    part = grey[y.start : y.stop, x.start : x.stop]
    if x.bin > 1 or y.bin > 1:
        # Averaging whole blocks and then interpolating is five times as quick as one area resize.
        binned_size = part.shape[1] // x.bin, part.shape[0] // y.bin
        part = cv2.resize(part, binned_size, interpolation=cv2.INTER_AREA)
    filled = x.offset, y.offset, x.offset + x.size, y.offset + y.size
    pixels = np.zeros((height, width), np.uint8)
    pixels[y.offset : filled[3], x.offset : filled[2]] = cv2.resize(part, (x.size, y.size))
    return Canvas(pixels, resizing(x.factor, y.factor, x.shift, y.shift), filled)


class _Span(NamedTuple):
    """Along one axis, the picture's `start` to `stop` lands on `size` canvas pixels from `offset`."""

    start: int
    stop: int
    bin: int
    offset: int
    size: int

    @classmethod
    def fit(cls, centre: float, factor: float, low: int, high: int, room: int) -> _Span:
        start = _clamp(round(centre - room / factor / 2), low, high - 1)
        stop = _clamp(round(centre + room / factor / 2), start + 1, high)
        block = _clamp(int(BINNING_SLACK / factor), 1, stop - start)
        stop -= (stop - start) % block
        size = _clamp(round((stop - start) * factor), 1, room)
        offset = _clamp(round(room / 2 + (start - centre) * factor), 0, room - size)
        return cls(start, stop, block, offset, size)

    @property
    def factor(self) -> float:
        return self.size / (self.stop - self.start)

    @property
    def shift(self) -> float:
        return self.offset - self.start * self.factor


def _clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
