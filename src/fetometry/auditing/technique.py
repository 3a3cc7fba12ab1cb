"""What an exam's images show of how they were taken."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import atan2, degrees

import numpy as np

from fetometry.anatomy.calipers import Calipers
from fetometry.anatomy.catalogue import ABDOMEN, FEMUR, HEAD
from fetometry.auditing.settings import Setting, TabledExam, setting_of_image, spelled
from fetometry.biometry.record import Record

PLANES = HEAD.name, ABDOMEN.name, FEMUR.name
# Before this, an exam is for the crown-rump length and needs none of the three.
FIRST_BIOMETRY_DAYS = 14 * 7


@dataclass(frozen=True)
class Technique:
    """By structure, how much of the picture each measured image fills, from 0 to 1.

    `femur_angles` are in degrees from the picture's vertical, so 90 lies across the middle beam.
    `is_complete` is of all the woman's images in the exam, and None where those are not known.
    """

    fills: dict[str, list[float]]
    femur_angles: list[float]
    is_complete: bool | None


@dataclass(frozen=True)
class Sitting:
    """An exam, or the part of a folder that the table gives to one woman, operator and scanner.

    It has no `technique` without images, or when it is too early for the three planes.
    """

    setting: Setting
    technique: Technique | None


def sittings_of(tabled: TabledExam, setting: Setting) -> list[Sitting]:
    """Return them for an exam, whose own `setting` this is."""
    exam = tabled.exam
    parts = defaultdict(list)
    for record in exam.visit.records:
        own = setting_of_image(tabled, setting, record)
        # In a folder of many women, an image that the table does not list is no one's.
        if not tabled.has_many_women or record.image_code in tabled.image_rows:
            key = own.pregnancy, spelled(own.operator or ""), spelled(own.scanner or "")
            parts[key].append((own, record))
    by_size = (fetus.age.days for fetus in exam.fetuses if fetus.age)
    age_days = exam.age_by_dates_days or max(by_size, default=None)
    is_early = age_days and age_days < FIRST_BIOMETRY_DAYS and not tabled.has_many_women
    planes: dict[str, set[str]] = defaultdict(set)
    for (pregnancy, *_), part in parts.items():
        planes[pregnancy].update(name for _, record in part for name in record.calipers)
    sittings = []
    for part in parts.values():
        settings, records = zip(*part, strict=True)
        own = settings[0]
        is_complete = planes[own.pregnancy].issuperset(PLANES) if own.is_woman_known else None
        sittings.append(Sitting(own, None if is_early else _technique_of(records, is_complete)))
    return sittings or [Sitting(setting, None)]


def _technique_of(records: Iterable[Record], is_complete: bool | None) -> Technique:
    fills = defaultdict(list)
    angles = []
    for record in records:
        for name, calipers in record.calipers.items():
            if name in PLANES and record.echo_box:
                fills[name].append(_fill(calipers, record))
            if name == FEMUR.name:
                across, down = np.abs(calipers.points[1] - calipers.points[0])
                angles.append(degrees(atan2(across, down * record.aspect)))
    return Technique(dict(fills), angles, is_complete)


def _fill(calipers: Calipers, record: Record) -> float:
    """The share of the field's width or of its height, whichever would run out first on zooming."""
    left, top, right, bottom = record.echo_box or ()
    across, down = np.ptp(calipers.outline(24), axis=0).tolist()
    return min(max(across / (right - left), down / (bottom - top)), 1.0)
