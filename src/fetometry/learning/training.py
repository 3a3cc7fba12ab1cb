"""Fitting a model to labelled scans, in time and memory that the SVM's sample bounds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from fetometry.errors import FetometryError, UsageError
from fetometry.labels.values import LabelClass, sides_of
from fetometry.learning.examples import Example
from fetometry.learning.fitting import fit_to_samples
from fetometry.learning.model import DecisionValues, Graph, Model
from fetometry.learning.presence import PresenceCues, eased_for
from fetometry.learning.result import Segmentation
from fetometry.learning.sampling import TrainingSamples, labelled_samples, wavelet_samples
from fetometry.learning.settings import Settings, learned_settings
from fetometry.segmentation.crf import Field, class_pairs
from fetometry.segmentation.features import Features, Partition
from fetometry.segmentation.likelihood import learn_h
from fetometry.segmentation.scores import dice
from fetometry.segmentation.svm import fit_tau

SAMPLES_PER_IMAGE = {"wavelet": 600, "learned": 800}
MAX_SAMPLES = 5000
MAX_VALIDATION_IMAGES = 12
MAX_FOLDS = 4
# Neighbours under one stroke always agree, so strokes say nothing of how strong context should be.
STROKES_H = 0.8, 0.0


@dataclass(frozen=True)
class Fitted:
    """A model, with the labelled pictures' samples that self-training adds to."""

    model: Model
    pictures: list[TrainingSamples]


@dataclass(frozen=True)
class _Validation:
    """A training picture, as outlined by a model that never saw it if there is one."""

    example: Example
    values: DecisionValues
    is_left_out: bool

    @classmethod
    def of(cls, example: Example, held_out: Model | None, model: Model) -> _Validation:
        (panel,) = example.scan.panels
        values = (held_out or model).decision_values(example.scan, panel)
        return cls(example, values, is_left_out=bool(held_out))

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
) -> Fitted:
    """Fit the SVMs (eq. 4), tau (eq. 2) and h (eq. 3) to `count` examples, read one at a time."""
    for choice, kind in ((features, Features), (partition, Partition), (graph, Graph)):
        choices = get_args(kind.__value__)
        if choice not in choices:
            raise UsageError(f"'{choice}' is not a choice here; use {' or '.join(choices)}.")
    settings = learned_settings() if features == "learned" else Settings()
    no_context = np.zeros((len(class_pairs(len(classes) + 1)), 2))
    blank = Model(features, partition, graph, settings, classes, (), tau=1.0, h=no_context)
    sampled, kept = _gathered(examples, count, blank)
    pictures = [samples for _, samples in sampled]
    model = fit_to_samples(blank, pictures)
    if model is None:
        raise FetometryError(
            "The labels hold only one class; mark both each structure and its background."
        )

    # An SVM is too sure of its own training images, so tau and h are fitted on left-out ones.
    held_out = {
        fold: fit_to_samples(blank, [samples for other, samples in sampled if other != fold])
        for fold in {fold for fold, _ in kept}
    }
    validations = [_Validation.of(example, held_out[fold], model) for fold, example in kept]
    dense = [each for each in validations if each.example.is_dense]
    left_out = [each for each in dense if each.is_left_out]
    model = replace(model, tau=_fitted_tau(validations, model))
    h = learn_h([each.field(model) for each in dense]) if dense else no_context + STROKES_H
    model = replace(model, h=h)
    model = replace(model, settings=eased_for(settings, _cues_of_present(left_out)))
    scores = _scores(left_out, model)
    model = replace(model, image_count=count, left_out_scores=scores, from_strokes=not dense)
    return Fitted(model, pictures)


def _gathered(
    examples: Iterable[Example], count: int, blank: Model
) -> tuple[list[tuple[int, TrainingSamples]], list[tuple[int, Example]]]:
    """Every picture's samples, and a few pictures whole, each with its fold."""
    structures = len(blank.classes)
    quota = max(min(SAMPLES_PER_IMAGE[blank.features], MAX_SAMPLES // count), 4)
    keep_every = -(-count // MAX_VALIDATION_IMAGES)
    sampled = []
    kept: list[tuple[int, Example]] = []
    for number, example in enumerate(examples):
        fold = number // keep_every % MAX_FOLDS
        is_kept = number % keep_every == 0 or not kept
        for picture in example.panels():
            if blank.features == "wavelet":
                samples = wavelet_samples(
                    picture, blank.settings, blank.partition, structures=structures, quota=quota
                )
            else:
                samples = labelled_samples(
                    picture,
                    blank.settings,
                    structures=structures,
                    quota=quota,
                    number=number,
                    count=count,
                )
            sampled.append((fold, samples if is_kept else replace(samples, template=None)))
            if is_kept:
                kept.append((fold, picture))
    return sampled, kept


def _cues_of_present(validations: list[_Validation]) -> list[PresenceCues]:
    return [
        cues
        for validation in validations
        if validation.values.evidence
        for number, cues in enumerate(validation.values.evidence.cues, 1)
        if cues and (validation.example.labels == number).any()
    ]


def _fitted_tau(validations: list[_Validation], model: Model) -> float:
    """The model's own tau is still 1, so its log-odds are the decisions."""
    decisions = []
    sides = []
    for validation in validations:
        field, labels = validation.field(model)
        for number, log_odds in enumerate(field.own_log_odds, 1):
            decisions.append(log_odds)
            sides.append(sides_of(labels, number))
    return fit_tau(np.concatenate(decisions), np.concatenate(sides))


def _scores(validations: list[_Validation], model: Model) -> tuple[tuple[float, ...], ...]:
    """By structure, on the pictures that hold it."""
    scores: list[list[float]] = [[] for _ in model.classes]
    for validation in validations:
        part = model.infer(validation.values)
        found = Segmentation(validation.example.labels.shape, (part,), model.names).labels
        for number, of_class in enumerate(scores, 1):
            truth = validation.example.labels == number
            if truth.any():
                of_class.append(round(dice(found == number, truth), 4))
    return tuple(map(tuple, scores))
