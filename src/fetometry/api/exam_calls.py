"""`report` and `open_review`."""

from collections.abc import Callable
from datetime import date

from fetometry.api.arguments import (
    ModelSource,
    Paths,
    chart_set_named,
    inputs_in,
    loaded,
    run_options,
    site_in,
)
from fetometry.biometry.measurer import Measurer
from fetometry.errors import UsageError
from fetometry.exams.supplied import Supplied
from fetometry.export.table import Row
from fetometry.files import PathLike, path_of
from fetometry.pipeline.dates_table import DatesTable
from fetometry.pipeline.outcomes import observed
from fetometry.pipeline.patients import group_exams, supplied_for
from fetometry.pipeline.take_in import measure_into
from fetometry.store.layout import EXAMS_CSV
from fetometry.store.store import Store
from fetometry.store.visits import Selection
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers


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
    from fetometry.pipeline.exam_reports import report_exams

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
