"""The border network: circular convolutions on an unrolled strip, and a soft argmax on each ray."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fetometry.networks.border import BORDER_STRUCTURES, RAYS, REACH, ROWS_PER_RAY, SAMPLES_PER_RAY

# Barcelona's head calipers follow another convention, and serve only the training.
BORDERS = (*BORDER_STRUCTURES, "barcelona_head")
WIDTH = 32
RADIAL_STRIDE = 4
# In radii. No ray is taken to be surer than this.
MIN_ERROR = 0.003


class _Circular(nn.Module):
    """A convolution whose rows wrap round, as the rays do."""

    def __init__(self, channels_in: int, size: tuple[int, int], dilation: int = 1) -> None:
        super().__init__()
        self.reach = dilation * (size[0] // 2)
        padding = 0, size[1] // 2
        self.conv = nn.Conv2d(channels_in, WIDTH, size, 1, padding, (dilation, 1), bias=False)
        self.norm = nn.BatchNorm2d(WIDTH)

    def forward(self, maps: Tensor) -> Tensor:
        wrapped = torch.cat([maps[:, :, -self.reach :], maps, maps[:, :, : self.reach]], 2)
        return F.relu(self.norm(self.conv(wrapped)))


class BorderNetwork(nn.Module):
    """Takes (batch, 1, rows, samples) strips of 0 to 255.

    Returns each ray's offset to the border and its expected error, as (batch, BORDERS, rays) radii.
    """

    def __init__(self) -> None:
        super().__init__()
        stride = ROWS_PER_RAY, RADIAL_STRIDE
        self.stem = nn.Conv2d(1, WIDTH, (ROWS_PER_RAY, 2 * RADIAL_STRIDE), stride, (0, 2))
        # Echoes differ with the angle to the beam, so a ray is told where it lies.
        self.position = nn.Parameter(torch.zeros(1, WIDTH, RAYS, 1))
        self.near = nn.Sequential(_Circular(WIDTH, (3, 3)), _Circular(WIDTH, (3, 3), dilation=2))
        self.profile = nn.Conv2d(WIDTH, WIDTH, (1, 5), padding=(0, 2))
        self.far = nn.Sequential(_Circular(WIDTH, (3, 3), dilation=4), _Circular(WIDTH, (3, 3)))
        self.logits = nn.Conv2d(WIDTH, RADIAL_STRIDE * len(BORDERS), 1)
        self.errors = nn.Conv2d(WIDTH, len(BORDERS), 1)
        nn.init.constant_(self.errors.bias, -4.0)
        self.register_buffer("offsets", torch.linspace(-REACH, REACH, SAMPLES_PER_RAY))

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        brightness = strips.mean((2, 3), keepdim=True) + 10
        maps = self.near(F.relu(self.stem(strips / brightness - 1) + self.position))
        # The mean over all rays shows where the border lies for a ray in shadow.
        maps = maps + self.far(maps + self.profile(maps.mean(2, keepdim=True)))
        with torch.autocast(strips.device.type, enabled=False):
            return self._along_rays(maps.float())

    def _along_rays(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.logits(maps).reshape(-1, len(BORDERS), RADIAL_STRIDE, *maps.shape[2:])
        probabilities = logits.permute(0, 1, 3, 4, 2).flatten(3).softmax(3)
        log_errors = self.errors(maps.mean(3, keepdim=True))[..., 0]
        return probabilities @ self.offsets, MIN_ERROR + log_errors.exp()
