"""Learned features, from a small network that imitates DINOv2 and never saw a label."""

import hashlib
from functools import cache

import numpy as np

from fetometry.segmentation.canvas import Canvas, content_box, place
from fetometry.segmentation.runtime import WEIGHTS, run

ENCODER = WEIGHTS / "encoder.onnx"
STRIDE = 8
CHANNELS = 96


@cache
def encoder_id() -> str:
    """What a model file records, since its SVM means nothing with another encoder."""
    return hashlib.sha256(ENCODER.read_bytes()).hexdigest()[:16]


def encode(grey: np.ndarray, shape: tuple[int, int], *, aspect: float) -> np.ndarray:
    """(rows, columns, channels) features on a lattice of `shape` that covers the picture."""
    canvas = place(grey, content_box(grey), aspect=aspect)
    looks = [_resampled(look, grey.shape, shape) for look in (canvas, canvas.mirrored())]
    return np.asarray(sum(looks) / len(looks))


def _resampled(canvas: Canvas, picture: tuple[int, ...], shape: tuple[int, int]) -> np.ndarray:
    (features,) = run(ENCODER, canvas.pixels)
    to_cells = np.linalg.inv(canvas.to_picture(STRIDE))
    down, across = (
        interpolation(
            ((np.arange(count) + 0.5) * side / count - 0.5) * to_cells[axis, axis]
            + to_cells[axis, 2],
            cells,
        )
        for axis, count, side, cells in zip((1, 0), shape, picture, features.shape[1:], strict=True)
    )
    return np.asarray(across @ np.tensordot(down, features.transpose(1, 2, 0), 1))


def interpolation(positions: np.ndarray, cells: int) -> np.ndarray:
    """(positions, cells) weights of linear interpolation."""
    gap = np.abs(positions.clip(0, cells - 1)[:, None] - np.arange(cells))
    return np.maximum(1 - gap, 0).astype(np.float32)
