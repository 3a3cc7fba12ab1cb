"""Layers that both networks use, chosen to survive 8-bit weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

TOKEN_WIDTH = 128
TOKEN_GRID = 6, 9


def normalised(grey: Tensor) -> Tensor:
    """Grey levels of 0 to 255, about the mean and spread of a scan."""
    return (grey - 64) / 56


def conv(channels_in: int, channels_out: int, size: int, stride: int = 1) -> nn.Sequential:
    padding = (size - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(channels_in, channels_out, size, stride, padding, bias=False),
        nn.BatchNorm2d(channels_out),
        nn.ReLU(inplace=True),
    )


class Attention(nn.Module):
    """Lets each coarse cell see the whole scan, to close outlines across shadows."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(self.norm(tokens)).unflatten(2, (3, self.heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        weights = (query @ key.transpose(2, 3) * query.shape[-1] ** -0.5).softmax(-1)
        tokens = tokens + self.mix((weights @ value).transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


class Merge(nn.Module):
    """Doubles the resolution of the coarse map and joins the backbone's finer one."""

    def __init__(self, coarse: int, fine: int, width: int) -> None:
        super().__init__()
        self.narrow = conv(coarse, width, 1)
        self.blend = conv(width + fine, width, 3)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.blend(torch.cat([F.interpolate(self.narrow(coarse), scale_factor=2), fine], 1))
