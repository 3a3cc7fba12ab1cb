"""`measure` and `review`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from fetometry.cli.options import Folder, Inputs, Jobs, MmPerPx, ModelFile, ScaleTable, Scheduler


def measure(
    inputs: Inputs,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            file_okay=False,
            help="Keep results and overlays here, and resume from them.",
        ),
    ] = None,
    mm_per_px: MmPerPx = None,
    scale_table: ScaleTable = None,
    form: Annotated[
        Literal["table", "jsonl", "csv"],
        Option("--format", case_sensitive=False, help="What to print."),
    ] = "table",
    view: Annotated[
        Literal["head", "abdomen", "femur", "sagittal", "other"] | None,
        Option(case_sensitive=False, help="Take every image as this view."),
    ] = None,
    model: ModelFile = None,
    overlays: Annotated[bool, Option(help="With -o, save each image with its calipers.")] = True,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure HC, BPD and OFD, AC, or FL, or decline and say why."""
    from fetometry.api import measurer_for
    from fetometry.cli.progress import Progress
    from fetometry.export.table import record_line
    from fetometry.pipeline.inputs import find_inputs
    from fetometry.pipeline.measuring import measure_inputs, measure_into
    from fetometry.pipeline.workers import Workers
    from fetometry.results.decisions import Decisions

    measurer, workers = measurer_for(view, model), Workers(jobs, scheduler)
    found = find_inputs(inputs, mm_per_px=mm_per_px, scale_table=scale_table)
    decisions = Decisions(output) if output else None
    if output:
        options = {
            "command": "measure",
            "inputs": inputs,
            "mm_per_px": mm_per_px,
            "scale_table": scale_table,
        }
        outcomes = measure_into(
            output, found.inputs, measurer, workers, overlays=overlays, options=options
        )
    else:
        outcomes = measure_inputs(found.inputs, measurer, workers)
    progress, first = Progress(len(found.inputs), passed_over=found.passed_over), True
    with closing(outcomes):
        for outcome in outcomes:
            records = [
                decisions.applied(record) if decisions else record for record in outcome.records
            ]
            for record in records:
                progress.result(record_line(record, form, first=first))
                first = False
            progress.measured(outcome, records)
    progress.finish("measured", "declined", "failed")
    raise Exit(progress.exit_status)


def review(
    inputs: Inputs,
    output: Folder,
    mm_per_px: MmPerPx = None,
    scale_table: ScaleTable = None,
    model: Annotated[
        str | None, Option(metavar="FILE", help="A model from 'train', for Teach to start from.")
    ] = None,
    port: Annotated[
        int,
        Option(min=0, max=65535, metavar="N", help="Default: any free one.", show_default=False),
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Check and correct results, or teach a new structure, in the browser."""
    from fetometry.pipeline.inputs import find_inputs
    from fetometry.review.link import open_link
    from fetometry.segmentation.model_file import load_model

    found = find_inputs(inputs, mm_per_px=mm_per_px, scale_table=scale_table)
    start_model = load_model(model) if model else None
    link = open_link(port)
    print(link.url, flush=True)

    from fetometry.review.server import serve

    options = {
        "command": "review",
        "inputs": inputs,
        "mm_per_px": mm_per_px,
        "scale_table": scale_table,
    }
    serve(link, found.inputs, output, model=start_model, options=options, browser=browser)
