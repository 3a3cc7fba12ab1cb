"""Scoring predicted masks against true ones, class by class."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from fetometry.errors import FetometryError
from fetometry.export.table import Row
from fetometry.labels.legend import Legend, Survey, legend_of, survey
from fetometry.labels.meaning import Reading
from fetometry.labels.sources import read_drawing
from fetometry.labels.values import require_same_size
from fetometry.pipeline.pairing import Pair, Pairing
from fetometry.segmentation.scores import dice, hausdorff95, iou
from fetometry.workers.pool import usable_cores

_SCORES = {"dice": dice, "iou": iou, "hausdorff95_px": hausdorff95}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """`rows` have `file`, `class`, `dice`, `iou` and `hausdorff95_px`, infinite for an empty mask.

    `unscored` are the predictions that could not be read, or whose size is not the true mask's.
    """

    rows: list[Row]
    unscored: list[str]
    lone_predictions: list[str]
    lone_truths: list[str]

    @property
    def means(self) -> dict[str, float]:
        """Of each score, over the rows where it is finite."""
        return {name: fmean(self.finite(name) or [math.inf]) for name in _SCORES}

    @property
    def by_class(self) -> dict[str, Evaluation]:
        names = dict.fromkeys(str(row["class"]) for row in self.rows)
        return {
            name: replace(self, rows=[row for row in self.rows if row["class"] == name])
            for name in names
        }

    def finite(self, name: str) -> list[float]:
        values = (row[name] for row in self.rows)
        return [value for value in values if isinstance(value, float) and math.isfinite(value)]


def score_pairs(pairing: Pairing, names: Sequence[str], reading: Reading | None) -> Evaluation:
    """Each pair's image is the predicted mask. Whatever is left out is logged."""
    pairs = pairing.pairs
    with ThreadPoolExecutor(usable_cores()) as threads:
        surveys = dict(zip(pairs, threads.map(partial(_surveys, reading), pairs), strict=True))
        readable = {pair: both for pair, both in surveys.items() if both}
        truth = legend_of([true for _, true in readable.values()], names=names, reading=reading)
        prediction = _in_terms_of(truth, [predicted for predicted, _ in readable.values()])
        scored = threads.map(partial(_scores, prediction, truth), readable)
        rows = dict(zip(readable, scored, strict=True))
    for file in pairing.lone_images:
        logger.warning("Not paired: %s has no true mask.", file)
    for file in pairing.lone_masks:
        logger.warning("Not paired: %s has no prediction.", file)
    return Evaluation(
        rows=[row for of_pair in rows.values() for row in of_pair],
        unscored=[str(pair.image) for pair in pairs if not rows.get(pair)],
        lone_predictions=pairing.lone_images,
        lone_truths=pairing.lone_masks,
    )


def _surveys(reading: Reading | None, pair: Pair) -> tuple[Survey, Survey] | None:
    try:
        predicted = survey(read_drawing(pair.image), _plain(reading))
        return predicted, survey(read_drawing(pair.mask), reading)
    except FetometryError as error:
        logger.warning("%s", error)
        return None


def _in_terms_of(truth: Legend, surveys: list[Survey]) -> Legend:
    """The predictions' legend. Theirs may be the truth's marks, or the numbers that `segment` writes."""
    own = legend_of(surveys, reading=_plain(truth.reading))
    marks = [mark for mark, number in own.numbers.items() if number]
    count = len(truth.classes)
    true_marks = [mark for mark, number in truth.numbers.items() if number]
    if len(own.classes) == count:
        return (
            replace(own, numbers=own.numbers | truth.numbers)
            if set(marks) == set(true_marks)
            else own
        )
    if all(mark.is_class_number and mark.rank <= count for mark in marks):
        return replace(own, numbers=own.numbers | {mark: mark.rank for mark in marks})
    if set(marks) < set(true_marks) or set(true_marks) < set(marks):
        return replace(own, numbers=dict.fromkeys(own.numbers, 0) | truth.numbers)
    raise FetometryError(
        f"The predictions have {len(own.classes)} classes and the true masks {count}; "
        "give both the same ones."
    )


def _plain(reading: Reading | None) -> Reading | None:
    """How to read predictions, which are never strokes, nor inverted because the truth is."""
    return "classes" if reading == "classes" else None


def _scores(prediction: Legend, truth: Legend, pair: Pair) -> list[Row]:
    try:
        true_drawing = read_drawing(pair.mask)
        predicted = prediction.labels(read_drawing(pair.image), true_drawing.indices.shape)
        true = truth.labels(true_drawing, predicted.shape)
        require_same_size(str(pair.image), predicted, str(pair.mask), true)
    except FetometryError as error:
        logger.warning("%s", error)
        return []
    return [
        {"file": str(pair.image), "class": each.name}
        | {name: score(predicted == number, true == number) for name, score in _SCORES.items()}
        for number, each in enumerate(truth.classes, 1)
    ]
