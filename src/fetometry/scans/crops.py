"""The small picture of a measured structure that is kept for reports, once its file has gone."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.anatomy.calipers import Calipers
from fetometry.geometry import Box, resizing
from fetometry.scans.blanking import surroundings
from fetometry.scans.scan import Panel

# The size at which a report shows it.
WIDTH = 600
HEIGHT = 450
# Room for the labels round a structure, in its diameters.
LABEL_MARGIN = 0.09
# How much is shown round a structure, in its diameters. A bone needs the limb round it.
ROUND_AN_ELLIPSE = 0.2
ROUND_A_LINE = 0.35
# The blurred part has so many cells along the frame's longer side: a line of text is two or three.
BLURRED_CELLS = 90
MIN_CELL_PX = 8
_OVER_ONE_CELL = np.ones((5, 5), np.uint8)
_OVER_TWO_CELLS = np.ones((9, 9), np.uint8)
# A picture that is shown at more than this share of its size needs no shrinking first.
MIN_FACTOR = 0.7
JPEG_QUALITY = 85


@dataclass(frozen=True)
class Crop:
    """The part `box` of a frame, in grey, and shrunk where it is large."""

    box: Box
    jpeg: bytes

    def pixels(self) -> np.ndarray:
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))

    def to_frame(self, pixels: np.ndarray) -> np.ndarray:
        """Return the map from its decoded `pixels` to the frame's."""
        left, top, right, bottom = self.box
        height, width = pixels.shape
        return resizing((right - left) / width, (bottom - top) / height, left, top)


def crop_of_field(field: np.ndarray, panel: Panel) -> Crop:
    """Return all of a panel's echoes. `field` is the frame from `blank_outside_field`."""
    return _packed(panel.box, panel.cut(field))


def crop_of_structures(field: np.ndarray, panel: Panel, calipers: Sequence[Calipers]) -> Crop:
    """Return the echoes in or just round `calipers` as they are, and those further out blurred.

    Text that cannot be told from echoes can then be read only if it lies on a measured structure.
    """
    left, top, wide, tall = cv2.boundingRect(panel.cut(field))
    first = np.add(panel.box[:2], (left, top))
    last = first + np.maximum((wide, tall), 1)
    low, high = _view_of(calipers)
    start = np.clip(low.round().astype(int), first, last - 1)
    end = np.clip(high.round().astype(int), start + 1, last)
    echoes = field[start[1] : end[1], start[0] : end[0]]
    to_crop = resizing(1, 1, *-start)
    shown = _illegible(echoes, cell=max(round(max(field.shape) / BLURRED_CELLS), MIN_CELL_PX))
    for each in calipers:
        sharp = surroundings(each.moved(to_crop), echoes.shape)
        cv2.copyTo(echoes, sharp.view(np.uint8), shown)
    return _packed((*start.tolist(), *end.tolist()), shown)


def _view_of(calipers: Sequence[Calipers]) -> tuple[np.ndarray, np.ndarray]:
    """Return the top left and bottom right of what is shown, in the shape of a report's picture."""
    outline = np.concatenate([each.outline(24) for each in calipers])
    reach = max(
        each.diameter * (ROUND_AN_ELLIPSE if each.IS_CLOSED else ROUND_A_LINE) for each in calipers
    )
    shape = np.array([WIDTH, HEIGHT])
    size = shape * ((np.ptp(outline, axis=0) + 2 * reach) / shape).max()
    middle = (outline.min(0) + outline.max(0)) / 2
    return middle - size / 2, middle + size / 2


def _illegible(grey: np.ndarray, cell: int) -> np.ndarray:
    """Return the picture without its strokes, bright or dark, and with one grey level for a cell.

    A blur alone could be undone. This throws the strokes away, and needs no text to be found.
    """
    height, width = grey.shape
    cells = max(width // cell, 1), max(height // cell, 1)
    # Skipping pixels keeps a stroke thin, which averaging would widen.
    thinned = cv2.resize(grey, (4 * cells[0], 4 * cells[1]), interpolation=cv2.INTER_NEAREST_EXACT)
    opened = cv2.morphologyEx(thinned, cv2.MORPH_OPEN, _OVER_ONE_CELL)
    closed = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, _OVER_TWO_CELLS)
    coarse = cv2.resize(closed, cells, interpolation=cv2.INTER_AREA)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def extent_of(calipers: Sequence[Calipers]) -> tuple[np.ndarray, np.ndarray]:
    """Return the top left and bottom right of the calipers, with room for their labels."""
    outline = np.concatenate([each.outline(24) for each in calipers])
    reach = LABEL_MARGIN * max(each.diameter for each in calipers)
    return outline.min(0) - reach, outline.max(0) + reach


def _packed(box: Box, pixels: np.ndarray) -> Crop:
    height, width = pixels.shape
    factor = min(WIDTH / width, HEIGHT / height)
    if factor < MIN_FACTOR:
        size = max(round(factor * width), 1), max(round(factor * height), 1)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return Crop(box, jpeg.tobytes())
