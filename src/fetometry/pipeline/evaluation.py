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
from fetometry.labels.drawing import Mark
from fetometry.labels.legend import Legend, Survey, are_unnamed, legend_of, survey
from fetometry.labels.meaning import Reading
from fetometry.labels.sources import read_drawing
from fetometry.labels.values import require_same_size
from fetometry.pipeline.pairing import Pair, Pairing
from fetometry.segmentation.scores import dice, hausdorff95, iou
from fetometry.tables.reading import comparable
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
    """The predictions' legend. Classes pair by name, or else by the truth's marks, or in order."""
    own = legend_of(surveys, reading=_plain(truth.reading))
    if by_name := _numbers_by_name(truth, _names_of_marks(own, surveys)):
        return replace(own, numbers=dict.fromkeys(own.numbers, 0) | by_name)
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


def _names_of_marks(own: Legend, surveys: list[Survey]) -> dict[Mark, str]:
    """Empty unless each predicted class has a name, from a labelling tool or from `segment`."""
    # A mask that was corrected in another program may have lost its names.
    written = {each.class_names for each in surveys if each.class_names}
    if len(written) > 1:
        raise FetometryError(
            "The predictions come from models with different classes; evaluate each model's apart."
        )
    listed = next((names for names in written if not are_unnamed(names)), ())
    names = {Mark.of_number(number): name for number, name in enumerate(listed, 1)}
    marks = [mark for mark, number in own.numbers.items() if number]
    names |= {mark: mark.value for mark in marks if isinstance(mark.value, str)}
    return names if names.keys() >= set(marks) else {}


def _numbers_by_name(truth: Legend, names: dict[Mark, str]) -> dict[Mark, int]:
    """The true class of each predicted one. It is empty where the two sides share no name."""
    numbers = {
        comparable(mark.value): number
        for mark, number in truth.numbers.items()
        if isinstance(mark.value, str)
    }
    numbers |= {comparable(each.name): number for number, each in enumerate(truth.classes, 1)}
    found = {mark: numbers.get(comparable(name), 0) for mark, name in names.items()}
    if not any(found.values()):
        true_names = [each.name for each in truth.classes]
        if len(names) > 1 and not are_unnamed(true_names):
            logger.warning(
                "The predictions' classes (%s) share no name with the true ones (%s), so they "
                "are paired in that order.",
                ", ".join(names.values()),
                ", ".join(true_names),
            )
        return {}
    strangers = [names[mark] for mark, number in found.items() if not number]
    unmet = [each.name for at, each in enumerate(truth.classes, 1) if at not in found.values()]
    if strangers and unmet:
        raise FetometryError(
            f"The predictions have '{strangers[0]}' and the true masks '{unmet[0]}', while their "
            "other classes share names; give both the same ones."
        )
    return found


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
