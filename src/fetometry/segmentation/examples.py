"""Labelled scans, as the regions that a model learns from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fetometry.errors import FetometryError
from fetometry.scans.masks import require_same_size
from fetometry.scans.scan import Scan
from fetometry.segmentation.association import close_up_window, cut
from fetometry.segmentation.features import Description, Features, Partition, describe
from fetometry.segmentation.settings import Settings
from fetometry.segmentation.strokes import region_labels

SAMPLES_PER_IMAGE = 600
MAX_SAMPLES = 5000
MAX_KEPT_IMAGES = 12
MAX_FOLDS = 4


@dataclass(frozen=True)
class Example:
    """`labels` is the scan's size: 1 on foreground, -1 on background, 0 where unlabelled."""

    name: str
    scan: Scan
    labels: np.ndarray


@dataclass(frozen=True)
class Picture:
    """A panel or a close-up of it, with a label for each region."""

    grey: np.ndarray
    aspect: float
    description: Description
    labels: np.ndarray
    fold: int
    is_close_up: bool

    @property
    def is_dense(self) -> bool:
        """A mask, rather than strokes."""
        return bool((self.labels != 0).mean() > 0.5)

    def area(self, label: int) -> int:
        return int(self.description.regions.sizes[self.labels == label].sum())


@dataclass(frozen=True)
class Sample:
    """(regions, n) features, and each region's label and fold."""

    features: np.ndarray
    labels: np.ndarray
    folds: np.ndarray

    @property
    def has_both(self) -> bool:
        return len(np.unique(self.labels)) == 2

    def without(self, fold: int) -> "Sample":
        kept = self.folds != fold
        return Sample(self.features[kept], self.labels[kept], self.folds[kept])


def gather(
    examples: Iterable[Example],
    count: int,
    settings: Settings,
    *,
    features: Features,
    partition: Partition,
) -> tuple[Sample, list[Picture]]:
    """A sample of the regions of all `count` examples, and a few of their pictures whole."""
    rng = np.random.default_rng(0)
    quota = max(min(SAMPLES_PER_IMAGE, MAX_SAMPLES // count), 4)
    keep_every = -(-count // MAX_KEPT_IMAGES)
    kept: list[Picture] = []
    samples: list[Sample] = []
    names = []
    for number, example in enumerate(examples):
        names.append(example.name)
        fold = number // keep_every % MAX_FOLDS
        pictures = list(_pictures(example, fold, settings, features, partition))
        samples += [_sampled(rng, picture, quota // len(pictures)) for picture in pictures]
        if number % keep_every == 0 or not kept:
            kept += pictures
    if len({label for sample in samples for label in sample.labels}) < 2:
        which = ", ".join(names[:2]) + (" and the others" if len(names) > 2 else "")
        raise FetometryError(
            f"The labels in {which} hold only one class; mark both the structure and its background."
        )
    joined = Sample(
        features=np.concatenate([sample.features for sample in samples]).astype(float),
        labels=np.concatenate([sample.labels for sample in samples]),
        folds=np.concatenate([sample.folds for sample in samples]),
    )
    return joined, kept


def _sampled(rng: np.random.Generator, picture: Picture, quota: int) -> Sample:
    # Half from each class, so that a small structure is not lost.
    share = max(quota // 2, 1)
    shuffled = [rng.permutation(np.flatnonzero(picture.labels == side)) for side in (-1, 1)]
    chosen = np.concatenate([regions[:share] for regions in shuffled])
    folds = np.full(len(chosen), picture.fold)
    return Sample(picture.description.features[chosen], picture.labels[chosen], folds)


def _pictures(
    example: Example, fold: int, settings: Settings, features: Features, partition: Partition
) -> Iterator[Picture]:
    def labelled(grey: np.ndarray, labels: np.ndarray, aspect: float, *, close: bool) -> Picture:
        description = describe(
            grey,
            settings,
            aspect=aspect,
            features=features,
            partition="grid" if close else partition,
        )
        by_region = region_labels(description.regions, labels)
        return Picture(grey, aspect, description, by_region, fold, is_close_up=close)

    require_same_size(example.name, example.labels, "its scan", example.scan.pixels)
    for panel in example.scan.panels:
        grey = panel.cut(example.scan.pixels)
        labels = panel.cut(example.labels)
        window = close_up_window(labels > 0, settings)
        # On a split screen, a panel with nothing marked is unlabelled rather than empty.
        if window is None and len(example.scan.panels) > 1:
            continue
        picture = labelled(grey, labels, panel.aspect, close=False)
        yield picture
        if features == "learned" and picture.is_dense and window is not None:
            yield labelled(cut(grey, window), cut(labels, window), panel.aspect, close=True)
