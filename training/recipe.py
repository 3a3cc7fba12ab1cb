"""The measuring network's recipe, from training scans to a trained model."""

from pathlib import Path

import numpy as np
import torch

from training import augment, teacher
from training.data import Row
from training.items import real_item
from training.labels import model_labels
from training.mixture import Mixture
from training.network import TEACHER_CHANNELS, Network
from training.supervise import supervise

FIRST_STEPS = 2400
FIRST_RATE = 5e-3
FINAL_STEPS = 9500
FINAL_RATE = 3e-3
TEACHER_PATCHES = 260


def teacher_features(rows: list[Row], work: Path) -> dict[Path, torch.Tensor]:
    """By image. They are kept in `work`, since they take minutes."""
    images = [augment.shrink(row.grey())[0] for row in rows]
    features = teacher.cached_features(
        images, work / "teacher.pt", patches=TEACHER_PATCHES, channels=TEACHER_CHANNELS
    )
    return dict(zip((row.image for row in rows), features, strict=True))


def train_network(
    rows: list[Row], features: dict[Path, torch.Tensor], work: Path, *, effort: float = 1.0
) -> Network:
    """Train on the experts' labels, label the other scans with the result, and train on all.

    `effort` multiplies the number of steps. Checkpoints in `work` are resumed.
    """
    assert not any(row.held_out for row in rows)

    def mixture(labels: dict[Path, np.ndarray]) -> Mixture:
        items = [real_item(row, features[row.image], labels.get(row.image)) for row in rows]
        return Mixture(rows, items)

    torch.manual_seed(0)
    model = Network()
    steps = max(round(effort * FIRST_STEPS), 1)
    supervise(
        model, mixture({}), steps=steps, rate=FIRST_RATE, checkpoint=work / "first.pt", seed=2
    )
    labels = model_labels(model, rows)
    print(f"{len(labels)} model labels", flush=True)
    steps = max(round(effort * FINAL_STEPS), 1)
    supervise(
        model, mixture(labels), steps=steps, rate=FINAL_RATE, checkpoint=work / "final.pt", seed=3
    )
    return model
