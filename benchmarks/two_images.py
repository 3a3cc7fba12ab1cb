"""Learning from two images: `python -m benchmarks.two_images [PART...]`."""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np

import fetometry
from benchmarks import baselines
from benchmarks.common import median_seconds, print_table, share_with_interval, watched
from benchmarks.tasks import (
    MAX_UNLABELLED,
    STRUCTURES,
    TASKS,
    Labelled,
    class_scores,
    draws,
    other_views,
    random_draw,
    scoring_set,
    unlabelled_rows,
)
from fetometry.learning.expected_dice import dice_range
from fetometry.learning.model import Model
from fetometry.learning.result import Segmentation
from fetometry.segmentation.scores import dice
from training.data import Row, load_rows

VARIANTS = [
    ("wavelet", "grid", "loopy"),
    ("wavelet", "grid", "tree"),
    ("wavelet", "fcm", "loopy"),
    ("wavelet", "hybrid", "loopy"),
]
CURVE_SIZES = 4, 10
CURVE_DRAWS = 3
# Half of the unlabelled scans are wrong in this many of the draws.
MIXED_DRAWS = 2
OTHER_VIEW_SCANS = 40
STROKES = 3
STROKE_WIDTH_PX = 10


def ours(
    images: list[np.ndarray], masks: list[np.ndarray], **options: object
) -> Callable[[np.ndarray], Segmentation]:
    return partial(fetometry.segment, model=fetometry.train(images, masks, **options))


@cache
def models(task: str, *, unlabelled: bool) -> list[Model]:
    """One for each of the five pairs."""
    scans = [row.image for row in unlabelled_rows(task)] if unlabelled else None
    return [fetometry.train(*pair, unlabelled=scans) for pair in draws(task)]


def dice_of(task: str, model: Model) -> np.ndarray:
    """(scans, structures) on the test scans."""
    segment = partial(fetometry.segment, model=model)
    return np.array(
        [class_scores(task, segment(grey).labels, truth) for grey, truth in scoring_set(task)]
    )


@cache
def dice_by_draw(task: str, *, unlabelled: bool) -> np.ndarray:
    """(draws, scans, structures)"""
    return np.array([dice_of(task, model) for model in models(task, unlabelled=unlabelled)])


