"""From a run's files to its exams, each among the other visits of its patient."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from fetometry.biometry.record import Record, Status
from fetometry.errors import UsageError
from fetometry.exams.exam import Exam
from fetometry.exams.pregnancy import follow
from fetometry.exams.supplied import Supplied
from fetometry.exams.visit import Visit
from fetometry.formulas.charts import ChartSet
from fetometry.pipeline.dates_table import DatedExam, DatesTable
from fetometry.pipeline.outcomes import Outcome
from fetometry.store.store import Store
from fetometry.store.visits import Selection
from fetometry.tables.matching import ExamKey


@dataclass
class ExamFiles:
    """The ids of a run's images in one exam. `key` is None where every file failed."""

    images: list[int] = field(default_factory=list)
    key: ExamKey | None = None
    scan_date: str | None = None


@dataclass(frozen=True)
class StoredExam:
    """`paths` are by image code, and None's is the scanner's report."""

    exam: Exam
    selection: Selection
    paths: dict[str | None, Path]


def group_exams(outcomes: Iterable[Outcome]) -> dict[int, ExamFiles]:
    """By exam id. A file that failed joins no exam unless its folder is one."""
    exams: dict[int, ExamFiles] = defaultdict(ExamFiles)
    for outcome in outcomes:
        if outcome.image is None or outcome.exam is None:
            continue
        files = exams[outcome.exam]
        files.images.append(outcome.image)
        source = outcome.worksheet or outcome.records[0]
        if files.key is None and getattr(source, "status", None) != Status.FAILED:
            header = source.header
            files.key = ExamKey(header.study_uid, header.accession, outcome.input.path.parent)
            files.scan_date = header.scan_date
    return {exam: files for exam, files in exams.items() if files.key}


def supplied_for(
    store: Store, exams: dict[int, ExamFiles], typed: Supplied, table: DatesTable | None
) -> list[Supplied]:
    """For each exam, what this call gives, and then what was typed in review."""
    if len(exams) > 1 and typed != Supplied():
        raise UsageError(
            f"Dates and --crl-mm apply to one exam, and there are {len(exams)}; "
            "name one, or use --dates FILE."
        )
    given = [typed] * len(exams) if table is None else _from_table(store, exams, typed, table)
    with store.database.reading():
        return [
            each.over(store.visits.typed(exam)) for exam, each in zip(exams, given, strict=True)
        ]


def _from_table(
    store: Store, exams: dict[int, ExamFiles], typed: Supplied, table: DatesTable
) -> list[Supplied]:
    dated = [
        DatedExam(
            files.key, store.visits.patient_id(exam), _day(files.scan_date) or typed.scan_date
        )
        for exam, files in exams.items()
        if files.key
    ]
    return [each.over(typed) for each in table.for_exams(dated, store.pseudonyms.of_id)]


def _day(iso_date: str | None) -> date | None:
    return None if iso_date is None else date.fromisoformat(iso_date)


class Patients:
    """The exams of `selections`, with every other that has been reported for the same patients."""

    def __init__(self, store: Store, selections: dict[int, Selection]) -> None:
        self._store = store
        self._selections = selections
        by_link: dict[str, list[int]] = defaultdict(list)
        with store.database.reading():
            for exam, selection in selections.items():
                by_link[store.visits.link(exam, selection.supplied)].append(exam)
            self._groups = [
                group
                for link, exams in by_link.items()
                for group in self._by_name(sorted({*exams, *store.visits.linked(link)}))
                if not selections.keys().isdisjoint(group)
            ]

    def _by_name(self, exams: list[int]) -> list[list[int]]:
        """One ID under two names may be two women. Files with no name join only where it is one."""
        by_name = defaultdict(list)
        for exam in exams:
            by_name[self._store.visits.patient_name(exam)].append(exam)
        return [exams] if len(by_name.keys() - {""}) < 2 else list(by_name.values())

    @property
    def exam_count(self) -> int:
        return sum(map(len, self._groups))

    def exams(self, chart_set: ChartSet, replacing: Record | None = None) -> Iterator[StoredExam]:
        """A patient at a time, so that only her records are in memory.

        `replacing` stands in for the stored record with its image code.
        """
        visits = self._store.visits
        for group in self._groups:
            selections = {
                exam: self._selections.get(exam) or visits.selection(exam) or Selection([])
                for exam in group
            }
            loaded = {exam: visits.load(exam, selection) for exam, selection in selections.items()}
            found = [_with(visit, replacing) for visit, _ in loaded.values()]
            for exam in follow(found, chart_set):
                number = exam.visit.number
                yield StoredExam(exam, selections[number], loaded[number][1])


def _with(visit: Visit, record: Record | None) -> Visit:
    if record is None:
        return visit
    records = (record if each.image_code == record.image_code else each for each in visit.records)
    return replace(visit, records=tuple(records))
