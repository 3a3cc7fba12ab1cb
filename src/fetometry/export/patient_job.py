"""What a worker does with one stale patient: assess her, and stage her exams' files."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from fetometry.exams.assessment import assessed_exams
from fetometry.exams.exam import Exam
from fetometry.exams.facts import PatientFacts
from fetometry.export.exam_table import exam_rows
from fetometry.export.materials import Materials
from fetometry.export.report import render_report
from fetometry.export.table import Row
from fetometry.formulas.charts import ChartSet
from fetometry.store import layout
from fetometry.store.outputs import StagedFile, Staging
from fetometry.store.publications import Publication
from fetometry.workers.runner import Fault

_RESULT_COLUMN = re.compile(r"flags|dates_edd|.*_(mm|days|g|centile)")


@dataclass(frozen=True)
class PatientTask:
    """`materials` are by exam id. `last` also has the exams that have lost their images."""

    mark: int | None
    facts: PatientFacts
    materials: dict[int, Materials]
    last: dict[int, Publication]


@dataclass(frozen=True)
class StagedExam:
    """`files` are those of the publication that have to be written."""

    publication: Publication
    files: list[StagedFile] = field(default_factory=list)
    fault: Fault | None = None


@dataclass(frozen=True)
class PatientJob:
    folder: Path
    staging: Staging
    chart_set: ChartSet

    def __call__(self, task: PatientTask) -> dict[int, StagedExam]:
        return {
            number: self._staged(exam, task.materials[number], task.last[number])
            for number, exam in assessed_exams(task.facts, self.chart_set).items()
        }

    def _staged(self, exam: Exam, materials: Materials, last: Publication) -> StagedExam:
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
            earlier_page=earlier_page,
        )
        staged = StagedExam(
            replace(publication, files=[page]),
            [self.staging.write(page, html.encode(errors="replace"))],
        )
        if materials.headers:
            staged = self._with_dicom(staged, exam, materials.headers)
        return replace(staged, publication=_with_rows(staged.publication, rows, materials))

    def _with_dicom(
        self, staged: StagedExam, exam: Exam, headers: dict[str | None, bytes]
    ) -> StagedExam:
        # highdicom is slow to import.
        from fetometry.export.dicom_common import dicom_bytes, instance_uid_in
        from fetometry.export.dicom_files import dicom_objects

        publication = staged.publication
        try:
            objects, report = dicom_objects(exam, headers, publication.structured_report)
            # Writing one again would change only its times, under the same UID.
            changed = {
                name: dicom_bytes(dataset)
                for name, dataset in objects.items()
                if instance_uid_in(self.folder / name) != dataset.SOPInstanceUID
            }
        except Exception as error:  # One odd header must not cost the patient her pages.
            return StagedExam(replace(publication, is_partial=True), staged.files, Fault.of(error))
        return StagedExam(
            replace(publication, files=[*publication.files, *objects], structured_report=report),
            [*staged.files, *(self.staging.write(*each) for each in changed.items())],
        )


def _with_rows(publication: Publication, rows: list[Row], materials: Materials) -> Publication:
    page = next(name for name in publication.files if name.endswith(".html"))
    dicom_files = None if materials.headers is None else len(publication.files) - 1
    return replace(
        publication, rows=[row | {"report": page, "dicom_files": dicom_files} for row in rows]
    )


def _are_same_results(rows: list[Row], earlier: list[Row]) -> bool:
    """Compare only what both have, as an earlier release's rows have fewer columns."""
    return len(rows) == len(earlier) and all(
        (row[column] or None) == (before[column] or None)
        for row, before in zip(rows, earlier, strict=True)
        for column in row.keys() & before.keys()
        if _RESULT_COLUMN.fullmatch(column)
    )
