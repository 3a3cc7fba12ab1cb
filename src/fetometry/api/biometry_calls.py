"""`measure`, `report` and `open_review`."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date

from fetometry.api.arguments import (
    ModelSource,
    Paths,
    chart_set_named,
    inputs_in,
    is_path,
    loaded,
    measurer_for,
    run_options,
    site_in,
)
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.errors import UsageError
from fetometry.export.table import Row, record_row
from fetometry.files import PathLike, path_of
from fetometry.obstetrics.dates import Supplied
from fetometry.pipeline.archive import measure_inputs, measure_into, observed
from fetometry.pipeline.inputs import holds_several
from fetometry.pipeline.observer import Observer
from fetometry.pipeline.workers import Workers
from fetometry.scans.reader import Source, is_in_memory, read_frames
from fetometry.scans.scan import Scale
from fetometry.store.layout import EXAMS_CSV
from fetometry.store.store import Store
from fetometry.store.visits import Selection


def measure(
    source: Source | Paths,
    *,
    mm_per_px: float | None = None,
    view: str | None = None,
    model: ModelSource | None = None,
    scale_table: PathLike | None = None,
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
    output : A results folder, to keep the records in and to resume from.
    overlays : With `output`, whether to save each image with its calipers.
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
    if (is_one_file or is_in_memory(source)) and output is None and scale_table is None:
        found = _measure_one(source, mm_per_px, measurer_for(view, model))  # type: ignore[arg-type]
        return list(map(site_in(site, model).apply, found))
    records = measure_each(
        source,  # type: ignore[arg-type]
        mm_per_px=mm_per_px,
        view=view,
        model=model,
        scale_table=scale_table,
        output=output,
        overlays=overlays,
        site=site,
        jobs=jobs,
        scheduler=scheduler,
    )
    return list(records)


def _measure_one(source: Source, mm_per_px: float | None, measurer: Measurer) -> list[Record]:
    scale = None if mm_per_px is None else Scale.square(mm_per_px, "mm-per-px")
    records = measurer.measure(scan.given(scale) for scan in read_frames(source))
    file = str(source) if is_path(source) else None
    return [replace(record, file=file) for record in records]


def measure_each(
    inputs: Paths,
    *,
    mm_per_px: float | None = None,
    view: str | None = None,
    model: ModelSource | None = None,
    scale_table: PathLike | None = None,
    output: PathLike | None = None,
    overlays: bool = True,
    site: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> Generator[Record, None, None]:
    """Yield the records of files and folders as they are done, in order, and keep none in memory.

    The parameters are those of `measure`. `observer` is told of the progress.
    """
    measurer = measurer_for(view, model)
    fitted = site_in(site, model)
    workers = Workers(jobs, scheduler)
    found = inputs_in(inputs, mm_per_px, scale_table)
    with ExitStack() as stack:
        if output is None:
            outcomes = measure_inputs(found, measurer, workers, fitted)
        else:
            store = stack.enter_context(Store(path_of(output), fitted))
            options = run_options(
                "measure", inputs, mm_per_px, scale_table, overlays=overlays, site=site
            )
            outcomes = measure_into(
                store, found, measurer, workers, overlays=overlays, options=options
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


def report(
    inputs: Paths,
    output: PathLike,
    *,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    lmp: str | date | None = None,
    edd: str | date | None = None,
    dates: PathLike | None = None,
    scan_date: str | date | None = None,
    crl_mm: float | None = None,
    charts: str = "intergrowth",
    dicom: bool = False,
    identify: bool = False,
    site: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> list[Row]:
    """Write each exam's biometry, age, weight and growth.

    Parameters
    ----------
    inputs : A file or folder, or a list of them.
    output : The results folder. What it holds already is not measured again.
    mm_per_px, scale_table, site, jobs, scheduler : As for `measure`.
    lmp, edd : For one exam, the first day of the last period or the settled due date.
    dates : A table of those for many exams, which can also link folders of plain images.
    scan_date : For one exam of plain images, the day of the scan.
    crl_mm : For one exam, a crown-rump length from it.
    charts : `intergrowth` or `hadlock`.
    dicom : Whether to write a structured report and segmentation objects too.
    identify : Whether a report may say whose it is.
    observer : It is told of the progress.

    Returns
    -------
    These exams' rows of exams.csv.
    """
    from fetometry.obstetrics.dates_table import DatesTable
    from fetometry.pipeline.exam_reports import report_exams
    from fetometry.pipeline.patients import group_exams, supplied_for

    if sum(given is not None for given in (lmp, edd, dates)) > 1:
        raise UsageError("Give only one of --lmp, --edd and --dates.")
    chart_set = chart_set_named(charts)
    typed = Supplied.parse({"lmp": lmp, "edd": edd, "scan_date": scan_date, "crl_mm": crl_mm})
    table = None if dates is None else DatesTable(path_of(dates))
    found = inputs_in(inputs, mm_per_px, scale_table)
    workers = Workers(jobs, scheduler)
    observer = observer or Observer()
    choices = {"dates": dates, "charts": charts, "dicom": dicom, "identify": identify, "site": site}
    options = run_options("report", inputs, mm_per_px, scale_table, **choices, **vars(typed))
    with Store(path_of(output), site_in(site)) as store:
        store.outputs.refuse_to_lose(EXAMS_CSV)
        outcomes = measure_into(store, found, Measurer(), workers, overlays=False, options=options)
        exams = group_exams(observed(outcomes, found, observer))
        supplied = supplied_for(store, exams, typed, table)
        selections = {
            number: Selection(files.images, given, identify, dicom)
            for (number, files), given in zip(exams.items(), supplied, strict=True)
        }
        return report_exams(store, selections, chart_set, workers, observer)


def open_review(
    inputs: Paths,
    output: PathLike,
    *,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    model: ModelSource | None = None,
    site: PathLike | None = None,
    only: PathLike | None = None,
    charts: str = "intergrowth",
    port: int = 0,
    browser: bool = True,
    on_link: Callable[[str], object] = print,
) -> None:
    """Serve the page for checking, correcting and teaching, until interrupted.

    Parameters
    ----------
    inputs, output, mm_per_px, scale_table, site, charts : As for `report`.
    only : A table whose `image_code` column names the images to show, such as an audit's
        disagreements.csv.
    model : A model from `train`, for Teach to start from.
    port : 0 takes any free one.
    browser : Whether to open the page.
    on_link : It is given the page's secret link.
    """
    from fetometry.review.link import open_link
    from fetometry.review.shortlist import narrow_to_table

    found = inputs_in(inputs, mm_per_px, scale_table)
    start_model = loaded(model)
    chart_set = chart_set_named(charts)
    with Store(path_of(output), site_in(site)) as store:
        if only is not None:
            narrow_to_table(found, store, path_of(only))
        link = open_link(port)
        on_link(link.url)
        from fetometry.review.server import serve  # It loads while the browser does.

        options = run_options("review", inputs, mm_per_px, scale_table, site=site, only=only)
        serve(
            link,
            found,
            store,
            model=start_model,
            chart_set=chart_set,
            options=options,
            browser=browser,
        )
