"""Work on files that are paired with masks: training, scoring, and the paper's sheet."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from fetometry.errors import FetometryError, UsageError
from fetometry.export.pictures import save_png
from fetometry.export.sheet import SHEET_PARTITIONS, draw_sheet
from fetometry.pipeline.pairing import Pair, pair_with_masks
from fetometry.pipeline.workers import usable_cores
from fetometry.scans.masks import read_labels, read_mask, require_same_size
from fetometry.scans.reader import read
from fetometry.segmentation.features import Features, Partition
from fetometry.segmentation.model import Graph, Model
from fetometry.segmentation.scores import dice, hausdorff95, iou
from fetometry.segmentation.training import Example, fit_model


class Scores(NamedTuple):
    dice: float
    iou: float
    hausdorff95_px: float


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


def score_pairs(pairs: list[Pair]) -> Iterator[Scores | FetometryError]:
    """Each pair's scores, or why it has none."""
    with ThreadPoolExecutor(usable_cores()) as threads:
        yield from threads.map(_score, pairs)


def _score(pair: Pair) -> Scores | FetometryError:
    try:
        predicted, true = read_mask(pair.image), read_mask(pair.mask)
        require_same_size(str(pair.image), predicted, str(pair.mask), true)
    except FetometryError as error:
        return error
    return Scores(dice(predicted, true), iou(predicted, true), hausdorff95(predicted, true))


def save_sheet(
    images: Path, masks: Path, scan_file: Path, truth_file: Path | None, output: Path
) -> None:
    if output.suffix.lower() != ".png" or output.resolve() in (
        scan_file.resolve(),
        truth_file and truth_file.resolve(),
    ):
        raise UsageError(f"{output} will not do for the sheet; name a new .png file.")
    scan, truth = read(scan_file), read_mask(truth_file) if truth_file else None
    if truth is not None:
        require_same_size(str(truth_file), truth, "its scan", scan.pixels)
    pairs = pair_with_masks(images, masks).pairs
    models = [
        train_on_pairs(pairs, features="wavelet", partition=partition)
        for partition in SHEET_PARTITIONS
    ]
    save_png(output, draw_sheet(scan, models, truth=truth))
