"""An exam's DICOM objects, filed in its source study."""

from collections.abc import Iterator
from dataclasses import replace

from pydicom import Dataset

from fetometry.exams.exam import Exam
from fetometry.export.dicom_capture import secondary_capture
from fetometry.export.dicom_common import (
    can_be_referenced,
    name_source_classes,
    uid_of,
    with_uid_from_content,
)
from fetometry.export.dicom_seg import outlined_structures, segmentation_object
from fetometry.export.dicom_sr import Headers, name_predecessor, structured_report
from fetometry.export.summary import summary_of
from fetometry.export.summary_picture import summary_picture
from fetometry.scans.stored_headers import header_from
from fetometry.store import layout
from fetometry.store.publications import ReportReference


def dicom_objects(
    exam: Exam,
    stored_headers: dict[str | None, bytes],
    last: ReportReference | None,
    *,
    with_summary: bool = False,
) -> tuple[dict[str, Dataset], ReportReference | None]:
    """Return the objects by their files' names, and the report that now stands.

    Parameters
    ----------
    exam : From `assess`.
    stored_headers : By image code. With none that can be referred to, there are no objects.
    last : The exam's last report, which a changed one names as its predecessor.
    with_summary : Whether to add a picture of the summary. It and the report are revised together.
    """
    decoded = {code: header_from(content) for code, content in stored_headers.items()}
    headers = {code: header for code, header in decoded.items() if can_be_referenced(header)}
    if not headers:
        return {}, last
    report = structured_report(exam, headers)
    if name_source_classes(report, headers.values()):
        with_uid_from_content(report)
    summary = summary_of(exam) if with_summary else None
    content_uid = str(report.SOPInstanceUID)
    if summary:
        words = [line.cells for lines in summary for line in lines]
        content_uid = str(uid_of(repr([content_uid, words]).encode()))
    standing = _as_successor(report, content_uid, last)
    objects = {layout.structured_report(exam.code): report}
    if summary:
        picture = summary_picture(summary, standing.revision)
        capture = secondary_capture(picture, report, standing.revision)
        objects[layout.summary_picture(exam.code)] = capture
    return objects | dict(_segmentations(exam, headers)), standing


def _as_successor(
    report: Dataset, content_uid: str, last: ReportReference | None
) -> ReportReference:
    """Name in the report the one that it replaces, and return its own reference."""
    predecessor = last.predecessor if last and last.content_uid == content_uid else last
    if predecessor:
        name_predecessor(report, predecessor)
    return ReportReference(
        content_uid,
        str(report.SOPInstanceUID),
        str(report.SeriesInstanceUID),
        predecessor and replace(predecessor, predecessor=None),
        revision=predecessor.revision + 1 if predecessor else 1,
    )


def _segmentations(exam: Exam, headers: Headers) -> Iterator[tuple[str, Dataset]]:
    for record in exam.visit.records:
        if outlined_structures(record) and record.image_code in headers:
            name = layout.segmentation_object(exam.code, str(record.image_code))
            yield name, segmentation_object(record, headers[record.image_code])
