"""Each size that the department gave, beside ours for the same exam or image."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import fmean
from typing import NamedTuple

from fetometry.biometry.measurements import Origin
from fetometry.biometry.record import Record, Verdict
from fetometry.exams.consensus import Size
from fetometry.exams.exam import Exam
from fetometry.exams.sizes import Sizes, sizes_of

# A folder of plain images with more rows of one measure than this holds many patients.
MAX_REPEATS = 6
REFERENCED = "HC", "BPD", "OFD", "AC", "FL"


@dataclass(frozen=True)
class ReferenceRow:
    """A department's own sizes. `pregnancy` is a label that holds within its table only."""

    sizes_mm: dict[str, float]
    operator: str | None = None
    scanner: str | None = None
    pregnancy: str | None = None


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
class Setting:
    """`age_days` is by dates that do not rest on this scan."""

    exam_code: str
    pregnancy: str
    operator: str | None = None
    scanner: str | None = None
    month: str | None = None
    age_days: int | None = None


@dataclass(frozen=True)
class Reading:
    setting: Setting
    measure: str
    reference_mm: float
    source: Source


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
    def is_covered(self) -> bool:
        return abs(self.reference_mm / self.ours.value_mm - 1) <= self.ours.half_width


def setting_of(exam: Exam, rows: Sequence[ReferenceRow] = ()) -> Setting:
    """The table has the last word, and whoever signed the report the next."""
    visit = exam.visit
    signed = visit.scanner_report.header.operator if visit.scanner_report else None
    setting = Setting(
        exam.code,
        exam.pregnancy_code or exam.code,
        signed or visit.most_stated("operator"),
        visit.most_stated("scanner"),
        None if visit.scan_date is None else f"{visit.scan_date:%Y-%m}",
        None if exam.dates_its_pregnancy else exam.age_by_dates_days,
    )
    return _overruled(setting, rows)


def _overruled(setting: Setting, rows: Sequence[ReferenceRow]) -> Setting:
    for row in rows:
        setting = replace(
            setting,
            operator=row.operator or setting.operator,
            scanner=row.scanner or setting.scanner,
            pregnancy=row.pregnancy or setting.pregnancy,
        )
    return setting


def readings_of(
    exam: Exam, exam_rows: Sequence[ReferenceRow], image_rows: Mapping[str, Sequence[ReferenceRow]]
) -> list[Reading]:
    """For each measure, from the first that gives it: the table, the scanner's report, reviewers.

    `image_rows` are by image code.
    """
    setting = setting_of(exam, exam_rows)
    automatic = list(map(_as_found, exam.visit.records))
    readings = list(_of_images(setting, automatic, image_rows))
    is_reviewed = any(record.review for record in exam.visit.records)
    first = exam.fetuses[0]
    sizes = sizes_of(automatic, exam.age_by_dates_days) if is_reviewed else first.sizes
    for_exam = {Source.TABLE: _mean_sizes(exam_rows), Source.SCANNER: first.sonographer_mm}
    # An exam's one value cannot be set beside the images of several fetuses.
    for source, references in () if exam.visit.is_multiple else for_exam.items():
        given = {reading.measure for reading in readings}
        for name in REFERENCED:
            if name in references and name not in given:
                ours = _of_exam(sizes, name)
                readings.append(_reading(setting, name, references[name], source, ours))
    given = {reading.measure for reading in readings}
    return readings + [each for each in _corrections(setting, exam) if each.measure not in given]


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


def _of_images(
    setting: Setting, records: list[Record], image_rows: Mapping[str, Sequence[ReferenceRow]]
) -> Iterator[Reading]:
    named = [
        (each, image_rows[code]) for each in records if (code := str(each.image_code)) in image_rows
    ]
    for name in REFERENCED:
        giving = [(record, rows) for record, rows in named if name in _mean_sizes(rows)]
        for record, rows in giving:
            own = setting
            if len(giving) > MAX_REPEATS and not record.header.study_uid:
                own = replace(setting, pregnancy=str(record.image_code), age_days=None)
            reference = _mean_sizes(rows)[name]
            ours = _of_image(record, name)
            yield _reading(_overruled(own, rows), name, reference, Source.TABLE, ours)


def _corrections(setting: Setting, exam: Exam) -> Iterator[Reading]:
    """Calipers that were accepted unmoved are our own, and would only flatter us."""
    for record in exam.visit.records:
        for name, placed in record.measurements.items() if record.review else ():
            ours = _of_image(_as_found(record), name)
            if ours and name in REFERENCED and record.origin_of(name) == Origin.REVIEWER:
                yield Pair(setting, name, placed.value, Source.REVIEWER, ours)
