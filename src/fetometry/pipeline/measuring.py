"""Measuring many files, and carrying on where a results folder left off."""

import hashlib
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from fetometry import __version__
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.errors import NoImageError, UnreadableError
from fetometry.export.overlay import as_png, overlay
from fetometry.files import write_whole
from fetometry.pipeline.inputs import Input
from fetometry.pipeline.names import OutputName, claim_names
from fetometry.pipeline.runner import run
from fetometry.pipeline.workers import Workers
from fetometry.results.folder import locked, note_run
from fetometry.results.store import Store
from fetometry.scans.reader import read, read_frames
from fetometry.scans.scan import Scale, Scan
from fetometry.segmentation.model_file import model_id

Task = tuple[Input, OutputName | None]
# Failures are stored under a stamp that no file has, so that every run tries them again.
_RETRY = "failed"


@dataclass(frozen=True)
class Outcome:
    """A file's records. Valid DICOM without an image has none."""

    input: Input
    records: list[Record]
    reused: bool = False


def crash_reason(error_name: str) -> str:
    return f"The file crashed the program that read it ({error_name}); export it again."


def measure_inputs(
    inputs: Sequence[Input], measurer: Measurer, workers: Workers
) -> Generator[Outcome, None, None]:
    """Measure and store nothing."""
    return _measured([(item, None) for item in inputs], measurer, workers, None)


def measure_into(
    folder: Path,
    inputs: Sequence[Input],
    measurer: Measurer,
    workers: Workers,
    *,
    overlays: bool,
    options: Mapping[str, object],
) -> Generator[Outcome, None, None]:
    """Measure what `folder` lacks, storing each file as it is done. Outcomes come in order."""
    model = model_id(measurer.model) if measurer.model else None
    settings = {
        "view": measurer.view,
        "model": measurer.model_name,
        "model_id": model,
        "network_id": measurer.network.id,
    }
    with locked(folder):
        store = Store(folder)
        names: Sequence[OutputName | None] = (
            claim_names(inputs, folder, ["overlays"]) if overlays else [None] * len(inputs)
        )
        note_run(folder, {**options, **settings})
        stamps = [_stamp(item, settings) for item in inputs]
        done = [
            store.holds(item.path, stamp)
            and (name is None or name.picture(folder / "overlays").exists())
            for item, name, stamp in zip(inputs, names, stamps, strict=True)
        ]
        tasks = [
            (item, name) for item, name, skip in zip(inputs, names, done, strict=True) if not skip
        ]
        with closing(_measured(tasks, measurer, workers, folder.absolute() / "overlays")) as fresh:
            for item, stamp, skip in zip(inputs, stamps, done, strict=True):
                if skip:
                    yield Outcome(
                        item,
                        [replace(record, file=item.file) for record in store.records(item.path)],
                        reused=True,
                    )
                elif records := next(fresh).records:
                    yield Outcome(
                        item,
                        store.append(
                            item.path, _RETRY if records[0].status == "failed" else stamp, records
                        ),
                    )
                else:
                    yield Outcome(item, [])
        store.compact()
        store.save_csv()


def _stamp(item: Input, settings: dict[str, str | None]) -> str:
    try:
        state = os.stat(item.absolute)
    except OSError:
        return ""
    return hashlib.sha256(
        repr((state.st_size, state.st_mtime_ns, item.scale, settings, __version__)).encode()
    ).hexdigest()[:16]


def _measured(
    tasks: Sequence[Task], measurer: Measurer, workers: Workers, overlays: Path | None
) -> Generator[Outcome, None, None]:
    def crashed(task: Task, error_name: str) -> Outcome:
        return _failure(task[0], measurer, crash_reason(error_name))

    return run(partial(_measure_file, measurer, overlays), tasks, workers, crashed=crashed)


def _measure_file(measurer: Measurer, overlays: Path | None, task: Task) -> Outcome:
    item, name = task
    latest: list[Scan] = []

    def frames() -> Iterator[Scan]:
        for scan in read_frames(item.path):
            latest[:] = [scan]
            yield scan.with_fallback_scale(item.scale)

    try:
        records = [replace(record, file=item.file) for record in measurer.measure(frames())]
        if overlays and name:
            _save_overlays(item, records, latest[0], overlays, name)
    except NoImageError:
        return Outcome(item, [])
    except UnreadableError as error:
        return _failure(item, measurer, error.problem)
    return Outcome(item, records)


def _save_overlays(
    item: Input, records: list[Record], at_hand: Scan, folder: Path, name: OutputName
) -> None:
    """One picture, and another for each panel of a cine whose best frame is a different one."""
    for order, frame in enumerate(dict.fromkeys(record.frame for record in records)):
        scan = at_hand if at_hand.frame == frame else read(item.path, frame=frame)
        picture = overlay(scan, records=[record for record in records if record.frame == frame])
        write_whole(name.picture(folder, frame if order else None), as_png(picture))


def _failure(item: Input, measurer: Measurer, reason: str) -> Outcome:
    scale = Scale(reason="The file was not read.")
    return Outcome(
        item, [Record(file=item.file, reason=reason, model=measurer.model_name, scale=scale)]
    )
