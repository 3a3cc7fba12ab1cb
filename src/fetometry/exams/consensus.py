"""One value for each measure, from an exam's many images."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import median

import numpy as np

from fetometry.anatomy.catalogue import FEMUR, Measure
from fetometry.biometry.measurements import Origin
from fetometry.biometry.record import Record, Verdict
from fetometry.reasons import Worded

# No long bone is a smaller share of its femur.
SHORTEST_BONE = 0.7
SAME_CALIPERS_PX = 0.5

# Whether a size in millimetres suits the rest of the exam.
type Fits = Callable[[float], bool]


class LeftOut(Worded):
    """Why an image does not count."""

    DUPLICATE = "duplicate", "duplicate"
    DUPLICATE_OF_REJECTED = "duplicate-of-rejected", "duplicate of a rejected image"
    UNREVIEWED = "unreviewed", "a reviewed image takes its place"
    OUTLIER = "outlier", "outlier"
    NO_MAJORITY = "no-majority", "no majority"
    IN_DOUBT = "in-doubt", "it may be another bone"


@dataclass(frozen=True)
class Size:
    """An exam's value of one measure: the median of the images `used`, or a value that was given.

    `value_mm` is None where the images have no majority. One `in_doubt` is shown, but not used.
    """

    name: str
    value_mm: float | None
    origin: Origin
    used: tuple[Record, ...] = ()
    left_out: tuple[tuple[Record, LeftOut], ...] = ()
    in_doubt: bool = False

    @classmethod
    def of_images(
        cls, name: str, used: tuple[Record, ...], left_out: tuple[tuple[Record, LeftOut], ...]
    ) -> Size:
        values = [record.measurements[name].value for record in used]
        is_by_hand = any(record.origin_of(name) == Origin.REVIEWER for record in used)
        origin = Origin.REVIEWER if is_by_hand else Origin.AUTOMATIC
        return cls(name, median(values) if values else None, origin, used, left_out)

    @property
    def interval_mm(self) -> tuple[float, float] | None:
        """The median of the images' own bounds, where every one has them."""
        found = [record.measurements[self.name] for record in self.used]
        lows = [each.low for each in found if each.low is not None]
        highs = [each.high for each in found if each.high is not None]
        if not found or len(lows) < len(found):
            return None
        return median(lows), median(highs)

    @property
    def reviewed(self) -> bool:
        return any(record.review for record in self.used)

    @property
    def disagreeing(self) -> list[Record]:
        kinds = LeftOut.OUTLIER, LeftOut.NO_MAJORITY, LeftOut.IN_DOUBT
        return [record for record, why in self.left_out if why in kinds]


def agree(measure: Measure, records: Sequence[Record], *, fits: Fits | None = None) -> Size | None:
    """The consensus on a measure, or None where no image gives it in millimetres."""
    name = measure.name
    distinct, left_out = _distinct(name, records)
    if not distinct or measure.agreement is None:
        return None
    if len(distinct) == 1:
        return Size.of_images(name, tuple(distinct), tuple(left_out))
    distinct.sort(key=lambda record: record.measurements[name].value)
    values = np.array([record.measurements[name].value for record in distinct])
    if measure.structure is FEMUR:
        chosen = _longest_group(values, measure.agreement, fits)
    else:
        chosen = _majority(values, measure.agreement)
    why = LeftOut.OUTLIER if chosen else LeftOut.NO_MAJORITY
    left_out += [(record, why) for index, record in enumerate(distinct) if index not in chosen]
    return Size.of_images(name, tuple(distinct[index] for index in chosen), tuple(left_out))


def rival_groups(measure: Measure, undecided: Size) -> list[Size]:
    """For a size with no majority, what it would be if each group of agreeing images were right."""
    images = undecided.disagreeing
    values = np.array([record.measurements[measure.name].value for record in images])
    uncounted = [pair for pair in undecided.left_out if pair[1] != LeftOut.NO_MAJORITY]
    groups: list[range] = []
    for group in sorted(_groups(values, measure.agreement or 0), key=len, reverse=True):
        if all(group.stop <= taken.start or taken.stop <= group.start for taken in groups):
            groups.append(group)
    return [
        Size.of_images(
            measure.name,
            tuple(images[group.start : group.stop]),
            (
                *uncounted,
                *((each, LeftOut.OUTLIER) for at, each in enumerate(images) if at not in group),
            ),
        )
        for group in groups
    ]


