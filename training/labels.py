"""Model labels: the first run's own results on the training scans that have none."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import torch

from fetometry.biometry.locate import Placement, locate_femur, mean_outline
from fetometry.errors import Declined
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.canvas import Canvas
from fetometry.networks.maps import largest_piece
from fetometry.networks.network import Prediction
from training.augment import CANVAS
from training.data import Row
from training.loop import as_batch
from training.network import MAP_STRIDE, MAPS, Network

# Of each view, the labels with least uncertainty are kept.
KEPT_SHARE = 0.92
CLOSE_UP_PX = 165


@dataclass(frozen=True)
class _Unshipped:
    """A model in PyTorch, with as much of the product's `Network` as its predictions need."""

    model: Network
    input_size = CANVAS
    stride = MAP_STRIDE
    limits = SimpleNamespace(close_up_px=CLOSE_UP_PX)

    @torch.no_grad()
    def predict(self, canvas: Canvas) -> Prediction:
        outputs = self.model(as_batch([canvas.pixels]))
        maps = dict(zip(MAPS, outputs.maps[0].cpu().numpy(), strict=True))
        return Prediction(canvas, MAP_STRIDE, maps, outputs.logits[0].cpu().numpy())


def model_labels(model: Network, rows: list[Row]) -> dict[Path, np.ndarray]:
    """Calipers, or a mask for sagittal scans. Barcelona's heads get one in HC18's convention."""
    labels = {}
    placements = defaultdict(dict)
    for row in filter(_needs_label, rows):
        predictions = AugmentedPredictions(_Unshipped(model), row.grey())
        if row.view == "sagittal":
            labels[row.image] = _fetus_mask(predictions)
            continue
        # A thorax is outlined as an abdomen would be, only so that it can be transplanted.
        name = "abdomen" if row.view == "other" else row.view
        try:
            placement = (
                locate_femur(predictions) if name == "femur" else _section(predictions, name)
            )
        except Declined:
            continue
        placements[row.view][row.image] = placement
    for found in placements.values():
        max_uncertainty = np.quantile(
            [placement.uncertainty for placement in found.values()], KEPT_SHARE
        )
        for image, placement in found.items():
            if placement.uncertainty <= max_uncertainty:
                labels[image] = placement.calipers.points
    return labels


def _section(predictions: AugmentedPredictions, name: str) -> Placement:
    """From all four predictions, since time is no object here."""
    return mean_outline(predictions.whole.both() + predictions.close_up(name).both(), name)


def _needs_label(row: Row) -> bool:
    if row.view == "other":
        return row.plane == "Fetal thorax"
    return not (row.is_labelled and row.follows_convention)


def _fetus_mask(predictions: AugmentedPredictions) -> np.ndarray:
    log_odds = cv2.warpAffine(
        predictions.whole.mean_map("sagittal"),
        predictions.whole.plain.to_picture[:2],
        predictions.grey.shape[::-1],
        borderMode=cv2.BORDER_REPLICATE,
    )
    return largest_piece(log_odds)[0]
