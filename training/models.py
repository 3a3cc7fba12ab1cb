"""The two bundled networks. They share one trunk design, chosen to survive 8-bit weights."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

TOKEN_WIDTH = 128


def conv(channels_in: int, channels_out: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels_in, channels_out, size, padding=size // 2, bias=False),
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


class Trunk(nn.Module):
    """ImageNet MobileNetV2, attention at stride 32, and a decoder back to stride 8."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            "mobilenetv2_100.ra_in1k",
            pretrained=True,
            in_chans=1,
            features_only=True,
            out_indices=(1, 2, 3, 4),
        )
        self.to_tokens = conv(320, TOKEN_WIDTH, 1)
        self.position = nn.Parameter(0.02 * torch.randn(1, 6 * 9, TOKEN_WIDTH))
        self.attention = nn.Sequential(Attention(TOKEN_WIDTH), Attention(TOKEN_WIDTH))
        self.token_norm = nn.LayerNorm(TOKEN_WIDTH)
        self.merge16 = Merge(TOKEN_WIDTH, 96, 96)
        self.merge8 = Merge(96, 32, 48)

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Maps at strides 4, 8, 16 and 32, from (batch, 1, 192, 288) grey levels of 0 to 255."""
        at4, at8, at16, at32 = self.backbone((grey - 64) / 56)
        tokens = self.to_tokens(at32).flatten(2).transpose(1, 2) + self.position
        at32 = self.token_norm(self.attention(tokens)).transpose(1, 2).unflatten(2, (6, 9))
        at16 = self.merge16(at32, at16)
        return at4, self.merge8(at16, at8), at16, at32


class Encoder(nn.Module):
    """General features at stride 8, for structures that users teach."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.from32 = nn.Conv2d(TOKEN_WIDTH, width, 1)
        self.from16 = nn.Conv2d(96, width, 1)
        self.from8 = nn.Conv2d(48, width, 1)

    def forward(self, grey: Tensor) -> Tensor:
        _, at8, at16, at32 = self.trunk(grey)
        coarse = F.interpolate(self.from32(at32), scale_factor=2, mode="bilinear")
        middle = F.interpolate(coarse + self.from16(at16), scale_factor=2, mode="bilinear")
        return middle + self.from8(at8)


class Network(nn.Module):
    """Logit maps at stride 4, and logits for the whole scan."""

    def __init__(self, maps: int, classes: int) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.merge4 = Merge(48, 24, 24)
        self.maps = nn.Conv2d(24, maps, 3, padding=1)
        self.classes = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * (TOKEN_WIDTH + 96), classes))
        assert self.maps.bias is not None
        nn.init.constant_(self.maps.bias, -2.0)

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        at4, at8, at16, at32 = self.trunk(grey)
        pooled = [pool for map_ in (at16, at32) for pool in (map_.mean((2, 3)), map_.amax((2, 3)))]
        return self.maps(self.merge4(at8, at4)), self.classes(torch.cat(pooled, 1))
