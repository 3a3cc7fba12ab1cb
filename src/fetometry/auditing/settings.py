"""Who took each exam or image, on what and of whom: by the files, and by the reference table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fetometry.biometry.record import Record
from fetometry.exams.exam import Exam

# A folder of plain images with more rows of one measure than this holds many patients.
MAX_REPEATS = 6


@dataclass(frozen=True)
class ReferenceRow:
    """A department's own sizes. `pregnancy` is a label that holds within its table only."""

    sizes_mm: dict[str, float]
    operator: str | None = None
    scanner: str | None = None
    pregnancy: str | None = None


@dataclass(frozen=True)
class Setting:
    """`age_days` is by dates that do not rest on this scan.

    Where the woman is not known, `pregnancy` is the image's own code.
    """

    exam_code: str
    pregnancy: str
    operator: str | None = None
    scanner: str | None = None
    month: str | None = None
    age_days: int | None = None
    is_woman_known: bool = True


@dataclass(frozen=True)
class TabledExam:
    """An exam with the table's rows for it, and by image code those for its files."""

    exam: Exam
    rows: Sequence[ReferenceRow]
    image_rows: Mapping[str, Sequence[ReferenceRow]]

    @cached_property
    def file_rows(self) -> list[ReferenceRow]:
        return [row for rows in self.image_rows.values() for row in rows]

    @cached_property
    def labels(self) -> set[str]:
        """The pregnancies that its rows name."""
        return {row.pregnancy for row in (*self.rows, *self.file_rows) if row.pregnancy}

    @cached_property
    def has_many_women(self) -> bool:
        if any(record.header.study_uid for record in self.exam.visit.records):
            return False
        repeats = Counter(
            name
            for rows in self.image_rows.values()
            for name in {name for row in rows if not row.pregnancy for name in row.sizes_mm}
        )
        return len(self.labels) > 1 or max(repeats.values(), default=0) > MAX_REPEATS


def pregnancies_of(exams: Sequence[TabledExam]) -> dict[str, str]:
    """Return what to call each pregnancy of one patient, by the code of each of its exams.

    A label in the table joins visits that the files do not, and needs to be on only one row.
    It never joins two pregnancies that the files tell apart, as a woman's ID would.
    """
    visits: dict[str, list[TabledExam]] = {}
    for each in exams:
        visits.setdefault(each.exam.pregnancy_code or each.exam.code, []).append(each)
    names: dict[str, str] = {}
    for code, own in visits.items():
        label = min((label for each in own for label in each.labels), default=code)
        name = code if label in names.values() else label
        names |= {each.exam.code: name for each in own}
    return names


def setting_of_exam(tabled: TabledExam, pregnancy: str) -> Setting:
    """The table has the last word, and whoever signed the report the next."""
    exam = tabled.exam
    visit = exam.visit
    signed = visit.scanner_report.header.operator if visit.scanner_report else None
    operator = _stated(tabled.rows, "operator") or _agreed(tabled.file_rows, "operator")
    scanner = _stated(tabled.rows, "scanner") or _agreed(tabled.file_rows, "scanner")
    return Setting(
        exam.code,
        pregnancy,
        operator or signed or visit.most_stated("operator"),
        scanner or visit.most_stated("scanner"),
        None if visit.scan_date is None else f"{visit.scan_date:%Y-%m}",
        None if exam.dates_its_pregnancy or tabled.has_many_women else exam.age_by_dates_days,
    )


def setting_of_image(tabled: TabledExam, whole: Setting, record: Record) -> Setting:
    """Return the exam's setting `whole`, but for what the image's own rows say."""
    rows = tabled.image_rows.get(str(record.image_code), ())
    if not (rows or tabled.has_many_women):
        return whole
    if tabled.has_many_women:
        # What other women's rows agree on says nothing of this image.
        label = _stated(rows, "pregnancy")
        whole = replace(
            whole,
            pregnancy=label or str(record.image_code),
            is_woman_known=bool(label),
            operator=_stated(tabled.rows, "operator") or record.header.operator,
            scanner=_stated(tabled.rows, "scanner") or record.header.scanner,
        )
    return replace(
        whole,
        operator=_stated(rows, "operator") or whole.operator,
        scanner=_stated(rows, "scanner") or whole.scanner,
    )


def _stated(rows: Iterable[ReferenceRow], name: str) -> str | None:
    return min(filter(None, (getattr(row, name) for row in rows)), default=None)


def _agreed(rows: Sequence[ReferenceRow], name: str) -> str | None:
    stated = {spelled(value) for row in rows if (value := getattr(row, name))}
    return _stated(rows, name) if len(stated) == 1 else None


def spelled(name: str) -> str:
    """Return a name without the case, spaces and punctuation that typing changes."""
    return "".join(filter(str.isalnum, name.casefold()))
