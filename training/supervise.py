"""Train the bundled network on views, outlines and calipers."""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fetometry.segmentation.network import CLASSES
from training import samples
from training.data import Row
from training.loop import DEVICE, as_batch, fit
from training.models import Network
from training.samples import MAPS, Sample

BATCH = 16
SIMULATED_SCANS = 150
SHARES = {
    "hc18": 0.27,
    "head": 0.14,
    "abdomen": 0.19,
    "femur": 0.16,
    "sagittal": 0.08,
    "other": 0.13,
    "simulated": 0.03,
}
FRAGMENT_SHARE, NON_SCAN_SHARE = 0.035, 0.025


def new_network() -> Network:
    torch.manual_seed(0)
    return Network(len(MAPS), len(CLASSES) + 1)


def _chances(rows: list[Row]) -> np.ndarray:
    """How often to draw each row, then each simulated scan. Rare kinds come up more often."""
    kinds = ["hc18" if row.source == "hc18" else row.view for row in rows]
    weights = [
        (2.0 if row.source == "africa" or row.plane in samples.OFF_PLANE else 1.0)
        * (4.0 if row.view == "sagittal" and row.mask else 1.0)
        * (2.0 if row.view == "femur" and row.calipers is not None else 1.0)
        * (3.0 if row.view == "other" and row.plane != "Fetal thorax" else 1.0) ** 0.5
        for row in rows
    ]
    kinds += ["simulated"] * SIMULATED_SCANS
    weights += [1.0] * SIMULATED_SCANS
    totals: Counter[str] = Counter()
    for kind, weight in zip(kinds, weights, strict=True):
        totals[kind] += weight  # type: ignore[assignment]
    chances = np.array([SHARES[k] * w / totals[k] for k, w in zip(kinds, weights, strict=True)])
    return chances / chances.sum()


def _losses(model: Network, batch: list[Sample]) -> dict[str, Tensor]:
    maps, classes = (output.float() for output in model(as_batch([s.grey for s in batch])))
    views = torch.tensor([CLASSES.index(s.view) for s in batch], device=DEVICE)
    losses = {"view": 0.5 * F.cross_entropy(classes[:, :-1], views, label_smoothing=0.02)}
    heads = [i for i, s in enumerate(batch) if s.off_plane is not None]
    if heads:
        off_plane = torch.tensor([batch[i].off_plane for i in heads], device=DEVICE)
        error = F.binary_cross_entropy_with_logits(classes[heads, -1], off_plane, reduction="sum")
        losses["plane"] = 0.6 * error / BATCH
    taught = [(i, name) for i, s in enumerate(batch) for name in s.targets]
    if taught:
        chosen = maps[[i for i, _ in taught], [MAPS.index(name) for _, name in taught]]
        logits = F.interpolate(chosen[:, None], scale_factor=2, mode="bilinear")
        target = as_batch([batch[i].targets[name] for i, name in taught])
        entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none").sum(
            (1, 2, 3)
        )
        # Dividing by the root of the area makes small and large structures count alike.
        losses["outline"] = (entropy / (target.sum((1, 2, 3)) + 10).sqrt()).sum() / BATCH * 0.5
    return losses


def supervise(
    model: Network,
    rows: list[Row],
    model_labels: dict[Path, np.ndarray],
    *,
    steps: int,
    rate: float,
    checkpoint: Path,
    seed: int,
) -> None:
    items = [samples.real_item(row, model_labels.get(row.image)) for row in rows]
    tissue = [item for item in items if item.view != "femur"]
    items += [samples.simulated_item(index) for index in range(SIMULATED_SCANS)]
    chances = _chances(rows)

    def draw(rng: np.random.Generator) -> Sample:
        chance = rng.random()
        if chance < NON_SCAN_SHARE:
            return samples.draw_non_scan(rng)
        if chance < NON_SCAN_SHARE + FRAGMENT_SHARE:
            return samples.draw_fragment(
                rng, *(tissue[i] for i in rng.integers(len(tissue), size=2))
            )
        return samples.draw(rng, items[rng.choice(len(items), p=chances)])

    fit(
        model,
        lambda rng: _losses(model, [draw(rng) for _ in range(BATCH)]),
        steps=steps,
        rate=rate,
        checkpoint=checkpoint,
        seed=seed,
    )
