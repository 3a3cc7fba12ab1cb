"""The Python interface: one call on a path or an array."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.errors import UsageError
from fetometry.pipeline.labelled import train_on_pairs
from fetometry.pipeline.pairing import pair_with_masks
from fetometry.scans.masks import LabelSource, read_labels
from fetometry.scans.reader import Source, read, read_frames
from fetometry.scans.scan import Scale, Scan
from fetometry.segmentation.features import Features, Partition
from fetometry.segmentation.model import Graph, Model
from fetometry.segmentation.model_file import load_model
from fetometry.segmentation.network import bundled_network
from fetometry.segmentation.result import Segmentation
from fetometry.segmentation.training import Example, fit_model

ModelSource = Model | str | os.PathLike[str]


def segment(
    source: Source,
    *,
    model: ModelSource | None = None,
    crf: bool = True,
    strokes: LabelSource | None = None,
    frame: int = 0,
) -> Segmentation:
    """Outline one frame, with the bundled network or a model from `train`."""
    segmenter = bundled_network() if model is None else _loaded(model)
    result = segmenter.segment(read(source, frame=frame), crf=crf)
    return result if strokes is None else result.with_strokes(strokes)


def measure(
    source: Source,
    *,
    mm_per_px: float | None = None,
    view: str | None = None,
    model: ModelSource | None = None,
) -> list[Record]:
    """One record for each panel, so one for most files. A cine loop gives its best frame.

    `mm_per_px` never overrides a DICOM file's valid scale. An unreadable file raises an error.
    """
    scale = None if mm_per_px is None else Scale.square(mm_per_px, "mm-per-px")
    records = measurer_for(view, model).measure(
        scan.with_fallback_scale(scale) for scan in read_frames(source)
    )
    file = None if isinstance(source, Scan | np.ndarray) else os.fspath(source)
    return [replace(record, file=file) for record in records]


def train(
    images: Source | Sequence[Source],
    masks: LabelSource | Sequence[LabelSource],
    *,
    features: Features = "learned",
    partition: Partition = "grid",
    graph: Graph = "loopy",
) -> Model:
    """Learn a structure from two folders, whose files pair by name, or from two lists in step."""
    if isinstance(images, str | os.PathLike) and isinstance(masks, str | os.PathLike):
        pairs = pair_with_masks(Path(images), Path(masks)).pairs
        return train_on_pairs(pairs, features=features, partition=partition, graph=graph)
    scans, labels = _listed(images), _listed(masks)
    if len(scans) != len(labels) or not scans:
        raise UsageError(
            f"There are {len(scans)} images and {len(labels)} masks; give one mask for each image."
        )
    examples = (
        Example(
            f"mask {number}" if isinstance(mask, np.ndarray) else str(mask),
            read(scan),
            read_labels(mask),
        )
        for number, (scan, mask) in enumerate(zip(scans, labels, strict=True), 1)
    )
    return fit_model(examples, len(scans), features=features, partition=partition, graph=graph)


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | np.ndarray | Scan) else list(given)


def measurer_for(view: str | None, model: ModelSource | None) -> Measurer:
    if model is None:
        return Measurer(view)
    return Measurer(
        view, _loaded(model), "trained" if isinstance(model, Model) else os.fspath(model)
    )


def _loaded(model: ModelSource) -> Model:
    return model if isinstance(model, Model) else load_model(model)
