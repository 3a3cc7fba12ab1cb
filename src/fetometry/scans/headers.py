"""What a DICOM header says about the exam and the patient."""

import re
from collections.abc import Iterator

from pydicom import Dataset

from fetometry.scans.attributes import iso_date, items, text
from fetometry.scans.scan import Header, Patient, Subject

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
# No attribute of an image counts fetuses, so twins show only in text.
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

# The patterns below are for text as `_words` gives it.
_TWINS = re.compile(
    r"\b(twins?[a-d]?|triplets?|quadruplets?|[dmt] ?c ?[dmt] ?a|(di|mono|mo) (di|mono|mo)"
    r"|(di|mono|tri) ?(chorionic|amniotic)|multi(ple)? ?(fo?etal|fo?etus(es)?|gest\w*|preg\w*)"
    r"|(fo?etus|baby) ([b-d2-4])|([2-4]|two|three) fo?etuses)\b(?! ?\d)"
    r"|\b(twins?|triplets?)\b|g[eé]mel|gemini|jumea|zwilling|mehrling|tweeling"
)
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


def exam_header(dataset: Dataset) -> Header:
    dates = (iso_date(dataset, key) for key in ("StudyDate", "ContentDate", "AcquisitionDate"))
    procedure = _words(" ; ".join(_texts(dataset, _PROCEDURE_TEXT, _PROCEDURE_CODES)))
    remarks = " ; ".join(_texts(dataset, _REMARKS, _REMARK_CODES))
    model = text(dataset, "ManufacturerModelName") or text(dataset, "Manufacturer")
    return Header(
        study_uid=text(dataset, "StudyInstanceUID") or None,
        accession=text(dataset, "AccessionNumber") or None,
        scan_date=next(filter(None, dates), None),
        lmp=iso_date(dataset, "LastMenstrualDate"),
        twins=mentions_twins(f"{procedure} ; {remarks}"),
        modality=text(dataset, "Modality") or None,
        instance_uid=text(dataset, "SOPInstanceUID") or None,
        subject=_subject(_words(text(dataset, "BodyPartExamined")), procedure),
        operator=text(dataset, "OperatorsName") or text(dataset, "PerformingPhysicianName") or None,
        scanner=" ".join(filter(None, (model, text(dataset, "StationName")))) or None,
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


def mentions_twins(free_text: str) -> bool:
    return bool(_TWINS.search(_words(free_text)))


def _texts(dataset: Dataset, keywords: tuple[str, ...], coded: tuple[str, ...]) -> Iterator[str]:
    """From the header itself, and from the orders that it quotes."""
    requests = [request for keyword in _REQUESTS for request in items(dataset, keyword)]
    for holder in (dataset, *requests):
        yield from filter(None, (text(holder, keyword) for keyword in keywords))
        yield from (
            text(code, "CodeMeaning") for keyword in coded for code in items(holder, keyword)
        )


def _words(free_text: str) -> str:
    """In lower case, with one space wherever punctuation, a capital or a digit parted two words."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]|\d)", " ", free_text)
    return re.sub(r"[^\w;]+|_+", " ", parted).casefold()


def _subject(body_part: str, procedure: str) -> Subject | None:
    if _NEVER_FETAL.search(body_part):
        return "other"
    if _OBSTETRIC.search(f"{body_part} {procedure}"):
        return "obstetric"
    is_elsewhere = body_part.strip() and not _MAY_HOLD_A_FETUS.search(body_part)
    if is_elsewhere or _NEVER_FETAL.search(procedure) or _OTHER_PROCEDURE.search(procedure):
        return "other"
    return None
