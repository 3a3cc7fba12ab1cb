"""Work on files that are paired with masks: training, scoring, and the paper's sheet."""

import logging
import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from fetometry.errors import FetometryError, UsageError
from fetometry.export.pictures import save_png
from fetometry.export.sheet import SHEET_PARTITIONS, draw_sheet
from fetometry.export.table import Row
from fetometry.pipeline.pairing import Pair, Pairing, pair_with_masks
from fetometry.pipeline.workers import usable_cores
from fetometry.scans.masks import read_labels, read_mask, require_same_size
from fetometry.scans.reader import read
from fetometry.segmentation.examples import Example
from fetometry.segmentation.features import Features, Partition
from fetometry.segmentation.model import Graph, Model
from fetometry.segmentation.scores import dice, hausdorff95, iou
from fetometry.segmentation.training import fit_model

_SCORES = {"dice": dice, "iou": iou, "hausdorff95_px": hausdorff95}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """`rows` have `file`, `dice`, `iou` and `hausdorff95_px`, which is infinite for an empty mask.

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

    def finite(self, name: str) -> list[float]:
        values = (row[name] for row in self.rows)
        return [value for value in values if isinstance(value, float) and math.isfinite(value)]


def train_on_pairs(
    pairs: list[Pair],
    *,
    features: Features = "learned",
    partition: Partition = "grid",
    graph: Graph = "loopy",
) -> Model:
    examples = (
        Example(str(pair.mask), read(pair.image, frame=pair.frame), read_labels(pair.mask))
        for pair in pairs
    )
    return fit_model(examples, len(pairs), features=features, partition=partition, graph=graph)


def score_pairs(pairing: Pairing) -> Evaluation:
    """Each pair's image is the predicted mask. Whatever is left out is logged."""
    with ThreadPoolExecutor(usable_cores()) as threads:
        rows = list(threads.map(_scores, pairing.pairs))
    for file in pairing.lone_images:
        logger.warning("Not paired: %s has no true mask.", file)
    for file in pairing.lone_masks:
        logger.warning("Not paired: %s has no prediction.", file)
    unscored = [str(pair.image) for pair, row in zip(pairing.pairs, rows, strict=True) if not row]
    return Evaluation(list(filter(None, rows)), unscored, pairing.lone_images, pairing.lone_masks)


def _scores(pair: Pair) -> Row | None:
    try:
        predicted = read_mask(pair.image)
        true = read_mask(pair.mask)
        require_same_size(str(pair.image), predicted, str(pair.mask), true)
    except FetometryError as error:
        logger.warning("%s", error)
        return None
    return {"file": str(pair.image)} | {
        name: score(predicted, true) for name, score in _SCORES.items()
    }


def save_sheet(
    images: Path, masks: Path, scan_file: Path, truth_file: Path | None, output: Path
) -> None:
    sources = [file.resolve() for file in (scan_file, truth_file) if file]
    if output.suffix.lower() != ".png" or output.resolve() in sources:
        raise UsageError(f"{output} will not do for the sheet; name a new .png file.")
    scan = read(scan_file)
    truth = read_mask(truth_file) if truth_file else None
    if truth is not None:
        require_same_size(str(truth_file), truth, "its scan", scan.pixels)
    pairs = pair_with_masks(images, masks).pairs
    models = [
        train_on_pairs(pairs, features="wavelet", partition=partition)
        for partition in SHEET_PARTITIONS
    ]
    save_png(output, draw_sheet(scan, models, truth=truth))
