"""What one labelled picture gives to training, for each kind of features."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from fetometry.labels.values import sides_of
from fetometry.learning.atlas import Template, signed_distance
from fetometry.learning.augmentation import CLOSE_UP_JITTER, WHOLE_JITTER, Jitter, augmented
from fetometry.learning.encoding import EncodedImage
from fetometry.learning.examples import Example, Sample
from fetometry.learning.priors import Extent
from fetometry.learning.settings import Settings
from fetometry.learning.strokes import region_labels
from fetometry.learning.views import bundled_view_classifier
from fetometry.segmentation.features import Partition, describe

# All of the images share this many augmented copies, so that two teach more than two sizes and gains.
WHOLE_COPIES = 26
CLOSE_UP_COPIES = 24
# This share of the samples comes from near the border, where the mistakes are made.
WHOLE_BORDER_SHARE = 0.25
CLOSE_UP_BORDER_SHARE = 0.4
BORDER_CELLS = 2.0
# A cell is on the border if it is further than this share from both empty and full.
MIN_BORDER_COVER = 0.15
# What is no border is sampled from inside, from within this many cells outside, and from further off.
NEAR_BORDER_CELLS = 4


@dataclass(frozen=True)
class Plan:
    """A picture gives `quota` samples to each SVM, from this many copies of it."""

    quota: int
    whole_copies: int
    close_up_copies: int


@dataclass(frozen=True)
class CloseUp:
    """Samples of one structure from close by: of it against the rest, and of its border likewise."""

    inside: Sample
    border: Sample


@dataclass(frozen=True)
class TrainingSamples:
    """Each list has an entry for each structure. A picture with only strokes gives only `whole`.

    `view_probabilities` are the view classifier's mean probabilities, over the picture's augmented copies.
    """

    whole: list[Sample]
    close_ups: list[CloseUp | None] = field(default_factory=list)
    extents: list[Extent] = field(default_factory=list)
    template: Template | None = None
    view_probabilities: np.ndarray | None = None
    digest: bytes = b""


def wavelet_samples(
    example: Example, settings: Settings, partition: Partition, *, structures: int, quota: int
) -> TrainingSamples:
    rng = np.random.default_rng(0)
    (panel,) = example.scan.panels
    found = describe(example.scan.pixels, settings, aspect=panel.aspect, partition=partition)
    masks = [example.labels == number for number in range(structures + 1)]
    labels = region_labels(found.regions, masks)
    samples = []
    for number in range(1, structures + 1):
        sides = sides_of(labels, number)
        # Half from each side, so that a small structure is not lost.
        shuffled = [rng.permutation(np.flatnonzero(sides == side)) for side in (-1, 1)]
        chosen = np.concatenate([regions[: max(quota // 2, 1)] for regions in shuffled])
        samples.append(Sample(found.features[chosen], sides[chosen]))
    return TrainingSamples(samples)


def labelled_samples(
    example: Example, settings: Settings, *, structures: int, quota: int, number: int, count: int
) -> TrainingSamples:
    """On learned features. This is image `number` of `count`, and gives `quota` to each SVM."""
    (panel,) = example.scan.panels
    image = EncodedImage(example.scan.pixels, panel.aspect, settings)
    shares = [image.shares(example.labels == label) for label in range(structures + 1)]
    if example.is_dense:
        shares[0] = 1 - np.sum(shares[1:], 0)
    close_up_copies = max(CLOSE_UP_COPIES // count, 1) if example.is_dense else 0
    plan = Plan(quota, max(WHOLE_COPIES // count, 1), close_up_copies)
    return replace(learned_samples(image, shares, plan, number), digest=image.digest)


def learned_samples(
    image: EncodedImage, shares: list[np.ndarray], plan: Plan, seed: int
) -> TrainingSamples:
    """`shares` has each class's cover of the lattice, from the background on."""
    rng = np.random.default_rng(seed)

    def copy_of(move: np.ndarray, jitter: Jitter, turn: int) -> _Copy:
        return _Copy(*augmented(rng, image, move, jitter, mirrored=bool(turn % 2)), shares)

    copies = [_Copy(image.features, np.eye(3), shares)]
    copies += [copy_of(np.eye(3), WHOLE_JITTER, turn) for turn in range(1, plan.whole_copies)]
    labels = range(1, len(shares))
    whole = [_sampled(rng, copies, label, plan.quota, WHOLE_BORDER_SHARE) for label in labels]
    if not plan.close_up_copies:
        return TrainingSamples(whole)
    masks = [_most_of(share) for share in shares[1:]]
    close_ups: list[CloseUp | None] = []
    for label, mask in enumerate(masks, 1):
        turns = range(seed, seed + plan.close_up_copies) if mask.any() else ()
        near = [copy_of(image.close_up(mask), CLOSE_UP_JITTER, turn) for turn in turns]
        close_ups.append(_close_up(rng, near, label, plan.quota) if near else None)
    extents = list(map(Extent.of, masks))
    if not np.any(masks):
        return TrainingSamples(whole, close_ups, extents)
    classifier = bundled_view_classifier(image.settings.encoder)
    view_probabilities = np.mean([classifier.probabilities(each.features) for each in copies], 0)
    return TrainingSamples(whole, close_ups, extents, Template.of(image, masks), view_probabilities)


