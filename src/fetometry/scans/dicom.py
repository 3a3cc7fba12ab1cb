"""DICOM pixels and exam details, a frame at a time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import iter_pixels

from fetometry.errors import NoImageError, UnreadableError
from fetometry.scans.regions import panels_of
from fetometry.scans.scan import Header, Scan, refuse_oversize

# Decoders differ by a few grey levels, so each syntax has one, whatever else is installed.
_DECODERS = {
    uid.RLELossless: "pydicom",
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEG2000: "pillow",
}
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


def read_header(path: Path) -> Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def dicom_frames(path: Path, first: int) -> Iterator[Scan]:
    dataset = read_header(path)
    if "Rows" not in dataset:
        kind = dataset.get("SOPClassUID") or dataset.file_meta.MediaStorageSOPClassUID
        if "Image Storage" in kind.name:
            raise EOFError
        raise NoImageError(path, "This DICOM file holds no image; name the exam's images.")
    refuse_oversize(path, dataset.Columns, dataset.Rows)
    syntax = dataset.file_meta.get("TransferSyntaxUID", uid.ImplicitVRLittleEndian)
    if syntax not in _DECODERS and syntax not in uid.UncompressedTransferSyntaxes:
        raise UnreadableError(
            path, f"'{syntax.name}' cannot be decoded; export it uncompressed or as JPEG."
        )
    count = int(dataset.get("NumberOfFrames") or 1)
    panels, header = panels_of(dataset), _exam_header(dataset)
    if not syntax.is_little_endian:
        _swap_palette_bytes(dataset)
    source: Path | Dataset = path
    if syntax.is_deflated or "TransferSyntaxUID" not in dataset.file_meta:
        # pydicom streams neither kind from a path.
        source = pydicom.dcmread(path, force=True)
        source.file_meta.TransferSyntaxUID = syntax
    indices = range(first, count) if first else None
    stored = iter_pixels(source, indices=indices, decoding_plugin=_DECODERS.get(syntax, ""))
    for frame, pixels in zip(range(first, count), stored, strict=True):
        scan = Scan.from_array(_displayed(pixels, dataset))
        yield replace(scan, panels=panels, frame=frame, frame_count=count, header=header)


def _swap_palette_bytes(dataset: Dataset) -> None:
    """pydicom reads a plain palette as little-endian, whatever the file is."""
    for keyword in (f"{colour}PaletteColorLookupTableData" for colour in ("Red", "Green", "Blue")):
        if keyword in dataset:
            dataset[keyword].value = (
                np.frombuffer(dataset[keyword].value, ">u2").astype("<u2").tobytes()
            )


def _displayed(pixels: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Grey or RGB, with black at zero. pydicom has already turned YBR into RGB."""
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return np.asarray(apply_color_lut(pixels, dataset))
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        return np.asarray(pixels.max() - pixels if dataset.BitsStored > 8 else ~pixels)
    return pixels


def _exam_header(dataset: Dataset) -> Header:
    dates = (_iso_date(dataset.get(key)) for key in ("StudyDate", "ContentDate", "AcquisitionDate"))
    return Header(
        study_uid=str(dataset.get("StudyInstanceUID") or "") or None,
        accession=str(dataset.get("AccessionNumber") or "") or None,
        scan_date=next(filter(None, dates), None),
        lmp=_iso_date(dataset.get("LastMenstrualDate")),
        twins=any(_TWINS.search(str(dataset.get(key, ""))) for key in _FREE_TEXT),
        modality=str(dataset.get("Modality") or "") or None,
    )


def _iso_date(value: object) -> str | None:
    try:
        return date.fromisoformat(str(value).replace(".", "")).isoformat()
    except ValueError:
        return None
