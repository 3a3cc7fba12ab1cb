"""`audit`."""

from datetime import date
from typing import cast, get_args

from fetometry.api.arguments import ManifestSource, Paths, charts_in, inputs_in, run_options
from fetometry.auditing.audit import Grouping
from fetometry.auditing.period import Period
from fetometry.errors import UsageError
from fetometry.exams.supplied import Supplied
from fetometry.export.table import Row
from fetometry.files import PathLike, path_of
from fetometry.formulas.own_charts import chart_set_of
from fetometry.pipeline.attaching import Wanted
from fetometry.pipeline.audits import audit_exams, write_audit
from fetometry.pipeline.dates_table import DatesTable
from fetometry.pipeline.given_dates import take_in_dates
from fetometry.pipeline.reference_table import ReferenceTable
from fetometry.pipeline.take_in import take_in_all
from fetometry.store.layout import AUDIT_FILES
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers


def audit(
    inputs: Paths,
    output: PathLike,
    *,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    ruler: float | None = None,
    manifest: ManifestSource | None = None,
    reference: PathLike | None = None,
    by: str = "operator",
    from_date: str | date | None = None,
    to_date: str | date | None = None,
    dates: PathLike | None = None,
    charts: PathLike | None = None,
    identify: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> list[Row]:
    """Compare a department's own measurements with fetometry's, in audit.html and audit.csv.

    Parameters
    ----------
    inputs, output, mm_per_px, scale_table, ruler, dates, jobs, scheduler, observer : As for `report`.
    manifest : As for `report`. It may have the columns of `reference` too.
    reference : A table of sizes in millimetres, by file, accession number or study.
    by : `operator`, `scanner` or `month`.
    from_date, to_date : The first and last day, or month, of the scans to audit. With either, exams
        that have no date are left out.
    charts : The growth charts for this audit alone; by default, the folder's.
    identify : Whether operators are named, in place of their codes.

    Returns
    -------
    The rows of audit.csv.
    """
    if by not in get_args(Grouping.__value__):
        raise UsageError(f"'{by}' is no grouping; use operator, scanner or month.")
    period = Period.typed(from_date, to_date)
    chart_choice = charts_in(charts)
    references = None if reference is None else ReferenceTable(path_of(reference))
    dates_table = None if dates is None else DatesTable(path_of(dates))
    found = inputs_in(inputs, mm_per_px, scale_table, ruler, manifest)
    workers = Workers(jobs, scheduler)
    choices = {"reference": reference, "by": by, "dates": dates, "identify": identify}
    options = run_options(
        "audit",
        inputs,
        mm_per_px,
        scale_table,
        ruler=ruler,
        manifest=manifest,
        from_date=from_date,
        to_date=to_date,
        charts=charts,
        **choices,
    )
    with Store(path_of(output)) as store:
        store.outputs.refuse_to_lose(*AUDIT_FILES)
        images = take_in_all(
            store, found, workers, observer or Observer(), wanted=Wanted(), options=options
        )
        exams = store.exams.with_results(store.images.exams_of(images))
        take_in_dates(store, exams, found.root, typed=Supplied(), table=dates_table)
        result = audit_exams(
            store,
            exams,
            images,
            references,
            by=cast(Grouping, by),
            chart_set=chart_set_of(chart_choice) if chart_choice else store.chart_set,
            identify=identify,
            period=period,
        )
        return write_audit(store, result)
