"""What a DICOM header says about the exam and the patient."""

import re
from collections.abc import Iterable, Iterator

from pydicom import Dataset

from fetometry.scans.attributes import iso_date, items, text
from fetometry.scans.scan import Header, Patient, Subject
from fetometry.scans.twin_words import Mention, mention_of_twins, words
from fetometry.tables.dates import REAL_YEARS

# These say what was examined.
_PROCEDURE_TEXT = (
    "StudyDescription",
    "SeriesDescription",
    "ProtocolName",
    "RequestedProcedureDescription",
    "PerformedProcedureStepDescription",
    "ScheduledProcedureStepDescription",
)
_PROCEDURE_CODES = (
    "ProcedureCodeSequence",
    "RequestedProcedureCodeSequence",
    "PerformedProtocolCodeSequence",
    "ScheduledProtocolCodeSequence",
    "AnatomicRegionSequence",
)
_REMARKS = (
    "ImageComments",
    "StudyComments",
    "PatientComments",
    "AdditionalPatientHistory",
    "AdmittingDiagnosesDescription",
    "ReasonForStudy",
    "ReasonForTheRequestedProcedure",
    "RequestedProcedureComments",
)
_REMARK_CODES = "ReasonForRequestedProcedureCodeSequence", "AdmittingDiagnosesCodeSequence"
_REQUESTS = "RequestAttributesSequence", "ReferencedRequestSequence"
_SCAN_DATES = "StudyDate", "ContentDate", "AcquisitionDate"
# Another calendar's year is kept, so that the report can name it. 9999 stands for no date.
_SCAN_YEARS = range(REAL_YEARS.start, 9000)
_MODIFIED_DATES_OPTION = "113107"

# The patterns below are for text as `words` gives it.
_OBSTETRIC = re.compile(
    r"\b(ob|obs|obgyn|obst\w*|obstétri\w*|fo?et(us|al|o)\w*|pregn\w*|gestat\w*|gravid\w*|trimest\w*"
    r"|biometr\w*|nuchal|placent\w*|(ante|pre)natal|anomaly|schwanger\w*|grossesse|embarazo|zwanger\w*)\b"
)
_NEVER_FETAL = re.compile(
    r"\b(breasts?|mamm\w*|axilla\w*|thyroid\w*|carotid\w*|prostat\w*|scrot\w*|test(is|es|icl\w*|icul\w*)"
    r"|neonat\w*|infant|p(a?e)diatric)\b"
)
# A fetus has these too, so they count only where nothing says that the scan is obstetric.
_OTHER_PROCEDURE = re.compile(
    r"\b(liver|hepat\w*|gall ?bladder|biliary|pancrea\w*|spleen|appendix|renal|kidneys?|bladder"
    r"|ovar\w*|follic\w*|gyn\w*|neck|eyes?|orbit\w*|echocardio\w*|cardiac|aort\w*|vascular|venous"
    r"|veins?|dvt|msk|musculo\w*|muscle|nerve|shoulder|elbow|wrist|hips?|knee|ankle|soft tissue"
    r"|small parts|hernia|biopsy|lungs?|chest|transcranial)\b"
)
_MAY_HOLD_A_FETUS = re.compile(r"abd|pelv|uter|cervix|fo?et|\bob|pregn|placenta|body|unknown|other")


def exam_header(dataset: Dataset, comments: Iterable[str] = ()) -> Header:
    """`comments` are the texts in a report's content."""
    dates = (iso_date(dataset, keyword, _SCAN_YEARS) for keyword in _SCAN_DATES)
    procedure = list(_texts(dataset, _PROCEDURE_TEXT, _PROCEDURE_CODES))
    twins = mention_of_twins([*procedure, *_texts(dataset, _REMARKS, _REMARK_CODES), *comments])
    model = text(dataset, "ManufacturerModelName") or text(dataset, "Manufacturer")
    return Header(
        study_uid=text(dataset, "StudyInstanceUID") or None,
        accession=text(dataset, "AccessionNumber") or None,
        scan_date=next(filter(None, dates), None),
        lmp=iso_date(dataset, "LastMenstrualDate"),
        twins=twins != Mention.NONE,
        modality=text(dataset, "Modality") or None,
        instance_uid=text(dataset, "SOPInstanceUID") or None,
        subject=_subject(words(text(dataset, "BodyPartExamined")), words(" ; ".join(procedure))),
        operator=text(dataset, "OperatorsName") or text(dataset, "PerformingPhysicianName") or None,
        scanner=" ".join(filter(None, (model, text(dataset, "StationName")))) or None,
        twins_in_question=twins == Mention.ASKED,
        dates_shifted=_are_dates_shifted(dataset),
    )


def _are_dates_shifted(dataset: Dataset) -> bool:
    """PS3.15 E.3.6 gives an anonymiser two ways to say so."""
    methods = items(dataset, "DeidentificationMethodCodeSequence")
    return text(dataset, "LongitudinalTemporalInformationModified").upper() == "MODIFIED" or any(
        text(method, "CodeValue") == _MODIFIED_DATES_OPTION for method in methods
    )


def patient_of(dataset: Dataset) -> Patient:
    qualifiers = items(dataset, "IssuerOfPatientIDQualifiersSequence")
    issuers = [text(dataset, "IssuerOfPatientID")]
    issuers += [text(each, "UniversalEntityID") for each in qualifiers]
    return Patient(
        id=text(dataset, "PatientID"),
        name=text(dataset, "PatientName"),
        issuer=next(filter(None, issuers), ""),
        birth_date=iso_date(dataset, "PatientBirthDate") or "",
    )


def _texts(dataset: Dataset, keywords: tuple[str, ...], coded: tuple[str, ...]) -> Iterator[str]:
    """From the header itself, and from the orders that it quotes."""
    requests = [request for keyword in _REQUESTS for request in items(dataset, keyword)]
    for holder in (dataset, *requests):
        yield from filter(None, (text(holder, keyword) for keyword in keywords))
        yield from (
            text(code, "CodeMeaning") for keyword in coded for code in items(holder, keyword)
        )


def _subject(body_part: str, procedure: str) -> Subject | None:
    if _NEVER_FETAL.search(body_part):
        return "other"
    if _OBSTETRIC.search(f"{body_part} {procedure}"):
        return "obstetric"
    is_elsewhere = body_part.strip() and not _MAY_HOLD_A_FETUS.search(body_part)
    # A growth scan often names the organ that it looks at again.
    is_other = _OTHER_PROCEDURE.search(procedure) and "growth" not in procedure.split()
    if is_elsewhere or is_other or _NEVER_FETAL.search(procedure):
        return "other"
    return None
