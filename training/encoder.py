"""Distil DINOv2-small into a new encoder: `python -m training.encoder`.

Only pixels are read: no mask, caliper or view. The result gets a folder of its own, and is used
only once `weights/defaults.json` names it. Earlier encoders must stay, as users' models need them.
"""

from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fetometry.networks.encoder import ENCODER_FILE
from training import augment, teacher
from training.command import parse_arguments
from training.data import Row, load_rows
from training.early_layers import with_early_layers
from training.export import calibration_canvases, quantised, store_weights
from training.layers import TOKEN_GRID, TOKEN_WIDTH, Attention, Merge, conv, normalised
from training.loop import Schedule, as_batch, fit
from training.precision import DEVICE

CHANNELS = 96
STRIDE = 8
TEACHER_PATCHES = 520
BATCH = 16
STEPS = 3600
IN_8_BITS = "/trunk/backbone", "/trunk/to_tokens", "/trunk/merge"


class Trunk(nn.Module):
    """ImageNet MobileNetV2, attention at stride 32, and a decoder back to stride 8."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            "mobilenetv2_100.ra_in1k",
            pretrained=True,
            in_chans=1,
            features_only=True,
            out_indices=(2, 3, 4),
        )
        self.to_tokens = conv(320, TOKEN_WIDTH, 1)
        self.position = nn.Parameter(
            0.02 * torch.randn(1, TOKEN_GRID[0] * TOKEN_GRID[1], TOKEN_WIDTH)
        )
        self.attention = nn.Sequential(Attention(TOKEN_WIDTH), Attention(TOKEN_WIDTH))
        self.token_norm = nn.LayerNorm(TOKEN_WIDTH)
        self.merge16 = Merge(TOKEN_WIDTH, 96, 96)
        self.merge8 = Merge(96, 32, 48)

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps at strides 8, 16 and 32, from (batch, 1, 192, 288) grey levels of 0 to 255."""
        at8, at16, at32 = self.backbone(normalised(grey))
        tokens = self.to_tokens(at32).flatten(2).transpose(1, 2) + self.position
        at32 = self.token_norm(self.attention(tokens)).transpose(1, 2).unflatten(2, TOKEN_GRID)
        at16 = self.merge16(at32, at16)
        return self.merge8(at16, at8), at16, at32


class Encoder(nn.Module):
    """General features at stride 8, for structures that users teach."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.from32 = nn.Conv2d(TOKEN_WIDTH, width, 1)
        self.from16 = nn.Conv2d(96, width, 1)
        self.from8 = nn.Conv2d(48, width, 1)

    def forward(self, grey: Tensor) -> Tensor:
        at8, at16, at32 = self.trunk(grey)
        coarse = F.interpolate(self.from32(at32), scale_factor=2, mode="bilinear")
        middle = F.interpolate(coarse + self.from16(at16), scale_factor=2, mode="bilinear")
        return middle + self.from8(at8)


def distil(rows: list[Row], work: Path, steps: int) -> Encoder:
    images = [augment.shrink(row.grey())[0] for row in rows]
    features = teacher.cached_features(
        images, work / "encoder-teacher.pt", patches=TEACHER_PATCHES, channels=CHANNELS
    )
    torch.manual_seed(0)
    model = Encoder(CHANNELS)

    def sample(rng: np.random.Generator) -> tuple[np.ndarray, Tensor, Tensor]:
        index = rng.integers(len(images))
        image = images[index]
        zoom = np.exp(rng.normal(0.05, 0.14))
        placement = augment.random_placement(rng, image.shape, zoom=zoom, degrees=7)
        canvas = augment.warp(image, placement)
        if rng.random() < 0.5:
            canvas = augment.other_settings(rng, canvas)
        return canvas, *teacher.features_on_canvas(features[index], image.shape, placement, STRIDE)

    def losses(batch: list[tuple[np.ndarray, Tensor, Tensor]]) -> dict[str, Tensor]:
        canvases, targets, inside = zip(*batch, strict=True)
        errors = model(as_batch(list(canvases))) - torch.stack(targets).to(DEVICE)
        return {"features": errors.square().mean(1)[torch.stack(inside)].mean()}

    def draw_batch(rng: np.random.Generator) -> list[tuple[np.ndarray, Tensor, Tensor]]:
        return [sample(rng) for _ in range(BATCH)]

    fit(model, draw_batch, losses, Schedule(steps, 2e-3, work / "encoder.pt", seed=1))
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


def build_encoder(rows: list[Row], work: Path, weights: Path, effort: float) -> Path:
    """Returns the new folder in `weights`."""
    model = distil(rows, work, max(round(effort * STEPS), 1))
    manifest = {
        "file": ENCODER_FILE,
        "licence": "Apache-2.0",
        "input_size": augment.CANVAS,
        "stride": STRIDE,
        "channels": CHANNELS,
    }
    content = quantised(model, IN_8_BITS, calibration_canvases(rows))
    distilled = store_weights({ENCODER_FILE: content}, manifest, work)
    return with_early_layers(distilled, rows, weights)


if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    training_rows = [row for row in load_rows("train") if not row.held_out]
    print(build_encoder(training_rows, arguments.work, arguments.weights, arguments.effort))
