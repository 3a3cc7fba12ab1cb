"""`audit`."""

from typing import cast, get_args

from fetometry.api.arguments import Paths, chart_set_named, inputs_in, run_options
from fetometry.auditing.audit import Grouping
from fetometry.auditing.reference_table import ReferenceTable
from fetometry.biometry.measurer import Measurer
from fetometry.errors import UsageError
from fetometry.exams.supplied import Supplied
from fetometry.export.table import Row
from fetometry.files import PathLike, path_of
from fetometry.pipeline.audits import audit_exams, write_audit
from fetometry.pipeline.dates_table import DatesTable
from fetometry.pipeline.outcomes import observed
from fetometry.pipeline.patients import group_exams, supplied_for
from fetometry.pipeline.take_in import measure_into
from fetometry.store.layout import AUDIT_FILES
from fetometry.store.store import Store
from fetometry.store.visits import Selection
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers


def audit(
    inputs: Paths,
    output: PathLike,
    *,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    reference: PathLike | None = None,
    by: str = "operator",
    dates: PathLike | None = None,
    charts: str = "intergrowth",
    identify: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> list[Row]:
    """Compare a department's own measurements with fetometry's, in audit.html and audit.csv.

    Parameters
    ----------
    inputs, output, mm_per_px, scale_table, charts, jobs, scheduler, observer : As for `report`.
    reference : A table of sizes in millimetres, by file, accession number or study.
    by : `operator`, `scanner` or `month`.
    dates : As for `report`. Without it, each exam keeps the dates of its last report.
    identify : Whether operators are named, in place of their codes.

    Returns
    -------
    The rows of audit.csv.
    """
    if by not in get_args(Grouping.__value__):
        raise UsageError(f"'{by}' is no grouping; use operator, scanner or month.")
    chart_set = chart_set_named(charts)
    references = None if reference is None else ReferenceTable(path_of(reference))
    dates_table = None if dates is None else DatesTable(path_of(dates))
    found = inputs_in(inputs, mm_per_px, scale_table)
    workers = Workers(jobs, scheduler)
    choices = {"reference": reference, "by": by, "dates": dates, "identify": identify}
    options = run_options("audit", inputs, mm_per_px, scale_table, charts=charts, **choices)
    with Store(path_of(output)) as store:
        store.outputs.refuse_to_lose(*AUDIT_FILES)
        outcomes = measure_into(store, found, Measurer(), workers, overlays=False, options=options)
        exams = group_exams(observed(outcomes, found, observer or Observer()))
        selections = {}
        with store.database.reading():
            supplied = supplied_for(store, exams, Supplied(), dates_table)
            for (number, files), given in zip(exams.items(), supplied, strict=True):
                reported = None if dates_table else store.visits.selection(number)
                selections[number] = Selection(
                    files.images, reported.supplied if reported else given
                )
        result = audit_exams(
            store,
            exams,
            selections,
            references,
            by=cast(Grouping, by),
            chart_set=chart_set,
            identify=identify,
        )
        return write_audit(store, result)
