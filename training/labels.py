"""Model labels: the first run's own results on the training scans that have none."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import torch

from fetometry.biometry.locate import locate_femur, locate_section
from fetometry.errors import Declined
from fetometry.networks.canvas import Canvas
from fetometry.networks.looks import Looks
from fetometry.networks.maps import largest_piece
from fetometry.networks.network import Look
from training.augment import CANVAS
from training.data import Row
from training.loop import as_batch
from training.network import MAP_STRIDE, MAPS, Network

# Of each view, the labels with least doubt are kept.
KEPT_SHARE = 0.92
CLOSE_UP_PX = 165


@dataclass(frozen=True)
class _Unshipped:
    """A model in PyTorch, with as much of the product's `Network` as its looks need."""

    model: Network
    input_size = CANVAS
    stride = MAP_STRIDE
    limits = SimpleNamespace(close_up_px=CLOSE_UP_PX)

    @torch.no_grad()
    def look(self, canvas: Canvas) -> Look:
        outputs = self.model(as_batch([canvas.pixels]))
        maps = dict(zip(MAPS, outputs.maps[0].cpu().numpy(), strict=True))
        return Look(canvas, MAP_STRIDE, maps, outputs.logits[0].cpu().numpy())


def model_labels(model: Network, rows: list[Row]) -> dict[Path, np.ndarray]:
    """Calipers, or a mask for sagittal scans. Barcelona's heads get one in HC18's convention."""
    labels = {}
    placements = defaultdict(dict)
    for row in filter(_needs_label, rows):
        looks = Looks(_Unshipped(model), row.grey())
        if row.view == "sagittal":
            labels[row.image] = _fetus_mask(looks)
            continue
        # A thorax is outlined as an abdomen would be, only so that it can be transplanted.
        name = "abdomen" if row.view == "other" else row.view
        try:
            placement = locate_femur(looks) if name == "femur" else locate_section(looks, name)
        except Declined:
            continue
        placements[row.view][row.image] = placement
    for found in placements.values():
        max_doubt = np.quantile([placement.doubt for placement in found.values()], KEPT_SHARE)
        for image, placement in found.items():
            if placement.doubt <= max_doubt:
                labels[image] = placement.calipers.points
    return labels


def _needs_label(row: Row) -> bool:
    if row.view == "other":
        return row.plane == "Fetal thorax"
    return not (row.is_labelled and row.follows_convention)


def _fetus_mask(looks: Looks) -> np.ndarray:
    log_odds = cv2.warpAffine(
        looks.whole.mean_map("sagittal"),
        looks.whole.plain.to_picture[:2],
        looks.grey.shape[::-1],
        borderMode=cv2.BORDER_REPLICATE,
    )
    return largest_piece(log_odds)[0]
