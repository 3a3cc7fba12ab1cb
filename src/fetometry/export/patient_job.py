"""What a worker does with one stale patient: assess her, and stage her exams' files."""

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from fetometry import __version__
from fetometry.exams.assessment import assess
from fetometry.exams.exam import Exam, Pregnancy
from fetometry.exams.facts import PatientFacts
from fetometry.export.exam_table import exam_rows
from fetometry.export.materials import Materials
from fetometry.export.report import render_report
from fetometry.export.table import Row
from fetometry.formulas.charts import ChartSet
from fetometry.store import layout
from fetometry.store.outbox import Outgoing
from fetometry.store.outputs import StagedFile, Staging
from fetometry.store.publications import Publication
from fetometry.workers.runner import Fault

_RESULT_COLUMN = re.compile(r"flags|dates_edd|.*_(mm|days|g|centile)")


@dataclass(frozen=True)
class PatientTask:
    """`materials` are by exam id. `last` also has the exams that have lost their images.

    `queued` has the exams that are for the PACS, each with the UIDs that it has or will be sent.
    """

    mark: int | None
    facts: PatientFacts
    materials: dict[int, Materials]
    last: dict[int, Publication]
    queued: dict[int, frozenset[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class StagedExam:
    """`files` are those of the publication that have to be written.

    `outgoing` are its objects for the PACS, or None where the queue stays as it is.
    """

    publication: Publication
    files: list[StagedFile] = field(default_factory=list)
    fault: Fault | None = None
    outgoing: list[Outgoing] | None = None


@dataclass(frozen=True)
class PatientJob:
    folder: Path
    staging: Staging
    chart_set: ChartSet

    def __call__(self, task: PatientTask) -> dict[int, StagedExam | Fault]:
        results: dict[int, StagedExam | Fault] = {}
        pregnancies = assess(task.facts, self.chart_set)
        for pregnancy, exam in ((each, exam) for each in pregnancies for exam in each.exams):
            number = exam.visit.number
            queued = task.queued.get(number)
            # The PACS hears nothing of a scan of something else, unless that undoes a report.
            if not (queued or _is_of_a_fetus(exam)):
                queued = None
            try:
                results[number] = self._staged(
                    exam, pregnancy, task.materials[number], task.last[number], queued
                )
            except OSError:
                raise
            except Exception as error:  # Her other exams still get their reports.
                results[number] = Fault.of(error)
        return results

    def _staged(
        self,
        exam: Exam,
        pregnancy: Pregnancy,
        materials: Materials,
        last: Publication,
        queued: frozenset[str] | None,
    ) -> StagedExam:
        rows = exam_rows(exam, materials.folder)
        page = layout.report_page(exam.code)
        is_partial = materials.lacks_crops or materials.lacks_headers
        is_there = page in last.files and (self.folder / page).is_file()
        # An earlier release's output cannot be made again once its files have gone.
        is_irreplaceable = last.has_own_pictures and is_partial and is_there
        publication = replace(last, has_own_pictures=is_irreplaceable, is_partial=is_partial)
        if is_irreplaceable and _are_same_results(rows, last.rows):
            return StagedExam(_with_rows(publication, rows, materials))
        earlier_page = ""
        if is_irreplaceable and materials.lacks_crops:
            earlier_page = (self.folder / page).read_text("utf-8", "replace")
        html = render_report(
            exam,
            materials.crops,
            identify=materials.identify,
            patient=materials.patient,
            own_columns=materials.own_columns(),
            visits=pregnancy.exams,
            is_published=True,
            earlier_page=earlier_page,
        )
        staged = StagedExam(
            replace(publication, files=[page]),
            [self.staging.write(page, html.encode(errors="replace"))],
        )
        if queued and self._is_only_a_new_release(exam, rows, last):
            staged = replace(staged, publication=replace(publication, files=last.files))
        elif materials.headers:
            staged = self._with_dicom(staged, exam, materials.headers, queued)
        return replace(staged, publication=_with_rows(staged.publication, rows, materials))

    def _is_only_a_new_release(self, exam: Exam, rows: list[Row], last: Publication) -> bool:
        """Whether the PACS has these results. An upgrade must not send it every old exam again."""
        report = last.structured_report
        return (
            report is not None
            and report.release not in (None, __version__)
            and report.calipers == _calipers_hash(exam)
            and _are_same_results(rows, last.rows)
            and not last.is_partial
            and all((self.folder / name).is_file() for name in last.files)
        )

    def _with_dicom(
        self,
        staged: StagedExam,
        exam: Exam,
        headers: dict[str | None, bytes],
        queued: frozenset[str] | None,
    ) -> StagedExam:
        # highdicom is slow to import.
        from fetometry.export.dicom_common import dicom_bytes, instance_uid_in
        from fetometry.export.dicom_files import dicom_objects

        publication = staged.publication
        try:
            objects, report = dicom_objects(
                exam, headers, publication.structured_report, with_summary=queued is not None
            )
            # Writing one again would change only its times, under the same UID.
            changed = {
                name: dicom_bytes(dataset)
                for name, dataset in objects.items()
                if instance_uid_in(self.folder / name) != dataset.SOPInstanceUID
            }
            outgoing = [
                Outgoing(
                    str(dataset.SOPInstanceUID),
                    str(dataset.SOPClassUID),
                    content=None
                    if queued is None or dataset.SOPInstanceUID in queued
                    else changed.get(name) or dicom_bytes(dataset),
                )
                for name, dataset in objects.items()
            ]
        except Exception as error:  # One odd header must not cost the patient her pages.
            partial = replace(publication, is_partial=True)
            return StagedExam(partial, staged.files, Fault.of(error))
        if report and queued is not None:
            report = replace(report, release=__version__, calipers=_calipers_hash(exam))
        return StagedExam(
            replace(publication, files=[*publication.files, *objects], structured_report=report),
            [*staged.files, *(self.staging.write(*each) for each in changed.items())],
            outgoing=None if queued is None else outgoing,
        )


def _is_of_a_fetus(exam: Exam) -> bool:
    """Whether anything says so. A PACS may forward every ultrasound study, of anyone."""
    visit = exam.visit
    is_measured = any(record.measurements for record in visit.records)
    has_sizes = any(fetus.sizes or fetus.sonographer_mm for fetus in exam.fetuses)
    is_said = "obstetric" in visit.stated("subject")
    return visit.is_obstetric and (is_measured or has_sizes or is_said)


def _calipers_hash(exam: Exam) -> str:
    """Return a hash of the measured images' calipers and reviews. What goes in must never change."""
    calipers = []
    for record in exam.visit.records:
        for name, points in record.points.items():
            ends = [[round(x), round(y)] for x, y in points]
            calipers.append(json.dumps([record.header.instance_uid, record.review, name, ends]))
    return hashlib.sha256("".join(sorted(calipers)).encode()).hexdigest()


def _with_rows(publication: Publication, rows: list[Row], materials: Materials) -> Publication:
    page = next(name for name in publication.files if name.endswith(".html"))
    dicom_files = None if materials.headers is None else len(publication.files) - 1
    outputs: Row = {"report": page, "dicom_files": dicom_files}
    return replace(
        publication,
        rows=[row | outputs | materials.own_columns(str(row["fetus"] or "")) for row in rows],
    )


def _are_same_results(rows: list[Row], earlier: list[Row]) -> bool:
    """Compare only what both have, as an earlier release's rows have fewer columns."""
    return len(rows) == len(earlier) and all(
        (row[column] or None) == (before[column] or None)
        for row, before in zip(rows, earlier, strict=True)
        for column in row.keys() & before.keys()
        if _RESULT_COLUMN.fullmatch(column)
    )
