"""DICOM pixels and exam details, a frame at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import iter_pixels

from fetometry.errors import UnreadableError
from fetometry.reasons import Reason
from fetometry.scans.attributes import number, text
from fetometry.scans.calibration import panels_of
from fetometry.scans.headers import exam_header, patient_of
from fetometry.scans.scan import Scan, refuse_oversize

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


def read_header(path: Path) -> Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def dicom_frames(source: Path | Dataset, first: int) -> Iterator[Scan]:
    dataset = read_header(source) if isinstance(source, Path) else source
    file_meta = getattr(dataset, "file_meta", Dataset())
    kind = uid.UID(text(dataset, "SOPClassUID") or text(file_meta, "MediaStorageSOPClassUID"))
    width = number(dataset, "Columns")
    height = number(dataset, "Rows")
    if kind == uid.SegmentationStorage or not (width and height):
        is_cut_off = not kind or "Image Storage" in kind.name
        raise UnreadableError(Reason.DAMAGED if is_cut_off else Reason.NO_IMAGE)
    refuse_oversize(int(width), int(height))
    syntax = uid.UID(text(file_meta, "TransferSyntaxUID")) or uid.ImplicitVRLittleEndian
    if syntax not in _DECODERS and syntax not in uid.UncompressedTransferSyntaxes:
        raise UnreadableError(Reason.COMPRESSION, syntax=syntax.name)
    count = int(number(dataset, "NumberOfFrames") or 1)
    details: dict[str, Any] = {
        "panels": panels_of(dataset),
        "frame_count": count,
        "header": exam_header(dataset),
        "patient": patient_of(dataset),
    }
    if not syntax.is_little_endian:
        _swap_palette_bytes(dataset)
    if isinstance(source, Path) and (syntax.is_deflated or "TransferSyntaxUID" not in file_meta):
        # pydicom streams neither kind from a path.
        source = pydicom.dcmread(source, force=True)
        source.file_meta.TransferSyntaxUID = syntax
    indices = range(first, count) if first else None
    stored = iter_pixels(source, indices=indices, decoding_plugin=_DECODERS.get(syntax, ""))
    for frame in range(first, count):
        pixels = next(stored, None)
        if pixels is None:
            raise UnreadableError(Reason.DAMAGED)
        yield replace(Scan.from_array(_displayed(pixels, dataset)), frame=frame, **details)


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
