"""Taking files into a results folder, and carrying on where the last run left off."""

import hashlib
import json
import os
import time
from array import array
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from fetometry import __version__
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record, Status
from fetometry.errors import FetometryError
from fetometry.export.results import export_results
from fetometry.files import file_state
from fetometry.pipeline.attaching import Wanted
from fetometry.pipeline.file_job import FileJob, FileResult, FileTask
from fetometry.pipeline.inputs import Input, Inputs, common_root
from fetometry.pipeline.outcomes import Outcome, file_results, observed
from fetometry.pipeline.output_names import OutputNames
from fetometry.scans.scaling import Scaling
from fetometry.store import layout
from fetometry.store.filing import Filing
from fetometry.store.images import MeasuredFile
from fetometry.store.outputs import StagedFile
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers
from fetometry.workers.runner import COMMIT_EVERY_S

if TYPE_CHECKING:
    from fetometry.pipeline.cohort import Cohort
    from fetometry.pipeline.manifest import Manifest

FILES_PER_TRANSACTION = 500
# A folder is told from another patient's by this many of its first files, so they are filed together.
FOLDER_EVIDENCE_FILES = 100
_TO_DO = 0


def take_in(
    store: Store,
    inputs: Inputs,
    measurer: Measurer,
    workers: Workers,
    *,
    overlays: bool,
    wanted: Wanted,
    options: Mapping[str, object],
) -> Generator[Outcome]:
    """Measure what the store lacks. Outcomes come in order, each after it is on the disk.

    The tables are exported as the run ends, or is interrupted.
    """
    store.outputs.refuse_to_lose(layout.RESULTS_CSV, layout.RESULTS_JSONL)
    run = _Run(store, inputs, measurer, wanted, overlays=overlays)
    store.note_run({**options, **run.settings})
    with exporting(store, export_results):
        yield from run.measure(workers)


def measure_into(
    store: Store, inputs: Inputs, measurer: Measurer, workers: Workers, *, wanted: Wanted
) -> Iterator[Outcome]:
    """As `take_in`, for a caller that draws no overlays and exports the tables later."""
    return _Run(store, inputs, measurer, wanted, overlays=False).measure(workers)


def take_in_all(
    store: Store,
    inputs: Inputs,
    workers: Workers,
    observer: Observer,
    *,
    wanted: Wanted,
    options: Mapping[str, object],
) -> list[int]:
    """Take in every input with the bundled network, and return the ids of their images."""
    outcomes = take_in(
        store, inputs, Measurer(), workers, overlays=False, wanted=wanted, options=options
    )
    return [each.image for each in observed(outcomes, inputs, observer) if each.image]


@contextmanager
def exporting(store: Store, export: Callable[[Store], None]) -> Iterator[None]:
    """Export as the block ends. After Ctrl-C, that does not wait for another program's lock."""
    try:
        yield
    except KeyboardInterrupt:
        store.database.stop_waiting()
        with suppress(FetometryError):
            export(store)
        raise
    except BaseException:
        export(store)
        raise
    export(store)


# A file that was just measured, or the id of the stored image that it still is.
type _Step = tuple[Input, FileResult | int]


