"""`demo`, `segment`, `train`, `evaluate` and `sheet`."""

import sys
from pathlib import Path
from typing import Literal

import click

from fetometry.cli import options
from fetometry.errors import FetometryError, UsageError

SCORES = "{:.4f}  {:.4f}  {:7.1f}  "


@click.command()
@click.option(
    "-o",
    "--output",
    type=options.FOLDER,
    metavar="DIR",
    default="fetometry-demo",
    show_default=True,
)
def demo(output: Path) -> None:
    """Train, segment and measure on simulated scans."""
    from fetometry.pipeline.demo import run_demo

    result = run_demo(output)
    print("All of these scans are simulated, so they say nothing of accuracy on real ones.\n")
    print("The paper's method, trained on two scans and tried on a third:")
    for partition, (svm, crf) in result.dice.items():
        print(f"  {partition:<5} Dice {svm:.2f} by the SVM alone, {crf:.2f} with the CRF")
    print("\nThe bundled network:")
    for record, true in result.measured:
        for name, size in true.items():
            found = record.measurements.get(name)
            value = (
                f"{found.value:5.1f} mm [{found.low:.1f}, {found.high:.1f}]"
                if found
                else record.reason
            )
            print(f"  {name:<5} true {size.value:5.1f} mm, measured {value}")
    print(f"\nSee {output / 'sheet.png'} and {output / 'overlays'}.")


@click.command()
@options.inputs
@options.folder
@options.model
@click.option("--crf/--no-crf", default=True, help="Add context with the CRF.")
@click.option("--marginals", is_flag=True, help="Also save each pixel's probability as a picture.")
@options.workers
def segment(
    inputs: tuple[Path, ...],
    output: Path,
    model: str | None,
    crf: bool,
    marginals: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Write a mask and an overlay for each scan."""
    from fetometry.cli.progress import Progress
    from fetometry.export.table import printable
    from fetometry.pipeline.inputs import find_inputs
    from fetometry.pipeline.segmenting import SegmentJob, segment_inputs
    from fetometry.pipeline.workers import Workers
    from fetometry.segmentation.model_file import load_model

    job = SegmentJob(output.absolute(), load_model(model) if model else None, crf, marginals)
    found = find_inputs(inputs)
    progress = Progress(len(found.inputs), passed_over=found.passed_over)
    for done in segment_inputs(
        found.inputs, job, Workers(jobs, scheduler), options=options.as_given()
    ):
        if done.status == "failed":
            progress.message(f"{done.input.file}: {done.detail}")
        elif done.detail:
            progress.result(
                printable(f"{done.input.file}  {done.status:<8}  {output / done.detail}")
            )
        progress.advance([done.status])
    progress.finish("outlined", "empty", "failed")
    sys.exit(progress.exit_status)


@click.command()
@click.argument("images", type=options.PATH)
@click.argument("masks", type=options.PATH)
@options.file
@options.choice("--features", "learned", "wavelet", help="The bundled encoder's, or the paper's.")
@options.choice("--partition", "grid", "fcm", "hybrid", help="How to cut a scan into regions.")
@options.choice("--graph", "loopy", "tree", help="All neighbours, or a spanning tree.")
def train(
    images: Path,
    masks: Path,
    output: Path,
    features: Literal["learned", "wavelet"],
    partition: Literal["grid", "fcm", "hybrid"],
    graph: Literal["loopy", "tree"],
) -> None:
    """Learn a structure from as few as two labelled scans.

    IMAGES and MASKS are folders whose files pair by name. A mask may be filled, a closed outline,
    or green and red strokes.
    """
    from fetometry.cli.progress import say
    from fetometry.pipeline.labelled import train_on_pairs
    from fetometry.pipeline.pairing import pair_with_masks
    from fetometry.segmentation.model_file import save_model

    pairing = pair_with_masks(images, masks)
    if output.resolve() in {
        path.resolve() for pair in pairing.pairs for path in (pair.image, pair.mask)
    }:
        raise UsageError(f"{output} is one of the inputs; give the model a file of its own.")
    for file in pairing.lone_masks:
        say(f"{file} has no image, and is left out.")
    if pairing.lone_images:
        say(f"Images with no mask are left out ({len(pairing.lone_images)} here).")
    model = train_on_pairs(pairing.pairs, features=features, partition=partition, graph=graph)
    save_model(model, output)
    print(f"Saved {output}. {model.outlook}")


@click.command()
@click.argument("predicted_masks", type=options.PATH)
@click.argument("true_masks", type=options.PATH)
def evaluate(predicted_masks: Path, true_masks: Path) -> None:
    """Score masks by Dice, IoU and 95% Hausdorff distance."""
    import numpy as np

    from fetometry.cli.progress import say
    from fetometry.export.table import printable
    from fetometry.pipeline.labelled import score_pairs
    from fetometry.pipeline.pairing import pair_with_masks

    pairing, rows = pair_with_masks(predicted_masks, true_masks), []
    print("  Dice     IoU  HD95 px  image")
    for pair, scores in zip(pairing.pairs, score_pairs(pairing.pairs), strict=True):
        if isinstance(scores, FetometryError):
            say(str(scores))
        else:
            rows.append(scores)
            print(SCORES.format(*scores) + printable(str(pair.image)))
    for files, lack in ((pairing.lone_images, "true mask"), (pairing.lone_masks, "prediction")):
        for file in files:
            say(f"Not paired: {file} has no {lack}.")
    if rows:
        means = np.ma.masked_invalid(rows).mean(0).filled(np.inf)
        empty = int(np.isinf(rows).sum())
        print(
            SCORES.format(*means)
            + f"mean of {len(rows)}"
            + f" (HD95 without {empty} empty)" * bool(empty)
        )
    sys.exit(int(len(rows) < len(pairing.pairs)))


@click.command()
@click.argument("images", type=options.PATH)
@click.argument("masks", type=options.PATH)
@click.argument("scan", type=options.PATH)
@options.file
@click.option("--truth", type=options.PATH, metavar="FILE", help="The scan's true mask.")
def sheet(images: Path, masks: Path, scan: Path, output: Path, truth: Path | None) -> None:
    """Draw each stage of the paper's method on one scan.

    This is its Fig. 4, after training on IMAGES and MASKS.
    """
    from fetometry.pipeline.labelled import save_sheet

    save_sheet(images, masks, scan, truth, output)
    print(output)
