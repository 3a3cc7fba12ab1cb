"""`segment`, `train`, `evaluate`, `sheet` and `demo`."""

import logging
from collections.abc import Sequence
from pathlib import Path

from fetometry.api.arguments import (
    ModelSource,
    Paths,
    inputs_in,
    is_path,
    listed,
    loaded,
    model_name,
    optional_path,
    run_options,
)
from fetometry.biometry.outliner import Outliner
from fetometry.errors import UsageError
from fetometry.files import PathLike, is_present, path_of
from fetometry.labels.legend import checked_options
from fetometry.labels.meaning import Reading
from fetometry.labels.sources import LabelSource
from fetometry.learning.model import Graph, Model
from fetometry.learning.model_file import save_model
from fetometry.learning.result import Segmentation
from fetometry.pipeline.demo import CLINIC, DemoResult, run_demo
from fetometry.pipeline.evaluation import Evaluation, score_pairs
from fetometry.pipeline.labelled import Labelled, TrainingSet, preview_path, save_sheet
from fetometry.pipeline.mask_files import Segmented, segment_into
from fetometry.pipeline.pairing import Pair, pair_with_masks
from fetometry.pipeline.unlabelled import learn_from_unlabelled
from fetometry.scans.reader import Source, is_in_memory, read
from fetometry.scans.scaling import Scaling
from fetometry.segmentation.features import Features, Partition
from fetometry.store.store import Store
from fetometry.workers.observer import Observer
from fetometry.workers.pool import Workers

logger = logging.getLogger(__name__)


def segment(
    source: Source,
    *,
    model: ModelSource | None = None,
    crf: bool = True,
    strokes: LabelSource | None = None,
    frame: int = 0,
    mm_per_px: float | None = None,
    ruler: float | None = None,
) -> Segmentation:
    """Outline one frame.

    Parameters
    ----------
    source, frame : As for `read`.
    model : A model from `train`, its file, or `"paper"`; by default, the bundled network.
    crf : Whether to add context with the CRF.
    strokes : Corrections, as `Segmentation.with_strokes` takes them.
    mm_per_px : The width of a pixel, for the result's `sizes`. It never overrides a DICOM region's.
    ruler : As for `measure`.

    >>> from fetometry.scans.simulate import simulate
    >>> segment(simulate("head").pixels).mask.shape
    (540, 800)
    """
    segmenter = loaded(model) or Outliner()
    scan = read(source, frame=frame)
    # With no ruler to use, there is no need to look for one.
    scaling = Scaling.of_options(mm_per_px, ruler)
    scaled = scaling.one(scan) if ruler else scan.given(scaling.scale)
    result = segmenter.segment(scaled, crf=crf)
    return result if strokes is None else result.with_strokes(strokes)


def segment_files(
    inputs: Paths,
    output: PathLike,
    *,
    model: ModelSource | None = None,
    crf: bool = True,
    marginals: bool = False,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    ruler: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
) -> list[Segmented]:
    """Write a mask, an overlay and the structures' sizes for each scan, on every core.

    Parameters
    ----------
    inputs : A file or folder, or a list of them.
    output : The results folder. A mask there that has been edited is kept.
    model, crf : As for `segment`.
    marginals : Whether to save each pixel's probability as a picture too.
    mm_per_px, scale_table, ruler, jobs, scheduler : As for `measure`.
    observer : It is told of the progress.
    """
    trained = loaded(model)
    if not crf and trained is None:
        logger.warning("--no-crf changes nothing here: the bundled network uses no CRF.")
    found = inputs_in(inputs, mm_per_px, scale_table, ruler)
    workers = Workers(jobs, scheduler)
    options = run_options(
        "segment", inputs, mm_per_px, scale_table, ruler=ruler, model=model_name(model), crf=crf
    )
    with Store(path_of(output)) as store:
        results = segment_into(
            store,
            found,
            workers,
            observer or Observer(),
            model=trained,
            crf=crf,
            marginals=marginals,
            options=options,
        )
        return list(results)


