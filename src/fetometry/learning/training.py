"""Fitting a model to labelled scans, in time and memory that the SVM's sample bounds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from fetometry.errors import FetometryError, UsageError
from fetometry.labels.values import LabelClass, sides_of
from fetometry.learning.context import Context, Prior
from fetometry.learning.examples import Example, Sample
from fetometry.learning.model import DecisionValues, Graph, Model
from fetometry.learning.presence import PresenceCues, eased_for
from fetometry.learning.priors import Extent
from fetometry.learning.result import Segmentation
from fetometry.learning.sampling import TrainingSamples, learned_samples, wavelet_samples
from fetometry.learning.settings import Settings, learned_settings
from fetometry.segmentation.crf import Field, class_pairs
from fetometry.segmentation.features import Features, Partition
from fetometry.segmentation.likelihood import learn_h
from fetometry.segmentation.scores import dice
from fetometry.segmentation.svm import Svm, fit_tau

SAMPLES_PER_IMAGE = {"wavelet": 600, "learned": 800}
MAX_SAMPLES = 5000
SVM_COST = {"wavelet": 0.3, "learned": 0.125}
MIN_TOTAL_COST = 100
# More would only lengthen a model's file.
DECIMALS = 9
MAX_TRIED_IMAGES = 12
MAX_FOLDS = 4
MAX_TEMPLATES = 4
# Neighbours under one stroke always agree, so strokes say nothing of how strong context should be.
STROKES_H = 0.8, 0.0


@dataclass(frozen=True)
class _Trial:
    """A training picture, as outlined by a model that never saw it if there is one."""

    example: Example
    values: DecisionValues
    is_left_out: bool

    @classmethod
    def of(cls, example: Example, held_out: Model | None, model: Model) -> _Trial:
        (panel,) = example.scan.panels
        return cls(
            example, (held_out or model).decision_values(example.scan, panel), bool(held_out)
        )

    def field(self, model: Model) -> tuple[Field, np.ndarray]:
        """At the model's tau, with each region's true class."""
        part = model.infer(self.values, insist=True)
        return part.field, part.region_labels(self.example.labels)


def fit_model(
    examples: Iterable[Example],
    count: int,
    classes: tuple[LabelClass, ...],
    *,
    features: Features,
    partition: Partition,
    graph: Graph,
) -> Model:
    """Fit the SVMs (eq. 4), tau (eq. 2) and h (eq. 3) to `count` examples, read one at a time."""
    for choice, kind in ((features, Features), (partition, Partition), (graph, Graph)):
        choices = get_args(kind.__value__)
        if choice not in choices:
            raise UsageError(f"'{choice}' is not a choice here; use {' or '.join(choices)}.")
    settings = learned_settings() if features == "learned" else Settings()
    no_context = np.zeros((len(class_pairs(len(classes) + 1)), 2))
    blank = Model(features, partition, graph, settings, classes, (), tau=1.0, h=no_context)
    sampled, tried = _gathered(examples, count, blank)
    model = _fitted(blank, [samples for _, samples in sampled])
    if model is None:
        raise FetometryError(
            "The labels hold only one class; mark both each structure and its background."
        )

    # An SVM is too sure of its own training images, so tau and h are fitted on left-out ones.
    held_out = {
        fold: _fitted(blank, [samples for other, samples in sampled if other != fold])
        for fold in {fold for fold, _ in tried}
    }
    trials = [_Trial.of(example, held_out[fold], model) for fold, example in tried]
    dense = [trial for trial in trials if trial.example.is_dense]
    left_out = [trial for trial in dense if trial.is_left_out]
    model = replace(model, tau=_fitted_tau(trials, model))
    h = learn_h([trial.field(model) for trial in dense]) if dense else no_context + STROKES_H
    model = replace(model, h=h)
    model = replace(model, settings=eased_for(settings, _cues_of_present(left_out)))
    return replace(
        model, image_count=count, left_out_scores=_scores(left_out, model), from_strokes=not dense
    )


def _gathered(
    examples: Iterable[Example], count: int, blank: Model
) -> tuple[list[tuple[int, TrainingSamples]], list[tuple[int, Example]]]:
    """Every picture's samples, and a few pictures whole, each with its fold."""
    structures = len(blank.classes)
    quota = max(min(SAMPLES_PER_IMAGE[blank.features], MAX_SAMPLES // count), 4)
    keep_every = -(-count // MAX_TRIED_IMAGES)
    sampled = []
    tried: list[tuple[int, Example]] = []
    for number, example in enumerate(examples):
        fold = number // keep_every % MAX_FOLDS
        is_kept = number % keep_every == 0 or not tried
        for picture in example.panels():
            if blank.features == "wavelet":
                samples = wavelet_samples(
                    picture, blank.settings, blank.partition, structures=structures, quota=quota
                )
            else:
                samples = learned_samples(
                    picture,
                    blank.settings,
                    structures=structures,
                    quota=quota,
                    number=number,
                    count=count,
                )
            sampled.append((fold, samples if is_kept else replace(samples, template=None)))
            if is_kept:
                tried.append((fold, picture))
    return sampled, tried


def _fitted(blank: Model, sampled: list[TrainingSamples]) -> Model | None:
    """None unless the sampled show both sides of every structure."""
    structures = range(len(blank.classes))
    svms = [_fit_svm([each.whole[number] for each in sampled], blank) for number in structures]
    if None in svms:
        return None
    model = replace(blank, svms=tuple(svm for svm in svms if svm))
    if blank.features == "wavelet":
        return model
    templates = tuple(each.template for each in sampled if each.template)[:MAX_TEMPLATES]
    dense = [samples for samples in sampled if samples.close_ups]
    priors = tuple(_prior(dense, number, blank) for number in structures)
    return replace(model, context=Context(templates, priors))


def _prior(sampled: list[TrainingSamples], structure: int, blank: Model) -> Prior | None:
    close_ups = [close_up for each in sampled if (close_up := each.close_ups[structure])]
    inside = _fit_svm([each.inside for each in close_ups], blank)
    border = _fit_svm([each.border for each in close_ups], blank)
    extent = Extent.joined([each.extents[structure] for each in sampled])
    return Prior(inside, border, extent) if inside and border else None


def _fit_svm(samples: list[Sample], blank: Model) -> Svm | None:
    if len({side for sample in samples for side in sample.sides.tolist()}) < 2:
        return None
    sample = Sample.joined(samples)
    cost = max(SVM_COST[blank.features], MIN_TOTAL_COST / len(sample.sides))
    svm = Svm.fit(sample.features.astype(float), sample.sides, cost=cost)
    return replace(svm, quadratic=svm.quadratic.round(DECIMALS))


def _cues_of_present(trials: list[_Trial]) -> list[PresenceCues]:
    return [
        cues
        for trial in trials
        if trial.values.evidence
        for number, cues in enumerate(trial.values.evidence.cues, 1)
        if cues and (trial.example.labels == number).any()
    ]


def _fitted_tau(trials: list[_Trial], model: Model) -> float:
    """The model's own tau is still 1, so its log-odds are the decisions."""
    decisions = []
    sides = []
    for trial in trials:
        field, labels = trial.field(model)
        for number, log_odds in enumerate(field.own_log_odds, 1):
            decisions.append(log_odds)
            sides.append(sides_of(labels, number))
    return fit_tau(np.concatenate(decisions), np.concatenate(sides))


def _scores(trials: list[_Trial], model: Model) -> tuple[tuple[float, ...], ...]:
    """By structure, on the pictures that hold it."""
    scores: list[list[float]] = [[] for _ in model.classes]
    for trial in trials:
        part = model.infer(trial.values)
        found = Segmentation(trial.example.labels.shape, (part,), model.names).labels
        for number, of_class in enumerate(scores, 1):
            truth = trial.example.labels == number
            if truth.any():
                of_class.append(round(dice(found == number, truth), 4))
    return tuple(map(tuple, scores))
