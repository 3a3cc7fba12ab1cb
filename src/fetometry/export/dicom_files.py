"""An exam's DICOM objects, filed in its source study."""

from collections.abc import Iterator
from dataclasses import replace

from pydicom import Dataset

from fetometry.exams.exam import Exam
from fetometry.export.dicom_common import can_be_referenced
from fetometry.export.dicom_seg import outlined_structures, segmentation_object
from fetometry.export.dicom_sr import Headers, name_predecessor, structured_report
from fetometry.scans.stored_headers import header_from
from fetometry.store import layout
from fetometry.store.publications import ReportReference


def dicom_objects(
    exam: Exam, stored_headers: dict[str | None, bytes], last: ReportReference | None
) -> tuple[dict[str, Dataset], ReportReference | None]:
    """Return the objects by their files' names, and the report that now stands.

    Parameters
    ----------
    exam : From `assess`.
    stored_headers : By image code. With none that can be referred to, there are no objects.
    last : The exam's last report, which a changed one names as its predecessor.
    """
    decoded = {code: header_from(content) for code, content in stored_headers.items()}
    headers = {code: header for code, header in decoded.items() if can_be_referenced(header)}
    if not headers:
        return {}, last
    report = structured_report(exam, headers)
    content_uid = str(report.SOPInstanceUID)
    predecessor = last.predecessor if last and last.content_uid == content_uid else last
    if predecessor:
        name_predecessor(report, predecessor)
    standing = ReportReference(
        content_uid,
        str(report.SOPInstanceUID),
        str(report.SeriesInstanceUID),
        predecessor and replace(predecessor, predecessor=None),
    )
    objects = {layout.structured_report(exam.code): report}
    return objects | dict(_segmentations(exam, headers)), standing


def _segmentations(exam: Exam, headers: Headers) -> Iterator[tuple[str, Dataset]]:
    for record in exam.visit.records:
        if outlined_structures(record) and record.image_code in headers:
            name = layout.segmentation_object(exam.code, str(record.image_code))
            yield name, segmentation_object(record, headers[record.image_code])
