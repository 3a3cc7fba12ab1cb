"""Writing an exam's DICOM objects, filed in its source study."""

from pathlib import Path

from pydicom.uid import generate_uid

from fetometry.export.dicom_common import can_be_referenced, save_dicom
from fetometry.export.dicom_seg import has_segmentation, segmentation_object
from fetometry.export.dicom_sr import structured_report
from fetometry.obstetrics.exam import Exam
from fetometry.scans.dicom import read_header


def write_dicom(exam: Exam, paths: dict[str | None, Path], folder: Path) -> int:
    """Returns how many files were written: none for plain images, which have no study."""
    sources = [record for record in exam.records if record.header.study_uid]
    measured = [record for record in sources if record.measurements]
    headers = {record.file: read_header(paths[record.file]) for record in measured or sources[:1]}
    headers = {file: header for file, header in headers.items() if can_be_referenced(header)}
    if not headers:
        return 0
    objects = {f"{exam.code}-sr.dcm": structured_report(exam, headers)}
    series_uid = generate_uid()
    for number, record in enumerate(measured, 1):
        if has_segmentation(record) and record.file in headers:
            made = segmentation_object(
                record, headers[record.file], series_uid=series_uid, number=number
            )
            objects[f"{record.image_code}-seg.dcm"] = made
    for name, dataset in objects.items():
        save_dicom(folder / name, dataset)
    # The outline of an image that has since been rejected must not reach the PACS.
    for earlier in folder.glob("image-*-seg.dcm"):
        if earlier.name not in objects:
            earlier.unlink()
    return len(objects)
