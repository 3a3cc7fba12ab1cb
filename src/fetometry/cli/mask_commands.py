"""`demo`, `segment`, `train`, `evaluate` and `sheet`."""

import sys
from pathlib import Path
from typing import Any

import click

import fetometry
from fetometry.cli import options
from fetometry.cli.progress import Progress, make_way_for_a_result
from fetometry.text import printable

SCORES = "{dice:.4f}  {iou:.4f}  {hausdorff95_px:7.1f}  "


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
    """Train, segment, measure and report on simulated scans."""
    result = fetometry.demo(output)
    print("All of these scans are simulated, so they say nothing of accuracy on real ones.\n")
    print("The paper's method, trained on two scans and tried on a third:")
    for partition, (svm, crf) in result.dice.items():
        print(f"  {partition:<5} Dice {svm:.2f} by the SVM alone, {crf:.2f} with the CRF")
    print("\nThe bundled network:")
    for record, true in result.measured:
        for name, size in true.items():
            found = record.measurements.get(name)
            value = found and f"{found.value:5.1f} mm [{found.low:.1f}, {found.high:.1f}]"
            print(f"  {name:<5} true {size.value:5.1f} mm, measured {value or record.reason}")
    print(f"\nSee {output / 'sheet.png'} and {output / 'overlays'}.")
    print(f"A simulated clinic's reports start at {output / 'clinic-results/index.html'}.")


@click.command()
@options.inputs
@options.folder
@options.model
@click.option("--crf/--no-crf", default=True, help="Add context with the CRF.")
@click.option("--marginals", is_flag=True, help="Also save each pixel's probability as a picture.")
@options.workers
def segment(**arguments: Any) -> None:
    """Write a mask and an overlay for each scan."""
    progress = Progress()
    results = fetometry.segment_files(**arguments, observer=progress)
    make_way_for_a_result()
    for done in results:
        if done.mask:
            print(printable(f"{done.file}  {done.status:<8}  {done.mask}"))
    progress.finish("outlined", "empty", "failed")


@click.command()
@click.argument("images", type=options.PATH)
@click.argument("masks", type=options.PATH)
@options.file
@options.choice("--features", "learned", "wavelet", help="The bundled encoder's, or the paper's.")
@options.choice("--partition", "grid", "fcm", "hybrid", help="How to cut a scan into regions.")
@options.choice("--graph", "loopy", "tree", help="All neighbours, or a spanning tree.")
def train(output: Path, **arguments: Any) -> None:
    """Learn a structure from as few as two labelled scans.

    IMAGES and MASKS are folders whose files pair by name. A mask may be filled, a closed outline,
    or green and red strokes.
    """
    model = fetometry.train(**arguments, output=output)
    print(f"Saved {output}. {model.outlook}")


@click.command()
@click.argument("predicted_masks", type=options.PATH)
@click.argument("true_masks", type=options.PATH)
def evaluate(predicted_masks: Path, true_masks: Path) -> None:
    """Score masks by Dice, IoU and 95% Hausdorff distance."""
    scores = fetometry.evaluate(predicted_masks, true_masks)
    print("  Dice     IoU  HD95 px  image")
    for row in scores.rows:
        print(SCORES.format(**row) + printable(str(row["file"])))
    if scores.rows:
        empty = len(scores.rows) - len(scores.finite("hausdorff95_px"))
        note = f" (HD95 without {empty} empty)" if empty else ""
        print(SCORES.format(**scores.means) + f"mean of {len(scores.rows)}{note}")
    sys.exit(1 if scores.unscored else 0)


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
    fetometry.sheet(images, masks, scan, output, truth=truth)
    print(output)
