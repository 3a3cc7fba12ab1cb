"""Distil DINOv2-small into the encoder. Only pixels are read: no mask, caliper or view."""

from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn import functional as F

from fetometry.segmentation.encoder import CHANNELS
from training import augment
from training.data import load_rows, read_grey
from training.loop import DEVICE, as_batch, fit
from training.models import Encoder

TEACHER_PATCHES = 520
BATCH = 16


@torch.no_grad()
def teacher_features(images: list[np.ndarray]) -> list[Tensor]:
    """(CHANNELS, rows, columns) for each image: DINOv2's patch tokens on their main components."""
    teacher = timm.create_model(
        "vit_small_patch14_dinov2.lvd142m", pretrained=True, dynamic_img_size=True
    )
    teacher = teacher.to(DEVICE, torch.bfloat16).eval()
    mean, spread = (torch.tensor(teacher.pretrained_cfg[key]).to(DEVICE) for key in ("mean", "std"))
    maps = []
    for image in images:
        rows = round((TEACHER_PATCHES * image.shape[0] / image.shape[1]) ** 0.5)
        columns = round(TEACHER_PATCHES / rows)
        resized = F.interpolate(as_batch([image]) / 255, (14 * rows, 14 * columns), mode="bilinear")
        colour = (resized - mean[:, None, None]) / spread[:, None, None]
        tokens = teacher.forward_features(colour.bfloat16())[0, 1:]
        maps.append(tokens.reshape(rows, columns, -1).cpu())
    sample = torch.cat([map_.flatten(0, 1)[::7] for map_ in maps]).float()
    variances, axes = torch.linalg.eigh(torch.cov(sample.T))
    basis = axes.flip(1)[:, :CHANNELS] / variances[-CHANNELS:].mean().sqrt()
    centre = sample.mean(0)
    return [((map_.float() - centre) @ basis).permute(2, 0, 1).contiguous() for map_ in maps]


def _warped_target(
    features: Tensor, shape: tuple[int, ...], placement: np.ndarray
) -> tuple[Tensor, Tensor]:
    """The teacher's features under each stride-8 cell of the canvas, and which cells have one."""
    y, x = np.mgrid[3.5 : augment.HEIGHT : 8, 3.5 : augment.WIDTH : 8]
    source = np.stack([x, y, np.ones_like(x)], -1) @ np.linalg.inv(placement)[:2].T
    grid = torch.from_numpy((source + 0.5) / shape[::-1] * 2 - 1).float()[None]
    target = F.grid_sample(features[None], grid, padding_mode="border", align_corners=False)
    return target, (grid.abs() <= 1).all(-1)


def distil(folder: Path, steps: int) -> Encoder:
    images = [augment.shrink(read_grey(row.image))[0] for row in load_rows("train")]
    cache = folder / "teacher.pt"
    if not cache.exists():
        torch.save(teacher_features(images), cache.with_suffix(".part"))
        cache.with_suffix(".part").replace(cache)
    features = torch.load(cache)
    torch.manual_seed(0)
    model = Encoder(CHANNELS)

    def losses(rng: np.random.Generator) -> dict[str, Tensor]:
        inputs, targets = [], []
        for index in rng.integers(len(images), size=BATCH):
            image = images[index]
            zoom = np.exp(rng.normal(0.05, 0.14))
            placement = augment.random_placement(rng, image.shape, zoom=zoom, degrees=7)
            canvas = augment.warp(image, placement)
            inputs.append(augment.other_settings(rng, canvas) if rng.random() < 0.5 else canvas)
            targets.append(_warped_target(features[index], image.shape, placement))
        target, inside = (torch.cat(parts).to(DEVICE) for parts in zip(*targets, strict=True))
        error = (model(as_batch(inputs)).float() - target).square().mean(1)
        return {"features": error[inside].mean()}

    fit(model, losses, steps=steps, rate=2e-3, checkpoint=folder / "encoder.pt", seed=1)
    _half_whiten(model, torch.cat([map_.flatten(1) for map_ in features[::8]], 1).std(1))
    return model


@torch.no_grad()
def _half_whiten(model: Encoder, spreads: Tensor) -> None:
    """Let the weaker components count for more, which an SVM cannot learn from two images."""
    gains = spreads.rsqrt().to(DEVICE)
    for layer in (model.from32, model.from16, model.from8):
        assert layer.bias is not None
        layer.weight *= gains[:, None, None, None]
        layer.bias *= gains
