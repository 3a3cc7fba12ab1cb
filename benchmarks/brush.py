"""What Teach's rings and dabs do to real masks: `python -m benchmarks.brush`."""

from collections import defaultdict

import cv2
import numpy as np

import fetometry
from benchmarks.common import print_table
from fetometry.labels.legend import read_labels
from fetometry.learning.brush import Brush, stroke_mask
from fetometry.segmentation.scores import dice
from training.data import load_rows

SCANS_PER_VIEW = 10
WIDTH = 14


def freehand(centre: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """A shaky oval, whose ends fall short of each other or pass each other."""
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi * rng.uniform(0.9, 1.15), 50)
    radii = radius * (1 + 0.15 * np.sin(2 * angles + rng.uniform(0, 7))) + rng.normal(0, 0.7, 50)
    return (centre + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]).round().astype("i4")


def enclosed(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """By the convex hull, which is not how the brush finds it."""
    return cv2.fillConvexPoly(np.zeros(shape, np.uint8), cv2.convexHull(points), 1).view(bool)


def tries(brush: Brush, truth: np.ndarray, rng: np.random.Generator) -> dict[str, tuple]:
    """By kind, what changed and what should have."""
    blank = np.zeros(truth.shape, np.uint8)
    cells = np.argwhere(truth)[:, ::-1]
    middle = cells.mean(0)
    radius = np.sqrt(len(cells) / np.pi)
    found = {}
    for name, size in (("Small ring, 24 px across", 12), ("Large ring", radius)):
        ring = freehand(middle, size, rng)
        found[name] = brush.apply(blank, ring, WIDTH, 1) > 0, enclosed(ring, truth.shape)
    dab = middle.round().astype("i4")[None]
    found["Dab"] = brush.apply(blank, dab, WIDTH, 1) > 0, stroke_mask(dab, WIDTH, truth.shape)
    edge = cells[(cells @ rng.normal(size=2)).argmax()]
    for name, share in (("small", 0.25), ("large", 0.7)):
        mask = cv2.circle(truth.astype(np.uint8), edge.tolist(), round(share * radius), 1, -1)
        ring = freehand(edge, 1.25 * share * radius, rng)
        removed = brush.apply(mask, ring, WIDTH, 0) != mask
        found[f"Not it, round a {name} bulge"] = removed, enclosed(ring, truth.shape) & (mask > 0)
    return found


def main() -> None:
    rng = np.random.default_rng(0)
    rows = [row for row in load_rows("train") if row.mask]
    results = defaultdict(list)
    for view in ("head", "abdomen", "sagittal"):
        of_view = [row for row in rows if row.view == view]
        for index in rng.choice(len(of_view), SCANS_PER_VIEW, replace=False):
            row = of_view[index]
            truth = read_labels(row.mask) > 0
            for name, (got, meant) in tries(Brush(fetometry.read(row.image)), truth, rng).items():
                results[name].append((dice(got, meant), got.sum() / meant.sum()))
    lines = []
    for name, scores in results.items():
        dices, areas = np.transpose(scores)
        lines.append((name, len(scores), np.median(dices), dices.min(), np.median(areas)))
    header = "Gesture", "Tries", "Median Dice", "Least Dice", "Median area over that meant"
    print_table("What a gesture changes, against what it encloses or covers", header, lines)


if __name__ == "__main__":
    main()
