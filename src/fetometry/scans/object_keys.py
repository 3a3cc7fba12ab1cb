"""What a received DICOM object is and whose, from the start of its file alone."""

import io
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pydicom import uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.tag import Tag

from fetometry.scans.attributes import text
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.own_objects import MAKER

MEASURED_CLASSES = (
    uid.UltrasoundImageStorage,
    uid.UltrasoundMultiFrameImageStorage,
    # The retired forms of those two.
    uid.UID("1.2.840.10008.5.1.4.1.1.6"),
    uid.UID("1.2.840.10008.5.1.4.1.1.3"),
    uid.EnhancedUSVolumeStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.Comprehensive3DSRStorage,
    # The retired trial forms of structured reports: text, detail and comprehensive.
    uid.UID("1.2.840.10008.5.1.4.1.1.88.1"),
    uid.UID("1.2.840.10008.5.1.4.1.1.88.3"),
    uid.UID("1.2.840.10008.5.1.4.1.1.88.4"),
)
# A deflated object's study must be named within this many bytes.
MAX_INFLATED_BYTES = 16 << 20
_KEYWORDS = "SpecificCharacterSet", "SOPInstanceUID", "Manufacturer", "PatientID"
_TAGS = [*map(Tag, _KEYWORDS), Tag("StudyInstanceUID")]


class ObjectKeys(NamedTuple):
    """`is_own` is for an object that fetometry made."""

    instance_uid: str
    study_uid: str
    patient_id: str
    is_measured: bool
    is_own: bool


def object_keys(path: Path) -> ObjectKeys:
    """Return them, in little time and memory whatever the object's size."""
    with path.open("rb") as file, errors_as_damage():
        read_preamble(file, force=False)
        meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
        syntax = meta.TransferSyntaxUID
        start = read_dataset(
            _inflated_start(file) if syntax == uid.DeflatedExplicitVRLittleEndian else file,
            is_implicit_VR=syntax == uid.ImplicitVRLittleEndian,
            is_little_endian=syntax != uid.ExplicitVRBigEndian,
            stop_when=lambda tag, *_: tag > _TAGS[-1],
            specific_tags=[*_TAGS],
        )
    return ObjectKeys(
        instance_uid=text(start, "SOPInstanceUID"),
        study_uid=text(start, "StudyInstanceUID"),
        patient_id=text(start, "PatientID"),
        is_measured=text(meta, "MediaStorageSOPClassUID") in MEASURED_CLASSES,
        is_own=text(start, "Manufacturer") == MAKER,
    )


def _inflated_start(file: BinaryIO) -> BinaryIO:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    return io.BytesIO(inflater.decompress(file.read(MAX_INFLATED_BYTES), MAX_INFLATED_BYTES))
