"""Fuzzy c-means with the usual fuzzifier, m = 2."""

import numpy as np

MAX_ITERATIONS = 50
TOLERANCE = 1e-3


def memberships(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(clusters, points): u_ki is proportional to 1 / |x_i - c_k|^2, and each column sums to 1."""
    squared = sum(
        (values - centre[:, None]) ** 2 for values, centre in zip(points.T, centres.T, strict=True)
    )
    closeness = np.asarray(1 / (squared + 1e-9))
    return closeness / closeness.sum(0)


def fuzzy_centres(points: np.ndarray, clusters: int) -> np.ndarray:
    """(clusters, features). It starts from even slices along the first feature, so needs no seed."""
    slices = np.array_split(np.argsort(points[:, 0], kind="stable"), min(clusters, len(points)))
    centres = np.array([points[members].mean(0) for members in slices])
    for _ in range(MAX_ITERATIONS):
        weights = memberships(points, centres) ** 2
        previous, centres = centres, weights @ points / (weights.sum(1, keepdims=True) + 1e-12)
        if np.abs(centres - previous).max() < TOLERANCE:
            break
    return centres
