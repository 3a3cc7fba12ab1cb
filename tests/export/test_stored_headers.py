"""DICOM output is the same from a stored header as from its source file."""

import gc
import warnings

import numpy as np
import pytest

from fetometry.export.dicom_common import can_be_referenced
from fetometry.export.dicom_seg import segmentation_object
from fetometry.export.dicom_sr import structured_report
from fetometry.scans.dicom import read_header
from fetometry.scans.stored_headers import header_bytes, header_from
from tests.exams.visits import summarise
from tests.helpers import dicom, record_of, save_dicom
from tests.scans.test_dicom import REAL_SCALES


def output_uids(header):
    assert can_be_referenced(header)
    record = record_of("HC", 175)
    report = structured_report(summarise([record]), {record.image_code: header})
    # highdicom leaves a segmentation's in-memory database open.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        uids = report.SOPInstanceUID, segmentation_object(record, header).SOPInstanceUID
        gc.collect()
    return uids


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize(
    ("character_set", "name"),
    [("ISO_IR 144", "Иванова^Анна"), (["", "ISO 2022 IR 87"], "Yamada^Hanako=山田^花子")],
)
def test_any_character_set_gives_the_same_objects(tmp_path, character_set, name, frames):
    pixels = np.zeros((frames, 600, 800), np.uint8).squeeze()
    dataset = dicom(pixels, 0.1, SpecificCharacterSet=character_set, PatientName=name)
    path = save_dicom(tmp_path / "a", dataset)
    stored = header_from(header_bytes(path))
    assert output_uids(stored) == output_uids(read_header(path))
    assert stored.PatientName == name


# Real headers break small rules, which pydicom and highdicom warn of.
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", REAL_SCALES)
def test_real_files_give_the_same_objects(data, name):
    path = data / "dicom" / name
    content = header_bytes(path)
    assert output_uids(header_from(content)) == output_uids(read_header(path))
    assert len(content) < 4000