def _distinct(
    name: str, records: Sequence[Record]
) -> tuple[list[Record], list[tuple[Record, LeftOut]]]:
    """The images that have a say in this measure, and those that have none."""
    candidates = [
        record
        for record in records
        if name in record.measurements and record.measurements[name].unit == "mm"
    ]
    if not candidates:
        return [], []
    rejected = {(each.digest, each.plane) for each in records if each.review == Verdict.REJECTED}
    any_reviewed = any(record.review for record in candidates)
    distinct = []
    left_out = []
    seen = _Seen(name)
    for record in sorted(candidates, key=lambda record: record.review is None):
        if len(candidates) > 1 and seen.repeats(record):
            left_out.append((record, LeftOut.DUPLICATE))
        elif not record.review and (record.digest, record.plane) in rejected:
            left_out.append((record, LeftOut.DUPLICATE_OF_REJECTED))
        elif not record.review and any_reviewed:
            left_out.append((record, LeftOut.UNREVIEWED))
        else:
            distinct.append(record)
    return distinct, left_out


class _Seen:
    """Spots the same pixels, or calipers that coincide, as they do on a copy saved again."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._digests: set[object] = set()
        self._by_centre: dict[object, list[np.ndarray]] = defaultdict(list)

    def repeats(self, record: Record) -> bool:
        scale = record.scale.mm_per_px
        points = np.array(record.measurements[self._name].points)
        x, y = points.mean(0).round().tolist()
        nearby = (
            other
            for dx, dy in product((-1, 0, 1), repeat=2)
            for other in self._by_centre.get((scale, x + dx, y + dy), ())
        )
        if (scale, record.digest) in self._digests:
            return True
        if any(_coincide(points, other) for other in nearby):
            return True
        self._digests.add((scale, record.digest or id(record)))
        self._by_centre[scale, x, y].append(points)
        return False


def _coincide(points: np.ndarray, others: np.ndarray) -> bool:
    """Whether each of `points` has one of `others` on top of it, in whatever order."""
    gaps = np.abs(points[:, None] - others).max(2)
    return bool(gaps.min(1).max() < SAME_CALIPERS_PX)


def _groups(values: np.ndarray, tolerance: float) -> list[range]:
    """For each of the sorted values, it and those below that agree with it."""
    starts = np.searchsorted(values, values / (1 + tolerance))
    return [range(start, top + 1) for top, start in enumerate(starts)]


def _majority(values: np.ndarray, tolerance: float) -> range:
    def larger_then_tighter(group: range) -> tuple[int, float]:
        return len(group), values[group[0]] - values[group[-1]]

    best = max(_groups(values, tolerance), key=larger_then_tighter)
    return best if 2 * len(best) > len(values) else range(0)


def _longest_group(values: np.ndarray, tolerance: float, fits: Fits | None) -> range:
    """The femur is the longest bone that passes for one. A lone long value needs the head's support."""
    all_groups = _groups(values, tolerance)
    sizes = np.array([len(group) for group in all_groups])
    groups = []
    for group in reversed(all_groups):
        # A stray long value can pair off with the top of a group; the larger group it overlaps wins.
        middle = (group.start + group.stop - 1) // 2
        steps_down = int(sizes[middle : group.stop][::-1].argmax())
        groups.append(all_groups[group.stop - 1 - steps_down])
    ranked = [group for group in groups if len(group) > 1 or len(values) == 1]
    if fits:
        ranked += groups
        ranked = [group for group in ranked if fits(float(np.median(values[group])))] + ranked
    if not ranked:
        return range(0)
    chosen = ranked[0]
    # Longer bones, and far shorter ones, are not this fetus's. Many of them mean a mixed folder.
    longer = len(values) - chosen.stop
    far_shorter = int((values < SHORTEST_BONE * values[chosen.start]).sum())
    return chosen if longer + far_shorter <= max(len(chosen) - 1, 1) else range(0)
