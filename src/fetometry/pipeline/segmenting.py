"""Writing the masks and overlays of many files."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fetometry.errors import NoImageError, UnreadableError
from fetometry.export.overlay import as_png, overlay
from fetometry.export.pictures import save_png
from fetometry.files import write_whole
from fetometry.pipeline.inputs import Input
from fetometry.pipeline.measuring import crash_reason
from fetometry.pipeline.names import OutputName, claim_names
from fetometry.pipeline.runner import run
from fetometry.pipeline.workers import Workers
from fetometry.results.folder import locked, note_run
from fetometry.scans.reader import read_frames
from fetometry.segmentation.model import Model
from fetometry.segmentation.network import bundled_network


@dataclass(frozen=True)
class Segmented:
    """`status` is outlined, empty (nothing found), failed or passed over."""

    input: Input
    status: str
    detail: str = ""


@dataclass(frozen=True)
class SegmentJob:
    folder: Path
    model: Model | None = None
    crf: bool = True
    marginals: bool = False

    def __call__(self, task: tuple[Input, OutputName]) -> Segmented:
        item, name = task
        found, mask_path = False, self.folder
        try:
            for scan in read_frames(item.path):
                result = (self.model or bundled_network()).segment(scan, crf=self.crf)
                frame = scan.frame if scan.frame_count > 1 else None
                mask, mask_path = result.mask, name.picture(self.folder / "masks", frame)
                found |= bool(mask.any())
                save_png(mask_path, mask)
                write_whole(
                    name.picture(self.folder / "overlays", frame), as_png(overlay(scan, mask=mask))
                )
                if self.marginals:
                    save_png(name.picture(self.folder / "marginals", frame), result.marginals)
        except NoImageError:
            return Segmented(item, "passed over")
        except UnreadableError as error:
            return Segmented(item, "failed", error.problem)
        written = mask_path if frame is None else mask_path.parent
        return Segmented(
            item, "outlined" if found else "empty", str(written.relative_to(self.folder))
        )


def segment_inputs(
    inputs: Sequence[Input], job: SegmentJob, workers: Workers, *, options: Mapping[str, object]
) -> Generator[Segmented, None, None]:
    with locked(job.folder):
        tasks = list(
            zip(
                inputs,
                claim_names(inputs, job.folder, ["masks", "overlays", "marginals"]),
                strict=True,
            )
        )
        note_run(job.folder, options)
        yield from run(
            job,
            tasks,
            workers,
            crashed=lambda task, error: Segmented(task[0], "failed", crash_reason(error)),
        )
