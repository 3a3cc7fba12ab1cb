"""The measuring network. Plain 3x3 convolutions run far faster in 8 bits than depthwise ones."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.layers import TOKEN_GRID, TOKEN_WIDTH, Attention, Merge, conv, normalised

STRUCTURES = ("head", "abdomen", "femur", "sagittal")
CLASSES = (*STRUCTURES, "other", "none")
SHIPPED_MAPS = (*STRUCTURES, "femur_ends")
# Barcelona's head calipers follow another convention. The other two make it look inside the head.
MAPS = (*SHIPPED_MAPS, "barcelona_head", "cavum", "ventricle")
TEACHER_CHANNELS = 64
MAP_STRIDE = 4
EVIDENCE_STRIDE = 16


class Outputs(NamedTuple):
    """`maps` are log-odds at stride 4, of where each structure would be if the view were its own.

    `logits` are CLASSES, then a head off the biometry planes. `evidence` holds log-odds at stride
    16 that each of STRUCTURES is really there, and `features` imitate the teacher's.
    """

    maps: Tensor
    logits: Tensor
    evidence: Tensor
    features: Tensor


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = conv(width, width, 3)
        self.second = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(width)
        nn.init.constant_(self.norm.weight, 0.2)

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(maps + self.norm(self.second(self.first(maps))))


def _stage(channels_in: int, width: int, blocks: int) -> nn.Sequential:
    halving = conv(channels_in, width, 3, stride=2)
    return nn.Sequential(halving, *(Residual(width) for _ in range(blocks)))


class Network(nn.Module):
    """Takes (batch, 1, 192, 288) grey levels of 0 to 255."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv(1, 32, 6, stride=4)
        self.stage8 = _stage(32, 48, blocks=1)
        self.stage16 = _stage(48, 80, blocks=2)
        self.stage32 = _stage(80, TOKEN_WIDTH, blocks=1)
        tokens = TOKEN_GRID[0] * TOKEN_GRID[1]
        self.position = nn.Parameter(0.02 * torch.randn(1, tokens, TOKEN_WIDTH))
        self.attention = nn.Sequential(
            Attention(TOKEN_WIDTH), Attention(TOKEN_WIDTH), nn.LayerNorm(TOKEN_WIDTH)
        )
        self.merge16 = Merge(TOKEN_WIDTH, 80, 64)
        self.merge8 = Merge(64, 48, 32)
        self.maps = nn.Conv2d(32, 4 * len(MAPS), 3, padding=1)
        self.evidence = nn.Conv2d(64, len(STRUCTURES), 1)
        self.classes = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * TOKEN_WIDTH, len(CLASSES) + 1))
        self.features16 = nn.Conv2d(64, TEACHER_CHANNELS, 1)
        self.features32 = nn.Conv2d(TOKEN_WIDTH, TEACHER_CHANNELS, 1)
        # Most cells are background.
        nn.init.constant_(self.maps.bias, -2.0)
        nn.init.constant_(self.evidence.bias, -3.0)

    def forward(self, grey: Tensor) -> Outputs:
        at8 = self.stage8(self.stem(normalised(grey)))
        at16 = self.stage16(at8)
        tokens = self.stage32(at16).flatten(2).transpose(1, 2) + self.position
        tokens = self.attention(tokens)
        at32 = tokens.transpose(1, 2).unflatten(2, TOKEN_GRID)
        at16 = self.merge16(at32, at16)
        at8 = self.merge8(at16, at8)
        pooled = torch.cat([tokens.mean(1), tokens.amax(1)], 1)
        coarse_features = F.interpolate(self.features32(at32), scale_factor=2, mode="bilinear")
        return Outputs(
            maps=F.pixel_shuffle(self.maps(at8), 2),
            logits=self.classes(pooled),
            evidence=self.evidence(at16),
            features=coarse_features + self.features16(at16),
        )
