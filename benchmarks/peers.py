"""MONAI's U-Net for HC, trained on the same heads: `python -m benchmarks.peers` trains them.

Training needs the `monai` extra, in an environment of its own. Timing the peers does not.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.common import RUNS
from fetometry.anatomy.calipers import Ellipse
from fetometry.geometry import resizing
from fetometry.networks.runtime import session
from fetometry.workers.pool import usable_cores

STEPS = 1600
BATCH = 8
CALIBRATION_SCANS = 100


class Peer(NamedTuple):
    size: tuple[int, int]
    layers: dict[str, str]


PEERS = {
    "monai": Peer((384, 256), {}),
    # At our input size, and with layers that fold into the convolutions, which is quickest.
    "monai-small": Peer((288, 192), {"norm": "batch", "act": "relu"}),
}


def build(name: str):
    from monai.networks.nets import UNet

    channels = 16, 32, 64, 128, 256
    return UNet(2, 1, 1, channels, strides=(2, 2, 2, 2), num_res_units=2, **PEERS[name].layers)


def train(name: str) -> None:
    import torch
    from torch.nn import functional as F

    from training.data import load_rows
    from training.loop import Schedule, as_batch, fit

    size = PEERS[name].size
    rows = [row for row in load_rows("train") if row.source == "hc18" and not row.held_out]
    pairs = [
        cv2.resize(
            np.dstack([row.grey(), 255 * row.outline().astype(np.uint8)]),
            size,
            interpolation=cv2.INTER_AREA,
        )
        for row in rows
    ]
    torch.manual_seed(0)
    model = build(name)

    def augmented(rng: np.random.Generator) -> np.ndarray:
        turn = cv2.getRotationMatrix2D(
            rng.normal(np.array(size) / 2, 25).tolist(),
            rng.normal(0, 8),
            np.exp(rng.normal(0, 0.1)),
        )
        pair = cv2.warpAffine(pairs[rng.integers(len(pairs))], turn, size)[
            :, :: rng.choice([-1, 1])
        ] / np.float32(255)
        pair[..., 0] **= np.float32(np.exp(rng.normal(0, 0.15)))
        return pair

    def losses(batch: list[np.ndarray]) -> dict[str, torch.Tensor]:
        grey, mask = as_batch(batch).split(1, 1)
        logits = model(grey).float()
        overlap = 2 * (logits.sigmoid() * mask).sum((2, 3)) / (logits.sigmoid() + mask).sum((2, 3))
        return {
            "entropy": F.binary_cross_entropy_with_logits(logits, mask),
            "dice": 1 - overlap.mean(),
        }

    RUNS.mkdir(parents=True, exist_ok=True)
    fit(
        model,
        lambda rng: [augmented(rng) for _ in range(BATCH)],
        losses,
        Schedule(STEPS, 3e-3, RUNS / f"{name}.pt", seed=0),
    )
    example = (torch.zeros(1, 1, *size[::-1]),)
    torch.onnx.export(
        model.cpu(), example, RUNS / f"{name}.onnx", input_names=["grey"], dynamo=False
    )
    _quantise(
        name, [pair[None, None, :, :, 0] / np.float32(255) for pair in pairs[:CALIBRATION_SCANS]]
    )


def _quantise(name: str, inputs: list[np.ndarray]) -> None:
    from training.export import quantise_file  # The timed workers need no PyTorch.

    quantise_file(RUNS / f"{name}.onnx", RUNS / f"{name}.8-bit.onnx", inputs)


def hc_px(path: Path, forward: Callable[[np.ndarray], np.ndarray], size: tuple[int, int]) -> float:
    """From file to HC, with an ellipse fit as lean as ours."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    logits = forward(
        cv2.resize(grey, size, interpolation=cv2.INTER_AREA)[None, None] / np.float32(255)
    )[0, 0]
    contours = cv2.findContours(
        (logits > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )[0]
    points = max(contours, key=cv2.contourArea, default=np.zeros((0, 1, 2)))[:, 0]
    ellipse = Ellipse.fit(points[((points > 0) & (points < np.subtract(size, 1))).all(1)])
    if ellipse is None:
        return math.nan
    # The contour runs through the centres of the outermost pixels, half a pixel inside the border.
    grown = Ellipse(ellipse.centre, ellipse.spread * (1 + math.pi / ellipse.length))
    return grown.moved(resizing(grey.shape[1] / size[0], grey.shape[0] / size[1])).length


def _onnx_hc_px(file: str, path: Path) -> float:
    cv2.setNumThreads(1)
    network = session(RUNS / f"{file}.onnx")
    size = PEERS[file.partition(".")[0]].size
    return hc_px(path, lambda grey: network.run(None, {"grey": grey})[0], size)


def run_in_onnx(file: str, paths: list[Path]) -> tuple[float, list[float]]:
    """Seconds without start-up, and each HC, with a one-thread worker for each core."""
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        list(pool.map(_onnx_hc_px, [file] * 40, paths))
        started = time.perf_counter()
        values = list(pool.map(_onnx_hc_px, [file] * len(paths), paths, chunksize=8))
        return time.perf_counter() - started, values


if __name__ == "__main__":
    for peer in PEERS:
        train(peer)
