"""Drafting an exam's DICOM objects, filed in its source study."""

from collections.abc import Iterator
from pathlib import Path

from pydicom import Dataset

from fetometry.exams.exam import Exam
from fetometry.export.dicom_common import can_be_referenced, dicom_bytes
from fetometry.export.dicom_seg import outlined_structures, segmentation_object
from fetometry.export.dicom_sr import structured_report
from fetometry.scans.dicom import read_header


def dicom_files(exam: Exam, paths: dict[str | None, Path], folder: Path) -> dict[str, bytes | None]:
    """By name, each file's content, or None where `folder` holds that very object already.

    Plain images have no study, and get none.
    """
    return {
        name: None if _holds(folder / name, dataset) else dicom_bytes(dataset)
        for name, dataset in _objects(exam, paths)
    }


def _objects(exam: Exam, paths: dict[str | None, Path]) -> Iterator[tuple[str, Dataset]]:
    sources = [record for record in exam.visit.records if record.header.study_uid]
    measured = [record for record in sources if record.measurements]
    headers = {
        record.image_code: read_header(paths[record.image_code])
        for record in measured or sources[:1]
    }
    headers = {code: header for code, header in headers.items() if can_be_referenced(header)}
    if not headers:
        return
    yield f"{exam.code}-sr.dcm", structured_report(exam, headers)
    for record in measured:
        if outlined_structures(record) and record.image_code in headers:
            yield (
                f"{record.image_code}-seg.dcm",
                segmentation_object(record, headers[record.image_code]),
            )


def _holds(path: Path, dataset: Dataset) -> bool:
    """Writing it again would change only its times, under the same UID."""
    return path.exists() and dataset.SOPInstanceUID.encode() in path.read_bytes()
