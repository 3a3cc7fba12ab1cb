"""Three ways to cut a picture into regions. Each takes (rows, columns, features) texture."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from fetometry.segmentation.fcm import fuzzy_centres, memberships
from fetometry.segmentation.regions import Regions, touching

CELL = 4
CLUSTERS = 12
FCM_CRUMB = 5
HYBRID_ROUNDS = 3
HYBRID_COMPACTNESS = 0.08


@lru_cache(maxsize=8)
def grid_of(shape: tuple[int, int], cell: tuple[int, int]) -> Regions:
    """Cells of q x r pixels; those in the last row and column may be smaller."""
    row, column = (np.arange(side) // step for side, step in zip(shape, cell, strict=True))
    return Regions.from_labels(row[:, None] * (column[-1] + 1) + column)


def grid(texture: np.ndarray) -> Regions:
    return grid_of(texture.shape[:2], (CELL, CELL))


def fcm(texture: np.ndarray) -> Regions:
    """Each pixel's strongest fuzzy cluster, cut into connected regions."""
    scaled = _standardised(texture)
    centres = fuzzy_centres(scaled[::3, ::3].reshape(-1, scaled.shape[2]), CLUSTERS)
    strongest = memberships(scaled.reshape(-1, scaled.shape[2]), centres).argmax(0)
    return _connected(strongest.reshape(texture.shape[:2]), FCM_CRUMB)


def hybrid(texture: np.ndarray) -> Regions:
    """Start from the grid, and let each pixel move to a nearby cell of more similar texture."""
    height, width = texture.shape[:2]
    rows, columns = -(-height // CELL), -(-width // CELL)
    y, x = np.indices((height, width), np.float32) * np.float32(HYBRID_COMPACTNESS)
    planes = np.stack([*np.moveaxis(_standardised(texture), 2, 0), x, y])
    # A pixel chooses among the four cells whose centres surround it.
    near_rows, near_columns = (
        np.clip((np.arange(side) + np.array([[-CELL], [CELL]]) // 2) // CELL, 0, cells - 1)
        for side, cells in ((height, rows), (width, columns))
    )
    choices = [row[:, None] * columns + column for row in near_rows for column in near_columns]
    labels = grid(texture).labels
    for _ in range(HYBRID_ROUNDS):
        sizes = np.bincount(labels.ravel(), minlength=rows * columns).clip(1)
        means = np.array(
            [np.bincount(labels.ravel(), plane.ravel(), len(sizes)) / sizes for plane in planes],
            np.float32,
        )
        least = np.full((height, width), np.inf, np.float32)
        for choice in choices:
            gap = means.take(choice, 1) - planes
            distance = np.einsum("cyx,cyx->yx", gap, gap)
            labels = np.where(distance < least, choice, labels)
            least = np.minimum(least, distance)
    return _connected(labels, CELL * CELL // 4)


PARTITIONS: dict[str, Callable[[np.ndarray], Regions]] = {
    "grid": grid,
    "fcm": fcm,
    "hybrid": hybrid,
}


def _standardised(texture: np.ndarray) -> np.ndarray:
    mean, spread = (value.ravel().astype(np.float32) for value in cv2.meanStdDev(texture))
    return np.asarray((texture - mean) / (spread + np.float32(1e-3)))


def _connected(labels: np.ndarray, crumb: int) -> Regions:
    """Split labels into connected pieces; one under `crumb` pixels joins a larger neighbour."""
    # On a lattice of twice the size, a link between two pixels is lit where their labels agree.
    links = np.zeros((2 * labels.shape[0] - 1, 2 * labels.shape[1] - 1), np.uint8)
    links[::2, ::2] = 1
    links[::2, 1::2] = labels[:, 1:] == labels[:, :-1]
    links[1::2, ::2] = labels[1:] == labels[:-1]
    pieces = cv2.connectedComponents(links, connectivity=4)[1][::2, ::2].astype(np.intp)
    while True:
        sizes = np.bincount(pieces.ravel())
        rank = sizes * len(sizes) + np.arange(len(sizes))
        first, second = touching(pieces)
        small, large = np.where(rank[first] < rank[second], (first, second), (second, first))
        merging = sizes[small] < crumb
        if not merging.any():
            return Regions.from_labels(pieces)
        host = rank.copy()
        np.maximum.at(host, small[merging], rank[large[merging]])
        host %= len(sizes)
        while (host[host] != host).any():
            host = host[host]
        pieces = host[pieces]
