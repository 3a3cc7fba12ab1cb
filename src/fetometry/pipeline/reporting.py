"""Turning a results folder's records into a report for each exam."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fetometry.biometry.record import Record
from fetometry.errors import UnreadableError, UsageError
from fetometry.export.exam_table import exam_row
from fetometry.export.overlay import overlay
from fetometry.export.report import embedded, render_report
from fetometry.export.table import Row, csv_file
from fetometry.files import write_whole
from fetometry.obstetrics.dates import Dates, DatesTable
from fetometry.obstetrics.exam import ChartSet, Exam, summarise
from fetometry.pipeline.inputs import Input
from fetometry.pipeline.measuring import Outcome
from fetometry.pipeline.runner import run
from fetometry.pipeline.workers import Workers
from fetometry.results.decisions import Decisions
from fetometry.results.folder import locked
from fetometry.results.store import Store
from fetometry.scans.reader import read
from fetometry.scans.scan import Header

# A folder with more measured images than this is an archive, not an exam.
MAX_PICTURES = 200


@dataclass(frozen=True)
class ExamFiles:
    header: Header
    inputs: list[Input]


@dataclass(frozen=True)
class ExamTask:
    records: list[Record]
    paths: dict[str | None, Path]
    dates: Dates


@dataclass(frozen=True)
class Reported:
    """`problem` is set where the report could not be written."""

    row: Row
    problem: str | None = None


@dataclass(frozen=True)
class ReportJob:
    folder: Path
    chart_set: ChartSet = "intergrowth"
    crl_mm: float | None = None
    identify: bool = False
    dicom: bool = False

    def summary(self, task: ExamTask) -> Exam:
        return summarise(
            task.records, dates=task.dates, crl_mm=self.crl_mm, chart_set=self.chart_set
        )

    def __call__(self, task: ExamTask) -> Reported:
        exam, pictures = self.summary(task), {}
        for record in [record for record in exam.records if record.measurements][:MAX_PICTURES]:
            with suppress(UnreadableError):  # The file may have gone since it was measured.
                picture = overlay(
                    read(task.paths[record.file], frame=record.frame), records=[record]
                )
                pictures[record.image_code] = embedded(picture, aspect=record.aspect)
        page = Path("reports") / f"{exam.code}.html"
        write_whole(
            self.folder / page,
            render_report(exam, pictures, identify=self.identify).encode(errors="replace"),
        )
        objects = None
        if self.dicom:
            from fetometry.pipeline.dicom_output import write_dicom  # highdicom is slow to import.

            objects = write_dicom(exam, task.paths, self.folder / "reports" / exam.code)
        return Reported(exam_row(exam) | {"report": page.as_posix(), "dicom_files": objects})


def group_exams(outcomes: Iterable[Outcome]) -> list[ExamFiles]:
    """By DICOM study or folder. A file that failed joins no exam unless its folder is one."""
    inputs: dict[str | None, list[Input]] = defaultdict(list)
    headers: dict[str | None, Header] = {}
    for outcome in outcomes:
        for record in outcome.records[:1]:
            inputs[record.exam_code].append(outcome.input)
            if record.status != "failed":
                headers.setdefault(record.exam_code, record.header)
    return [ExamFiles(header, inputs[code]) for code, header in headers.items()]


def dates_of(
    exams: list[ExamFiles], given: Dates, table: DatesTable | None, *, crl_mm: float | None
) -> list[Dates]:
    if len(exams) > 1 and (given != Dates() or crl_mm is not None):
        raise UsageError(
            f"Dates and --crl-mm apply to one exam, and there are {len(exams)}; name one, or use --dates FILE."
        )
    if table is None:
        return [given] * len(exams)
    found = table.for_exams(
        [(e.header.study_uid, e.header.accession, e.inputs[0].path.parent) for e in exams]
    )
    return [replace(dates, scan_date=dates.scan_date or given.scan_date) for dates in found]


class _Tasks(Sequence[ExamTask]):
    """Each exam's records are read only when its turn comes."""

    def __init__(self, folder: Path, exams: list[ExamFiles], dates: list[Dates]) -> None:
        self._store, self._decisions, self._exams, self._dates = (
            Store(folder),
            Decisions(folder),
            exams,
            dates,
        )

    def __len__(self) -> int:
        return len(self._exams)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        inputs = self._exams[index].inputs
        records = [
            self._decisions.applied(replace(record, file=item.file))
            for item in inputs
            for record in self._store.records(item.path)
        ]
        return ExamTask(records, {item.file: item.path for item in inputs}, self._dates[index])


def report_exams(
    exams: list[ExamFiles], dates: list[Dates], job: ReportJob, workers: Workers
) -> Generator[Reported, None, None]:
    """Write each exam's report, and then `exams.csv`."""

    def crashed(task: ExamTask, error_name: str) -> Reported:
        problem = f"The report could not be written ({error_name}); check this exam's files."
        return Reported(
            exam_row(job.summary(task)) | {"report": None, "dicom_files": None}, problem
        )

    with locked(job.folder), csv_file(job.folder / "exams.csv") as add_row:
        for reported in run(job, _Tasks(job.folder, exams, dates), workers, crashed=crashed):
            add_row(reported.row)
            yield reported
