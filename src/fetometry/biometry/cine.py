"""Choosing the one frame that stands for a cine loop."""

import hashlib
from collections import Counter
from dataclasses import replace

import numpy as np

from fetometry.anatomy.views import View
from fetometry.biometry.record import Record
from fetometry.reasons import Reason

# Among hundreds of frames, one or two can pass for a standard plane by chance.
MIN_FRAMES = 3
MIN_FRAME_SHARE = 0.1
# Stored decisions name a picture by its digest, so what goes into one must never change.
DIGEST_ROW_STEP = 7
DIGEST_LENGTH = 20

_BLANK, _DECLINED, _MEASURED = range(3)
_Outcome = tuple[int, View | None]


class Loop:
    """One panel through its frames: how often each outcome came, and its best record."""

    def __init__(self) -> None:
        self._counts: Counter[_Outcome] = Counter()
        self._best: dict[_Outcome, Record] = {}
        self._digest = hashlib.sha256()

    def add(self, record: Record, grey: np.ndarray) -> None:
        self._digest.update(grey[::DIGEST_ROW_STEP].tobytes())
        outcome = _rank(record), record.view
        self._counts[outcome] += 1
        best = self._best.setdefault(outcome, record)
        if record.relative_half_width < best.relative_half_width:
            self._best[outcome] = record

    def best(self) -> Record:
        """The surest frame of the view that was measured most often."""
        outcome = max(self._counts, key=lambda each: (each[0], self._counts[each]))
        record = replace(self._best[outcome], digest=self._digest.hexdigest()[:DIGEST_LENGTH])
        pictures = self._counts.total() - self._counts[_BLANK, View.OTHER]
        needed = min(MIN_FRAMES, MIN_FRAME_SHARE * pictures)
        if record.measurements and self._counts[outcome] < needed:
            return record.declined(Reason.FEW_FRAMES, view=record.view)
        return record


def _rank(record: Record) -> int:
    if record.measurements:
        return _MEASURED
    return _DECLINED if record.shows_ultrasound else _BLANK
