"""Learning from two images, for every feature, partition and graph: `python -m benchmarks.two_images`."""

import csv
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product

import cv2
import numpy as np

import fetometry
from benchmarks import baselines
from benchmarks.common import RUNS, median_seconds, print_table
from fetometry.segmentation.marginals import Segmentation
from fetometry.segmentation.scores import dice
from training.data import Row, load_rows, read_grey, scans_folder

TASKS = {"fetus": "sagittal", "head": "head", "abdomen": "abdomen"}
VARIANTS = [
    *product(["wavelet"], ("grid", "fcm", "hybrid"), ("loopy", "tree")),
    *product(["learned"], ("grid", "fcm", "hybrid"), ["loopy"]),
    ("learned", "grid", "tree"),
]
CURVE_SIZES, CURVE_DRAWS = (1, 2, 4, 8, 16, 32), 3
STROKES, STROKE_WIDTH_PX = 3, 10

Labelled = tuple[list[np.ndarray], list[np.ndarray]]


def task_rows(task: str, split: str) -> list[Row]:
    return [
        row
        for row in load_rows(split)
        if row.view == TASKS[task] and row.mask and row.follows_convention
    ]


@cache
def scoring_set(task: str) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(row.grey(), row.outline()) for row in task_rows(task, "test")]


def draws(task: str) -> Iterator[Labelled]:
    with (scans_folder() / "two_image_draws.csv").open(newline="") as file:
        lines = [line for line in csv.DictReader(file) if line["task"] == task]
    for draw in sorted({line["draw"] for line in lines}):
        images, masks = (
            [read_grey(scans_folder() / line[key]) for line in lines if line["draw"] == draw]
            for key in ("image", "mask")
        )
        yield images, [mask > 127 for mask in masks]


def ours(
    images: list[np.ndarray], masks: list[np.ndarray], **options: str
) -> Callable[[np.ndarray], Segmentation]:
    return partial(fetometry.segment, model=fetometry.train(images, masks, **options))


def variant_row(features: str, partition: str, graph: str) -> list[object]:
    scores = []
    for task in TASKS:
        segmenters = [
            ours(*pair, features=features, partition=partition, graph=graph) for pair in draws(task)
        ]
        results = (
            (segment(grey), truth) for segment in segmenters for grey, truth in scoring_set(task)
        )
        scores.append(
            np.mean(
                [
                    [dice(result.with_crf(on).mask, truth) for on in (False, True)]
                    for result, truth in results
                ],
                0,
            )
        )
    cells = [f"{svm:.3f} / {crf:.3f}" for svm, crf in (*scores, np.mean(scores, 0))]
    return [f"{features}, {partition}, {graph}", *cells]


def baseline_row(name: str, fit: Callable[..., baselines.Segmenter]) -> list[object]:
    scores = []
    for task in TASKS:
        segmenters = [fit(*pair) for pair in draws(task)]
        scores.append(
            float(
                np.mean(
                    [
                        dice(segment(grey), truth)
                        for segment in segmenters
                        for grey, truth in scoring_set(task)
                    ]
                )
            )
        )
    return [name, *scores, float(np.mean(scores))]


def milliseconds(segment: baselines.Segmenter) -> str:
    """From an 800x540 array to its full-size mask."""
    scans = iter(scoring_set("head"))
    return f"{1000 * median_seconds(lambda: segment(next(scans)[0]), 25):.1f}"


def learning_curve(task: str) -> list[float]:
    rows, scores = task_rows(task, "train"), []
    for size, draw in product(CURVE_SIZES, range(CURVE_DRAWS)):
        chosen = [
            rows[index] for index in np.random.default_rng(draw).permutation(len(rows))[:size]
        ]
        segment = ours([row.grey() for row in chosen], [row.outline() for row in chosen])
        scores.append(
            np.mean([dice(segment(grey).mask, truth) for grey, truth in scoring_set(task)])
        )
    return np.reshape(scores, (-1, CURVE_DRAWS)).mean(1).tolist()