class _Run:
    """One run's inputs, against what the store holds."""

    def __init__(
        self, store: Store, inputs: Inputs, measurer: Measurer, wanted: Wanted, *, overlays: bool
    ) -> None:
        self._store = store
        self._inputs = inputs
        self._measurer = measurer
        self._wanted = wanted
        self._names = OutputNames(inputs, store, [layout.OVERLAYS]) if overlays else None
        self._filing = Filing(store.database, inputs.includes)
        self._cohort = _cohort_of(store, self._filing, inputs)
        self._stamp = lru_cache(self._stamp_of)
        self.settings = {
            "view": measurer.view,
            "model": measurer.model_name,
            "model_id": _model_id(measurer),
            "network_id": measurer.network.id,
        }

    def measure(self, workers: Workers) -> Iterator[Outcome]:
        if self._cohort:
            paths = [item.absolute for item in self._inputs]
            self._inputs.fill_in_scales(self._cohort.begin(paths, self._inputs.root))
        images = self._stored_images()
        tasks = (
            FileTask(item, self._names.of(item) if self._names else None)
            for item, image in zip(self._inputs, images, strict=True)
            if image == _TO_DO
        )
        with self._store.outputs.staging() as staging:
            job = FileJob(self._measurer, self._store.pseudonyms, staging, self._wanted)
            with closing(file_results(job, tasks, images.count(_TO_DO), workers)) as fresh:
                steps = (
                    (item, next(fresh) if image == _TO_DO else image)
                    for item, image in zip(self._inputs, images, strict=True)
                )
                for batch in _batches(steps, may_wait=not self._store.images.is_empty()):
                    yield from self._commit(batch)
        if self._cohort:
            _end(self._store, self._cohort, workers, self._wanted)

    def _stamp_of(self, scaling: Scaling) -> str:
        options = json.dumps([asdict(scaling), self.settings, __version__])
        return hashlib.sha256(options.encode()).hexdigest()[:16]

    def _stored_images(self) -> array[int]:
        """For each input, the id of its image if that needs no more work."""
        images = array("q")
        remaining = iter(self._inputs)
        while some := list(islice(remaining, FILES_PER_TRANSACTION)):
            # The files are looked at outside the transaction, as a network share can be slow.
            states = [file_state(item.absolute) if self._has_overlay(item) else "" for item in some]
            with self._store.database.reading():
                for item, state in zip(some, states, strict=True):
                    image = self._store.images.find(item.absolute, state, self._stamp(item.scaling))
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
        overlays = (file for _, result in fresh for file in result.overlays)
        written = set(self._store.outputs.write(overlays))
        kept = [(item, result) for item, result in fresh if result.is_kept]
        images = iter(self._file(kept, written) if kept else [])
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

    def _file(self, results: list[tuple[Input, FileResult]], written: set[StagedFile]) -> list[int]:
        with self._store.database.writing():
            images = (self._cohort or self._filing).file(
                [self._measured(*each) for each in results]
            )
            for image, (_, result) in zip(images, results, strict=True):
                for overlay in written.intersection(result.overlays):
                    self._store.outputs.note(overlay.name, overlay.sha256, image)
        return images

    def _measured(self, item: Input, result: FileResult) -> MeasuredFile:
        # With no stamp, a file that failed is tried again by every run.
        has_failed = any(record.status == Status.FAILED for record in result.records)
        stamp = None if has_failed else self._stamp(item.scaling)
        return MeasuredFile(
            item.absolute,
            result.state,
            stamp,
            result.identity,
            result.records,
            result.scanner_report,
            result.attached,
        )


def _cohort_of(store: Store, filing: Filing, inputs: Inputs) -> Cohort | None:
    if not (inputs.manifest or store.listings.are_any() or store.manifest_rows.are_any()):
        return None
    from fetometry.pipeline.cohort import (
        Cohort,  # A folder that never had a manifest needs none of it.
    )

    return Cohort(store, filing, inputs.manifest)


def take_in_manifest(store: Store, manifest: Manifest, workers: Workers, wanted: Wanted) -> None:
    """Take a manifest in for the images that are stored, with no files given."""
    from fetometry.pipeline.cohort import Cohort

    folders = {os.path.dirname(path) for _, path in store.images.places()}
    cohort = Cohort(store, Filing(store.database, lambda path: False), manifest)
    cohort.begin([], common_root(list(folders)))
    _end(store, cohort, workers, wanted)


def _end(store: Store, cohort: Cohort, workers: Workers, wanted: Wanted) -> None:
    """Measure again the stored images that were no inputs, but that the manifest gives another scale."""
    if paths := cohort.end():
        inputs = Inputs(list(map(Path, paths)))
        deque(measure_into(store, inputs, Measurer(), workers, wanted=wanted), maxlen=0)


def _model_id(measurer: Measurer) -> str | None:
    if measurer.model is None:
        return None
    from fetometry.learning.model_file import model_id  # Most runs load no segmenter.

    return model_id(measurer.model)


def _stored_outcome(
    store: Store,
    in_force: Callable[[Record], Record],
    item: Input,
    image: int,
    *,
    reused: bool = False,
) -> Outcome:
    stored = store.images.get(image)
    if stored is None:
        return Outcome(item, [], [])
    automatic = [
        record if record.file == item.file else replace(record, file=item.file)
        for record in stored.records
    ]
    reviewed = list(map(in_force, automatic))
    return Outcome(item, automatic, reviewed, stored.scanner_report, image, stored.exam, reused)


def _batches(steps: Iterator[_Step], *, may_wait: bool) -> Iterator[list[_Step]]:
    """What came since the last commit. With `may_wait`, a folder's first files stay together."""
    batch: list[_Step] = []
    committed = -COMMIT_EVERY_S
    folder = None
    files_in_folder = 0
    for step in steps:
        is_due = (
            len(batch) >= FILES_PER_TRANSACTION or time.monotonic() - committed > COMMIT_EVERY_S
        )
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
