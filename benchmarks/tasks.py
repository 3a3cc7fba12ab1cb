"""The five two-image tasks, which hold seven structures."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from fetometry.segmentation.scores import dice
from training.data import Row, load_rows, read_grey, scans_folder

TASKS = {
    "brain": ("Cavum", "Ventricle"),
    "intrapartum": ("Symphysis", "Head in labour"),
    "fetus": ("Fetus",),
    "head": ("Head",),
    "abdomen": ("Abdomen",),
}
STRUCTURES = [name for names in TASKS.values() for name in names]

MAX_UNLABELLED = 500
FETAL_SOURCES = "hc18", "barcelona", "shenzhen", "africa"

type Labelled = tuple[list[np.ndarray], list[np.ndarray]]


def labels_in(path: Path) -> np.ndarray:
    pixels = read_grey(path)
    return pixels if path.parent.name == "classes" else (pixels > 127).view(np.uint8)


def label_file(task: str, row: Row) -> Path | None:
    if len(TASKS[task]) > 1:
        source = "barcelona" if task == "brain" else "psfhs"
        return row.classes if row.source == source and row.class_count == 2 else None
    is_of_task = row.view == {"fetus": "sagittal"}.get(task, task) and row.follows_convention
    return row.mask if is_of_task and row.batch == 1 else None


@cache
def task_rows(task: str, split: str) -> list[Row]:
    return [row for row in load_rows(split) if label_file(task, row)]


@cache
def scoring_set(task: str) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(row.grey(), labels_in(label_file(task, row))) for row in task_rows(task, "test")]


def draws(task: str) -> Iterator[Labelled]:
    """The five fixed pairs."""
    folder = scans_folder()
    with (folder / "two_image_draws.csv").open(newline="") as file:
        lines = [line for line in csv.DictReader(file) if line["task"] == task]
    for draw in sorted({line["draw"] for line in lines}):
        pair = [line for line in lines if line["draw"] == draw]
        images = [read_grey(folder / line["image"]) for line in pair]
        yield images, [labels_in(folder / line["mask"]) for line in pair]


def random_draw(task: str, size: int, *, seed: int) -> Labelled:
    rows = task_rows(task, "train")
    chosen = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))[:size]]
    return [row.grey() for row in chosen], [labels_in(label_file(task, row)) for row in chosen]


def shuffled(rows: list[Row]) -> list[Row]:
    return [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]


def unlabelled_rows(task: str) -> list[Row]:
    """Training scans of the task's plane and source, whether or not they have a label."""
    first = task_rows(task, "train")[0]
    kind = first.view, first.plane, first.source
    rows = [row for row in load_rows("train") if (row.view, row.plane, row.source) == kind]
    return shuffled(rows)[:MAX_UNLABELLED]


def other_views(task: str, split: str, count: int) -> list[Row]:
    """Fetal scans of the views that are not the task's, taken from each view in turn."""
    own = task_rows(task, "train")[0].view
    views = defaultdict(list)
    for row in shuffled(load_rows(split)):
        if row.source in FETAL_SOURCES and (row.view != own or own == "other"):
            views[row.view].append(row)
    in_turn = (row for rows in zip_longest(*views.values()) for row in rows if row)
    return list(islice(in_turn, count))


def class_scores(task: str, labels: np.ndarray, truth: np.ndarray) -> list[float]:
    return [dice(labels == number, truth == number) for number in range(1, len(TASKS[task]) + 1)]
