"""What a DICOM header says about the exam and the patient."""

import re

from pydicom import Dataset

from fetometry.scans.attributes import iso_date, text
from fetometry.scans.scan import Header, Patient

# No attribute of an image counts fetuses, so twins show only in free text.
_FREE_TEXT = (
    "StudyDescription",
    "SeriesDescription",
    "ProtocolName",
    "ImageComments",
    "StudyComments",
    "PatientComments",
    "AdditionalPatientHistory",
    "AdmittingDiagnosesDescription",
    "RequestedProcedureDescription",
    "PerformedProcedureStepDescription",
    "ReasonForStudy",
    "ReasonForTheRequestedProcedure",
)
_TWINS = re.compile(
    r"(?<![a-z])(twins?|triplets?|[dm]c[dm]a|(di|mono)chorionic|multiple (gestation|pregnancy)"
    r"|(fo?etus|baby)[ _:#-]*[b-d2-4]|[2-4] fo?etuses)(?![a-z0-9])"
    r"|g[eé]mel|gemini|jumea|zwilling|tweeling",
    re.IGNORECASE,
)


def exam_header(dataset: Dataset) -> Header:
    dates = (iso_date(dataset, key) for key in ("StudyDate", "ContentDate", "AcquisitionDate"))
    return Header(
        study_uid=text(dataset, "StudyInstanceUID") or None,
        accession=text(dataset, "AccessionNumber") or None,
        scan_date=next(filter(None, dates), None),
        lmp=iso_date(dataset, "LastMenstrualDate"),
        twins=any(_TWINS.search(text(dataset, key)) for key in _FREE_TEXT),
        modality=text(dataset, "Modality") or None,
        instance_uid=text(dataset, "SOPInstanceUID") or None,
    )


def patient_of(dataset: Dataset) -> Patient:
    return Patient(text(dataset, "PatientID"), text(dataset, "PatientName"))
