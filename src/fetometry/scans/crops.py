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
    """Return only the echoes in or just round `calipers`.

    Text that cannot be told from echoes then shows only if it lies on a measured structure.
    """
    first, last = np.reshape(panel.box, (2, 2))
    low, high = extent_of(calipers)
    start = np.clip(low.round().astype(int), first, last - 1)
    end = np.clip(high.round().astype(int), start + 1, last)
    (left, top), (right, bottom) = start - first, end - first
    echoes = panel.cut(field)[top:bottom, left:right]
    to_crop = resizing(1, 1, *-start)
    near = np.zeros(echoes.shape, bool)
    for each in calipers:
        near |= surroundings(each.moved(to_crop), echoes.shape)
    return _packed((*start.tolist(), *end.tolist()), echoes * near)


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
