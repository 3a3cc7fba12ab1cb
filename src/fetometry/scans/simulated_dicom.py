"""DICOM as a scanner would send it, for the demo's simulated clinic and for the tests."""

from datetime import date
from typing import Any

import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from fetometry.anatomy.catalogue import MEASURES, Code, Section

JPEG_QUALITY = 85


def item(**attributes: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def _instance(kind: uid.UID, syntax: uid.UID, study: dict[str, Any], name: str) -> Dataset:
    """The same study and `name` always give the same UIDs."""
    dataset = item(**study, SOPClassUID=kind)
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[dataset.StudyInstanceUID, kind])
    dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[dataset.StudyInstanceUID, name])
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def scanner_image(
    grey: np.ndarray, mm_per_px: float, banner_rows: int, study: dict[str, Any], name: str
) -> Dataset:
    """JPEG, with one region below the banner. `study` holds the patient's and study's attributes."""
    height, width = grey.shape
    region = item(
        RegionSpatialFormat=1,
        RegionDataType=1,
        RegionFlags=0,
        RegionLocationMinX0=0,
        RegionLocationMinY0=banner_rows,
        RegionLocationMaxX1=width - 1,
        RegionLocationMaxY1=height - 1,
        PhysicalUnitsXDirection=3,
        PhysicalUnitsYDirection=3,
        PhysicalDeltaX=mm_per_px / 10,
        PhysicalDeltaY=mm_per_px / 10,
    )
    _, jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    image = item(
        Modality="US",
        SequenceOfUltrasoundRegions=[region],
        Rows=height,
        Columns=width,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
    )
    image.add_new("PixelData", "OB", encapsulate([jpeg.tobytes()]))
    dataset = _instance(uid.UltrasoundImageStorage, uid.JPEGBaseline8Bit, study, name)
    dataset.update(image)
    return dataset


def coded(code: Code) -> list[Dataset]:
    return [
        item(CodeValue=code.value, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning)
    ]


def content(kind: str, name: Code, *children: Dataset, **value: Any) -> Dataset:
    """One item of a report's tree."""
    made = item(RelationshipType="CONTAINS", ValueType=kind, ConceptNameCodeSequence=coded(name))
    made.update(item(**value))
    if kind == "CONTAINER":
        made.ContinuityOfContent = "SEPARATE"
    if children:
        made.ContentSequence = list(children)
    return made


def numeric(name: Code, value: float, unit: str, *children: Dataset) -> Dataset:
    units = coded(Code(unit, "UCUM", unit))
    measured = item(NumericValue=f"{value:.2f}", MeasurementUnitsCodeSequence=units)
    return content("NUM", name, *children, MeasuredValueSequence=[measured])


def report_of(children: list[Dataset], study: dict[str, Any], name: str = "report") -> Dataset:
    root = content(
        "CONTAINER", Code("125000", "DCM", "OB-GYN Ultrasound Procedure Report"), *children
    )
    del root.RelationshipType
    dataset = _instance(uid.ComprehensiveSRStorage, uid.ExplicitVRLittleEndian, study, name)
    dataset.update(root)
    dataset.update(item(Modality="SR", ContentDate=study["StudyDate"], ContentTime="120000"))
    return dataset


def scanner_report(
    sizes_mm: dict[str, float],
    study: dict[str, Any],
    *,
    lmp: date | None = None,
    fetuses: int = 1,
    twin_mm: dict[str, float] | None = None,
) -> Dataset:
    """The sonographer's sizes, on TID 5000. With `twin_mm`, those are fetus A's and these B's."""
    summary = [numeric(Code("11878-6", "LN", "Number of Fetuses"), fetuses, "1")]
    if lmp:
        summary.append(content("DATE", Code("8665-2", "LN", "LMP"), Date=f"{lmp:%Y%m%d}"))
    children = [content("CONTAINER", Code("121111", "DCM", "Summary"), *summary)]
    by_label = {"A": sizes_mm, "B": twin_mm} if twin_mm else {"": sizes_mm}
    for label, own_mm in by_label.items():
        children += sections(own_mm, label)
    return report_of(children, study)


def sections(sizes_mm: dict[str, float], label: str = "") -> list[Dataset]:
    """One fetus's biometry. With a label, each section names its fetus."""
    subject = Code("121030", "DCM", "Subject ID")
    made = []
    for section in Section:
        context = [content("TEXT", subject, TextValue=label, RelationshipType="HAS OBS CONTEXT")]
        groups = [
            content(
                "CONTAINER",
                Code("125005", "DCM", "Biometry Group"),
                numeric(MEASURES[name].code, value, "mm"),
            )
            for name, value in sizes_mm.items()
            if MEASURES[name].section == section
        ]
        if groups:
            made.append(content("CONTAINER", section.value, *(context if label else ()), *groups))
    return made
