"""`report`, `forget` and `open_review`."""

import re
from collections.abc import Callable
from datetime import date

from fetometry.api.arguments import (
    ManifestSource,
    ModelSource,
    Paths,
    charts_in,
    inputs_in,
    loaded,
    manifest_in,
    results_folder,
    run_options,
    site_in,
)
from fetometry.errors import UsageError
from fetometry.exams.facts import exam_number
from fetometry.exams.supplied import Supplied
from fetometry.export.exam_table import with_dates
from fetometry.export.publishing import export_exams, mark_if_another_edition, mark_if_not_whole
from fetometry.export.results import export_results
from fetometry.export.table import Row
from fetometry.files import PathLike, path_of
from fetometry.pipeline.attaching import Wanted
from fetometry.pipeline.dates_table import DatesTable
from fetometry.pipeline.forgetting import Forgotten, exams_of_patient, forget_exams
from fetometry.pipeline.given_dates import take_in_dates
from fetometry.pipeline.refreshing import refresh
from fetometry.pipeline.take_in import exporting, take_in_all, take_in_manifest
from fetometry.store.layout import EXAMS_CSV, RESULTS_CSV, RESULTS_JSONL
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers


def report(
    inputs: Paths | None = None,
    output: PathLike | None = None,
    *,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    ruler: float | None = None,
    manifest: ManifestSource | None = None,
    lmp: str | date | None = None,
    edd: str | date | None = None,
    dates: PathLike | None = None,
    scan_date: str | date | None = None,
    crl_mm: float | None = None,
    clear_dates: bool = False,
    charts: PathLike | None = None,
    dicom: bool = False,
    identify: bool = False,
    site: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> list[Row]:
    """Take scans and dates in, and bring every exam's biometry, age, weight and growth up to date.

    Parameters
    ----------
    inputs : A file or folder, or a list of them. With none, the options are for every exam in
        `output`, and only what is out of date is written.
    output : The results folder. It remembers every image, date and decision that it is given.
    mm_per_px, scale_table, ruler, site, jobs, scheduler : As for `measure`.
    manifest : A table of what is known of each file: its participant, dates, scale and fetus, and
        columns of your own. It may be a path, a DataFrame or a list of dicts.
    lmp, edd : For one exam, the first day of the last period or the settled due date.
    dates : A table of those for many exams, which can also link folders of plain images.
    scan_date : For one exam of plain images, the day of the scan.
    crl_mm : For one exam, a crown-rump length from it.
    clear_dates : Whether to forget the dates that these exams were given before.
    charts : `intergrowth`, `hadlock`, `who`, `fmf`, or a table of your own. By default the folder's
        last, and at first `intergrowth`.
    dicom : Whether to write a structured report and segmentation objects too.
    identify : Whether a report may say whose it is.
    observer : It is told of the progress.

    Returns
    -------
    These exams' rows of exams.csv or, with no inputs, the rows that were out of date.
    """
    if output is None:
        raise UsageError("No results folder was given; name one as `output`.")
    if sum(given is not None for given in (lmp, edd, dates)) > 1:
        raise UsageError("Give only one of --lmp, --edd and --dates.")
    chart_choice = charts_in(charts)
    typed = Supplied.parse({"lmp": lmp, "edd": edd, "scan_date": scan_date, "crl_mm": crl_mm})
    table = None if dates is None else DatesTable(path_of(dates))
    if inputs is None and (mm_per_px, scale_table, ruler) != (None, None, None):
        raise UsageError("A scale is for files that are measured; name them too.")
    found = None if inputs is None else inputs_in(inputs, mm_per_px, scale_table, ruler, manifest)
    stored_images_manifest = manifest_in(manifest) if found is None else None
    folder = results_folder(output) if found is None else path_of(output)
    workers = Workers(jobs, scheduler)
    observer = observer or Observer()
    choices = {"dates": dates, "charts": charts, "dicom": dicom, "identify": identify, "site": site}
    options = run_options(
        "report",
        inputs,
        mm_per_px,
        scale_table,
        ruler=ruler,
        manifest=manifest,
        **choices,
        **typed.given,
    )
    with Store(folder, site_in(site)) as store:
        store.outputs.refuse_to_lose(EXAMS_CSV)
        wanted = Wanted(identify=identify, dicom=dicom)
        if found is None:
            store.outputs.refuse_to_lose(RESULTS_CSV, RESULTS_JSONL)
            if stored_images_manifest:
                take_in_manifest(store, stored_images_manifest, workers, wanted)
            exams = store.exams.with_results()
        else:
            images = take_in_all(store, found, workers, observer, wanted=wanted, options=options)
            exams = store.exams.with_results(store.images.exams_of(images))
        root = None if found is None else found.root
        take_in_dates(store, exams, root, typed=typed, table=table, clear=clear_dates)
        with store.database.writing():
            store.use_charts(chart_choice)
            # A call that names no files takes no name off a report.
            is_named = None if found is None and not identify else identify
            for exam in exams:
                if clear_dates and manifest is None:
                    store.listings.clear_dates(exam)
                store.exams.choose_output(exam, identify=is_named, dicom=dicom)
        mark_if_another_edition(store)
        mark_if_not_whole(store, exams, files_are_here=found is not None)
        with exporting(store, export_exams):
            published = refresh(store, workers, observer)
        export_results(store)
        with store.database.reading():
            reported = sorted(published) if found is None else exams
            return [
                with_dates(row) for exam in reported for row in store.publications.get(exam).rows
            ]


def forget(output: PathLike, *, exam: str | None = None, patient: str | None = None) -> Forgotten:
    """Remove an exam or a patient from a results folder: its store, its tables and its outputs.

    The scans themselves, and outputs that you have edited, are never touched.

    Parameters
    ----------
    output : The results folder.
    exam : An exam's code, such as `exam-0007`.
    patient : A patient's ID, as in her files or a table of dates, or her `participant`. Give this or `exam`.

    Returns
    -------
    What was removed, and which edited files were kept.
    """
    if bool(exam) == bool(patient and str(patient).strip()):
        raise UsageError("Give either --exam CODE or --patient ID.")
    with Store(results_folder(output)) as store:
        if patient:
            return forget_exams(store, exams_of_patient(store, str(patient)), str(patient))
        code = str(exam).strip().casefold()
        if not (re.fullmatch(r"exam-[0-9]{1,12}", code) and store.exams.exists(exam_number(code))):
            raise UsageError(f"{store.folder} has no exam '{exam}'; its codes are in {EXAMS_CSV}.")
        return forget_exams(store, [exam_number(code)])


def open_review(
    inputs: Paths,
    output: PathLike,
    *,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    ruler: float | None = None,
    manifest: ManifestSource | None = None,
    model: ModelSource | None = None,
    site: PathLike | None = None,
    only: PathLike | None = None,
    charts: PathLike | None = None,
    identify: bool = False,
    port: int = 0,
    browser: bool = True,
    on_link: Callable[[str], object] = print,
) -> None:
    """Serve the page for checking, correcting and teaching, until interrupted.

    Parameters
    ----------
    inputs, output, mm_per_px, scale_table, ruler, manifest, site, charts : As for `report`.
    only : A table whose `image_code` column names the images to show, such as an audit's
        disagreements.csv.
    model : A model from `train`, for Teach to start from.
    identify : Whether the page shows each patient's name and ID, and finds her by them.
    port : 0 takes any free one.
    browser : Whether to open the page.
    on_link : It is given the page's secret link.
    """
    from fetometry.review.link import open_link
    from fetometry.review.shortlist import narrow_to_table

    found = inputs_in(inputs, mm_per_px, scale_table, ruler, manifest)
    start_model = loaded(model)
    chart_choice = charts_in(charts)
    with Store(path_of(output), site_in(site)) as store:
        if only is not None:
            narrow_to_table(found, store, path_of(only))
        store.use_charts(chart_choice)
        link = open_link(port)
        on_link(link.url)
        from fetometry.review.server import serve  # It loads while the browser does.

        options = run_options(
            "review",
            inputs,
            mm_per_px,
            scale_table,
            ruler=ruler,
            manifest=manifest,
            site=site,
            only=only,
        )
        serve(
            link,
            found,
            store,
            model=start_model,
            options=options,
            identify=identify,
            browser=browser,
        )
