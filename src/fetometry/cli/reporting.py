"""`report`."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import click

from fetometry.cli import options
from fetometry.errors import UsageError


@click.command()
@options.inputs
@options.folder
@options.scale
@click.option("--lmp", metavar="DATE", help="First day of the last period, for one exam.")
@click.option("--edd", metavar="DATE", help="The settled due date, for one exam.")
@click.option(
    "--dates", type=options.PATH, metavar="FILE", help="A CSV table of many exams' LMP or due date."
)
@click.option("--scan-date", metavar="DATE", help="The day of the scan, which plain images lack.")
@click.option(
    "--crl-mm",
    type=click.FloatRange(2, 130),
    metavar="X",
    help="A crown-rump length from this exam.",
)
@options.choice("--charts", "intergrowth", "hadlock", help="The growth charts.")
@click.option(
    "--dicom", is_flag=True, help="Also write a structured report and segmentation objects."
)
@click.option("--identify", is_flag=True, help="Show paths and the study's UID in the report.")
@options.workers
def report(
    inputs: tuple[Path, ...],
    output: Path,
    mm_per_px: float | None,
    scale_table: Path | None,
    lmp: str | None,
    edd: str | None,
    dates: Path | None,
    scan_date: str | None,
    crl_mm: float | None,
    charts: Literal["intergrowth", "hadlock"],
    dicom: bool,
    identify: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Write each exam's biometry, age, weight and growth."""
    from fetometry.biometry.measurer import Measurer
    from fetometry.cli.progress import Progress
    from fetometry.export.exam_table import exam_line
    from fetometry.obstetrics.dates import Dates, DatesTable
    from fetometry.pipeline.inputs import find_inputs
    from fetometry.pipeline.measuring import Outcome, measure_into
    from fetometry.pipeline.reporting import ReportJob, dates_of, group_exams, report_exams
    from fetometry.pipeline.workers import Workers
    from fetometry.results.decisions import Decisions

    if sum(given is not None for given in (lmp, edd, dates)) > 1:
        raise UsageError("Give only one of --lmp, --edd and --dates.")
    given, table = (
        Dates.parse(lmp=lmp, edd=edd, scan_date=scan_date),
        DatesTable(dates) if dates else None,
    )
    found, workers = (
        find_inputs(inputs, mm_per_px=mm_per_px, scale_table=scale_table),
        Workers(jobs, scheduler),
    )
    progress, decisions = (
        Progress(len(found.inputs), passed_over=found.passed_over),
        Decisions(output),
    )

    def counted() -> Iterator[Outcome]:
        with closing(
            measure_into(
                output,
                found.inputs,
                Measurer(),
                workers,
                overlays=False,
                options=options.as_given(),
            )
        ) as outcomes:
            for outcome in outcomes:
                progress.measured(
                    outcome, [decisions.applied(record) for record in outcome.records]
                )
                yield outcome

    exams = group_exams(counted())
    job, writing = (
        ReportJob(output.absolute(), charts, crl_mm, identify, dicom),
        Progress(len(exams)),
    )
    exam_dates = dates_of(exams, given, table, crl_mm=crl_mm)
    if table and table.unused_rows:
        rows = ", ".join(map(str, table.unused_rows[:20])) + " and more" * (
            len(table.unused_rows) > 20
        )
        writing.message(f"{dates}: these rows fit no exam here, and are not used: {rows}.")
    for reported in report_exams(exams, exam_dates, job, workers):
        writing.result(exam_line(reported.row, output))
        if reported.problem or reported.row["dicom_files"] == 0:
            problem = reported.problem or "No DICOM was written, as it has no DICOM study."
            writing.message(f"{reported.row['exam_code']}: {problem}")
        writing.advance(["failed" if reported.problem else "reported"])
    writing.finish("reported")
    progress.finish("measured", "declined", "failed")
    sys.exit(progress.exit_status or writing.exit_status)
