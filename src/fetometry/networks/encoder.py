"""Learned features, from a small network that imitates DINOv2 and never saw a label."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from fetometry.networks.canvas import Canvas, content_box, place
from fetometry.networks.manifests import WEIGHTS, read_manifest
from fetometry.networks.runtime import run

ENCODER_FILE = "encoder.onnx"


@dataclass(frozen=True)
class Encoder:
    """`input_size` is (width, height), and a cell of its output is `stride` of those pixels wide."""

    file: Path
    input_size: tuple[int, int]
    stride: int
    channels: int

    def encode(self, grey: np.ndarray, shape: tuple[int, int], *, aspect: float) -> np.ndarray:
        """(rows, columns, channels) features on a lattice of `shape` that covers the picture."""
        canvas = place(grey, content_box(grey), self.input_size, aspect=aspect)
        plain = self._resampled(canvas, grey.shape, shape)
        mirrored = self._resampled(canvas.mirrored(), grey.shape, shape)
        return (plain + mirrored) / 2

    def _resampled(
        self, canvas: Canvas, picture_shape: tuple[int, ...], shape: tuple[int, int]
    ) -> np.ndarray:
        (features,) = run(self.file, canvas.pixels)
        to_cells = np.linalg.inv(canvas.to_picture(self.stride))
        y = _centres(shape[0], picture_shape[0]) * to_cells[1, 1] + to_cells[1, 2]
        x = _centres(shape[1], picture_shape[1]) * to_cells[0, 0] + to_cells[0, 2]
        down = _interpolation(y, features.shape[1])
        across = _interpolation(x, features.shape[2])
        return np.asarray(across @ np.tensordot(down, features.transpose(1, 2, 0), 1))


@cache
def bundled_encoder(weights_id: str) -> Encoder:
    manifest = read_manifest(WEIGHTS / weights_id)
    width, height = manifest["input_size"]
    file = WEIGHTS / weights_id / ENCODER_FILE
    return Encoder(file, (width, height), manifest["stride"], manifest["channels"])


def _centres(cells: int, pixels: int) -> np.ndarray:
    """Where the middle of each cell lies, when they share out a side of so many pixels."""
    return (np.arange(cells) + 0.5) * pixels / cells - 0.5


def _interpolation(positions: np.ndarray, cells: int) -> np.ndarray:
    """(positions, cells) weights of linear interpolation."""
    gap = np.abs(positions.clip(0, cells - 1)[:, None] - np.arange(cells))
    return np.maximum(1 - gap, 0).astype(np.float32)