def corrective_stroke(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A straight stroke along the largest patch of error, through its deepest point and within it."""
    patches = []
    for label, wrong in ((1, truth & ~mask), (-1, mask & ~truth)):
        count, parts, stats, _ = cv2.connectedComponentsWithStats(
            wrong.astype(np.uint8), connectivity=4
        )
        if count > 1:
            largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
            patches.append((stats[largest, cv2.CC_STAT_AREA], label, parts == largest))
    _, label, patch = max(patches, key=lambda found: found[0])
    depth = cv2.distanceTransform(np.pad(patch, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    centre = np.array(np.unravel_index(depth.argmax(), depth.shape))[::-1]
    variances, axes = np.linalg.eigh(
        np.cov(np.argwhere(depth > depth.max() / 2)[:, ::-1].T, ddof=0) + 1e-6 * np.eye(2)
    )
    half = min(1.5 * np.sqrt(variances[1]), 75) * axes[:, 1]
    stroke = np.zeros(mask.shape, np.uint8)
    cv2.line(
        stroke,
        *(tuple(end.astype(int).tolist()) for end in (centre - half, centre + half)),
        1,
        STROKE_WIDTH_PX,
    )
    return (label * (patch & (stroke > 0))).astype(np.int8)


def error_after_strokes(
    pairs: list[Labelled], cases: list[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Mean 1 - Dice after no stroke, one, two and three."""
    errors = []
    for segment, (grey, truth) in product([ours(*pair) for pair in pairs], cases):
        results = [segment(grey)]
        for _ in range(STROKES):
            results.append(results[-1].with_strokes(corrective_stroke(results[-1].mask, truth)))
        errors.append([1 - dice(result.mask, truth) for result in results])
    return np.mean(errors, 0)


def plot_curves(curves: dict[str, list[float]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for task, scores in curves.items():
        axes.plot(CURVE_SIZES, scores, "o-", label=task)
    axes.set_xscale("log", base=2)
    axes.set_xticks(CURVE_SIZES, map(str, CURVE_SIZES))
    axes.set(xlabel="Training images", ylabel="Mean Dice")
    axes.legend()
    axes.grid(alpha=0.3)
    RUNS.mkdir(parents=True, exist_ok=True)
    figure.savefig(RUNS / "learning-curve.svg", metadata={"Date": None})


def time_rows() -> Iterator[list[object]]:
    pair = next(draws("head"))
    for features, partition, graph in VARIANTS:
        segment = ours(*pair, features=features, partition=partition, graph=graph)
        yield [
            f"{features}, {partition}, {graph}",
            milliseconds(lambda grey, segment=segment: segment(grey).mask),
        ]
    yield ["scikit-image's trainable segmenter", milliseconds(baselines.scikit_image(*pair))]


def table_rows() -> Iterator[list[object]]:
    yield from (variant_row(*variant) for variant in VARIANTS)
    yield baseline_row("scikit-image's trainable segmenter", baselines.scikit_image)
    yield baseline_row("The two training masks, overlaid", baselines.overlaid_masks)


def main() -> None:
    print_table("Time", ["", "ms a scan"], time_rows())
    print_table("Dice by SVM alone / with the CRF", ["", *TASKS, "Mean"], table_rows())
    curves = {task: learning_curve(task) for task in TASKS}
    print_table(
        "Dice by training images",
        ["", *map(str, CURVE_SIZES)],
        [[task, *scores] for task, scores in curves.items()],
    )
    plot_curves(curves)
    errors = error_after_strokes(list(draws("fetus")), scoring_set("fetus"))
    print_table(
        "Fetus task",
        ["Strokes", "1 - Dice", "Error removed"],
        [[n, float(e), f"{1 - e / errors[0]:.0%}"] for n, e in enumerate(errors)],
    )


if __name__ == "__main__":
    main()