@dataclass(frozen=True)
class _Copy:
    """`shares` has each class's cover of the lattice, before the `move` that gave this copy."""

    features: np.ndarray
    move: np.ndarray
    shares: list[np.ndarray]

    def cover(self, share: np.ndarray, *, beyond: int) -> np.ndarray:
        """On the encoder's cells, going on past the picture's edge by that border mode."""
        moved = cv2.warpAffine(share, self.move[:2], share.shape[::-1], borderMode=beyond)
        return cv2.resize(moved, self.features.shape[1::-1], interpolation=cv2.INTER_AREA)

    def sample(
        self,
        rng: np.random.Generator,
        where: np.ndarray,
        count: int,
        *,
        side: int,
        probabilities: np.ndarray | None = None,
    ) -> Sample:
        """Of `count` cells in the mask `where`, which `probabilities` weigh; of none if it is empty."""
        cells = np.flatnonzero(where)
        chosen = rng.choice(cells, count, p=probabilities) if len(cells) else cells
        return Sample(self.features.reshape(where.size, -1)[chosen], np.full(len(chosen), side))


def _most_of(share: np.ndarray) -> np.ndarray:
    """Where a cover is over half or, for what is thinner than a cell, near its greatest."""
    return share > min(0.5, 0.8 * share.max())


def _close_up(rng: np.random.Generator, copies: list[_Copy], label: int, quota: int) -> CloseUp:
    inside = _sampled(rng, copies, label, quota, CLOSE_UP_BORDER_SHARE)
    return CloseUp(inside, _border_sampled(rng, copies, label, quota))


def _border_sampled(
    rng: np.random.Generator, copies: list[_Copy], label: int, quota: int
) -> Sample:
    """Half from the border. Where the structure leaves the picture, it has none."""
    sixth = max(quota // len(copies) // 6, 1)
    samples = []
    for copy in copies:
        cover = copy.cover(copy.shares[label], beyond=cv2.BORDER_REPLICATE)
        depth = signed_distance(_most_of(cover))
        is_border = (cover > MIN_BORDER_COVER * cover.max()) & (cover < 1 - MIN_BORDER_COVER)
        is_far = depth < -NEAR_BORDER_CELLS
        samples.append(copy.sample(rng, is_border, 3 * sixth, side=1))
        for where in (depth > 1, (depth < -1) & ~is_far, is_far):
            samples.append(copy.sample(rng, where, sixth, side=-1))
    return Sample.joined(samples)


def _sampled(
    rng: np.random.Generator, copies: list[_Copy], label: int, quota: int, border_share: float
) -> Sample:
    """Half from each side, so that a small structure is not lost."""
    each = max(quota // len(copies) // 2, 1)
    samples = []
    for copy in copies:
        others = np.sum([share for number, share in enumerate(copy.shares) if number != label], 0)
        own = copy.cover(copy.shares[label], beyond=cv2.BORDER_CONSTANT)
        rest = copy.cover(others, beyond=cv2.BORDER_REPLICATE)
        inside = _most_of(own / np.maximum(own + rest, 1e-6))
        nearness = np.exp(-np.abs(signed_distance(inside)) / BORDER_CELLS).astype(float)
        for side, where in ((1, inside), (-1, ~inside & (rest > 0))):
            if where.any():
                by_nearness = nearness[where] / nearness[where].sum()
                probabilities = border_share * by_nearness + (1 - border_share) / where.sum()
                samples.append(
                    copy.sample(rng, where, each, side=side, probabilities=probabilities)
                )
    return Sample.joined(samples)
