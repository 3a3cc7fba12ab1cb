"""`demo`, `segment`, `train`, `evaluate` and `sheet`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from fetometry.cli.options import Folder, Inputs, Jobs, ModelFile, Scheduler
from fetometry.errors import FetometryError, UsageError

SCORES = "{:.4f}  {:.4f}  {:7.1f}  "
Images = Annotated[Path, Argument(help="A folder of scans.")]
Masks = Annotated[
    Path, Argument(help="A folder of their masks, outlines or strokes, with the same names.")
]
OutputFile = Annotated[
    Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The file to write.")
]


def demo(output: Folder = Path("fetometry-demo")) -> None:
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


def segment(
    inputs: Inputs,
    output: Folder,
    model: ModelFile = None,
    crf: Annotated[bool, Option(help="Add context with the CRF.")] = True,
    marginals: Annotated[
        bool, Option("--marginals", help="Also save each pixel's probability as a picture.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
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
    options = {"command": "segment", "inputs": inputs, "model": model or "bundled", "crf": crf}
    for done in segment_inputs(found.inputs, job, Workers(jobs, scheduler), options=options):
        if done.status == "failed":
            progress.message(f"{done.input.file}: {done.detail}")
        elif done.detail:
            progress.result(
                printable(f"{done.input.file}  {done.status:<8}  {output / done.detail}")
            )
        progress.advance([done.status])
    progress.finish("outlined", "empty", "failed")
    raise Exit(progress.exit_status)


def train(
    images: Images,
    masks: Masks,
    output: OutputFile,
    features: Annotated[
        Literal["learned", "wavelet"], Option(help="The bundled encoder's, or the paper's.")
    ] = "learned",
    partition: Annotated[
        Literal["grid", "fcm", "hybrid"], Option(help="How to cut a scan into regions.")
    ] = "grid",
    graph: Annotated[
        Literal["loopy", "tree"], Option(help="All neighbours, or a spanning tree.")
    ] = "loopy",
) -> None:
    """Learn a structure from as few as two labelled scans."""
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
    raise Exit(int(len(rows) < len(pairing.pairs)))


def sheet(
    images: Images,
    masks: Masks,
    scan: Annotated[Path, Argument(help="The scan to show.")],
    output: OutputFile,
    truth: Annotated[Path | None, Option(metavar="FILE", help="The scan's true mask.")] = None,
) -> None:
    """Draw the paper's Fig. 4 for one scan, after training on IMAGES and MASKS."""
    from fetometry.pipeline.labelled import save_sheet

    save_sheet(images, masks, scan, truth, output)
    print(output)
