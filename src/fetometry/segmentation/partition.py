"""Three ways to cut a picture into regions. Each takes (rows, columns, features) texture."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from fetometry.segmentation.fcm import fuzzy_centres, memberships
from fetometry.segmentation.regions import Regions, touching
from fetometry.segmentation.settings import PaperSettings


@lru_cache(maxsize=8)
def grid_of(shape: tuple[int, int], cell: int) -> Regions:
    """Square cells, `cell` pixels wide; those in the last row and column may be smaller."""
    row = np.arange(shape[0]) // cell
    column = np.arange(shape[1]) // cell
    return Regions.from_labels(row[:, None] * (column[-1] + 1) + column)


def grid(texture: np.ndarray, settings: PaperSettings) -> Regions:
    return grid_of(texture.shape[:2], settings.cell)


def fcm(texture: np.ndarray, settings: PaperSettings) -> Regions:
    """Each pixel's strongest fuzzy cluster, cut into connected regions."""
    scaled = _standardised(texture)
    centres = fuzzy_centres(scaled[::3, ::3].reshape(-1, scaled.shape[2]), settings.clusters)
    strongest = memberships(scaled.reshape(-1, scaled.shape[2]), centres).argmax(0)
    return _connected(strongest.reshape(texture.shape[:2]), settings.fcm_crumb)


def hybrid(texture: np.ndarray, settings: PaperSettings) -> Regions:
    """Start from the grid, and let each pixel move to a nearby cell of more similar texture."""
    height, width = texture.shape[:2]
    cell = settings.cell
    rows = -(-height // cell)
    columns = -(-width // cell)
    y, x = np.indices((height, width), np.float32) * np.float32(settings.hybrid_compactness)
    planes = np.stack([*np.moveaxis(_standardised(texture), 2, 0), x, y])
    # A pixel chooses among the four cells whose centres surround it.
    half_cells = np.array([[-cell], [cell]]) // 2
    near_rows = np.clip((np.arange(height) + half_cells) // cell, 0, rows - 1)
    near_columns = np.clip((np.arange(width) + half_cells) // cell, 0, columns - 1)
    choices = [row[:, None] * columns + column for row in near_rows for column in near_columns]
    labels = grid(texture, settings).labels
    for _ in range(settings.hybrid_rounds):
        sizes = np.bincount(labels.ravel(), minlength=rows * columns).clip(1)
        sums = [np.bincount(labels.ravel(), plane.ravel(), len(sizes)) for plane in planes]
        means = (np.array(sums) / sizes).astype(np.float32)
        least = np.full((height, width), np.inf, np.float32)
        for choice in choices:
            gap = means.take(choice, 1) - planes
            distance = np.einsum("cyx,cyx->yx", gap, gap)
            labels = np.where(distance < least, choice, labels)
            least = np.minimum(least, distance)
    return _connected(labels, cell * cell // 4)


PARTITIONS: dict[str, Callable[[np.ndarray, PaperSettings], Regions]] = {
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
