"""A picture as the encoder sees it, whole or from close by.

Everything here is on the encoder's canvas. A lattice covers it with cells of two pixels, and points
are (x, y) on that lattice.
"""

from functools import cached_property

import cv2
import numpy as np

from fetometry.geometry import resizing
from fetometry.learning.settings import Settings
from fetometry.networks.canvas import content_box, place
from fetometry.networks.encoder import bundled_encoder
from fetometry.segmentation.features import Partition, RegionFeatures, regions_of

LATTICE_STRIDE = 2
BRIGHTNESS_FEATURES = 2
# The CRF and strokes compare regions by this many main components, and by brightness.
CRF_COMPONENTS = 14
MIN_ENLARGEMENT = 0.8
# Close-ups are cut from a copy with this many pixels to each of the canvas's, along a side.
_DETAIL = 2


class EncodedImage:
    """`grey` is (height, width) uint8, and `aspect` is a pixel's height over its width."""

    def __init__(self, grey: np.ndarray, aspect: float, settings: Settings) -> None:
        self.settings = settings
        self._encoder = bundled_encoder(settings.encoder)
        width, height = self._encoder.input_size
        self.lattice_size = width // LATTICE_STRIDE, height // LATTICE_STRIDE
        # The side of one of the encoder's cells, in the lattice's.
        self.cell = self._encoder.stride / LATTICE_STRIDE
        self.centre = (np.array(self.lattice_size) - 1) / 2
        detailed_size = _DETAIL * width, _DETAIL * height
        self._detailed = place(grey, content_box(grey), detailed_size, aspect=aspect)
        self.to_picture = self._detailed.to_picture(_DETAIL * LATTICE_STRIDE)
        self.pixels = self._reduced(self._detailed.pixels)

    def _reduced(self, detailed: np.ndarray) -> np.ndarray:
        return cv2.resize(detailed, self._encoder.input_size, interpolation=cv2.INTER_AREA)

    @cached_property
    def features(self) -> np.ndarray:
        """(rows, columns, n) float32 of the whole picture, on the encoder's cells."""
        return self.encode(self.pixels)

    def encode(self, pixels: np.ndarray) -> np.ndarray:
        return with_brightness(self._encoder.encode(pixels), pixels, self.settings)

    def view(self, move: np.ndarray) -> np.ndarray:
        """The canvas's pixels, after a 3x3 `move` of the lattice."""
        to_detail = resizing(_DETAIL * LATTICE_STRIDE, _DETAIL * LATTICE_STRIDE)
        matrix = to_detail @ move @ np.linalg.inv(to_detail)
        detailed = self._detailed.pixels
        return self._reduced(cv2.warpAffine(detailed, matrix[:2], detailed.shape[::-1]))

    def close_up(self, mask: np.ndarray) -> np.ndarray:
        """The move that centres a mask on the lattice, and enlarges it to fit."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        room = min(self.lattice_size[0] / max(width, 1), self.lattice_size[1] / max(height, 1))
        zoom = np.clip(
            room / self.settings.close_up_margin, MIN_ENLARGEMENT, self.settings.max_zoom
        )
        move = np.diag([zoom, zoom, 1.0])
        move[:2, 2] = self.centre - zoom * np.array([x + (width - 1) / 2, y + (height - 1) / 2])
        return move

    def on_lattice(self, values: np.ndarray) -> np.ndarray:
        """A map of the encoder's cells, enlarged."""
        return cv2.resize(values.astype(np.float32), self.lattice_size)

    def shares(self, mask: np.ndarray) -> np.ndarray:
        """How much of each of the lattice's cells a mask of the picture covers."""
        cell_px = np.diag(self.to_picture)[:2].round().clip(1).astype(int) | 1
        smooth = cv2.blur(mask.astype(np.float32), cell_px.tolist())
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(smooth, self.to_picture[:2], self.lattice_size, flags=flags)

    def region_features(self, partition: Partition) -> RegionFeatures:
        """The CRF's regions, on the lattice."""
        regions = regions_of(self.pixels, self.settings, aspect=1, partition=partition)
        kept = self.features[..., np.r_[:CRF_COMPONENTS, -BRIGHTNESS_FEATURES:0]]
        x, y = regions.centres.round().astype(int).T
        return RegionFeatures(regions, self.on_lattice(kept)[y, x])


def with_brightness(encoded: np.ndarray, grey: np.ndarray, settings: Settings) -> np.ndarray:
    """Give the encoder's (rows, columns, channels) features one length, and add two more.

    They are each cell's brightness, and that against its surroundings, since the encoder blurs a
    border with fluid.
    """
    rows, columns, channels = encoded.shape
    values = encoded - settings.mean_removed * encoded.reshape(-1, channels).mean(0)
    values /= np.sqrt(np.einsum("yxc,yxc->yx", values, values) / channels)[..., None] + 1e-6
    small = cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA)
    level = np.sqrt(small.astype(np.float32))
    level = settings.brightness_weight * (level - level.mean()) / (level.std() + np.float32(1e-3))
    surroundings = cv2.GaussianBlur(level, (0, 0), settings.surroundings_cells)
    return np.dstack([values, level, level - surroundings])
