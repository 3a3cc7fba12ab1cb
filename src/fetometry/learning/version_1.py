"""Learned features as models of format version 1 have them, so that those give the same masks."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.learning.encoding import with_brightness
from fetometry.learning.settings import Settings
from fetometry.networks.canvas import Canvas, content_box, place
from fetometry.networks.encoder import Encoder, bundled_encoder
from fetometry.networks.maps import largest_piece
from fetometry.segmentation.features import Partition, RegionFeatures, regions_of
from fetometry.segmentation.partition import grid_of
from fetometry.segmentation.svm import Svm, recentred

BLUR = 2.0
MAX_RECENTRING = 0.6
CLOSE_UP_MARGIN = 1.2
MAX_ENLARGEMENT = 2.5


@dataclass(frozen=True)
class Offsets:
    """What is taken from d. `close_up` is None for a model that learnt from strokes."""

    whole: float
    close_up: float | None


def decide(
    svm: Svm,
    offsets: Offsets,
    grey: np.ndarray,
    settings: Settings,
    *,
    aspect: float,
    partition: Partition,
) -> tuple[RegionFeatures, np.ndarray]:
    """Each region's decision value. The structure that was found is judged again in a close-up."""

    def judged(picture: np.ndarray, cut_by: Partition) -> tuple[RegionFeatures, np.ndarray]:
        described = _describe(picture, settings, aspect, cut_by)
        decisions = svm.decide(described.features)
        return described, recentred(decisions, MAX_RECENTRING, described.regions.sizes)

    described, decisions = judged(grey, partition)
    decisions = decisions - offsets.whole
    lattice = decisions.astype(np.float32)[described.regions.labels]
    piece, _ = largest_piece(lattice)
    if offsets.close_up is None or not piece.any():
        return described, decisions
    window = _window(piece, bundled_encoder(settings.encoder))
    near, near_decisions = judged(_cut(grey, window), "grid")
    near_lattice = (near_decisions - offsets.close_up).astype(np.float32)[near.regions.labels]
    replaced = _cut(lattice, window)
    replaced[:] = cv2.resize(near_lattice, replaced.shape[::-1])
    return described, described.regions.mean(lattice)


def _describe(
    grey: np.ndarray, settings: Settings, aspect: float, partition: Partition
) -> RegionFeatures:
    """Encode on the grid's cells, then average those that each region covers."""
    regions = regions_of(grey, settings, aspect=aspect, partition=partition)
    height, width = regions.labels.shape
    cells = grid_of((height, width), settings.cell)
    shape = -(-height // settings.cell), -(-width // settings.cell)
    encoder = bundled_encoder(settings.encoder)
    canvas = place(grey, content_box(grey), encoder.input_size, aspect=aspect)
    plain = _resampled(encoder, canvas, grey.shape, shape)
    mirrored = _resampled(encoder, canvas.mirrored(), grey.shape, shape)
    values = with_brightness((plain + mirrored) / 2, grey, settings).reshape(len(cells), -1)
    if regions is cells:
        return RegionFeatures(regions, values)
    pairs, areas = np.unique(regions.labels * len(cells) + cells.labels, return_counts=True)
    region, cell = np.divmod(pairs, len(cells))
    shares = (areas / regions.sizes[region]).astype(np.float32)[:, None]
    first_pairs = np.flatnonzero(np.diff(region, prepend=-1))
    return RegionFeatures(regions, np.add.reduceat(values[cell] * shares, first_pairs))


def _resampled(
    encoder: Encoder, canvas: Canvas, picture_shape: tuple[int, ...], shape: tuple[int, int]
) -> np.ndarray:
    """(rows, columns, channels) features on a lattice of `shape` that covers the picture."""
    features = encoder.encode(canvas.pixels)
    to_cells = np.linalg.inv(canvas.to_picture(encoder.stride))
    y = _centres(shape[0], picture_shape[0]) * to_cells[1, 1] + to_cells[1, 2]
    x = _centres(shape[1], picture_shape[1]) * to_cells[0, 0] + to_cells[0, 2]
    down = _interpolation(y, features.shape[0])
    across = _interpolation(x, features.shape[1])
    return across @ np.tensordot(down, features, 1)


def _centres(cells: int, pixels: int) -> np.ndarray:
    return (np.arange(cells) + 0.5) * pixels / cells - 0.5


def _interpolation(positions: np.ndarray, cells: int) -> np.ndarray:
    """(positions, cells) weights of linear interpolation."""
    gap = np.abs(positions.clip(0, cells - 1)[:, None] - np.arange(cells))
    return np.maximum(1 - gap, 0).astype(np.float32)


def _window(mask: np.ndarray, encoder: Encoder) -> np.ndarray:
    """[[top, bottom], [left, right]] round a mask, as shares of its size."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    canvas_width, canvas_height = encoder.input_size
    needed = CLOSE_UP_MARGIN * max(width, height * canvas_width / canvas_height)
    across = max(needed, mask.shape[1] / MAX_ENLARGEMENT)
    centre = np.array([[y + height / 2], [x + width / 2]])
    half = np.array([[canvas_height / canvas_width], [1]]) * across / 2
    edges = centre + half * (-1, 1)
    return (edges / np.reshape(mask.shape, (2, 1))).clip(0, 1)


def _cut(picture: np.ndarray, window: np.ndarray) -> np.ndarray:
    (top, bottom), (left, right) = window * np.reshape(picture.shape, (2, 1))
    return picture[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))]
