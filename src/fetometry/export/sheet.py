"""The paper's Fig. 4 for any scan: partition, SVM and CRF, for each model."""

import cv2
import numpy as np

from fetometry.export.overlay import tinted
from fetometry.learning.model import Model
from fetometry.learning.result import Segmentation
from fetometry.scans.blanking import blank_outside_field
from fetometry.scans.scan import Scan
from fetometry.segmentation.features import Partition
from fetometry.segmentation.scores import dice

SHEET_PARTITIONS: tuple[Partition, ...] = ("grid", "fcm")
TILE_WIDTH = 520
TITLE_HEIGHT = 32
_PARTITION_NAMES = {"grid": "Grid", "fcm": "Fuzzy c-means", "hybrid": "Hybrid"}


def draw_sheet(
    scan: Scan, models: list[Model], *, truth: np.ndarray | None = None, title: str = "Scan"
) -> np.ndarray:
    """RGB pixels: the scan and its true outline, then a row for each model."""
    top = [_tile(scan, title, None)]
    if truth is not None:
        top.append(_tile(scan, "True outline", truth))
    rows = [top + [np.zeros_like(top[0])] * (3 - len(top))]
    for model in models:
        name, result = _PARTITION_NAMES[model.partition], model.segment(scan)
        row = [titled(_partition(scan, result), f"{name}: partition")]
        for stage, mask in (("SVM", result.with_crf(False).mask), ("SVM and CRF", result.mask)):
            score = "" if truth is None else f", Dice {dice(mask, truth):.2f}"
            row.append(_tile(scan, f"{name}: {stage}{score}", mask))
        rows.append(row)
    return np.vstack([np.hstack(row) for row in rows])


def _tile(scan: Scan, title: str, mask: np.ndarray | None) -> np.ndarray:
    labels = np.zeros_like(scan.pixels) if mask is None else mask.view(np.uint8)
    return titled(tinted(scan, labels), title)


def _partition(scan: Scan, segmentation: Segmentation) -> np.ndarray:
    pixels = cv2.cvtColor(blank_outside_field(scan), cv2.COLOR_GRAY2RGB)
    for part in segmentation.parts:
        left, top, right, bottom = part.panel.box
        lattice = part.described.regions.labels.astype(np.int32)
        labels = cv2.resize(lattice, (right - left, bottom - top), interpolation=cv2.INTER_NEAREST)
        borders = (labels != np.roll(labels, 1, 0)) | (labels != np.roll(labels, 1, 1))
        pixels[top:bottom, left:right][borders] = (60, 190, 255)
    return pixels


def titled(pixels: np.ndarray, title: str) -> np.ndarray:
    height = max(round(TILE_WIDTH * pixels.shape[0] / pixels.shape[1]), 1)
    tile = cv2.resize(pixels, (TILE_WIDTH, height), interpolation=cv2.INTER_AREA)
    tile = cv2.copyMakeBorder(tile, TITLE_HEIGHT, 4, 4, 4, cv2.BORDER_CONSTANT)
    cv2.putText(
        tile, title, (8, 23), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA
    )
    return tile
