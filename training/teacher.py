"""DINOv2-small's patch features, which both networks imitate. Only pixels are read."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from training import augment
from training.loop import as_batch, save_whole
from training.precision import DEVICE, mixed_precision

PATCH_PX = 14
# The main components are found from one token in this many.
TOKEN_SAMPLING = 7


def cached_features(
    images: list[np.ndarray], cache: Path, *, patches: int, channels: int
) -> list[Tensor]:
    """(channels, rows, columns) for each image, with about `patches` cells in all."""
    if not cache.exists():
        tokens = _patch_tokens(images, patches)
        save_whole(_on_main_components(tokens, channels), cache)
    return torch.load(cache)


@torch.no_grad()
def _patch_tokens(images: list[np.ndarray], patches: int) -> list[Tensor]:
    import timm  # A run that resumes, and the recipe's test, do without it.

    teacher = timm.create_model(
        "vit_small_patch14_dinov2.lvd142m", pretrained=True, dynamic_img_size=True
    )
    teacher = teacher.to(DEVICE).eval()
    mean = torch.tensor(teacher.pretrained_cfg["mean"], device=DEVICE)[:, None, None]
    spread = torch.tensor(teacher.pretrained_cfg["std"], device=DEVICE)[:, None, None]
    maps = []
    for image in images:
        rows = round((patches * image.shape[0] / image.shape[1]) ** 0.5)
        columns = round(patches / rows)
        size = PATCH_PX * rows, PATCH_PX * columns
        resized = F.interpolate(as_batch([image]) / 255, size, mode="bilinear", antialias=True)
        with mixed_precision():
            tokens = teacher.forward_features((resized - mean) / spread)[0, 1:]
        maps.append(tokens.reshape(rows, columns, -1).half().cpu())
    return maps


def _on_main_components(maps: list[Tensor], channels: int) -> list[Tensor]:
    sample = torch.cat([map_.flatten(0, 1)[::TOKEN_SAMPLING] for map_ in maps]).float()
    variances, axes = torch.linalg.eigh(torch.cov(sample.T))
    basis = axes.flip(1)[:, :channels] / variances[-channels:].mean().sqrt()
    centre = sample.mean(0)
    return [((map_.float() - centre) @ basis).permute(2, 0, 1).contiguous() for map_ in maps]


def features_on_canvas(
    features: Tensor, shape: tuple[int, ...], placement: np.ndarray, stride: int
) -> tuple[Tensor, Tensor]:
    """The teacher's features under each cell of the canvas, and which cells have any.

    `placement` maps the pixels of the image, whose size is `shape`, to the canvas.
    """
    middle = (stride - 1) / 2
    y, x = np.mgrid[middle : augment.HEIGHT : stride, middle : augment.WIDTH : stride]
    source = np.stack([x, y, np.ones_like(x)], -1) @ np.linalg.inv(placement)[:2].T
    grid = torch.from_numpy((source + 0.5) / shape[::-1] * 2 - 1).float()[None]
    target = F.grid_sample(features[None], grid, padding_mode="border", align_corners=False)
    return target[0], (grid[0].abs() <= 1).all(-1)
