"""Writing the masks and overlays of many files."""

import logging
import posixpath
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from fetometry.biometry.outliner import Outliner
from fetometry.errors import UnreadableError
from fetometry.export.overlay import as_png, overlay
from fetometry.export.pictures import png_bytes
from fetometry.pipeline.inputs import Input, Inputs
from fetometry.pipeline.observer import Observer
from fetometry.pipeline.output_names import OutputName, OutputNames
from fetometry.pipeline.runner import Fault, run
from fetometry.pipeline.workers import Workers
from fetometry.reasons import Reason
from fetometry.scans.reader import read_frames
from fetometry.segmentation.model import Model
from fetometry.store.layout import MARGINALS, MASKS, OVERLAYS
from fetometry.store.outputs import Draft, Drafts
from fetometry.store.store import Store

logger = logging.getLogger(__name__)


class MaskStatus(StrEnum):
    OUTLINED = "outlined"
    EMPTY = "empty"
    KEPT = "kept"
    FAILED = "failed"
    PASSED_OVER = "passed over"


@dataclass(frozen=True)
class Segmented:
    """`mask` is the file or, for a cine loop, the folder. A `kept` mask is one that was edited."""

    file: str
    status: MaskStatus
    mask: Path | None = None
    reason: str | None = None


@dataclass(frozen=True)
class _Drafted:
    """`frames` has each frame's mask, followed by the pictures that go with it."""

    status: MaskStatus
    frames: list[list[Draft]] = field(default_factory=list)
    reason: str | None = None


@dataclass(frozen=True)
class _MaskJob:
    drafts: Drafts
    segmenter: Model | Outliner
    crf: bool
    marginals: bool

    def __call__(self, task: tuple[Input, OutputName]) -> _Drafted:
        item, name = task
        frames = []
        status = MaskStatus.EMPTY
        try:
            for scan in read_frames(item.path):
                result = self.segmenter.segment(scan, crf=self.crf)
                mask = result.mask
                if mask.any():
                    status = MaskStatus.OUTLINED
                pictures = {MASKS: png_bytes(mask), OVERLAYS: as_png(overlay(scan, mask=mask))}
                if self.marginals:
                    pictures[MARGINALS] = png_bytes(result.marginals)
                frame = scan.frame if scan.frame_count > 1 else None
                frames.append(
                    [
                        self.drafts.write(name.picture(kind, frame), png)
                        for kind, png in pictures.items()
                    ]
                )
        except UnreadableError as error:
            if error.reason == Reason.NO_IMAGE:
                return _Drafted(MaskStatus.PASSED_OVER)
            return _Drafted(MaskStatus.FAILED, reason=error.problem)
        return _Drafted(status, frames)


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
) -> Generator[Segmented, None, None]:
    kinds = [MASKS, OVERLAYS, MARGINALS] if marginals else [MASKS, OVERLAYS]
    names = OutputNames(inputs, store, kinds)
    store.note_run(options)
    observer.begin(len(inputs), passed_over=inputs.passed_over)
    tasks = ((item, names.of(item)) for item in inputs)
    with store.outputs.drafts() as drafts:
        job = _MaskJob(drafts, model or Outliner(), crf, marginals)
        with closing(run(job, tasks, len(inputs), workers)) as results:
            for (item, _), drafted in results:
                if isinstance(drafted, Fault):
                    drafted = _Drafted(MaskStatus.FAILED, reason=drafted.sentence)
                if drafted.reason:
                    logger.warning("%s: %s", item.file, drafted.reason)
                done = _published(store, item, drafted)
                observer.advance([done.status])
                yield done


def _published(store: Store, item: Input, drafted: _Drafted) -> Segmented:
    if not drafted.frames:
        return Segmented(item.file, drafted.status, reason=drafted.reason)
    allowed = set(store.outputs.allow(draft for frame in drafted.frames for draft in frame))
    # Where a mask stays as the user left it, a new overlay would show another.
    published = [frame for frame in drafted.frames if frame[0] in allowed]
    for frame in published:
        for draft in filter(allowed.__contains__, frame):
            store.outputs.place(draft)
    status = drafted.status if len(published) == len(drafted.frames) else MaskStatus.KEPT
    mask = drafted.frames[0][0].name
    place = mask if len(drafted.frames) == 1 else posixpath.dirname(mask)
    return Segmented(item.file, status, store.folder / place)