def train(
    images: Source | Sequence[Source],
    masks: LabelSource | Sequence[LabelSource],
    *,
    unlabelled: Source | Sequence[Source] | None = None,
    features: Features = "learned",
    partition: Partition = "grid",
    graph: Graph = "loopy",
    names: str | Sequence[str] | None = None,
    labels: Reading | None = None,
    output: PathLike | None = None,
    observer: Observer | None = None,
) -> Model:
    """Learn one structure or several from as few as two labelled scans.

    The model's `classes` say how the labels were read.

    Parameters
    ----------
    images, masks : Two folders, whose files pair by name, or two lists in step. A mask may be
        filled, a closed outline, strokes, or a labelling tool's file.
    unlabelled : Further scans to learn from, with no masks: a file or folder, or a list of them or
        of arrays. Up to 500 are read, and those of other views are passed over.
    features : `learned`, from the bundled encoder, or the paper's `wavelet` (eq. 6 and 7).
    partition : How a scan is cut into regions: `grid`, `fcm` or `hybrid`.
    graph : `loopy`, for all neighbours, or a spanning `tree`.
    names : The classes' names, in the order of their values.
    labels : How to read pictures that could mean two things: as `classes` on black, as `strokes`,
        or `inverted`, on white.
    output : A file to save the model in. A preview of the labels goes beside it.
    observer : It is told of the progress through the unlabelled scans.
    """
    file = optional_path(output)
    class_names, reading = checked_options(names, labels)
    if is_path(images) and is_path(masks):
        items = list(map(Labelled.of, _pairs(path_of(images), path_of(masks), file)))
    else:
        items = _in_step(listed(images), listed(masks))
    if unlabelled is not None and features == "wavelet":
        raise UsageError("Unlabelled scans need the learned features; leave out one of the two.")
    others = [] if unlabelled is None else _unlabelled_sources(listed(unlabelled), file)
    taught = TrainingSet(items, names=class_names, reading=reading)
    fitted = taught.fit(features, partition, graph)
    model = (
        learn_from_unlabelled(fitted, others, observer or Observer()) if others else fitted.model
    )
    if file:
        save_model(model, file)
        taught.save_preview(preview_path(file))
    return model


def _pairs(images: Path, masks: Path, output: Path | None) -> list[Pair]:
    pairing = pair_with_masks(images, masks)
    sources = (source for pair in pairing.pairs for source in (pair.image, pair.mask))
    files = ((each if isinstance(each, Path) else each.path).resolve() for each in sources)
    if output and output.resolve() in files:
        raise UsageError(f"{output} is one of the inputs; give the model a file of its own.")
    for file in pairing.lone_masks:
        logger.warning("%s has no image, and is left out.", file)
    if pairing.lone_images:
        logger.warning("Images with no mask are left out (%d here).", len(pairing.lone_images))
    return pairing.pairs


def _unlabelled_sources(given: list[Source], output: Path | None) -> list[Source]:
    """The files in the order of their paths, and then what is in memory."""
    in_memory = [each for each in given if is_in_memory(each)]
    paths = [path_of(each) for each in given if not is_in_memory(each)]
    for path in paths:
        if not is_present(str(path)):
            raise UsageError(f"{path} cannot be opened; check the path.")
    files = sorted(item.path for item in inputs_in(paths)) if paths or not in_memory else []
    if output and output.exists() and output.resolve() in map(Path.resolve, files):
        raise UsageError(f"{output} is one of the inputs; give the model a file of its own.")
    return [*files, *in_memory]


def _in_step(scans: list[Source], masks: list[LabelSource]) -> list[Labelled]:
    if len(scans) != len(masks) or not scans:
        raise UsageError(
            f"There are {len(scans)} images and {len(masks)} masks; give one mask for each image."
        )
    return list(map(Labelled, scans, masks, strict=True))


def evaluate(
    predicted_masks: PathLike,
    true_masks: PathLike,
    *,
    names: str | Sequence[str] | None = None,
    labels: Reading | None = None,
) -> Evaluation:
    """Score each class by Dice, IoU and the 95% Hausdorff distance.

    Parameters
    ----------
    predicted_masks, true_masks : Two files, or two folders whose files pair by name.
    names, labels : As for `train`, of the true masks.
    """
    class_names, reading = checked_options(names, labels)
    pairing = pair_with_masks(path_of(predicted_masks), path_of(true_masks), both_are_labels=True)
    return score_pairs(pairing, class_names, reading)


def sheet(
    images: PathLike,
    masks: PathLike,
    scan: PathLike,
    output: PathLike,
    *,
    truth: PathLike | None = None,
) -> None:
    """Draw each stage of the paper's method on one scan, as in its Fig. 4.

    Parameters
    ----------
    images, masks : The folders to train on.
    scan : The scan to draw.
    output : The PNG file to write.
    truth : The scan's true mask, which adds its outline and the scores.
    """
    save_sheet(
        path_of(images), path_of(masks), path_of(scan), optional_path(truth), path_of(output)
    )


def demo(output: PathLike = "fetometry-demo") -> DemoResult:
    """Train, measure and report on simulated scans, and leave them to try the other calls on.

    Parameters
    ----------
    output : The folder for the scans and pictures.
    """
    from fetometry.api.exam_calls import report  # The other calls need no templates.

    folder = path_of(output)
    result = run_demo(folder)
    report(folder / CLINIC, folder / "clinic-results")
    return result
