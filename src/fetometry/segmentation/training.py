"""Fitting a model to labelled scans, in time and memory that the SVM's sample bounds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from fetometry.errors import FetometryError, UsageError
from fetometry.scans.masks import require_same_size
from fetometry.scans.scan import Scan
from fetometry.segmentation.crf import Field
from fetometry.segmentation.features import Description, Features, Partition, describe
from fetometry.segmentation.likelihood import learn_h
from fetometry.segmentation.model import Graph, Model, decide, field_of
from fetometry.segmentation.scores import dice
from fetometry.segmentation.strokes import region_labels
from fetometry.segmentation.svm import Svm, fit_tau

SAMPLES_PER_IMAGE, MAX_SAMPLES = 600, 5000
SVM_COST = {"wavelet": 0.3, "learned": 0.1}
MIN_TOTAL_COST = 100
PRIOR_SHARE = 0.25
MAX_EROSION, FAINT_LOG_ODDS = 0.005, 1.0
MAX_LEFT_OUT, MAX_FOLDS = 12, 4
# Neighbours under one stroke always agree, so strokes say nothing of how strong context should be.
STROKES_H = np.array([0.8, 0.0])


@dataclass(frozen=True)
class Example:
    """`labels` is the scan's size: 1 on foreground, -1 on background, 0 where unlabelled."""

    name: str
    scan: Scan
    labels: np.ndarray


@dataclass(frozen=True)
class _Labelled:
    image: int
    description: Description
    labels: np.ndarray

    @property
    def is_dense(self) -> bool:
        """A mask, rather than strokes."""
        return bool((self.labels != 0).mean() > 0.5)


def fit_model(
    examples: Iterable[Example],
    count: int,
    *,
    features: Features,
    partition: Partition,
    graph: Graph,
) -> Model:
    """Fit to `count` examples, which are read one at a time."""
    for choice, kind in ((features, Features), (partition, Partition), (graph, Graph)):
        if choice not in get_args(kind):
            raise UsageError(f"'{choice}' is not a choice here; use {' or '.join(get_args(kind))}.")
    rng = np.random.default_rng(0)
    quota = max(min(SAMPLES_PER_IMAGE, MAX_SAMPLES // max(count, 1)), 2)
    whole_every = max(-(-count // MAX_LEFT_OUT), 1)
    samples, whole, names = [], [], []
    for image, example in enumerate(examples):
        names.append(example.name)
        for labelled in _panels(image, example, features, partition):
            chosen = _sample(rng, labelled.labels, quota)
            samples.append(
                (
                    labelled.description.features[chosen],
                    labelled.labels[chosen],
                    np.full(len(chosen), image),
                )
            )
            if image % whole_every == 0:
                whole.append(labelled)
    if not samples or len({label for _, labels, _ in samples for label in labels}) < 2:
        which = ", ".join(names[:2]) + (" and the others" if len(names) > 2 else "")
        raise FetometryError(
            f"The labels in {which} hold only one class; mark both the structure and its background."
        )
    x, y, images = (np.concatenate(column) for column in zip(*samples, strict=True))

    def fit_svm(used: np.ndarray) -> Svm:
        cost = max(SVM_COST[features], MIN_TOTAL_COST / used.sum())
        return Svm.fit(x[used].astype(float), y[used], cost=cost)

    svm = fit_svm(np.ones(len(y), bool))
    # An SVM is too sure of its own training images, so tau and h are fitted on left-out ones.
    folds = images // whole_every % MAX_FOLDS
    others = {
        fold: fit_svm(folds != fold)
        for fold in np.unique(folds)
        if len(np.unique(y[folds != fold])) == 2
    }
    judges = [others.get(item.image // whole_every % MAX_FOLDS, svm) for item in whole]
    decisions = [
        decide(judge, item.description, features) for judge, item in zip(judges, whole, strict=True)
    ]
    tau = fit_tau(np.concatenate(decisions), np.concatenate([item.labels for item in whole]))
    dense = [item for item in whole if item.is_dense]
    offset = _prior_offset(dense) if features == "learned" else 0.0
    fields = [
        (field_of(item.description, (values - offset) / tau, graph), item)
        for values, item in zip(decisions, whole, strict=True)
    ]
    h = (
        learn_h([(field, item.labels) for field, item in fields if item.is_dense])
        if dense
        else STROKES_H
    )
    if features == "learned":
        h = _without_erosion(h, fields)
    left_out = [pair for pair, judge in zip(fields, judges, strict=True) if judge is not svm]
    score = _mean_dice(h, left_out) if left_out else None
    return Model(
        features, partition, graph, svm, tau, h, offset, count, score, len(left_out), not dense
    )


def _prior_offset(dense: list[_Labelled]) -> float:
    """The SVM weighs both classes alike, which would fatten a structure that fills little of a scan."""
    background, foreground = (
        1 + sum(item.description.regions.sizes[item.labels == side].sum() for item in dense)
        for side in (-1, 1)
    )
    return float(np.clip(PRIOR_SHARE * np.log(background / foreground), -1, 1))


def _without_erosion(h: np.ndarray, fields: list[tuple[Field, _Labelled]]) -> np.ndarray:
    """Weaken h until it keeps the true labels, faintly seen: the likeliest h wears thin shapes away."""
    faint = [
        (replace(field, association=FAINT_LOG_ODDS * item.labels), item) for field, item in fields
    ]
    weaker = (h * 0.75**step for step in range(10))
    return next((each for each in weaker if _mean_dice(each, faint) >= 1 - MAX_EROSION), 0 * h)


def _mean_dice(h: np.ndarray, fields: list[tuple[Field, _Labelled]]) -> float:
    scores = [
        dice(
            field.log_odds(h) > 0,
            item.labels > 0,
            weights=item.description.regions.sizes * (item.labels != 0),
        )
        for field, item in fields
    ]
    return float(np.mean(scores))


def _panels(
    image: int, example: Example, features: Features, partition: Partition
) -> Iterable[_Labelled]:
    scan, labels = example.scan, example.labels
    require_same_size(example.name, labels, "its scan", scan.pixels)
    for panel in scan.panels:
        # On a split screen, a panel with nothing marked is unlabelled rather than empty.
        if len(scan.panels) == 1 or (panel.cut(labels) > 0).any():
            description = describe(
                panel.cut(scan.pixels), aspect=panel.aspect, features=features, partition=partition
            )
            yield _Labelled(
                image, description, region_labels(description.regions, panel.cut(labels))
            )


def _sample(rng: np.random.Generator, labels: np.ndarray, quota: int) -> np.ndarray:
    """Up to half the quota from each class, so that a small structure is not lost."""
    return np.concatenate(
        [rng.permutation(np.flatnonzero(labels == side))[: quota // 2] for side in (-1, 1)]
    )
