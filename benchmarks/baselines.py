"""Two other ways to segment from two labelled images."""

from collections.abc import Callable

import cv2
import numpy as np
from skimage import feature, future
from sklearn.ensemble import RandomForestClassifier

type Segmenter = Callable[[np.ndarray], np.ndarray]


def scikit_image(images: list[np.ndarray], masks: list[np.ndarray]) -> Segmenter:
    """Its trainable segmenter with the settings of its gallery example, at half resolution."""

    def features(grey: np.ndarray) -> np.ndarray:
        half = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return feature.multiscale_basic_features(half, edges=False, sigma_min=1, sigma_max=16)

    described = [features(image) for image in images]
    labels = [
        1 + _resized(mask, found.shape).ravel()
        for mask, found in zip(masks, described, strict=True)
    ]
    forest = RandomForestClassifier(
        n_estimators=50, n_jobs=-1, max_depth=10, max_samples=0.05, random_state=0
    )
    future.fit_segmenter(
        np.concatenate(labels),
        np.vstack([found.reshape(-1, found.shape[2]) for found in described]),
        forest,
    )
    return lambda grey: _resized(future.predict_segmenter(features(grey), forest) - 1, grey.shape)


def overlaid_masks(images: list[np.ndarray], masks: list[np.ndarray]) -> Segmenter:
    """The training masks, stretched to fit and overlaid. It never looks at the scan."""
    return lambda grey: np.max([_resized(mask, grey.shape) for mask in masks], 0)


def _resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask.astype(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST)
