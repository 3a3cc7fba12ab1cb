"""Writing the masks, overlays and sizes of many files."""

import logging
import posixpath
from collections.abc import Generator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from fetometry.biometry.outliner import Outliner
from fetometry.errors import FetometryError, UnreadableError
from fetometry.export.overlay import outlined
from fetometry.export.pictures import mask_png, png_bytes
from fetometry.export.png import as_png
from fetometry.export.structures import export_structures, save_structure_rows
from fetometry.export.table import Row, structure_row
from fetometry.labels.legend import read_mask_png
from fetometry.learning.model import Model
from fetometry.learning.region_properties import RegionProperties, region_properties
from fetometry.pipeline.inputs import Input, Inputs
from fetometry.pipeline.output_names import OutputName, OutputNames
from fetometry.reasons import Reason
from fetometry.scans.reader import read_frames
from fetometry.scans.scan import Panel, Scan
from fetometry.store.layout import MARGINALS, MASKS, OVERLAYS, STRUCTURES_CSV
from fetometry.store.outputs import StagedFile, Staging
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers
from fetometry.workers.runner import Fault, run

logger = logging.getLogger(__name__)


class MaskStatus(StrEnum):
    OUTLINED = "outlined"
    EMPTY = "empty"
    KEPT = "kept"
    FAILED = "failed"
    PASSED_OVER = "passed over"


@dataclass(frozen=True)
class Segmented:
    """`mask` is the file or, for a cine loop, the folder. A `kept` mask is one that was edited.

    `structures` are its rows of structures.csv.
    """

    file: str
    status: MaskStatus
    mask: Path | None = None
    reason: str | None = None
    structures: list[Row] = field(default_factory=list)

    @property
    def absent(self) -> list[str]:
        """The classes that are in none of its frames."""
        found = {row["class"] for row in self.structures if row["pieces"]}
        names = dict.fromkeys(str(row["class"]) for row in self.structures)
        return [name for name in names if name not in found]


@dataclass(frozen=True)
class _Frame:
    """`pictures` has the mask, and then those that go with it."""

    number: int
    shape: tuple[int, ...]
    pictures: list[StagedFile]
    names: tuple[str, ...]
    panels: tuple[Panel, ...]
    sizes: list[RegionProperties]


@dataclass(frozen=True)
class _Staged:
    status: MaskStatus
    frames: list[_Frame] = field(default_factory=list)
    reason: str | None = None


@dataclass(frozen=True)
class _MaskJob:
    staging: Staging
    segmenter: Model | Outliner
    crf: bool
    marginals: bool

    def __call__(self, task: tuple[Input, OutputName]) -> _Staged:
        item, name = task
        try:
            frames = [self._frame(scan, name) for scan in item.scaling.each(read_frames(item.path))]
        except UnreadableError as error:
            if error.reason == Reason.NO_IMAGE:
                return _Staged(MaskStatus.PASSED_OVER)
            return _Staged(MaskStatus.FAILED, reason=error.problem)
        has_any = any(size.pieces for frame in frames for size in frame.sizes)
        return _Staged(MaskStatus.OUTLINED if has_any else MaskStatus.EMPTY, frames)

    def _frame(self, scan: Scan, name: OutputName) -> _Frame:
        result = self.segmenter.segment(scan, crf=self.crf)
        pictures = {
            MASKS: mask_png(result.labels, result.names),
            OVERLAYS: as_png(outlined(scan, result.labels)),
        }
        if self.marginals:
            pictures[MARGINALS] = png_bytes(result.marginals)
        frame = scan.frame if scan.frame_count > 1 else None
        files = [
            self.staging.write(name.picture(kind, frame), png) for kind, png in pictures.items()
        ]
        return _Frame(scan.frame, result.shape, files, result.names, scan.panels, result.sizes)


def segment_into(
    store: Store,
    inputs: Inputs,
    workers: Workers,
    observer: Observer,
    *,
    model: Model | None,
    crf: bool,
    marginals: bool,
    options: Mapping[str, object],
) -> Generator[Segmented]:
    kinds = [MASKS, OVERLAYS, MARGINALS] if marginals else [MASKS, OVERLAYS]
    store.outputs.refuse_to_lose(STRUCTURES_CSV)
    names = OutputNames(inputs, store, kinds)
    store.note_run(options)
    observer.begin(len(inputs), passed_over=inputs.passed_over)
    tasks = ((item, names.of(item)) for item in inputs)
    with ExitStack() as stack:
        stack.callback(export_structures, store)
        job = _MaskJob(
            stack.enter_context(store.outputs.staging()), model or Outliner(), crf, marginals
        )
        for task, staged in stack.enter_context(closing(run(job, tasks, len(inputs), workers))):
            item, name = task
            if isinstance(staged, Fault):
                staged = _Staged(MaskStatus.FAILED, reason=staged.sentence)
            if staged.reason:
                logger.warning("%s: %s", item.file, staged.reason)
            done = _published(store, item, name, staged)
            observer.advance([done.status])
            yield done


def _published(store: Store, item: Input, name: OutputName, staged: _Staged) -> Segmented:
    frames = staged.frames
    if not frames:
        return Segmented(item.file, staged.status, reason=staged.reason)
    with store.database.writing():
        allowed = set(store.outputs.allow(file for frame in frames for file in frame.pictures))
        # Where a mask stays as the user left it, a new overlay or size would be of another.
        published = [frame for frame in frames if frame.pictures[0] in allowed]
        rows = [
            structure_row(item.file, frame.number, size)
            for frame in frames
            for size in (frame.sizes if frame.pictures[0] in allowed else _kept_sizes(store, frame))
        ]
        save_structure_rows(store, name.stem, rows)
    for frame in published:
        for file in filter(allowed.__contains__, frame.pictures):
            store.outputs.place(file)
    status = staged.status if len(published) == len(frames) else MaskStatus.KEPT
    mask = frames[0].pictures[0].name
    place = mask if len(frames) == 1 else posixpath.dirname(mask)
    return Segmented(item.file, status, store.folder / place, structures=rows)


def _kept_sizes(store: Store, frame: _Frame) -> list[RegionProperties]:
    """Of the mask as it was corrected, or none if it no longer fits the scan and the classes."""
    path = store.folder / frame.pictures[0].name
    try:
        labels = read_mask_png(path, len(frame.names))
    except FetometryError as error:
        logger.warning("%s", error)
        return []
    if labels.shape != frame.shape:
        logger.warning("%s is not the size of its scan, so it gets no sizes.", path)
        return []
    return region_properties(labels, frame.names, frame.panels)
