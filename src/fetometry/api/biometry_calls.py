"""`measure`, `measure_each` and `as_rows`."""

from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace

from fetometry.api.arguments import (
    ManifestSource,
    ModelSource,
    Paths,
    inputs_in,
    is_path,
    measurer_for,
    run_options,
    site_in,
)
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.export.table import Row, record_row
from fetometry.files import PathLike, path_of
from fetometry.pipeline.inputs import holds_several
from fetometry.pipeline.outcomes import measure_inputs, observed
from fetometry.scans.reader import Source, is_in_memory, read_frames
from fetometry.scans.scaling import Scaling
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers


def measure(
    source: Source | Paths,
    *,
    mm_per_px: float | None = None,
    view: str | None = None,
    model: ModelSource | None = None,
    scale_table: PathLike | None = None,
    ruler: float | None = None,
    manifest: ManifestSource | None = None,
    output: PathLike | None = None,
    overlays: bool = True,
    site: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[Record]:
    """Measure HC, BPD and OFD, AC, or FL, or decline and say why.

    Parameters
    ----------
    source : One scan, as `read` takes it; if it cannot be read, that is an error. Or a folder, or
        a list of files and folders; these are measured on every core, and a file that cannot be
        read gives a `failed` record.
    mm_per_px : The width of a pixel of one scan. It never overrides a DICOM region's.
    view : Take every image as this view. Every other check still applies.
    model : With `view`, measure the mask of this model from `train`.
    scale_table : A table that gives each plain image its scale.
    ruler : The millimetres between the long ticks of the ruler in each picture, which then gives
        the scale wherever nothing else does.
    manifest : As for `report`. With no `output`, only its scales are used.
    output : A results folder, to keep the records in and to resume from.
    overlays : With `output`, whether to save each image with its calipers, and keep a crop of it
        for later reports.
    site : A site file from `audit`, to adjust the values to that department's way of measuring.
    jobs : The number of worker processes; by default, one for each core.
    scheduler : The address of a Dask cluster to run on instead.

    Returns
    -------
    A record for each panel, so one for most files. A cine loop gives its best frame.

    >>> from fetometry.scans.simulate import simulate
    >>> (record,) = measure(simulate("femur").pixels, mm_per_px=0.12)
    >>> print(record.status, list(record.measurements))
    measured ['FL']
    """
    is_one_file = is_path(source) and not holds_several(path_of(source))
    if (is_one_file or is_in_memory(source)) and all(
        each is None for each in (output, scale_table, manifest)
    ):
        measurer = replace(measurer_for(view, model), threads=Workers(jobs).threads_for(1))
        found = _measure_one(source, Scaling.of_options(mm_per_px, ruler), measurer)  # type: ignore[arg-type]
        return list(map(site_in(site, model).apply, found))
    records = measure_each(
        source,  # type: ignore[arg-type]
        mm_per_px=mm_per_px,
        view=view,
        model=model,
        scale_table=scale_table,
        ruler=ruler,
        manifest=manifest,
        output=output,
        overlays=overlays,
        site=site,
        jobs=jobs,
        scheduler=scheduler,
    )
    return list(records)


def _measure_one(source: Source, scaling: Scaling, measurer: Measurer) -> list[Record]:
    records = measurer.measure(scaling.each(read_frames(source)))
    file = str(source) if is_path(source) else None
    return [replace(record, file=file) for record in records]


def measure_each(
    inputs: Paths,
    *,
    mm_per_px: float | None = None,
    view: str | None = None,
    model: ModelSource | None = None,
    scale_table: PathLike | None = None,
    ruler: float | None = None,
    manifest: ManifestSource | None = None,
    output: PathLike | None = None,
    overlays: bool = True,
    site: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> Generator[Record]:
    """Yield the records of files and folders as they are done, in order, and keep none in memory.

    The parameters are those of `measure`. `observer` is told of the progress.
    """
    measurer = measurer_for(view, model)
    fitted = site_in(site, model)
    workers = Workers(jobs, scheduler)
    found = inputs_in(inputs, mm_per_px, scale_table, ruler, manifest)
    with ExitStack() as stack:
        if output is None:
            if found.manifest:
                found.fill_in_scales(
                    found.manifest.scales([item.absolute for item in found], found.root)
                )
            outcomes = measure_inputs(found, measurer, workers, fitted)
        else:
            # A run that stores nothing starts sooner without these.
            from fetometry.pipeline.attaching import Wanted
            from fetometry.pipeline.take_in import take_in
            from fetometry.store.store import Store

            store = stack.enter_context(Store(path_of(output), fitted))
            options = run_options(
                "measure",
                inputs,
                mm_per_px,
                scale_table,
                ruler=ruler,
                manifest=manifest,
                overlays=overlays,
                site=site,
            )
            outcomes = take_in(
                store,
                found,
                measurer,
                workers,
                overlays=overlays,
                wanted=Wanted(crops=overlays),
                options=options,
            )
        counted = stack.enter_context(closing(observed(outcomes, found, observer or Observer())))
        for outcome in counted:
            yield from outcome.records


def as_rows(records: Iterable[Record]) -> list[Row]:
    """Flat rows with the columns of results.csv, ready for `pandas.DataFrame`.

    Parameters
    ----------
    records : From `measure` or `measure_each`.
    """
    return [record_row(record) for record in records]
