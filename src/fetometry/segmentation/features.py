"""From a picture to regions, each with a feature vector."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fetometry.networks.encoder import bundled_encoder
from fetometry.segmentation import wavelet
from fetometry.segmentation.partition import PARTITIONS, grid_of
from fetometry.segmentation.regions import Regions
from fetometry.segmentation.settings import Settings

Features = Literal["wavelet", "learned"]
Partition = Literal["grid", "fcm", "hybrid"]
WAVELET_FEATURES = 3
BRIGHTNESS_FEATURES = 2


@dataclass(frozen=True)
class Description:
    """`features` is (regions, n), scaled within the picture so that gain and scanner matter less."""

    regions: Regions
    features: np.ndarray


def feature_count(features: Features, settings: Settings) -> int:
    if features == "wavelet":
        return WAVELET_FEATURES
    return bundled_encoder(settings.encoder).channels + BRIGHTNESS_FEATURES


def describe(
    grey: np.ndarray, settings: Settings, *, aspect: float, features: Features, partition: Partition
) -> Description:
    """Cut a (height, width) uint8 picture into regions, and give each its features.

    `aspect` is a pixel's height over its width.
    """
    if (features, partition) == ("learned", "grid"):
        regions = grid_of(wavelet.lattice_shape(grey.shape, aspect, settings), settings.cell)
    else:
        texture = wavelet.pixel_features(grey, settings, aspect=aspect)
        regions = PARTITIONS[partition](wavelet.compress(texture), settings)
    if features == "learned":
        return Description(regions, _learned(grey, aspect, regions, settings))
    values = wavelet.compress(regions.mean(texture))
    values -= np.average(values, 0, regions.sizes)
    spreads = np.sqrt(np.average(values**2, 0, regions.sizes))
    return Description(regions, values / (spreads + 1e-3))


def _learned(grey: np.ndarray, aspect: float, regions: Regions, settings: Settings) -> np.ndarray:
    """Encode on the grid's cells, then average those that each region covers."""
    height, width = regions.labels.shape
    cells = grid_of((height, width), settings.cell)
    shape = -(-height // settings.cell), -(-width // settings.cell)
    encoded = bundled_encoder(settings.encoder).encode(grey, shape, aspect=aspect)
    values = encoded.reshape(len(cells), -1)
    values -= settings.mean_removed * values.mean(0)
    values /= np.sqrt((values**2).mean(1, keepdims=True)) + 1e-6
    values = np.column_stack([values, *_brightness(grey, shape, settings)])
    if regions is cells:
        return values
    pairs, areas = np.unique(regions.labels * len(cells) + cells.labels, return_counts=True)
    region, cell = np.divmod(pairs, len(cells))
    shares = (areas / regions.sizes[region]).astype(np.float32)[:, None]
    first_pairs = np.flatnonzero(np.diff(region, prepend=-1))
    return np.add.reduceat(values[cell] * shares, first_pairs)


def _brightness(
    grey: np.ndarray, shape: tuple[int, int], settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's own, and against its surroundings. The encoder blurs a border with fluid."""
    level = np.sqrt(cv2.resize(grey, shape[::-1], interpolation=cv2.INTER_AREA).astype(np.float32))
    level = settings.brightness_weight * (level - level.mean()) / (level.std() + np.float32(1e-3))
    surroundings = cv2.GaussianBlur(level, (0, 0), settings.surroundings_cells)
    return level.ravel(), (level - surroundings).ravel()
