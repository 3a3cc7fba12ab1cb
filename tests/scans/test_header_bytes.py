import copy
import io

import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid

from fetometry.errors import UnreadableError
from fetometry.scans.stored_headers import header_bytes, header_from
from tests.helpers import dicom, save_dicom

GREY = np.zeros((40, 50), np.uint8)


def item_of(**attributes):
    item = Dataset()
    item.update(attributes)
    return item


def test_pixels_private_elements_and_bulk_are_left_out(tmp_path):
    table = item_of(LUTExplanation="Soft")
    dataset = dicom(GREY, 0.2, VOILUTSequence=[table], PatientID="7")
    expected = copy.deepcopy(dataset)
    del expected.PixelData
    table.add_new("LUTData", "US", list(range(256)))
    dataset.IconImageSequence = [item_of(Rows=2, Columns=2)]
    dataset.add_new("RedPaletteColorLookupTableData", "OW", bytes(256))
    dataset.add_new(0x60020010, "US", 40)
    dataset.add_new(0x60023000, "OW", bytes(250))
    dataset.private_block(0x0009, "A vendor", create=True).add_new(1, "LO", "A secret")
    content = header_bytes(save_dicom(tmp_path / "a", dataset))
    assert list(header_from(content)) == list(expected)
    meta = pydicom.dcmread(io.BytesIO(content)).file_meta
    assert meta.MediaStorageSOPInstanceUID == dataset.SOPInstanceUID


@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian],
    ids=lambda syntax: syntax.keyword,
)
def test_every_encoding_keeps_its_values(tmp_path, syntax):
    request = item_of(RequestedProcedureDescription="Плод")
    dataset = dicom(GREY, 0.2, SpecificCharacterSet="ISO_IR 144")
    dataset.RequestAttributesSequence = [request]
    dataset.file_meta.TransferSyntaxUID = syntax
    header = header_from(header_bytes(save_dicom(tmp_path / "a", dataset)))
    del dataset.PixelData
    assert list(header) == list(dataset)


@pytest.mark.filterwarnings("ignore:Expected explicit VR")
def test_a_misdeclared_encoding_is_put_right(tmp_path):
    dataset = dicom(GREY, 0.2)
    dataset.preamble = bytes(128)
    dataset.save_as(tmp_path / "a", implicit_vr=True, little_endian=True, force_encoding=True)
    header = header_from(header_bytes(tmp_path / "a"))
    del dataset.PixelData
    assert header.file_meta.TransferSyntaxUID == uid.ImplicitVRLittleEndian
    assert list(header) == list(dataset)


@pytest.mark.filterwarnings("ignore:Failed to decode")
def test_text_that_breaks_its_character_set_keeps_its_bytes(tmp_path):
    dataset = dicom(GREY, SpecificCharacterSet="ISO_IR 192", StudyDescription="Fotus")
    path = save_dicom(tmp_path / "a", dataset)
    path.write_bytes(path.read_bytes().replace(b"Fotus", b"F\xf6tus"))
    assert b"F\xf6tus" in header_bytes(path)


def test_a_missing_empty_or_cut_off_file_is_unreadable(tmp_path):
    path = save_dicom(tmp_path / "a", dicom(GREY, StudyDescription="Anomaly scan"))
    content = path.read_bytes()
    for kept in (0, content.index(b"Anomaly") + 4):
        path.write_bytes(content[:kept])
        with pytest.raises(UnreadableError, match="cut off"):
            header_bytes(path)
    with pytest.raises(UnreadableError, match="cannot be opened"):
        header_bytes(tmp_path / "b")
