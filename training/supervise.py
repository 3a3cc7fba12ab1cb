"""Train the bundled network on views, outlines and calipers."""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fetometry.geometry import Ellipse
from fetometry.segmentation.reading import CLASSES
from training import samples
from training.data import Row
from training.loop import DEVICE, as_batch, fit
from training.models import Network
from training.samples import MAPS, Sample

BATCH = 16
SIMULATED_SCANS = 150
SHARES = {
    "hc18": 0.25,
    "head": 0.17,
    "abdomen": 0.17,
    "femur": 0.15,
    "sagittal": 0.10,
    "other": 0.13,
    "simulated": 0.025,
}
FRAGMENT_SHARE, NON_SCAN_SHARE, TRANSPLANT_SHARE = 0.04, 0.02, 0.06
SMALL_HEAD_PX = 190


def new_network() -> Network:
    torch.manual_seed(0)
    return Network(len(MAPS), len(CLASSES) + 1)


def _chances(rows: list[Row]) -> np.ndarray:
    """How often to draw each row, then each simulated scan. Rare kinds come up more often."""
    kinds = ["hc18" if row.source == "hc18" else row.view for row in rows]
    weights = [
        (2.0 if row.source == "africa" or row.plane in samples.OFF_PLANE else 1.0)
        * (6.0 if row.view == "sagittal" and row.mask else 1.0)
        * (2.0 if row.view == "femur" and row.calipers is not None else 1.0)
        * (2.0 if row.view == "other" and row.plane != "Fetal thorax" else 1.0)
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
        losses["plane"] = 0.8 * error / BATCH
    taught = [(i, name) for i, s in enumerate(batch) for name in s.targets]
    if taught:
        chosen = maps[[i for i, _ in taught], [MAPS.index(name) for _, name in taught]]
        logits = F.interpolate(chosen[:, None], scale_factor=2, mode="bilinear")
        target = as_batch([batch[i].targets[name] for i, name in taught])
        entropy = F.binary_cross_entropy_with_logits(logits, target, reduction="none").sum(
            (1, 2, 3)
        )
        # Dividing by the root of the area makes small and large structures count alike.
        losses["outline"] = (entropy / (target.sum((1, 2, 3)) + 10).sqrt()).sum() / BATCH * 0.2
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
    hosts = [
        item
        for item, row in zip(items, rows, strict=True)
        if row.source == "hc18"
        and 2 * Ellipse.from_axis_ends(item.shapes["head"]).radii[0] < SMALL_HEAD_PX
    ]
    sections = (
        [item for item in items if item.view == view and view in item.shapes]
        for view in ("head", "abdomen", "other")
    )
    donors = [group for group in sections if group]
    print(
        f"{len(hosts)} hosts, {[len(group) for group in donors]} donors, {len(model_labels)} model labels"
    )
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
        if chance > 1 - TRANSPLANT_SHARE:
            group = donors[rng.integers(len(donors))]
            donor, host = group[rng.integers(len(group))], hosts[rng.integers(len(hosts))]
            return samples.draw(rng, samples.transplant(rng, donor, host))
        return samples.draw(rng, items[rng.choice(len(items), p=chances)])

    fit(
        model,
        lambda rng: _losses(model, [draw(rng) for _ in range(BATCH)]),
        steps=steps,
        rate=rate,
        checkpoint=checkpoint,
        seed=seed,
    )
