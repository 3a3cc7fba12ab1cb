"""`measure` and `review`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from fetometry.cli import options


@click.command()
@options.inputs
@click.option(
    "-o",
    "--output",
    type=options.FOLDER,
    metavar="DIR",
    help="Keep results and overlays here, and resume from them.",
)
@options.scale
@options.choice("--format", "table", "jsonl", "csv", help="What to print.")
@click.option(
    "--view",
    type=click.Choice(["head", "abdomen", "femur", "sagittal", "other"], case_sensitive=False),
    help="Take every image as this view.",
)
@options.model
@click.option(
    "--overlays/--no-overlays", default=True, help="With -o, save each image with its calipers."
)
@options.workers
def measure(
    inputs: tuple[Path, ...],
    output: Path | None,
    mm_per_px: float | None,
    scale_table: Path | None,
    format: str,
    view: str | None,
    model: str | None,
    overlays: bool,
    jobs: int | None,
    scheduler: str | None,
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
        outcomes = measure_into(
            output, found.inputs, measurer, workers, overlays=overlays, options=options.as_given()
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
                progress.result(record_line(record, format, first=first))
                first = False
            progress.measured(outcome, records)
    progress.finish("measured", "declined", "failed")
    sys.exit(progress.exit_status)


@click.command()
@options.inputs
@options.folder
@options.scale
@click.option("--model", metavar="FILE", help="A model from 'train', for Teach to start from.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any free one."
)
@click.option("--browser/--no-browser", default=True, help="Open the page.")
def review(
    inputs: tuple[Path, ...],
    output: Path,
    mm_per_px: float | None,
    scale_table: Path | None,
    model: str | None,
    port: int,
    browser: bool,
) -> None:
    """Check, correct and teach in the browser."""
    from fetometry.pipeline.inputs import find_inputs
    from fetometry.review.link import open_link
    from fetometry.segmentation.model_file import load_model

    found = find_inputs(inputs, mm_per_px=mm_per_px, scale_table=scale_table)
    start_model = load_model(model) if model else None
    link = open_link(port)
    print(link.url, flush=True)

    from fetometry.review.server import serve

    serve(
        link, found.inputs, output, model=start_model, options=options.as_given(), browser=browser
    )
