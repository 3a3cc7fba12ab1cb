"""Train the measuring network on views, outlines, calipers and the teacher's features."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from training import samples
from training.loop import Schedule, fit
from training.mixture import Mixture
from training.network import CLASSES, MAPS, Network, Outputs
from training.precision import DEVICE, mixed_precision

# Chosen so that, early in training, no loss has under a fifth of the outline's gradient.
LOSS_WEIGHTS = {"view": 0.8, "plane": 2.0, "outline": 0.1, "evidence": 6.0, "teacher": 6.0}
# These are loose boxes, and only a means to an end.
MAP_WEIGHTS = {"cavum": 0.25, "ventricle": 0.25}


class Batch(NamedTuple):
    """Samples as tensors, which pass quickly between processes.

    Each of `targets` has its sample in `target_samples` and its map in `target_maps`. Each of
    `features` has its sample in `feature_samples`.
    """

    grey: Tensor
    views: Tensor
    off_plane: Tensor
    targets: Tensor
    target_samples: Tensor
    target_maps: Tensor
    target_weights: Tensor
    evidence: Tensor
    features: Tensor
    feature_samples: Tensor


def supervise(model: Network, mixture: Mixture, schedule: Schedule, batch_size: int) -> None:
    def losses(drawn: Batch) -> dict[str, Tensor]:
        batch = Batch(*(part.to(DEVICE, non_blocking=True) for part in drawn))
        with mixed_precision():
            rounded = model(batch.grey[..., None].float().permute(0, 3, 1, 2))
        outputs = Outputs(*(output.float() for output in rounded))
        return {name: LOSS_WEIGHTS[name] * loss for name, loss in _losses(outputs, batch).items()}

    draw_batch = partial(_batch, mixture, batch_size)
    fit(model, draw_batch, losses, schedule)


def _batch(mixture: Mixture, size: int, rng: np.random.Generator) -> Batch:
    drawn = [samples.draw(rng, mixture.draw(rng)) for _ in range(size)]
    taught = [(index, name) for index, sample in enumerate(drawn) for name in sample.targets]
    real = [index for index, sample in enumerate(drawn) if sample.features is not None]
    return Batch(
        grey=_stacked([sample.grey for sample in drawn]),
        views=torch.tensor([CLASSES.index(sample.view) for sample in drawn]),
        off_plane=torch.tensor([float(sample.off_plane) for sample in drawn]),
        targets=_stacked([drawn[index].targets[name] for index, name in taught]).half(),
        target_samples=torch.tensor([index for index, _ in taught]),
        target_maps=torch.tensor([MAPS.index(name) for _, name in taught]),
        target_weights=torch.tensor([MAP_WEIGHTS.get(name, 1.0) for _, name in taught]),
        evidence=_stacked([sample.evidence for sample in drawn]),
        features=_stacked([drawn[index].features for index in real]).half(),
        feature_samples=torch.tensor(real),
    )


def _stacked(arrays: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


def _losses(outputs: Outputs, batch: Batch) -> dict[str, Tensor]:
    # Experts differ on the planes of the head, so neither answer is taught as certain.
    plane_errors = F.binary_cross_entropy_with_logits(
        outputs.logits[:, -1], batch.off_plane.clamp(0.01, 0.99), reduction="none"
    )
    evidence_errors = F.binary_cross_entropy_with_logits(
        outputs.evidence, batch.evidence.nan_to_num(), reduction="none"
    )
    feature_errors = (outputs.features[batch.feature_samples] - batch.features.nan_to_num()) ** 2
    return {
        "view": F.cross_entropy(outputs.logits[:, :-1], batch.views, label_smoothing=0.02),
        "plane": (plane_errors * (batch.views == CLASSES.index("head"))).mean(),
        "outline": _outline_loss(outputs.maps, batch),
        "evidence": _mean_where_known(evidence_errors, batch.evidence),
        "teacher": _mean_where_known(feature_errors, batch.features),
    }


def _outline_loss(maps: Tensor, batch: Batch) -> Tensor:
    chosen = maps[batch.target_samples, batch.target_maps]
    logits = F.interpolate(chosen[:, None], scale_factor=2, mode="bilinear")[:, 0]
    target = batch.targets.float()
    entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none").sum((1, 2))
    # Dividing by the root of the area makes small and large structures count alike.
    size = (target.sum((1, 2)) + 10).sqrt()
    return (batch.target_weights * entropy / size).sum() / len(maps)


def _mean_where_known(errors: Tensor, target: Tensor) -> Tensor:
    known = ~target.isnan()
    return (errors * known).sum() / known.sum()
