"""Train the measuring network on views, outlines, calipers and the teacher's features."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from training import samples
from training.loop import Schedule, as_batch, fit
from training.mixture import Mixture
from training.network import CLASSES, MAPS, Network, Outputs
from training.precision import DEVICE, mixed_precision
from training.samples import Sample

BATCH = 32
# Chosen so that, early in training, no loss has under a fifth of the outline's gradient.
LOSS_WEIGHTS = {"view": 0.8, "plane": 2.0, "outline": 0.1, "evidence": 6.0, "teacher": 6.0}


def supervise(model: Network, mixture: Mixture, schedule: Schedule) -> None:
    def losses(batch: list[Sample]) -> dict[str, Tensor]:
        with mixed_precision():
            rounded = model(as_batch([sample.grey for sample in batch]))
        outputs = Outputs(*(output.float() for output in rounded))
        return {name: LOSS_WEIGHTS[name] * loss for name, loss in _losses(outputs, batch).items()}

    draw_batch = partial(_batch, mixture)
    fit(model, draw_batch, losses, schedule)


def _batch(mixture: Mixture, rng: np.random.Generator) -> list[Sample]:
    return [samples.draw(rng, mixture.draw(rng)) for _ in range(BATCH)]


def _losses(outputs: Outputs, batch: list[Sample]) -> dict[str, Tensor]:
    views = torch.tensor([CLASSES.index(sample.view) for sample in batch], device=DEVICE)
    off_plane = torch.tensor([float(sample.off_plane) for sample in batch], device=DEVICE)
    # Experts differ on the planes of the head, so neither answer is taught as certain.
    plane_errors = F.binary_cross_entropy_with_logits(
        outputs.logits[:, -1], off_plane.clamp(0.01, 0.99), reduction="none"
    )
    return {
        "view": F.cross_entropy(outputs.logits[:, :-1], views, label_smoothing=0.02),
        "plane": plane_errors[views == CLASSES.index("head")].sum() / len(batch),
        "outline": _outline_loss(outputs.maps, batch),
        "evidence": _evidence_loss(outputs.evidence, batch),
        "teacher": _teacher_loss(outputs.features, batch),
    }


def _stacked(arrays: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).to(DEVICE)


def _outline_loss(maps: Tensor, batch: list[Sample]) -> Tensor:
    taught = [(index, name) for index, sample in enumerate(batch) for name in sample.targets]
    chosen = maps[[index for index, _ in taught], [MAPS.index(name) for _, name in taught]]
    logits = F.interpolate(chosen[None], scale_factor=2, mode="bilinear")[0]
    target = _stacked([batch[index].targets[name] for index, name in taught]).float()
    entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none").sum((1, 2))
    # Dividing by the root of the area makes small and large structures count alike.
    size = (target.sum((1, 2)) + 10).sqrt()
    # The cavum and ventricle are loose boxes, and only a means to an end.
    weights = [0.25 if name in ("cavum", "ventricle") else 1.0 for _, name in taught]
    return (torch.tensor(weights, device=DEVICE) * entropy / size).sum() / len(batch)


def _evidence_loss(evidence: Tensor, batch: list[Sample]) -> Tensor:
    target = _stacked([sample.evidence for sample in batch])
    known = ~target.isnan()
    return F.binary_cross_entropy_with_logits(evidence[known], target[known])


def _teacher_loss(features: Tensor, batch: list[Sample]) -> Tensor:
    real = [index for index, sample in enumerate(batch) if sample.features is not None]
    target = _stacked([batch[index].features for index in real])
    known = ~target.isnan()
    return ((features[real] - target.nan_to_num()).square() * known).sum() / known.sum()
