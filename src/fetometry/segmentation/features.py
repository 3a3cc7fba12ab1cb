"""From a picture to regions, each with the paper's three texture features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fetometry.segmentation import wavelet
from fetometry.segmentation.partition import PARTITIONS, grid_of
from fetometry.segmentation.regions import Regions
from fetometry.segmentation.settings import PaperSettings

type Features = Literal["wavelet", "learned"]
type Partition = Literal["grid", "fcm", "hybrid"]
WAVELET_FEATURES = 3


@dataclass(frozen=True)
class RegionFeatures:
    """`features` is (regions, n), scaled within the picture so that gain and scanner matter less."""

    regions: Regions
    features: np.ndarray


def describe(
    grey: np.ndarray, settings: PaperSettings, *, aspect: float, partition: Partition
) -> RegionFeatures:
    """Cut a (height, width) uint8 picture into regions, and give each the features of eq. 7.

    `aspect` is a pixel's height over its width.
    """
    texture = wavelet.pixel_features(grey, settings, aspect=aspect)
    regions = PARTITIONS[partition](wavelet.compress(texture), settings)
    values = wavelet.compress(regions.mean(texture))
    values -= np.average(values, 0, regions.sizes)
    spreads = np.sqrt(np.average(values**2, 0, regions.sizes))
    return RegionFeatures(regions, values / (spreads + 1e-3))


def regions_of(
    grey: np.ndarray, settings: PaperSettings, *, aspect: float, partition: Partition
) -> Regions:
    """The same regions alone, for which the grid needs no texture."""
    if partition == "grid":
        return grid_of(wavelet.lattice_shape(grey.shape, aspect, settings), settings.cell)
    return describe(grey, settings, aspect=aspect, partition=partition).regions
