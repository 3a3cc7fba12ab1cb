"""Each size that the department gave, beside ours for the same exam or image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from fetometry.anatomy.calipers import Calipers, calipers_through
from fetometry.anatomy.catalogue import REFERENCED
from fetometry.auditing.settings import ReferenceRow, Setting, TabledExam, setting_of_image
from fetometry.biometry.measurements import Origin
from fetometry.biometry.record import Record, Verdict
from fetometry.exams.consensus import Size
from fetometry.exams.sizes import Sizes, sizes_of


class Source(StrEnum):
    TABLE = "the reference table"
    SCANNER = "scanners' reports"
    REVIEWER = "reviewers' corrections"


class Ours(NamedTuple):
    """The automatic value, and an image that it came from. `half_width` is a share of the value."""

    value_mm: float
    half_width: float
    record: Record


@dataclass(frozen=True)
class Reading:
    """`inner_mm` is a BPD as it was given, where `reference_mm` has been made outer to outer."""

    setting: Setting
    measure: str
    reference_mm: float
    source: Source
    inner_mm: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Pair(Reading):
    """A reading of something that we measured too."""

    ours: Ours

    @property
    def mean_mm(self) -> float:
        return (self.reference_mm + self.ours.value_mm) / 2

    @property
    def difference(self) -> float:
        """The reference less ours, in percent of their mean."""
        return 100 * (self.reference_mm - self.ours.value_mm) / self.mean_mm

    @property
    def ratio(self) -> float:
        return self.reference_mm / self.ours.value_mm

    @property
    def reference_calipers(self) -> Calipers:
        """Our calipers on that image, grown or shrunk to the reference's size."""
        found = self.ours.record.measurements[self.measure]
        return calipers_through(found.points).enlarged(self.reference_mm / found.value)

    @property
    def is_covered(self) -> bool:
        return abs(self.ratio - 1) <= self.ours.half_width


def readings_of(tabled: TabledExam, setting: Setting) -> list[Reading]:
    """For each measure, from the first that gives it: the table, the scanner's report, reviewers."""
    exam = tabled.exam
    automatic = list(map(_as_found, exam.visit.records))
    readings = list(_of_images(tabled, setting, automatic))
    is_reviewed = any(record.review for record in exam.visit.records)
    first = exam.fetuses[0]
    sizes = sizes_of(automatic, exam.age_by_dates_days) if is_reviewed else first.sizes
    for_exam = {Source.TABLE: _mean_sizes(tabled.rows), Source.SCANNER: first.sonographer_mm}
    # An exam's one value cannot be set beside the images of several fetuses.
    for source, references in () if exam.visit.is_multiple else for_exam.items():
        given = {reading.measure for reading in readings}
        for name in REFERENCED:
            if name in references and name not in given:
                ours = _of_exam(sizes, name)
                readings.append(_reading(setting, name, references[name], source, ours))
    given = {reading.measure for reading in readings}
    return readings + [each for each in _corrections(tabled, setting) if each.measure not in given]


def _reading(setting: Setting, name: str, mm: float, source: Source, ours: Ours | None) -> Reading:
    return Pair(setting, name, mm, source, ours) if ours else Reading(setting, name, mm, source)


def _as_found(record: Record) -> Record:
    """With the automatic calipers. A rejected image stays out, as it may be of the wrong plane."""
    if record.review != Verdict.CORRECTED:
        return record
    by_hand = {name for name in record.measurements if record.origin_of(name) == Origin.REVIEWER}
    found = {name: each for name, each in (record.automatic or {}).items() if name in by_hand}
    kept = {name: each for name, each in record.measurements.items() if name not in by_hand}
    return replace(record, measurements=kept | found)


def _mean_sizes(rows: Sequence[ReferenceRow]) -> dict[str, float]:
    repeats = defaultdict(list)
    for row in rows:
        for name, size in row.sizes_mm.items():
            repeats[name].append(size)
    return {name: fmean(sizes) for name, sizes in repeats.items()}


def _of_exam(sizes: Sizes, name: str) -> Ours | None:
    size: Size | None = sizes.get(name)
    if size is None or size.value_mm is None or size.interval_mm is None or size.in_doubt:
        return None
    return Ours(
        size.value_mm, size.interval_mm[1] / size.value_mm - 1, size.used[len(size.used) // 2]
    )


def _of_image(record: Record, name: str) -> Ours | None:
    found = record.measurements.get(name)
    if found is None or found.unit != "mm" or found.relative_half_width is None:
        return None
    return Ours(found.value, found.relative_half_width, record)


def _of_images(tabled: TabledExam, setting: Setting, records: list[Record]) -> Iterator[Reading]:
    for record in records:
        if rows := tabled.image_rows.get(str(record.image_code)):
            own = setting_of_image(tabled, setting, record)
            for name, reference in _mean_sizes(rows).items():
                yield _reading(own, name, reference, Source.TABLE, _of_image(record, name))


def _corrections(tabled: TabledExam, setting: Setting) -> Iterator[Reading]:
    """Calipers that were accepted unmoved are our own, and would only flatter us."""
    for record in tabled.exam.visit.records:
        for name, placed in record.measurements.items() if record.review else ():
            ours = _of_image(_as_found(record), name)
            if ours and name in REFERENCED and record.origin_of(name) == Origin.REVIEWER:
                own = setting_of_image(tabled, setting, record)
                yield Pair(own, name, placed.value, Source.REVIEWER, ours)
