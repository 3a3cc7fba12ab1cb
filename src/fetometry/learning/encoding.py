"""A picture and its features from the encoder, whole or from close by.

Everything here is on the encoder's canvas. A lattice covers it with cells of two pixels, and points
are (x, y) on that lattice.
"""

import hashlib
from copy import copy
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
_TO_DETAIL = resizing(_DETAIL * LATTICE_STRIDE, _DETAIL * LATTICE_STRIDE)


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
        canvas = place(grey, content_box(grey), (_DETAIL * width, _DETAIL * height), aspect=aspect)
        self.to_picture = canvas.to_picture(_DETAIL * LATTICE_STRIDE)
        self._picture_shape = grey.shape
        self._detailed = canvas.pixels

    @cached_property
    def pixels(self) -> np.ndarray:
        """The canvas."""
        return cv2.resize(self._detailed, self._encoder.input_size, interpolation=cv2.INTER_AREA)

    @cached_property
    def features(self) -> np.ndarray:
        """(rows, columns, n) float32 of the whole picture, on the encoder's cells."""
        return self.encode(self.pixels)

    @property
    def digest(self) -> bytes:
        """The same for every copy of a picture."""
        return hashlib.sha256(self._detailed.tobytes()).digest()

    def encode(self, pixels: np.ndarray) -> np.ndarray:
        return with_brightness(self._encoder.encode(pixels), pixels, self.settings)

    def moved(self, move: np.ndarray) -> EncodedImage:
        """The picture after a 3x3 `move` of the lattice."""
        matrix = _TO_DETAIL @ move @ np.linalg.inv(_TO_DETAIL)
        moved = self.without_features()
        moved._detailed = cv2.warpAffine(self._detailed, matrix[:2], self._detailed.shape[::-1])
        moved.to_picture = self.to_picture @ np.linalg.inv(move)
        return moved

    def without_features(self) -> EncodedImage:
        """A copy in a quarter of the memory, which encodes the picture again when it has to."""
        light = copy(self)
        for cached in ("pixels", "features"):
            vars(light).pop(cached, None)
        return light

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

    def in_picture(self) -> np.ndarray:
        """The mask of the lattice's cells that are no padding."""
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        whole = np.ones(self._picture_shape, np.uint8)
        return cv2.warpAffine(whole, self.to_picture[:2], self.lattice_size, flags=flags) > 0

    def region_features(self, partition: Partition) -> RegionFeatures:
        """The CRF's regions, on the lattice."""
        regions = regions_of(self.pixels, self.settings, aspect=1, partition=partition)
        kept = self.features[..., np.r_[:CRF_COMPONENTS, -BRIGHTNESS_FEATURES:0]]
        x, y = regions.centres.round().astype(int).T
        return RegionFeatures(regions, self.on_lattice(kept)[y, x])


def moved_back(values: np.ndarray, move: np.ndarray, beyond: float) -> np.ndarray:
    """A lattice's map from before a `move`, with the value `beyond` where that lost sight of it."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, move[:2], values.shape[::-1], flags=flags, borderValue=beyond)


def coarse_cells(features: np.ndarray) -> np.ndarray:
    """(cells, channels): the encoder's own features, as the means of blocks of two cells by two."""
    rows = features[::2] + features[1::2]
    blocks = (rows[:, ::2] + rows[:, 1::2])[..., :-BRIGHTNESS_FEATURES] / 4
    return blocks.reshape(-1, blocks.shape[2])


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
