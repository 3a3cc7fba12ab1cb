"""A DICOM header in the small form that the store keeps for DICOM output."""

import copy
import io
from pathlib import Path

from pydicom import DataElement, Dataset, FileMetaDataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_dataset, write_file_meta_info

from fetometry.errors import UnreadableError
from fetometry.reasons import Reason
from fetometry.scans.attributes import text
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.dicom import PREAMBLE, header_in, read_header

# A longer binary value is a table or a picture. The smallest usual palette has 256 bytes.
MAX_BINARY_BYTES = 128
_PICTURES_AND_TABLES = "IconImageSequence", "LUTData"
_OVERLAY_GROUPS = range(0x6000, 0x6020)
# Lower groups belong to a network message, a file's meta information or a DICOMDIR.
_FIRST_GROUP = 0x0008
_UNDEFINED_LENGTH = 0xFFFFFFFF


def header_bytes(path: Path) -> bytes:
    """The file's header as a small DICOM file, which `header_from` reads.

    It has no pixels, top-level private elements, icons, overlays or long binary values. Text keeps
    the bytes that it was stored in, whatever its character set.
    """
    header = read_header(path)
    stored = [header.get_item(tag, keep_deferred=True) for tag in header.keys()]  # noqa: SIM118
    if not stored or any(map(_is_cut_off, stored)):
        raise UnreadableError(Reason.DAMAGED)
    for tag in (element.tag for element in stored):
        if tag.is_private or tag.group < _FIRST_GROUP or tag.group in _OVERLAY_GROUPS:
            del header[tag]
    # pydicom encodes afresh what it has parsed, which can change text. So it parses a copy.
    with errors_as_damage():
        parsed = copy.deepcopy(header)
        list(parsed.iterall())
    _drop_bulk(header, parsed)
    return _encoded(header)


def header_from(content: bytes) -> Dataset:
    """The header that `header_bytes` encoded."""
    return header_in(io.BytesIO(content))


def _is_cut_off(element: DataElement | RawDataElement) -> bool:
    if not isinstance(element, RawDataElement) or element.length == _UNDEFINED_LENGTH:
        return False
    return len(element.value or b"") < element.length


def _drop_bulk(header: Dataset, parsed: Dataset) -> None:
    for element in parsed:
        is_long = isinstance(element.value, bytes) and len(element.value) > MAX_BINARY_BYTES
        if is_long or element.keyword in _PICTURES_AND_TABLES:
            del header[element.tag]
        elif element.VR == "SQ":
            for item, parsed_item in zip(header[element.tag].value, element.value, strict=True):
                _drop_bulk(item, parsed_item)


def _encoded(header: Dataset) -> bytes:
    """In the encoding that its elements were found in, which a file may have misdeclared."""
    raw = next((each for each in header.values() if isinstance(each, RawDataElement)), None)
    meta = FileMetaDataset()
    meta.FileMetaInformationGroupLength = 0
    meta.FileMetaInformationVersion = b"\0\1"
    meta.ImplementationClassUID = uid.PYDICOM_IMPLEMENTATION_UID
    syntax = uid.ExplicitVRLittleEndian
    if raw and raw.is_implicit_VR:
        syntax = uid.ImplicitVRLittleEndian
    elif raw and not raw.is_little_endian:
        syntax = uid.ExplicitVRBigEndian
    meta.TransferSyntaxUID = syntax
    class_uid, instance_uid = text(header, "SOPClassUID"), text(header, "SOPInstanceUID")
    buffer = DicomBytesIO()
    buffer.write(PREAMBLE)
    with errors_as_damage():
        meta.MediaStorageSOPClassUID = uid.UID(class_uid)
        meta.MediaStorageSOPInstanceUID = uid.UID(instance_uid)
        write_file_meta_info(buffer, meta, enforce_standard=False)
        buffer.is_implicit_VR = syntax.is_implicit_VR
        buffer.is_little_endian = syntax.is_little_endian
        header.set_original_encoding(syntax.is_implicit_VR, syntax.is_little_endian)
        write_dataset(buffer, header)
    return buffer.getvalue()
