"""What both kinds of DICOM output share."""

import copy
import hashlib
import io
from typing import Any

from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import UID, generate_uid

from fetometry import __version__
from fetometry.anatomy import catalogue

DEVICE_UID = generate_uid(entropy_srcs=["fetometry"])
_MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "AccessionNumber",
    "ReferringPhysicianName",
)
# These differ from one run to the next, though the result does not.
_INCIDENTAL = {
    "SOPInstanceUID",
    "DimensionOrganizationUID",
    "InstanceCreationDate",
    "InstanceCreationTime",
    "ContentDate",
    "ContentTime",
    "SeriesDate",
    "SeriesTime",
    "ContributionDateTime",
}


def coded(code: catalogue.Code) -> Code:
    return Code(code.value, code.scheme, code.meaning)


def can_be_referenced(header: Dataset) -> bool:
    keywords = "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"
    return all(header.get(keyword) for keyword in keywords)


def completed(header: Dataset) -> Dataset:
    """A copy with the attributes that anonymisers remove and highdicom requires."""
    source = copy.deepcopy(header)
    for keyword in _MAY_BE_EMPTY:
        if keyword not in source:
            setattr(source, keyword, "")
    return source


def new_instance(source: Dataset, series_number: int) -> dict[str, Any]:
    """highdicom's arguments for an object in the source's study. Each kind has one series there."""
    series = [source.StudyInstanceUID, source.PatientID, source.PatientName, series_number]
    return {
        "series_instance_uid": _uid_of(repr([str(part) for part in series]).encode()),
        "series_number": series_number,
        "sop_instance_uid": generate_uid(),
        "instance_number": 1,
        "manufacturer": "fetometry",
        "manufacturer_model_name": "fetometry",
        "software_versions": __version__,
        "device_serial_number": "0",
    }


def with_uid_from_content(dataset: Dataset) -> Dataset:
    """The same result gets the same UID, so a PACS that is sent it twice holds it once."""
    content = [
        (element.tag, element.value)
        for element in dataset.iterall()
        if element.VR != "SQ" and element.keyword not in _INCIDENTAL
    ]
    instance_uid = _uid_of(repr(content).encode())
    dataset.SOPInstanceUID = instance_uid
    dataset.file_meta.MediaStorageSOPInstanceUID = instance_uid
    for element in dataset.iterall():
        if element.keyword == "DimensionOrganizationUID":
            element.value = _uid_of(instance_uid.encode())
    return dataset


def _uid_of(content: bytes) -> UID:
    return generate_uid(entropy_srcs=["fetometry", hashlib.sha256(content).hexdigest()])


def dicom_bytes(dataset: Dataset) -> bytes:
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
