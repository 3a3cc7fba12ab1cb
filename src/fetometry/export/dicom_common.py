"""What every kind of DICOM output shares."""

import copy
import hashlib
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import UID, UltrasoundImageStorage, generate_uid

from fetometry import __version__
from fetometry.anatomy import catalogue
from fetometry.errors import UnreadableError
from fetometry.scans.attributes import text
from fetometry.scans.dicom import read_header
from fetometry.scans.own_objects import MAKER

UTF_8 = "ISO_IR 192"
_ONE_VALUE = r"[^\\]*"
# Each with the form that it must have. Anonymisers remove them, and scanners invent values.
_MAY_BE_EMPTY = {
    "PatientID": _ONE_VALUE,
    "PatientName": _ONE_VALUE,
    "PatientBirthDate": r"\d{8}",
    "PatientSex": "[MFO]",
    "StudyID": _ONE_VALUE,
    "StudyDate": r"\d{8}",
    "StudyTime": r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?",
    "AccessionNumber": _ONE_VALUE,
    "ReferringPhysicianName": _ONE_VALUE,
}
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
    """A copy that highdicom accepts: in UTF-8, and with what is missing or malformed left empty.

    It knows no retired or private class, so one is passed off as a current one. `name_source_classes`
    mends the references afterwards.
    """
    source = copy.deepcopy(header)
    kind = UID(source.SOPClassUID)
    if not kind.keyword or kind.is_retired:
        source.SOPClassUID = UltrasoundImageStorage
    source.decode()
    source.SpecificCharacterSet = UTF_8
    for element in source.iterall():
        if element.VR == "PN" and element.VM == 1:
            # A name keeps the bytes that it was read from, which are in the old character set.
            element.value = str(element.value)
    for keyword, form in _MAY_BE_EMPTY.items():
        if keyword not in source or not re.fullmatch(form, text(source, keyword)):
            setattr(source, keyword, "")
    for keyword in ("PatientBirthDate", "StudyDate"):
        try:
            date.fromisoformat(text(source, keyword))
        except ValueError:
            setattr(source, keyword, "")
    return source


def name_source_classes(dataset: Dataset, headers: Iterable[Dataset]) -> bool:
    """Give each reference to these images their true class, and return whether any lacked it."""
    classes = {header.SOPInstanceUID: header.SOPClassUID for header in headers}
    items = [item for each in dataset.iterall() if each.VR == "SQ" for item in each.value]
    is_mended = False
    for item in items:
        kind = classes.get(item.get("ReferencedSOPInstanceUID"))
        if kind and item.ReferencedSOPClassUID != kind:
            item.ReferencedSOPClassUID = kind
            is_mended = True
    return is_mended


def new_instance(source: Dataset, series_number: int) -> dict[str, Any]:
    """highdicom's arguments for an object in the source's study. Each kind has one series there."""
    series = [source.StudyInstanceUID, source.PatientID, source.PatientName, series_number]
    return {
        "series_instance_uid": uid_of(repr([str(part) for part in series]).encode()),
        "series_number": series_number,
        "sop_instance_uid": generate_uid(),
        "instance_number": 1,
        "specific_character_set": UTF_8,
        "manufacturer": MAKER,
        "manufacturer_model_name": MAKER,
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
    instance_uid = uid_of(repr(content).encode())
    dataset.SOPInstanceUID = instance_uid
    dataset.file_meta.MediaStorageSOPInstanceUID = instance_uid
    for element in dataset.iterall():
        if element.keyword == "DimensionOrganizationUID":
            element.value = uid_of(instance_uid.encode())
    return dataset


def uid_of(content: bytes) -> UID:
    return generate_uid(entropy_srcs=["fetometry", hashlib.sha256(content).hexdigest()])


def instance_uid_in(path: Path) -> str | None:
    """Return the SOP Instance UID of one of our own files, or None if it is damaged or gone."""
    with suppress(UnreadableError):
        return text(read_header(path), "SOPInstanceUID")
    return None


def dicom_bytes(dataset: Dataset) -> bytes:
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()