def unlike_the_pair(task: str, scores: np.ndarray) -> np.ndarray:
    """Of `dice_by_draw`, each draw's quarter of the scans that its two masks, overlaid, fit worst."""
    overlaps = [
        [class_scores(task, overlaid(grey), truth) for grey, truth in scoring_set(task)]
        for overlaid in (baselines.overlaid_masks(*pair) for pair in draws(task))
    ]
    quarter = np.argsort(overlaps, 1, kind="stable")[:, : scores.shape[1] // 4]
    return np.take_along_axis(scores, quarter, 1)


def scores_of(fit: Callable[..., Callable[[np.ndarray], list[np.ndarray]]]) -> np.ndarray:
    """(stages, structures) mean Dice, where a fitted segmenter gives labels for each stage."""
    columns = []
    for task in TASKS:
        scores = [
            [class_scores(task, labels, truth) for labels in segment(grey)]
            for segment in (fit(*pair) for pair in draws(task))
            for grey, truth in scoring_set(task)
        ]
        columns.append(np.mean(scores, 0))
    return np.hstack(columns)


def in_stages(*stages: Callable[[Segmentation], Segmentation], **options: str) -> np.ndarray:
    def fit(*pair: list[np.ndarray]) -> Callable[[np.ndarray], list[np.ndarray]]:
        segment = ours(*pair, **options)
        return lambda grey: [stage(result).labels for result in [segment(grey)] for stage in stages]

    return scores_of(fit)


def baseline(fit: Callable[..., baselines.Segmenter]) -> np.ndarray:
    def fitted(*pair: list[np.ndarray]) -> Callable[[np.ndarray], list[np.ndarray]]:
        segment = fit(*pair)
        return lambda grey: [segment(grey)]

    return scores_of(fitted)


def print_scores(title: str, names: list[str], scores: np.ndarray) -> None:
    rows = [[name, *row, np.mean(row)] for name, row in zip(names, scores.tolist(), strict=True)]
    print_table(title, ["", *STRUCTURES, "Mean"], rows)


def learned() -> None:
    for unlabelled in (False, True):
        columns = []
        for task in TASKS:
            scores = dice_by_draw(task, unlabelled=unlabelled)
            by_draw = scores.mean(1)
            columns.append(
                [by_draw.mean(0), by_draw.min(0), unlike_the_pair(task, scores).mean((0, 1))]
            )
        title = f"Dice {'with' if unlabelled else 'without'} unlabelled scans"
        print_scores(
            title, ["Mean", "The worst draw", "Unlike in place and size"], np.hstack(columns)
        )


def mixed() -> None:
    """Half of the unlabelled scans are of other views."""
    columns = []
    for task in TASKS:
        right = unlabelled_rows(task)[: MAX_UNLABELLED // 2]
        scans = [row.image for row in right + other_views(task, "train", len(right))]
        pairs = islice(draws(task), MIXED_DRAWS)
        scores = [[dice_of(task, fetometry.train(*pair, unlabelled=scans)) for pair in pairs]]
        scores += [dice_by_draw(task, unlabelled=each)[:MIXED_DRAWS] for each in (True, False)]
        columns.append(np.mean(scores, (1, 2)))
    names = ["Half of other views", "All of the right view", "No unlabelled scans"]
    print_scores(f"Dice in the first {MIXED_DRAWS} draws", names, np.hstack(columns))


def svm_alone() -> None:
    print_scores("Dice", ["The SVM alone"], in_stages(partial(Segmentation.with_crf, on=False)))


def others() -> None:
    scores = np.vstack([baseline(baselines.scikit_image), baseline(baselines.overlaid_masks)])
    print_scores("Dice", ["scikit-image's trainable segmenter", "The two masks, overlaid"], scores)


def wavelet() -> None:
    for features, partition, graph in VARIANTS:
        stages = (lambda result: result), partial(Segmentation.with_crf, on=False)
        scores = in_stages(*stages, features=features, partition=partition, graph=graph)
        print_scores(f"{features}, {partition}, {graph}", ["With the CRF", "The SVM alone"], scores)


def curve() -> None:
    """More images, and how often the range that `train` promises holds the true figure."""
    rows = []
    hits = []
    for size in CURVE_SIZES:
        means = []
        for task in TASKS:
            scores = []
            for draw in range(CURVE_DRAWS):
                model = fetometry.train(*random_draw(task, size, seed=draw))
                scores.append(dice_of(task, model).mean(0))
                for true, left_out in zip(scores[-1], model.left_out_scores, strict=True):
                    low, high = dice_range(left_out)
                    hits.append(low <= true <= high)
            means += np.mean(scores, 0).tolist()
        rows.append(means)
    print_scores("Dice", [f"{size} images" for size in CURVE_SIZES], np.array(rows))
    print(f"\nThe range held: {share_with_interval(hits)}")


def share_outlined(task: str, scans: list[Row], *, unlabelled: bool) -> np.ndarray:
    greys = [row.grey() for row in scans]
    numbers = range(1, len(TASKS[task]) + 1)
    results = (
        fetometry.segment(grey, model=model).labels
        for model, grey in product(models(task, unlabelled=unlabelled), greys)
    )
    return np.mean([np.isin(numbers, labels) for labels in results], 0)


def absence() -> None:
    non_fetal = [row for row in load_rows("test") if row.kind == "non-fetal"][::8]
    kinds = {
        f"{OTHER_VIEW_SCANS} of other fetal views": lambda task: other_views(
            task, "test", OTHER_VIEW_SCANS
        ),
        f"{len(non_fetal)} non-fetal scans": lambda _: non_fetal,
    }
    for title, scans_for in kinds.items():
        shares = [
            np.hstack([share_outlined(task, scans_for(task), unlabelled=each) for task in TASKS])
            for each in (False, True)
        ]
        print_scores(
            f"Share outlined, of {title}", ["Two images", "With unlabelled scans"], np.array(shares)
        )


def self_training() -> None:
    """The whole command, on as many unlabelled scans as it reads."""
    rows = []
    for task in ("head", "brain"):
        others = other_views(task, "train", MAX_UNLABELLED)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for part in ("images", "masks", "unlabelled"):
                (folder / part).mkdir()
            for part, pictures in zip(("images", "masks"), next(draws(task)), strict=True):
                for number, picture in enumerate(pictures):
                    cv2.imwrite(str(folder / part / f"{number}.png"), picture)
            for row in (unlabelled_rows(task) + others)[:MAX_UNLABELLED]:
                (folder / "unlabelled" / row.image.name).symlink_to(row.image)
            labelled = folder / "images", folder / "masks"
            run = watched(
                "train", *labelled, "--unlabelled", folder / "unlabelled", "-o", folder / "model"
            )
            rows.append([task, f"{run.seconds:.1f}", f"{run.main_mb:.0f}"])
    print_table(f"Training with {MAX_UNLABELLED} unlabelled scans", ["", "Seconds", "MB"], rows)


def times() -> None:
    rows = []
    for task in ("head", "brain"):
        pair = next(draws(task))
        entrants = {
            "learned": lambda *pair: labels_of(ours(*pair)),
            "learned, with unlabelled scans": lambda *pair, task=task: labels_of(
                ours(*pair, unlabelled=[row.image for row in unlabelled_rows(task)])
            ),
            "wavelet": lambda *pair: labels_of(ours(*pair, features="wavelet")),
            "scikit-image": baselines.scikit_image,
        }
        for name, fit in entrants.items():
            started = time.perf_counter()
            segment = fit(*pair)
            seconds = time.perf_counter() - started
            scans = iter(scoring_set(task))
            each = median_seconds(
                partial(lambda run, scans: run(next(scans)[0]), segment, scans), 20
            )
            rows.append([f"{task}, {name}", f"{seconds:.1f}", f"{1000 * each:.0f}"])
    print_table("Time", ["", "Training, s", "A scan, ms"], rows)


def labels_of(segment: Callable[[np.ndarray], Segmentation]) -> baselines.Segmenter:
    return lambda grey: segment(grey).labels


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


def strokes() -> None:
    cases = [(grey, truth > 0) for grey, truth in scoring_set("fetus")]
    errors = error_after_strokes(list(draws("fetus")), cases)
    rows = [[n, float(error), f"{1 - error / errors[0]:.0%}"] for n, error in enumerate(errors)]
    print_table("Fetus task", ["Strokes", "1 - Dice", "Error removed"], rows)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            learned,
            mixed,
            absence,
            svm_alone,
            others,
            wavelet,
            curve,
            strokes,
            times,
            self_training,
        )
    }
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
