"""`demo`, `segment`, `train`, `evaluate` and `sheet`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import fetometry
from fetometry.cli import options
from fetometry.cli.progress import Progress, ProgressBar, make_way_for_a_result
from fetometry.text import printable

SCORES = "{dice:.4f}  {iou:.4f}  {hausdorff95_px:7.1f}  "


def _label_options[Command: Callable[..., Any]](command: Command) -> Command:
    names = click.option("--names", metavar="A,B,...", help="The classes' names, in their order.")
    reading = click.option(
        "--labels",
        type=click.Choice(["classes", "strokes", "inverted"], case_sensitive=False),
        help="How to read pictures that could mean two things. Inverted is on white.",
    )
    return names(reading(command))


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
@options.scale
@options.model
@click.option("--crf/--no-crf", default=True, help="Add context to a trained model's SVM.")
@click.option("--marginals", is_flag=True, help="Also save each pixel's probability as a picture.")
@options.workers
def segment(**arguments: Any) -> None:
    """Write a mask, an overlay and the structures' sizes for each scan."""
    progress = Progress()
    results = fetometry.segment_files(**arguments, observer=progress)
    make_way_for_a_result()
    for done in results:
        if done.mask:
            is_partial = done.absent and done.status != "empty"
            note = f"  (no {', '.join(done.absent)})" if is_partial else ""
            print(printable(f"{done.file}  {done.status:<8}  {done.mask}{note}"))
    progress.finish("outlined", "empty", "failed")


@click.command()
@click.argument("images", type=options.PATH)
@click.argument("masks", type=options.PATH)
@options.file
@click.option(
    "--unlabelled",
    type=options.PATH,
    metavar="INPUT",
    multiple=True,
    help="More scans to learn from, with no masks. It may be given several times.",
)
@options.choice("--features", "learned", "wavelet", help="The bundled encoder's, or the paper's.")
@options.choice("--partition", "grid", "fcm", "hybrid", help="How to cut a scan into regions.")
@options.choice("--graph", "loopy", "tree", help="All neighbours, or a spanning tree.")
@_label_options
def train(output: Path, unlabelled: tuple[Path, ...], **arguments: Any) -> None:
    """Learn structures from as few as two labelled scans.

    IMAGES and MASKS are folders whose files pair by name. A mask may be filled, a closed outline,
    green and red strokes, or NIfTI, NRRD, LabelMe or COCO.
    """
    from fetometry.pipeline.labelled import preview_path  # `--help` loads no NumPy.

    bar = ProgressBar("Reading the unlabelled scans", "Learning from them")
    model = fetometry.train(**arguments, unlabelled=unlabelled or None, output=output, observer=bar)
    bar.erase()
    for number, each in enumerate(model.classes, 1):
        print(
            printable(
                f"Class {number}, {each.name}: {each.drawn_as}, {each.share:.1%} of the picture"
            )
        )
    print(f"Check them in {preview_path(output)}.")
    print(printable(f"Saved {output}. {model.outlook}"))


@click.command()
@click.argument("predicted_masks", type=options.PATH)
@click.argument("true_masks", type=options.PATH)
@_label_options
def evaluate(**arguments: Any) -> None:
    """Score each class by Dice, IoU and 95% Hausdorff distance."""
    scores = fetometry.evaluate(**arguments)
    by_class = scores.by_class
    labels = {name: f"  {name}" if len(by_class) > 1 else "" for name in by_class}
    print("  Dice     IoU  HD95 px  image")
    for row in scores.rows:
        print(SCORES.format(**row) + printable(f"{row['file']}{labels[str(row['class'])]}"))
    for name, own in by_class.items():
        empty = len(own.rows) - len(own.finite("hausdorff95_px"))
        note = f" (HD95 without {empty} empty)" if empty else ""
        print(
            SCORES.format(**own.means) + printable(f"mean of {len(own.rows)}{note}{labels[name]}")
        )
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
