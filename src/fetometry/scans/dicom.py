"""Opening DICOM files, and reading their pixels a frame at a time."""

import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.filewriter import write_file_meta_info
from pydicom.pixels.utils import iter_pixels, pixel_array

from fetometry.errors import UnreadableError
from fetometry.files import open_input
from fetometry.reasons import Reason
from fetometry.scans.attributes import items, number, text
from fetometry.scans.calibration import panels_of
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.display import displayed
from fetometry.scans.headers import exam_header, patient_of
from fetometry.scans.scan import Scan, refuse_oversize

MAX_INFLATED_BYTES = 2_000_000_000
_CHUNK_BYTES = 1 << 20
PREAMBLE = bytes(128) + b"DICM"
# Decoders differ by a few grey levels, so each syntax has one, whatever else is installed.
_DECODERS = {
    uid.RLELossless: "pydicom",
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLSLossless: "gdcm",
    uid.JPEGLSNearLossless: "gdcm",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEG2000: "pillow",
}
DECODABLE_SYNTAXES = (*_DECODERS, *uid.UncompressedTransferSyntaxes)
_JPEG_LS_BITS_BEYOND_GDCM = 6, 7


def read_header(path: Path) -> Dataset:
    with _streamable(path) as file:
        return header_in(file)


def files_in_dicomdir(path: Path) -> list[str]:
    """The files that it lists, below its own folder and with forward slashes."""
    records = items(read_header(path), "DirectoryRecordSequence")
    names = (text(record, "ReferencedFileID") for record in records)
    return [name.replace("\\", "/") for name in names if name]


def dicom_frames(source: Path | Dataset, first: int) -> Iterator[Scan]:
    if isinstance(source, Dataset):
        yield from _frames(source, source, first)
        return
    with _streamable(source) as file:
        yield from _frames(header_in(file), file, first)


def header_in(file: BinaryIO) -> Dataset:
    with errors_as_damage():
        dataset = pydicom.dcmread(file, stop_before_pixels=True)
    # pydicom keeps hold of a file with no name, and warns when such a dataset is copied.
    dataset.buffer = None
    file.seek(0)
    return dataset


def _frames(dataset: Dataset, source: BinaryIO | Dataset, first: int) -> Iterator[Scan]:
    file_meta = getattr(dataset, "file_meta", Dataset())
    kind = _uid(text(dataset, "SOPClassUID") or text(file_meta, "MediaStorageSOPClassUID"))
    width = number(dataset, "Columns")
    height = number(dataset, "Rows")
    # The summary picture that `serve` sends comes back in exports from the PACS.
    if kind == uid.SecondaryCaptureImageStorage and text(dataset, "Manufacturer") == "fetometry":
        raise UnreadableError(Reason.NO_IMAGE)
    if kind == uid.SegmentationStorage or not (width and height):
        is_cut_off = not kind or "Image Storage" in kind.name
        raise UnreadableError(Reason.DAMAGED if is_cut_off else Reason.NO_IMAGE)
    refuse_oversize(int(width), int(height))
    syntax = _uid(text(file_meta, "TransferSyntaxUID"))
    if syntax not in DECODABLE_SYNTAXES:
        raise UnreadableError(Reason.COMPRESSION, syntax=syntax.name or "No transfer syntax")
    bits = number(dataset, "BitsStored")
    if syntax in uid.JPEGLSTransferSyntaxes and bits in _JPEG_LS_BITS_BEYOND_GDCM:
        raise UnreadableError(Reason.COMPRESSION, syntax=f"JPEG-LS of {bits:g} bits")
    count = max(int(number(dataset, "NumberOfFrames") or 1), 1)
    details: dict[str, Any] = {
        "panels": panels_of(dataset),
        "frame_count": count,
        "header": exam_header(dataset),
        "patient": patient_of(dataset),
    }
    stored = _stored_frames(source, syntax, range(first, count))
    for frame in range(first, count):
        with errors_as_damage():
            pixels = next(stored, None)
        if pixels is None:
            raise UnreadableError(Reason.DAMAGED)
        scan = Scan.from_array(displayed(pixels, dataset, is_little_endian=syntax.is_little_endian))
        yield replace(scan, frame=frame, **details)


def _uid(value: str) -> uid.UID:
    with errors_as_damage():
        return uid.UID(value)


def _stored_frames(
    source: BinaryIO | Dataset, syntax: uid.UID, frames: range
) -> Iterator[np.ndarray]:
    """Colours are left as they are stored."""
    if syntax.is_compressed:
        # Finding each frame by its number would go through the file again for every one.
        indices = frames if frames.start else None
        # A compressed frame has its own layout, whatever the tag says (PS3.5 8.2).
        return iter_pixels(
            source,
            indices=indices,
            raw=True,
            decoding_plugin=_DECODERS[syntax],
            planar_configuration=0,
        )
    # pydicom's own iterator forgets after one frame that YBR 4:2:2 is subsampled.
    return (pixel_array(source, index=frame, raw=True) for frame in frames)


@contextmanager
def _streamable(path: Path) -> Iterator[BinaryIO]:
    """The file in a form whose frames pydicom reads one at a time.

    It would hold the whole of a deflated file, or of one with no header of its own. Those are
    written out plainly, to a file that has no name and that goes when it is closed.
    """
    with open_input(path) as file:
        with errors_as_damage():
            has_preamble = read_preamble(file, force=True) is not None
            meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
        syntax = text(meta, "TransferSyntaxUID")
        is_deflated = syntax == uid.DeflatedExplicitVRLittleEndian
        if has_preamble and syntax and not is_deflated:
            file.seek(0)
            yield file
            return
        if is_deflated:
            syntax = uid.ExplicitVRLittleEndian
        plain_meta = FileMetaDataset()
        syntax = syntax or _syntax_of_content(file)
        with tempfile.TemporaryFile() as plain:
            plain.write(PREAMBLE)
            with errors_as_damage():
                plain_meta.TransferSyntaxUID = uid.UID(syntax)
                write_file_meta_info(plain, plain_meta, enforce_standard=False)  # type: ignore[arg-type]
            if is_deflated:
                _inflate(file, plain)
            else:
                shutil.copyfileobj(file, plain)
            plain.seek(0)
            yield plain


def _syntax_of_content(file: BinaryIO) -> uid.UID:
    position = file.tell()
    value_representation = file.read(6)[4:]
    file.seek(position)
    is_explicit = value_representation.isalpha()
    return uid.ExplicitVRLittleEndian if is_explicit else uid.ImplicitVRLittleEndian


def _inflate(deflated: BinaryIO, plain: BinaryIO) -> None:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        while not inflater.eof and (
            chunk := inflater.unconsumed_tail or deflated.read(_CHUNK_BYTES)
        ):
            plain.write(inflater.decompress(chunk, _CHUNK_BYTES))
            if plain.tell() > MAX_INFLATED_BYTES:
                raise UnreadableError(Reason.INFLATES_TOO_FAR)
        plain.write(inflater.flush())
    except zlib.error as error:
        raise UnreadableError(Reason.DAMAGED) from error
