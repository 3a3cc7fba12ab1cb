"""What each step of the learned path is worth, on training scans: `python -m benchmarks.ablation`."""

from dataclasses import replace
from functools import partial
from unittest.mock import patch

import cv2
import numpy as np

import fetometry
from benchmarks.tasks import TASKS, class_scores, draws, label_file, labels_in, shuffled, task_rows
from benchmarks.two_images import models, print_scores
from fetometry.learning import sampling, training
from fetometry.learning.model import Model
from fetometry.learning.result import PanelSegmentation, Segmentation
from fetometry.learning.settings import learned_settings
from fetometry.segmentation.crf import Field, against_background
from fetometry.segmentation.partition import grid_of

# Each draw is scored on other scans.
SCANS_PER_DRAW = 8
SETTINGS_WITHOUT = {
    "the atlas": {"atlas_weight": 0},
    "the close-up's SVM": {"close_up_share": 0},
    "the prior on area": {"blur_area": 0},
    "the prior on shape": {"shape_weight": 0},
    "the chain round the border": {"min_traced_radius": 100},
    "the steeper logistic": {"min_inside_log_odds": 0},
}
# The best of those that were tried.
EDGE_H = 0.5, -0.5


def without_pairs(result: Segmentation) -> Segmentation:
    return replace(result, parts=tuple(replace(part, h=0 * part.h) for part in result.parts))


def with_edge_pairs(result: Segmentation, grey: np.ndarray) -> Segmentation:
    """With a CRF on the lattice's own cells, whose pairs weaken across an edge in the picture."""

    def changed(part: PanelSegmentation) -> PanelSegmentation:
        shape = part.detail.shape[1:]
        cells = grid_of(shape, 1)
        smooth = cv2.GaussianBlur(
            np.sqrt(grey, dtype=np.float32), (0, 0), 0.8 * part.to_panel[0, 0]
        )
        level = cv2.warpAffine(smooth, np.linalg.inv(part.to_panel)[:2], shape[::-1]).ravel()
        steps = np.diff(level[cells.edges])[:, 0] ** 2
        association = against_background(part.detail.reshape(len(part.detail), -1))
        field = Field(association, cells.edges, 1 - np.exp(-steps / (2 * steps.mean())))
        log_odds = field.log_odds(np.tile(EDGE_H, (len(part.h), 1)))
        return replace(part, svm_alone=log_odds.reshape(part.detail.shape), use_crf=False)

    return replace(result, parts=tuple(map(changed, result.parts)))


def variants(model: Model, grey: np.ndarray) -> dict[str, Segmentation]:
    """Those that need no training."""
    whole = fetometry.segment(grey, model=model)
    results = {"Every step": whole}
    for step, changes in SETTINGS_WITHOUT.items():
        changed = replace(model, settings=replace(model.settings, **changes))
        results[f"Without {step}"] = fetometry.segment(grey, model=changed)
    results["Without the test of presence"] = model.segment(fetometry.read(grey), insist=True)
    results["Without the CRF's pairs"] = without_pairs(whole)
    results["With pairs that weaken across edges"] = with_edge_pairs(whole, grey)
    return results


def retrained(pair: tuple[list[np.ndarray], list[np.ndarray]]) -> dict[str, Model]:
    with patch.multiple(sampling, WHOLE_COPIES=1, CLOSE_UP_COPIES=1):
        plain = fetometry.train(*pair)
    settings = partial(replace, learned_settings(), mean_removed=0, brightness_weight=0)
    with patch.object(training, "learned_settings", settings):
        raw = fetometry.train(*pair)
    return {"Without augmentation": plain, "Without centring and brightness": raw}


def ablation(*, unlabelled: bool) -> None:
    columns = []
    for task in TASKS:
        rows = iter(shuffled(task_rows(task, "train"))[::-1])
        scores: dict[str, list[list[float]]] = {}
        for pair, model in zip(draws(task), models(task, unlabelled=unlabelled), strict=True):
            others = {} if unlabelled else retrained(pair)
            unseen = (
                row for row in rows if not any(np.array_equal(row.grey(), each) for each in pair[0])
            )
            for _, row in zip(range(SCANS_PER_DRAW), unseen, strict=False):
                grey, truth = row.grey(), labels_in(label_file(task, row))
                results = variants(model, grey)
                for name, other in others.items():
                    results[name] = other.segment(fetometry.read(grey), insist=True)
                for name, result in results.items():
                    scores.setdefault(name, []).append(class_scores(task, result.labels, truth))
        columns.append(np.mean(list(scores.values()), 1))
    title = f"Dice on training scans, {'with' if unlabelled else 'without'} unlabelled ones"
    print_scores(title, list(scores), np.hstack(columns))


if __name__ == "__main__":
    ablation(unlabelled=False)
    ablation(unlabelled=True)
