"""Choosing the frames that stand for a cine loop: one for each view that is measured in it."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from statistics import median

import cv2
import numpy as np

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.views import View
from fetometry.biometry.record import Record
from fetometry.reasons import Reason
from fetometry.scans.scan import Scan

# Among hundreds of frames, one or two can pass for a standard plane by chance.
MIN_FRAMES = 3
MIN_FRAME_SHARE = 0.1
# A longer loop is first judged on one frame in MIN_FRAMES, which any run of that many includes.
SHORT_LOOP_FRAMES = 30
THUMBNAIL_SIZE = 12, 8
# In grey levels, on the thumbnails of two frames.
MIN_CUT_CHANGE = 8
# Stored decisions name a picture by its digest, so what goes into one must never change.
DIGEST_ROW_STEP = 7
DIGEST_LENGTH = 20
# A view's best frames are the few whose intervals are within this factor of the narrowest.
BEST_FRAMES = 5
MAX_WIDTH_RATIO = 1.15


@dataclass(frozen=True)
class Sampled:
    """A frame to judge, and those round it that are passed over unless it turns out the best."""

    scan: Scan
    neighbours: tuple[Scan, ...] = ()


@dataclass(frozen=True)
class Judged:
    """One picture's record. `is_recognised` is False where the network saw another view in it."""

    record: Record
    is_recognised: bool = True


def sampled(frames: Iterable[Scan]) -> Iterator[Sampled]:
    """Of a long loop, every third frame, and each that is quite unlike the one before it."""
    reach = MIN_FRAMES - 1
    recent: deque[tuple[Scan, bool]] = deque(maxlen=2 * reach + 1)
    before = None

    def around(place: int) -> Iterator[Sampled]:
        scan, is_judged = recent[place]
        if is_judged:
            near = list(recent)[max(place - reach, 0) :]
            yield Sampled(scan, tuple(each for each, is_too in near if not is_too))

    for scan in frames:
        if scan.frame_count <= SHORT_LOOP_FRAMES:
            yield Sampled(scan)
            continue
        thumbnail = cv2.resize(scan.pixels[::4, ::4], THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
        is_cut = before is None or cv2.absdiff(thumbnail, before).mean() > MIN_CUT_CHANGE
        before = thumbnail
        recent.append((scan, bool(is_cut) or scan.frame % MIN_FRAMES == 0))
        if len(recent) > reach:
            yield from around(len(recent) - 1 - reach)
    for place in range(max(len(recent) - reach, 0), len(recent)):
        yield from around(place)


class _Rank(IntEnum):
    BLANK = 0
    DECLINED = 1
    # Measured as the view that the user stated, though the network saw another.
    FORCED = 2
    MEASURED = 3


class _Candidates:
    """The frames with one outcome: their number, their first values, and the best few records."""

    def __init__(self) -> None:
        self.count = 0
        self.neighbours: tuple[Scan, ...] = ()
        self._values: list[float] = []
        self._surest: list[Record] = []

    def add(self, record: Record, neighbours: tuple[Scan, ...]) -> None:
        self.count += 1
        ranked = sorted([*self._surest, record], key=lambda each: each.relative_half_width)
        self._surest = ranked[:BEST_FRAMES]
        if record.measurements:
            self._values.append(_first_value(record))
            if ranked[0] is record:
                self.neighbours = neighbours

    def best(self) -> Record:
        """Of the best frames, the one with the middle value, so that no lone outlier is taken."""
        surest = self._surest[0]
        widest = MAX_WIDTH_RATIO * surest.relative_half_width
        records = [each for each in self._surest if each.relative_half_width <= widest]
        if len(records) < MIN_FRAMES or not surest.measurements:
            return surest
        middle = median(map(_first_value, records))
        return min(records, key=lambda each: abs(_first_value(each) - middle))

    def agreeing_count(self) -> int:
        """How many frames gave the best one's value, as nearly as repeats do."""
        best = self.best()
        agreement = MEASURES[next(iter(best.measurements))].agreement or 0
        return sum(abs(value / _first_value(best) - 1) <= agreement for value in self._values)


class Loop:
    """One panel through its frames."""

    def __init__(self) -> None:
        self._outcomes: dict[tuple[_Rank, View | None], _Candidates] = defaultdict(_Candidates)
        self._digest = hashlib.sha256()

    def see(self, grey: np.ndarray) -> None:
        """Every frame goes into the digest, whether it is judged or not."""
        self._digest.update(grey[::DIGEST_ROW_STEP].tobytes())

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()[:DIGEST_LENGTH]

    def add(self, judged: Judged, neighbours: tuple[Scan, ...] = ()) -> None:
        self._outcomes[_rank(judged), judged.record.view].add(judged.record, neighbours)

    @property
    def worth_judging(self) -> list[Scan]:
        """The frames beside each measured view's surest."""
        scans = (scan for each in self._outcomes.values() for scan in each.neighbours)
        return list({scan.frame: scan for scan in scans}.values())

    def records(self) -> list[Record]:
        """One for each view that was measured, the commonest first; or else one that says why not."""
        top_rank = max(rank for rank, _ in self._outcomes)
        of_top_rank = [each for (rank, _), each in self._outcomes.items() if rank == top_rank]
        commonest, *others = sorted(of_top_rank, key=lambda each: -each.count)
        records = [commonest.best()]
        if top_rank >= _Rank.FORCED:
            shown = (each for (rank, _), each in self._outcomes.items() if rank != _Rank.BLANK)
            needed = min(MIN_FRAMES, MIN_FRAME_SHARE * sum(each.count for each in shown))
            if commonest.count < needed:
                records = [records[0].declined(Reason.FEW_FRAMES, view=records[0].view)]
            # The probe crosses much on its way between planes, so a further view must repeat its value.
            records += [each.best() for each in others if each.agreeing_count() >= needed]
        if len(records) == 1:
            return [replace(records[0], digest=self.digest)]
        planes = tuple(record.view for record in records if record.view)
        return [
            replace(record, digest=self.digest, plane=record.view, planes=planes)
            for record in records
        ]


def digests_of(frames: Iterable[Scan]) -> dict[int, str]:
    """Return the digest that each panel's records would have, without judging any frame."""
    loops: dict[int, Loop] = defaultdict(Loop)
    for scan in frames:
        for number, panel in enumerate(scan.panels):
            loops[number].see(panel.cut(scan.pixels))
    return {number: loop.digest for number, loop in loops.items()}


def _first_value(record: Record) -> float:
    return next(iter(record.measurements.values())).value


def _rank(judged: Judged) -> _Rank:
    if judged.record.measurements:
        return _Rank.MEASURED if judged.is_recognised else _Rank.FORCED
    return _Rank.DECLINED if judged.record.shows_ultrasound else _Rank.BLANK
