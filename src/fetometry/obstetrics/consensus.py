"""One value for each measure, from an exam's many images."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from statistics import median

import numpy as np

from fetometry.biometry.record import Record

# How far apart repeats may lie. Two observers differ by up to 5% in HC and 9% in AC. FL is held
# tighter than its 11%, to keep a humerus or tibia out of the femur's group.
AGREEMENT = {"HC": 0.06, "AC": 0.09, "FL": 0.07, "CRL": 0.10}
# No long bone is a smaller share of its femur.
SHORTEST_BONE = 0.7
SAME_CALIPERS_PX = 0.5


@dataclass(frozen=True)
class Consensus:
    """`value_mm` is the median of `used`, or None with no majority. `left_out` pairs each with why."""

    name: str
    used: tuple[Record, ...]
    left_out: tuple[tuple[Record, str], ...] = ()
    flag: str | None = None

    @property
    def value_mm(self) -> float | None:
        return (
            median(record.measurements[self.name].value for record in self.used)
            if self.used
            else None
        )

    @property
    def interval_mm(self) -> tuple[float, float] | None:
        """The median of the images' own bounds, where every one has them."""
        found = [record.measurements[self.name] for record in self.used]
        bounds = [(m.low, m.high) for m in found if m.low is not None and m.high is not None]
        if not bounds or len(bounds) < len(found):
            return None
        return median(low for low, _ in bounds), median(high for _, high in bounds)

    @property
    def reviewed(self) -> bool:
        return any(record.review for record in self.used)


def agree(
    name: str, records: list[Record], *, fits_head: Callable[[float], bool] | None = None
) -> Consensus | None:
    """The consensus on HC, AC, FL or CRL, or None where no image gives it in millimetres."""
    candidates = [
        r for r in records if name in r.measurements and r.measurements[name].unit == "mm"
    ]
    if not candidates:
        return None
    rejected = {record.digest for record in records if record.review == "rejected"}
    any_reviewed = any(record.review for record in candidates)
    distinct: list[Record] = []
    left_out, seen = [], _Seen()
    for record in sorted(candidates, key=lambda record: record.review is None):
        if seen.repeats(record):
            left_out.append((record, "duplicate"))
        elif not record.review and record.digest in rejected:
            left_out.append((record, "duplicate of a rejected image"))
        elif not record.review and any_reviewed:
            left_out.append((record, "a reviewed image takes its place"))
        else:
            distinct.append(record)
    if not distinct:
        return None
    distinct.sort(key=lambda record: record.measurements[name].value)
    values = np.array([record.measurements[name].value for record in distinct])
    chosen = (
        _longest_group(values, fits_head) if name == "FL" else _majority(values, AGREEMENT[name])
    )
    why = "outlier" if chosen else "no majority"
    left_out += [(record, why) for index, record in enumerate(distinct) if index not in chosen]
    return Consensus(name, tuple(distinct[index] for index in chosen), tuple(left_out))


class _Seen:
    """Spots the same pixels, or calipers that coincide, as they do on a copy saved again."""

    def __init__(self) -> None:
        self._digests: set[object] = set()
        self._by_centre: dict[object, list[np.ndarray]] = defaultdict(list)

    def repeats(self, record: Record) -> bool:
        scale, points = record.scale.mm_per_px, np.array(record.calipers)
        x, y = points.mean(0).round().tolist()
        nearby = (
            other
            for dx, dy in product((-1, 0, 1), repeat=2)
            for other in self._by_centre.get((scale, x + dx, y + dy), ())
        )
        if (scale, record.digest) in self._digests or any(
            np.abs(points[:, None] - other).max(2).min(1).max() < SAME_CALIPERS_PX
            for other in nearby
        ):
            return True
        self._digests.add((scale, record.digest or id(record)))
        self._by_centre[scale, x, y].append(points)
        return False


def _groups(values: np.ndarray, tolerance: float) -> list[range]:
    """For each of the sorted values, it and those below that agree with it."""
    starts = np.searchsorted(values, values / (1 + tolerance))
    return [range(start, top + 1) for top, start in enumerate(starts)]


def _majority(values: np.ndarray, tolerance: float) -> range:
    best = max(
        _groups(values, tolerance),
        key=lambda group: (len(group), values[group[0]] - values[group[-1]]),
    )
    return best if 2 * len(best) > len(values) else range(0)


def _longest_group(values: np.ndarray, fits_head: Callable[[float], bool] | None) -> range:
    """The femur is the longest bone that passes for one. A lone long value needs the head's support."""
    groups = _groups(values, AGREEMENT["FL"])
    # A stray long value can pair off with the top of a group; the larger group it overlaps wins.
    sizes = np.array([len(group) for group in groups])
    groups = [
        groups[g.stop - 1 - int(sizes[(g.start + g.stop - 1) // 2 : g.stop][::-1].argmax())]
        for g in reversed(groups)
    ]
    repeated = [group for group in groups if len(group) > 1 or len(values) == 1]
    if fits_head:
        fitting = [
            group for group in repeated + groups if fits_head(float(np.median(values[group])))
        ]
        repeated = fitting + repeated + groups
    chosen = next(iter(repeated), range(0))
    if not chosen:
        return chosen
    # Longer bones, and far shorter ones, are not this fetus's. Many of them mean a mixed folder.
    strangers = (
        len(values) - chosen.stop + int((values < SHORTEST_BONE * values[chosen.start]).sum())
    )
    return chosen if strangers <= max(len(chosen) - 1, 1) else range(0)
