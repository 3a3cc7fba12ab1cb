"""Choosing the one frame that stands for a cine loop."""

import hashlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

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

_BLANK, _DECLINED, _MEASURED = range(3)
type _Outcome = tuple[int, View | None]


@dataclass(frozen=True)
class Sampled:
    """A frame to judge, and those round it that are passed over unless it turns out the best."""

    scan: Scan
    neighbours: tuple[Scan, ...] = ()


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


class Loop:
    """One panel through its frames: how often each outcome came, and its best record."""

    def __init__(self) -> None:
        self._counts: Counter[_Outcome] = Counter()
        self._best: dict[_Outcome, Record] = {}
        self._neighbours: dict[_Outcome, tuple[Scan, ...]] = {}
        self._digest = hashlib.sha256()

    def see(self, grey: np.ndarray) -> None:
        """Every frame goes into the digest, whether it is judged or not."""
        self._digest.update(grey[::DIGEST_ROW_STEP].tobytes())

    @property
    def digest(self) -> str:
        return self._digest.hexdigest()[:DIGEST_LENGTH]

    def add(self, record: Record, neighbours: tuple[Scan, ...] = ()) -> None:
        outcome = _rank(record), record.view
        self._counts[outcome] += 1
        best = self._best.get(outcome)
        if best is None or record.relative_half_width < best.relative_half_width:
            self._best[outcome] = record
            self._neighbours[outcome] = neighbours if record.measurements else ()

    @property
    def worth_judging(self) -> list[Scan]:
        """The frames beside each measured view's best."""
        by_frame = {scan.frame: scan for each in self._neighbours.values() for scan in each}
        return list(by_frame.values())

    def best(self) -> Record:
        """The surest frame of the view that was measured most often."""
        outcome = max(self._counts, key=lambda each: (each[0], self._counts[each]))
        record = replace(self._best[outcome], digest=self.digest)
        pictures = self._counts.total() - self._counts[_BLANK, View.OTHER]
        needed = min(MIN_FRAMES, MIN_FRAME_SHARE * pictures)
        if record.measurements and self._counts[outcome] < needed:
            return record.declined(Reason.FEW_FRAMES, view=record.view)
        return record


def digests_of(frames: Iterable[Scan]) -> dict[int, str]:
    """Return the digest that each panel's record would have, without judging any frame."""
    loops: dict[int, Loop] = defaultdict(Loop)
    for scan in frames:
        for number, panel in enumerate(scan.panels):
            loops[number].see(panel.cut(scan.pixels))
    return {number: loop.digest for number, loop in loops.items()}


def _rank(record: Record) -> int:
    if record.measurements:
        return _MEASURED
    return _DECLINED if record.shows_ultrasound else _BLANK
