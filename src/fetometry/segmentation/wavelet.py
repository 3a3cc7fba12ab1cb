"""The paper's three texture features (eq. 6 and 7)."""

import cv2
import numpy as np

from fetometry.segmentation.settings import PaperSettings


def haar(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One level of the orthonormal Haar transform: A, H and V, each at half the size.

    >>> [band.item() for band in haar(np.array([[1.0, 2.0], [3.0, 4.0]]))]
    [5.0, -2.0, -1.0]
    """
    low = (image[:, 0::2] + image[:, 1::2]) / 2
    high = (image[:, 0::2] - image[:, 1::2]) / 2
    return low[0::2] + low[1::2], low[0::2] - low[1::2], high[0::2] + high[1::2]


def lattice_shape(
    shape: tuple[int, ...], aspect: float, settings: PaperSettings
) -> tuple[int, int]:
    height = shape[0] * aspect
    width = shape[1]
    factor = settings.working_side_px / 2 / max(height, width)
    return max(round(height * factor), 1), max(round(width * factor), 1)


def pixel_features(grey: np.ndarray, settings: PaperSettings, *, aspect: float = 1.0) -> np.ndarray:
    """Eq. 7 in a window round each pixel of the lattice: (rows, columns, 3) float32.

    The picture is first brought to square pixels and one size, so a model serves any resolution.
    The lattice has half that size: 200x135 for an 800x540 scan.
    """
    rows, columns = lattice_shape(grey.shape, aspect, settings)
    working = cv2.resize(grey, (2 * columns, 2 * rows), interpolation=cv2.INTER_AREA)
    bands = haar(working.astype(np.float32))
    # Eq. 6.
    a, h, v = (cv2.GaussianBlur(np.abs(band), (0, 0), settings.smoothing_sigma) for band in bands)
    window = settings.texture_window
    return np.dstack([_mean(a, window), _variance(v, window), _variance(h, window)])


def compress(features: np.ndarray) -> np.ndarray:
    """Even out the ranges: the variances span several orders of magnitude."""
    return np.concatenate([np.sqrt(features[..., :1]), np.log(features[..., 1:] + 0.05)], -1)


def _mean(energy: np.ndarray, window: int) -> np.ndarray:
    return np.maximum(cv2.blur(energy, (window, window)), 0)


def _variance(energy: np.ndarray, window: int) -> np.ndarray:
    return np.maximum(_mean(energy * energy, window) - _mean(energy, window) ** 2, 0)
