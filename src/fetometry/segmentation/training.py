"""Fitting a model to labelled scans, in time and memory that the SVM's sample bounds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from fetometry.errors import FetometryError, UsageError
from fetometry.scans.masks import require_same_size
from fetometry.scans.scan import Scan
from fetometry.segmentation.association import Offsets, close_up_window, cut, decide
from fetometry.segmentation.crf import Field
from fetometry.segmentation.features import Description, Features, Partition, describe
from fetometry.segmentation.likelihood import learn_h
from fetometry.segmentation.model import Graph, Model, field_of
from fetometry.segmentation.scores import dice
from fetometry.segmentation.strokes import region_labels
from fetometry.segmentation.svm import Svm, fit_tau

SAMPLES_PER_IMAGE, MAX_SAMPLES = 600, 5000
SVM_COST = {"wavelet": 0.3, "learned": 0.1}
MIN_TOTAL_COST = 100
PRIOR_SHARE = 0.25
MAX_EROSION, FAINT_LOG_ODDS = 0.005, 1.0
MAX_KEPT, MAX_FOLDS = 12, 4
# Neighbours under one stroke always agree, so strokes say nothing of how strong context should be.
STROKES_H = np.array([0.8, 0.0])


@dataclass(frozen=True)
class Example:
    """`labels` is the scan's size: 1 on foreground, -1 on background, 0 where unlabelled."""

    name: str
    scan: Scan
    labels: np.ndarray


@dataclass(frozen=True)
class _Picture:
    """A panel or a close-up of it, with a label for each region."""

    grey: np.ndarray
    aspect: float
    description: Description
    labels: np.ndarray
    fold: int
    is_close_up: bool = False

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
    x, y, folds, kept = _gather(examples, count, features, partition)

    def fit_svm(used: np.ndarray) -> Svm:
        return Svm.fit(x[used], y[used], cost=max(SVM_COST[features], MIN_TOTAL_COST / used.sum()))

    svm, offsets = fit_svm(np.ones(len(y), bool)), _offsets(kept) if features == "learned" else None
    # An SVM is too sure of its own training images, so tau and h are fitted on left-out ones.
    others = {
        fold: fit_svm(folds != fold)
        for fold in np.unique(folds)
        if len(np.unique(y[folds != fold])) == 2
    }
    whole = [picture for picture in kept if not picture.is_close_up]
    decisions = [
        decide(others.get(p.fold, svm), offsets, p.description, p.grey, p.aspect) for p in whole
    ]
    tau = fit_tau(np.concatenate(decisions), np.concatenate([picture.labels for picture in whole]))
    fields = [
        (field_of(p.description, d / tau, graph), p) for d, p in zip(decisions, whole, strict=True)
    ]
    dense = [(field, picture.labels) for field, picture in fields if picture.is_dense]
    h = learn_h(dense) if dense else STROKES_H
    if features == "learned":
        h = _without_erosion(h, fields)
    left_out = [(field, picture) for field, picture in fields if picture.fold in others]
    score = _mean_dice(h, left_out) if left_out else None
    return Model(
        features, partition, graph, svm, tau, h, offsets, count, score, len(left_out), not dense
    )


def _gather(
    examples: Iterable[Example], count: int, features: Features, partition: Partition
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[_Picture]]:
    """A sample of every example's regions (features, labels and folds), and a few pictures whole."""
    rng = np.random.default_rng(0)
    quota = max(min(SAMPLES_PER_IMAGE, MAX_SAMPLES // count), 4)
    keep_every = -(-count // MAX_KEPT)
    kept: list[_Picture] = []
    samples, names = [], []
    for number, example in enumerate(examples):
        names.append(example.name)
        pictures = list(_pictures(example, number // keep_every % MAX_FOLDS, features, partition))
        for picture in pictures:
            # Half from each class, so that a small structure is not lost.
            share = max(quota // (2 * len(pictures)), 1)
            chosen = np.concatenate(
                [
                    rng.permutation(np.flatnonzero(picture.labels == side))[:share]
                    for side in (-1, 1)
                ]
            )
            samples.append(
                (
                    picture.description.features[chosen],
                    picture.labels[chosen],
                    np.full(len(chosen), picture.fold),
                )
            )
        if number % keep_every == 0 or not kept:
            kept += pictures
    if len({label for _, labels, _ in samples for label in labels}) < 2:
        which = ", ".join(names[:2]) + (" and the others" if len(names) > 2 else "")
        raise FetometryError(
            f"The labels in {which} hold only one class; mark both the structure and its background."
        )
    x, y, folds = (np.concatenate(column) for column in zip(*samples, strict=True))
    return x.astype(float), y, folds, kept


def _pictures(
    example: Example, fold: int, features: Features, partition: Partition
) -> Iterator[_Picture]:
    def labelled(
        grey: np.ndarray, labels: np.ndarray, aspect: float, partition: Partition
    ) -> _Picture:
        description = describe(grey, aspect=aspect, features=features, partition=partition)
        return _Picture(grey, aspect, description, region_labels(description.regions, labels), fold)

    require_same_size(example.name, example.labels, "its scan", example.scan.pixels)
    for panel in example.scan.panels:
        grey, labels = panel.cut(example.scan.pixels), panel.cut(example.labels)
        window = close_up_window(labels > 0)
        # On a split screen, a panel with nothing marked is unlabelled rather than empty.
        if window is None and len(example.scan.panels) > 1:
            continue
        yield (picture := labelled(grey, labels, panel.aspect, partition))
        if features == "learned" and picture.is_dense and window is not None:
            yield replace(
                labelled(cut(grey, window), cut(labels, window), panel.aspect, "grid"),
                is_close_up=True,
            )


def _offsets(pictures: list[_Picture]) -> Offsets:
    """The SVM weighs both classes alike, which would fatten a structure that fills little of a scan."""

    def offset(group: list[_Picture]) -> float:
        background, foreground = (
            1 + sum(p.description.regions.sizes[p.labels == side].sum() for p in group)
            for side in (-1, 1)
        )
        return float(np.clip(PRIOR_SHARE * np.log(background / foreground), -1, 1))

    dense = [picture for picture in pictures if picture.is_dense]
    whole = [picture for picture in dense if not picture.is_close_up]
    return Offsets(offset(whole), offset(dense) if len(dense) > len(whole) else None)


def _without_erosion(h: np.ndarray, fields: list[tuple[Field, _Picture]]) -> np.ndarray:
    """Weaken h until it keeps the true labels, faintly seen: the likeliest h wears thin shapes away."""
    faint = [(replace(field, association=FAINT_LOG_ODDS * p.labels), p) for field, p in fields]
    weaker = (h * 0.75**step for step in range(10))
    return next((each for each in weaker if _mean_dice(each, faint) >= 1 - MAX_EROSION), 0 * h)


def _mean_dice(h: np.ndarray, fields: list[tuple[Field, _Picture]]) -> float:
    scores = [
        dice(
            field.log_odds(h) > 0,
            p.labels > 0,
            weights=p.description.regions.sizes * (p.labels != 0),
        )
        for field, p in fields
    ]
    return float(np.mean(scores))
