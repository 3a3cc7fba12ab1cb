"""Learned features, from a small network that imitates DINOv2 and never saw a label."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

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

    def encode(self, canvas: np.ndarray) -> np.ndarray:
        """(rows, columns, channels) features, from uint8 pixels of `input_size`."""
        (features,) = run(self.file, canvas)
        return np.ascontiguousarray(features.transpose(1, 2, 0))


@cache
def bundled_encoder(weights_id: str) -> Encoder:
    manifest = read_manifest(WEIGHTS / weights_id)
    width, height = manifest["input_size"]
    file = WEIGHTS / weights_id / ENCODER_FILE
    return Encoder(file, (width, height), manifest["stride"], manifest["channels"])
