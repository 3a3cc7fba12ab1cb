"""What an exam's images show of how they were taken."""

from collections import defaultdict
from dataclasses import dataclass
from math import atan2, degrees

import numpy as np

from fetometry.anatomy.calipers import Calipers
from fetometry.anatomy.catalogue import ABDOMEN, FEMUR, HEAD
from fetometry.biometry.record import Record
from fetometry.exams.exam import Exam

PLANES = HEAD.name, ABDOMEN.name, FEMUR.name
# Before this, an exam is for the crown-rump length and needs none of the three.
FIRST_BIOMETRY_DAYS = 14 * 7


@dataclass(frozen=True)
class Technique:
    """By structure, how much of the picture each measured image fills, from 0 to 1.

    `femur_angles` are in degrees from the picture's vertical, so 90 lies across the middle beam.
    """

    fills: dict[str, list[float]]
    femur_angles: list[float]

    @property
    def is_complete(self) -> bool:
        return all(plane in self.fills for plane in PLANES)


def technique_of(exam: Exam) -> Technique | None:
    """None for an exam with no images, or one too early for the three planes."""
    by_size = (fetus.age.days for fetus in exam.fetuses if fetus.age)
    age_days = exam.age_by_dates_days or max(by_size, default=None)
    if not exam.visit.records or (age_days and age_days < FIRST_BIOMETRY_DAYS):
        return None
    fills = defaultdict(list)
    angles = []
    for record in exam.visit.records:
        for name, calipers in record.calipers.items():
            if name in PLANES and record.echo_box:
                fills[name].append(_fill(calipers, record))
            if name == FEMUR.name:
                across, down = np.abs(calipers.points[1] - calipers.points[0])
                angles.append(degrees(atan2(across, down * record.aspect)))
    return Technique(dict(fills), angles)


def _fill(calipers: Calipers, record: Record) -> float:
    """The share of the field's width or of its height, whichever would run out first on zooming."""
    left, top, right, bottom = record.echo_box or ()
    across, down = np.ptp(calipers.outline(24), axis=0).tolist()
    return min(max(across / (right - left), down / (bottom - top)), 1.0)
