"""`report`."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from fetometry.cli.options import Folder, Inputs, Jobs, MmPerPx, ScaleTable, Scheduler
from fetometry.errors import UsageError


def report(
    inputs: Inputs,
    output: Folder,
    mm_per_px: MmPerPx = None,
    scale_table: ScaleTable = None,
    lmp: Annotated[
        str | None, Option(metavar="DATE", help="First day of the last period, for one exam.")
    ] = None,
    edd: Annotated[
        str | None, Option(metavar="DATE", help="The settled due date, for one exam.")
    ] = None,
    dates: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV table of many exams' LMP or due date.")
    ] = None,
    scan_date: Annotated[
        str | None, Option(metavar="DATE", help="The day of the scan, which plain images lack.")
    ] = None,
    crl_mm: Annotated[
        float | None,
        Option(min=2, max=130, metavar="X", help="A crown-rump length from this exam."),
    ] = None,
    charts: Annotated[
        Literal["intergrowth", "hadlock"], Option(case_sensitive=False, help="The growth charts.")
    ] = "intergrowth",
    dicom: Annotated[
        bool, Option("--dicom", help="Also write a structured report and segmentation objects.")
    ] = False,
    identify: Annotated[
        bool, Option("--identify", help="Show paths and the study's UID in the report.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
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
    options = {
        "command": "report",
        "inputs": inputs,
        "mm_per_px": mm_per_px,
        "scale_table": scale_table,
    }
    options |= {
        "lmp": lmp,
        "edd": edd,
        "dates": dates,
        "scan_date": scan_date,
        "crl_mm": crl_mm,
        "charts": charts,
    }

    def counted() -> Iterator[Outcome]:
        with closing(
            measure_into(output, found.inputs, Measurer(), workers, overlays=False, options=options)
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
    for reported in report_exams(exams, dates_of(exams, given, table, crl_mm=crl_mm), job, workers):
        writing.result(exam_line(reported.row, output))
        if reported.problem or reported.row["dicom_files"] == 0:
            problem = reported.problem or "No DICOM was written, as it has no DICOM study."
            writing.message(f"{reported.row['exam_code']}: {problem}")
        writing.advance(["failed" if reported.problem else "reported"])
    writing.finish("reported")
    progress.finish("measured", "declined", "failed")
    raise Exit(progress.exit_status or writing.exit_status)
