"""The measuring networks' recipe: one round of training."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from training import augment, teacher
from training.border import train_border
from training.checkpoint import Models
from training.data import Row
from training.items import real_item
from training.labels import model_labels
from training.loop import Schedule
from training.mixture import Mixture
from training.network import TEACHER_CHANNELS
from training.supervise import supervise


class Stage(NamedTuple):
    """The round's number is added to `seed`, so that each round draws new samples."""

    steps: int
    rate: float
    seed: int


EXPERTS = Stage(2400, 5e-3, seed=1)
ALL_LABELS = Stage(5500, 2e-3, seed=2)
BORDER = Stage(5000, 3e-3, seed=3)
TEACHER_PATCHES = 260
BATCH = 32


def teacher_features(rows: list[Row], work: Path) -> dict[Path, torch.Tensor]:
    """By image. They are kept in `work`, since they take minutes."""
    images = [augment.shrink(row.grey())[0] for row in rows]
    features = teacher.cached_features(
        images, work / "teacher.pt", patches=TEACHER_PATCHES, channels=TEACHER_CHANNELS
    )
    return dict(zip((row.image for row in rows), features, strict=True))


def train_round(
    models: Models,
    rows: list[Row],
    features: dict[Path, torch.Tensor],
    work: Path,
    *,
    effort: float = 1.0,
    batch: int = BATCH,
) -> None:
    """Label the unlabelled scans with the network, train it on all, and train the border network.

    Parameters
    ----------
    models : They are changed in place. Random ones first learn from the experts' labels alone.
    rows : The training scans.
    features : The teacher's, by image.
    work : Where an interrupted round is resumed from.
    effort : Multiplies the number of steps.
    batch : The measuring network's samples in a step.
    """
    assert not any(row.held_out for row in rows)
    number = models.rounds + 1

    def schedule(name: str, stage: Stage) -> Schedule:
        steps = max(round(effort * stage.steps), 1)
        return Schedule(steps, stage.rate, work / f"{name}-{number}.pt", seed=stage.seed + number)

    def mixture(labels: dict[Path, np.ndarray]) -> Mixture:
        items = [real_item(row, features[row.image], labels.get(row.image)) for row in rows]
        return Mixture(rows, items)

    if not models.rounds:
        supervise(models.network, mixture({}), schedule("experts", EXPERTS), batch)
    labels = model_labels(models.network, rows)
    print(f"{len(labels)} model labels", flush=True)
    supervise(models.network, mixture(labels), schedule("network", ALL_LABELS), batch)
    train_border(models.border, rows, schedule("border", BORDER))
    models.rounds = number
