"""Fitting a model to labelled scans, in time and memory that the SVM's sample bounds."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

import numpy as np

from fetometry.errors import UsageError
from fetometry.segmentation.association import Offsets, decide
from fetometry.segmentation.crf import Field
from fetometry.segmentation.examples import Example, Picture, Sample, gather
from fetometry.segmentation.features import Features, Partition
from fetometry.segmentation.likelihood import learn_h
from fetometry.segmentation.model import Graph, Model, field_of
from fetometry.segmentation.scores import dice
from fetometry.segmentation.settings import Settings
from fetometry.segmentation.svm import Svm, fit_tau

SVM_COST = {"wavelet": 0.3, "learned": 0.1}
MIN_TOTAL_COST = 100
PRIOR_SHARE = 0.25
MAX_EROSION = 0.005
FAINT_LOG_ODDS = 1.0
# Neighbours under one stroke always agree, so strokes say nothing of how strong context should be.
STROKES_H = np.array([0.8, 0.0])

_Fields = list[tuple[Field, Picture]]


def fit_model(
    examples: Iterable[Example],
    count: int,
    *,
    features: Features,
    partition: Partition,
    graph: Graph,
) -> Model:
    """Fit the SVM (eq. 4), tau (eq. 2) and h (eq. 3) to `count` examples, read one at a time."""
    for choice, kind in ((features, Features), (partition, Partition), (graph, Graph)):
        if choice not in get_args(kind):
            raise UsageError(f"'{choice}' is not a choice here; use {' or '.join(get_args(kind))}.")
    settings = Settings()
    sample, kept = gather(examples, count, settings, features=features, partition=partition)
    svm = _fit_svm(sample, features)
    offsets = _offsets(kept) if features == "learned" else None

    # An SVM is too sure of its own training images, so tau and h are fitted on left-out ones.
    rests = {fold: sample.without(fold) for fold in np.unique(sample.folds)}
    unaware = {fold: _fit_svm(rest, features) for fold, rest in rests.items() if rest.has_both}
    whole = [picture for picture in kept if not picture.is_close_up]
    decisions = [
        decide(
            unaware.get(picture.fold, svm),
            offsets,
            picture.description,
            grey=picture.grey,
            aspect=picture.aspect,
            settings=settings,
        )
        for picture in whole
    ]
    tau = fit_tau(np.concatenate(decisions), np.concatenate([picture.labels for picture in whole]))
    fields = [
        (field_of(picture.description, values / tau, graph), picture)
        for values, picture in zip(decisions, whole, strict=True)
    ]
    dense = [(field, picture.labels) for field, picture in fields if picture.is_dense]
    h = learn_h(dense) if dense else STROKES_H
    if features == "learned":
        h = _without_erosion(h, fields)
    left_out = [(field, picture) for field, picture in fields if picture.fold in unaware]
    return Model(
        features=features,
        partition=partition,
        graph=graph,
        settings=settings,
        svm=svm,
        tau=tau,
        h=h,
        offsets=offsets,
        image_count=count,
        left_out_dice=_mean_dice(h, left_out) if left_out else None,
        left_out_count=len(left_out),
        from_strokes=not dense,
    )


def _fit_svm(sample: Sample, features: Features) -> Svm:
    cost = max(SVM_COST[features], MIN_TOTAL_COST / len(sample.labels))
    return Svm.fit(sample.features, sample.labels, cost=cost)


def _offsets(pictures: list[Picture]) -> Offsets:
    """The SVM weighs both classes alike, which would fatten a structure that fills little of a scan."""

    def offset(group: list[Picture]) -> float:
        background = 1 + sum(picture.area(-1) for picture in group)
        foreground = 1 + sum(picture.area(1) for picture in group)
        return float(np.clip(PRIOR_SHARE * np.log(background / foreground), -1, 1))

    dense = [picture for picture in pictures if picture.is_dense]
    whole = [picture for picture in dense if not picture.is_close_up]
    has_close_ups = len(dense) > len(whole)
    return Offsets(offset(whole), offset(dense) if has_close_ups else None)


def _without_erosion(h: np.ndarray, fields: _Fields) -> np.ndarray:
    """Weaken h until it keeps the true labels, faintly seen: the likeliest h wears thin shapes away."""
    faint = [
        (replace(field, association=FAINT_LOG_ODDS * picture.labels), picture)
        for field, picture in fields
    ]
    for step in range(10):
        weaker = h * 0.75**step
        if _mean_dice(weaker, faint) >= 1 - MAX_EROSION:
            return weaker
    return np.zeros_like(h)


def _mean_dice(h: np.ndarray, fields: _Fields) -> float:
    scores = []
    for field, picture in fields:
        labelled_areas = picture.description.regions.sizes * (picture.labels != 0)
        scores.append(dice(field.log_odds(h) > 0, picture.labels > 0, weights=labelled_areas))
    return float(np.mean(scores))
