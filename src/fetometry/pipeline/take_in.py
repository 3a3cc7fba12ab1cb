"""Measuring into a results folder, and carrying on where it left off."""

import hashlib
import os
import time
from array import array
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

from fetometry import __version__
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record, Status
from fetometry.export.results import export_results
from fetometry.files import file_state
from fetometry.pipeline.file_job import FileJob, FileResult, FileTask
from fetometry.pipeline.inputs import Input, Inputs
from fetometry.pipeline.outcomes import Outcome, file_results
from fetometry.pipeline.output_names import OutputNames
from fetometry.scans.scan import Scale
from fetometry.store import layout
from fetometry.store.filing import Filing
from fetometry.store.images import PAGE_ROWS, Sighting, records_in, scanner_report_in
from fetometry.store.store import Store
from fetometry.workers.pool import Workers

# Results are committed this often, which is also the most work that a kill can lose.
COMMIT_EVERY_S = 0.3
# A folder is told from another patient's by this many of its first files, so they are filed together.
FOLDER_EVIDENCE_FILES = 100
_TO_DO = 0


def measure_into(
    store: Store,
    inputs: Inputs,
    measurer: Measurer,
    workers: Workers,
    *,
    overlays: bool,
    options: Mapping[str, object],
) -> Generator[Outcome]:
    """Measure what the store lacks. Outcomes come in order, each after it is on the disk.

    The tables are exported as the run ends, or is interrupted.
    """
    store.outputs.refuse_to_lose(layout.RESULTS_CSV, layout.RESULTS_JSONL)
    archive = _Archive(store, inputs, measurer, overlays=overlays)
    store.note_run({**options, **archive.settings})
    try:
        yield from archive.measure(workers)
    finally:
        export_results(store)


# A file that was just measured, or the id of the stored image that it still is.
type _Step = tuple[Input, FileResult | int]


class _Archive:
    """One run's inputs, against what the store holds."""

    def __init__(self, store: Store, inputs: Inputs, measurer: Measurer, *, overlays: bool) -> None:
        self._store = store
        self._inputs = inputs
        self._measurer = measurer
        self._names = OutputNames(inputs, store, [layout.OVERLAYS]) if overlays else None
        self._filing = Filing(store.database, inputs.includes)
        self._stamp = lru_cache(self._stamp_of)
        self.settings = {
            "view": measurer.view,
            "model": measurer.model_name,
            "model_id": _model_id(measurer),
            "network_id": measurer.network.id,
        }

    def measure(self, workers: Workers) -> Iterator[Outcome]:
        images = self._stored_images()
        tasks = (
            FileTask(item, self._names.of(item) if self._names else None)
            for item, image in zip(self._inputs, images, strict=True)
            if image == _TO_DO
        )
        with self._store.outputs.staging() as drafts:
            job = FileJob(self._measurer, self._store.pseudonyms, drafts)
            with closing(file_results(job, tasks, images.count(_TO_DO), workers)) as fresh:
                steps = (
                    (item, next(fresh) if image == _TO_DO else image)
                    for item, image in zip(self._inputs, images, strict=True)
                )
                for batch in _batches(steps, may_wait=not self._store.images.is_empty()):
                    yield from self._commit(batch)

    def _stamp_of(self, scale: Scale | None) -> str:
        options = repr((scale, self.settings, __version__))
        return hashlib.sha256(options.encode()).hexdigest()[:16]

    def _stored_images(self) -> array[int]:
        """For each input, the id of its image if that needs no more work."""
        images = array("q")
        remaining = iter(self._inputs)
        while some := list(islice(remaining, PAGE_ROWS)):
            # The files are looked at outside the transaction, as a network share can be slow.
            states = [file_state(item.absolute) if self._has_overlay(item) else "" for item in some]
            with self._store.database.reading():
                for item, state in zip(some, states, strict=True):
                    image = self._store.images.find(item.absolute, state, self._stamp(item.scale))
                    images.append(image or _TO_DO)
        return images

    def _has_overlay(self, item: Input) -> bool:
        if self._names is None:
            return True
        name = self._names.of(item).picture(layout.OVERLAYS)
        return os.path.exists(os.path.join(self._store.folder, name))

    def _commit(self, batch: list[_Step]) -> list[Outcome]:
        fresh = [(item, step) for item, step in batch if isinstance(step, FileResult)]
        # Overlays go first, so that a stored record never has an earlier picture's.
        self._store.outputs.publish(draft for _, result in fresh for draft in result.overlays)
        sightings = [self._sighting(item, result) for item, result in fresh if result.is_kept]
        images = iter(self._filing.file(sightings))
        outcomes = []
        with self._store.database.reading():
            # With no decision in the store, none need be looked up for each record.
            in_force = (
                self._store.in_force if self._store.decisions.are_any() else self._store.site.apply
            )
            stored = partial(_stored_outcome, self._store, in_force)
            for item, step in batch:
                if isinstance(step, int):
                    outcomes.append(stored(item, step, reused=True))
                elif step.is_kept:
                    outcomes.append(stored(item, next(images)))
                else:
                    outcomes.append(Outcome(item, [], []))
        return outcomes

    def _sighting(self, item: Input, result: FileResult) -> Sighting:
        # With no stamp, a file that failed is tried again by every run.
        has_failed = any(record.status == Status.FAILED for record in result.records)
        stamp = None if has_failed else self._stamp(item.scale)
        return Sighting(
            item.absolute, result.state, stamp, result.owner, result.records, result.worksheet
        )


def _model_id(measurer: Measurer) -> str | None:
    if measurer.model is None:
        return None
    from fetometry.segmentation.model_file import model_id  # Most runs load no segmenter.

    return model_id(measurer.model)


def _stored_outcome(
    store: Store,
    in_force: Callable[[Record], Record],
    item: Input,
    image: int,
    *,
    reused: bool = False,
) -> Outcome:
    row = store.images.row(image)
    if row is None:
        return Outcome(item, [], [])
    automatic = [
        record if record.file == item.file else replace(record, file=item.file)
        for record in records_in(row)
    ]
    reviewed = list(map(in_force, automatic))
    return Outcome(item, automatic, reviewed, scanner_report_in(row), image, row["exam"], reused)


def _batches(steps: Iterator[_Step], *, may_wait: bool) -> Iterator[list[_Step]]:
    """What came since the last commit. With `may_wait`, a folder's first files stay together."""
    batch: list[_Step] = []
    committed = -COMMIT_EVERY_S
    folder = None
    files_in_folder = 0
    for step in steps:
        is_due = len(batch) >= PAGE_ROWS or time.monotonic() - committed > COMMIT_EVERY_S
        if os.path.dirname(step[0].absolute) != folder:
            folder = os.path.dirname(step[0].absolute)
            files_in_folder = 0
            if batch and is_due:
                yield batch
                batch = []
                committed = time.monotonic()
                is_due = False
        batch.append(step)
        files_in_folder += 1
        if is_due and not (may_wait and files_in_folder < FOLDER_EVIDENCE_FILES):
            yield batch
            batch = []
            committed = time.monotonic()
    yield batch
