"""From a picture to regions, each with a feature vector."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fetometry.segmentation import wavelet
from fetometry.segmentation.encoder import CHANNELS, encode
from fetometry.segmentation.partition import CELL, PARTITIONS, grid_of
from fetometry.segmentation.regions import Regions

Features = Literal["wavelet", "learned"]
Partition = Literal["grid", "fcm", "hybrid"]
# A picture's mean feature is part scanner and part anatomy, so half of it is taken away.
MEAN_REMOVED = 0.5
BRIGHTNESS_WEIGHT, SURROUNDINGS_CELLS = 1.5, 3
SIZES = {"wavelet": 3, "learned": CHANNELS + 2}


@dataclass(frozen=True)
class Description:
    """`features` is (regions, n), scaled within the picture so that gain and scanner matter less."""

    regions: Regions
    features: np.ndarray


def describe(
    grey: np.ndarray, *, aspect: float, features: Features, partition: Partition
) -> Description:
    if (features, partition) == ("learned", "grid"):
        regions = grid_of(wavelet.lattice_shape(grey.shape, aspect), (CELL, CELL))
    else:
        texture = wavelet.pixel_features(grey, aspect=aspect)
        regions = PARTITIONS[partition](wavelet.compress(texture))
    if features == "learned":
        return Description(regions, _learned(grey, aspect, regions))
    values = wavelet.compress(regions.mean(texture))
    values -= np.average(values, 0, regions.sizes)
    return Description(regions, values / (np.sqrt(np.average(values**2, 0, regions.sizes)) + 1e-3))


def _learned(grey: np.ndarray, aspect: float, regions: Regions) -> np.ndarray:
    """Encode on the grid's cells, then average those that each region covers."""
    height, width = regions.labels.shape
    cells = grid_of((height, width), (CELL, CELL))
    shape = -(-height // CELL), -(-width // CELL)
    values = encode(grey, shape, aspect=aspect).reshape(len(cells), -1)
    values -= MEAN_REMOVED * values.mean(0)
    values /= np.sqrt((values**2).mean(1, keepdims=True)) + 1e-6
    values = np.column_stack([values, *_brightness(grey, shape)])
    if regions is cells:
        return values
    pairs, areas = np.unique(regions.labels * len(cells) + cells.labels, return_counts=True)
    region, cell = np.divmod(pairs, len(cells))
    shares = (areas / regions.sizes[region]).astype(np.float32)[:, None]
    return np.add.reduceat(values[cell] * shares, np.flatnonzero(np.diff(region, prepend=-1)))


def _brightness(grey: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's own, and against its surroundings. The encoder blurs a border with fluid."""
    level = np.sqrt(cv2.resize(grey, shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32))
    level = BRIGHTNESS_WEIGHT * (level - level.mean()) / (level.std() + np.float32(1e-3))
    return level.ravel(), (level - cv2.GaussianBlur(level, (0, 0), SURROUNDINGS_CELLS)).ravel()
