"""What both kinds of DICOM output share."""

import copy
from pathlib import Path
from typing import Any

from pydicom import Dataset
from pydicom.uid import generate_uid

from fetometry import __version__
from fetometry.files import replacing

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


def can_be_referenced(header: Dataset) -> bool:
    return all(
        header.get(key)
        for key in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
    )


def completed(header: Dataset) -> Dataset:
    """A copy with the attributes that anonymisers remove and highdicom requires."""
    source = copy.deepcopy(header)
    for keyword in _MAY_BE_EMPTY:
        if keyword not in source:
            setattr(source, keyword, "")
    return source


def new_instance(series_uid: str, series_number: int, instance_number: int) -> dict[str, Any]:
    return {
        "series_instance_uid": series_uid,
        "series_number": series_number,
        "sop_instance_uid": generate_uid(),
        "instance_number": instance_number,
        "manufacturer": "fetometry",
        "manufacturer_model_name": "fetometry",
        "software_versions": __version__,
        "device_serial_number": "0",
    }


def save_dicom(path: Path, dataset: Dataset) -> None:
    with replacing(path) as file:
        dataset.save_as(file, enforce_file_format=True)
