"""The usual U-Nets for HC, trained on the same heads: `python -m benchmarks.peers` trains them."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import RUNS
from fetometry.anatomy.calipers import Ellipse
from fetometry.geometry import resizing
from fetometry.networks.runtime import session
from fetometry.pipeline.workers import usable_cores

SIZE = (384, 256)
# About a quarter of an hour on one core for each. ResNet-34 starts from ImageNet.
STEPS = {"monai": 2400, "resnet34": 500}
BATCH = 8


def build(name: str, *, pretrained: bool = False):
    if name == "monai":
        from monai.networks.nets import UNet

        return UNet(2, 1, 1, channels=(16, 32, 64, 128, 256), strides=(2, 2, 2, 2), num_res_units=2)
    import segmentation_models_pytorch as smp

    return smp.Unet(
        "tu-resnet34", encoder_weights="imagenet" if pretrained else None, in_channels=1
    )


def train(name: str) -> None:
    import torch
    from torch.nn import functional as F

    from training.data import load_rows
    from training.loop import as_batch, fit

    rows = [row for row in load_rows("train") if row.source == "hc18" and not row.held_out]
    pairs = [
        cv2.resize(
            np.dstack([row.grey(), 255 * row.outline().astype(np.uint8)]),
            SIZE,
            interpolation=cv2.INTER_AREA,
        )
        for row in rows
    ]
    torch.manual_seed(0)
    model = build(name, pretrained=True)

    def augmented(rng: np.random.Generator) -> np.ndarray:
        turn = cv2.getRotationMatrix2D(
            rng.normal(np.array(SIZE) / 2, 25).tolist(),
            rng.normal(0, 8),
            np.exp(rng.normal(0, 0.1)),
        )
        pair = cv2.warpAffine(pairs[rng.integers(len(pairs))], turn, SIZE)[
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
        steps=STEPS[name],
        rate=3e-3 if name == "monai" else 1e-3,
        checkpoint=RUNS / f"{name}.pt",
        seed=0,
    )
    example = (torch.zeros(1, 1, *SIZE[::-1]),)
    torch.onnx.export(
        model.cpu(), example, RUNS / f"{name}.onnx", input_names=["grey"], dynamo=False
    )


def hc_px(path: Path, forward: Callable[[np.ndarray], np.ndarray]) -> float:
    """From file to HC, with an ellipse fit as lean as ours."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    logits = forward(
        cv2.resize(grey, SIZE, interpolation=cv2.INTER_AREA)[None, None] / np.float32(255)
    )[0, 0]
    contours = cv2.findContours(
        (logits > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )[0]
    points = max(contours, key=cv2.contourArea, default=np.zeros((0, 1, 2)))[:, 0]
    ellipse = Ellipse.fit(points[((points > 0) & (points < np.subtract(SIZE, 1))).all(1)])
    if ellipse is None:
        return math.nan
    # The contour runs through the centres of the outermost pixels, half a pixel inside the border.
    grown = Ellipse(ellipse.centre, ellipse.spread * (1 + math.pi / ellipse.length))
    return grown.moved(resizing(grey.shape[1] / SIZE[0], grey.shape[0] / SIZE[1])).length


@cache
def _torch_forward(name: str) -> Callable[[np.ndarray], np.ndarray]:
    import torch

    model = build(name).eval()
    model.load_state_dict(torch.load(RUNS / f"{name}.pt", map_location="cpu")["model"])
    return torch.inference_mode()(lambda grey: model(torch.from_numpy(grey)).numpy())


def run_in_pytorch(name: str, paths: list[Path]) -> tuple[float, list[float]]:
    """Seconds without start-up, and each HC. PyTorch uses every core."""
    hc_px(paths[0], _torch_forward(name))
    started = time.perf_counter()
    values = [hc_px(path, _torch_forward(name)) for path in paths]
    return time.perf_counter() - started, values


def _onnx_hc_px(name: str, path: Path) -> float:
    cv2.setNumThreads(1)
    return hc_px(path, lambda grey: session(RUNS / f"{name}.onnx").run(None, {"grey": grey})[0])


def run_in_onnx(name: str, paths: list[Path]) -> tuple[float, list[float]]:
    """The same on ONNX Runtime, with a one-thread worker for each core."""
    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        list(pool.map(_onnx_hc_px, [name] * 40, paths))
        started = time.perf_counter()
        values = list(pool.map(_onnx_hc_px, [name] * len(paths), paths, chunksize=8))
        return time.perf_counter() - started, values


if __name__ == "__main__":
    for peer in STEPS:
        train(peer)
