"""A damaged file gives frames or an UnreadableError, and a bug of ours is never called damage."""

import random
import warnings

import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image
from pydicom import uid

import fetometry
from fetometry.errors import UnreadableError
from fetometry.labels import painted
from fetometry.labels.sources import read_drawing
from fetometry.scans import dicom as dicom_reader
from fetometry.scans import display, images, stored_headers
from fetometry.scans.headers import exam_header
from fetometry.scans.reader import read_patient, read_scanner_report
from fetometry.scans.simulated_dicom import scanner_report
from fetometry.scans.stored_headers import header_bytes, header_from
from tests.helpers import dicom, save_dicom
from tests.scans.test_dicom import write_form

GREY = np.arange(12 * 16, dtype=np.uint8).reshape(12, 16)
DICOM_FORMS = "grey", "ybr", "palette", "rle", "jpeg", "jpeg-2000", "deflated"
DICOM_FORMS += "big-endian", "no-preamble", "report"
IMAGE_FORMS = "PNG", "JPEG", "BMP", "TIFF"
CASES = 50


def whole_file(path, form):
    if form in IMAGE_FORMS:
        tags = Image.Exif()
        tags[ExifTags.Base.Orientation] = 6
        image = Image.fromarray(GREY)
        pages = {"save_all": True, "append_images": [image]} if form == "TIFF" else {}
        image.save(path, form, exif=tags.tobytes(), dpi=(100, 120), **pages)
    elif form == "report":
        study = {"StudyInstanceUID": "1.2", "StudyDate": "20260501"}
        save_dicom(path, scanner_report({"HC": 175}, study))
    elif form in ("big-endian", "no-preamble"):
        write_form(path, "palette", GREY, 0.2)
        dataset = pydicom.dcmread(path)
        if form == "big-endian":
            dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        else:
            del dataset.file_meta
            dataset.preamble = None
        list(dataset.iterall())
        is_bare = form == "no-preamble"
        pydicom.dcmwrite(
            path, dataset, implicit_vr=is_bare, little_endian=is_bare, force_encoding=True
        )
    else:
        write_form(path, form, GREY, 0.2)
    return path.read_bytes()


def damaged(rng, content):
    if rng.random() < 0.25:
        return content[: rng.randrange(len(content))]
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        content[rng.randrange(len(content))] ^= rng.choice([1, 2, 16, 128, 255])
    return bytes(content)


def every_frame(path):
    return list(fetometry.read_frames(path))


def stored_header(path):
    return exam_header(header_from(header_bytes(path)))


@pytest.mark.parametrize("form", [*DICOM_FORMS, *IMAGE_FORMS])
def test_cut_off_and_flipped_bytes_give_a_result_or_an_unreadable_error(tmp_path, form):
    path = tmp_path / "scan"
    content = whole_file(path, form)
    readers = [every_frame]
    if form in DICOM_FORMS:
        readers += [read_patient, read_scanner_report, stored_header]
    rng = random.Random(form)
    refusals = 0
    for _ in range(CASES):
        path.write_bytes(damaged(rng, content))
        for reader in readers:
            try:
                with warnings.catch_warnings(action="ignore"):
                    reader(path)
            except UnreadableError:
                refusals += 1
    assert 0 < refusals < CASES * len(readers)


def test_an_element_that_cannot_be_parsed_is_damage_and_names_the_file(tmp_path):
    path = save_dicom(tmp_path / "a", dicom(GREY))
    modality = b"\x08\0\x60\0"
    path.write_bytes(path.read_bytes().replace(modality + b"CS", modality + b"FD"))
    with pytest.raises(UnreadableError) as raised:
        fetometry.read(path)
    assert (raised.value.reason, raised.value.path) == ("damaged", path)


@pytest.mark.parametrize(
    ("form", "reader", "module", "name"),
    [
        ("grey", every_frame, dicom_reader, "panels_of"),
        ("grey", every_frame, dicom_reader, "displayed"),
        ("grey", header_bytes, stored_headers, "_drop_bulk"),
        ("deflated", every_frame, dicom_reader, "_inflate"),
        ("big-endian", every_frame, display, "_swapped"),
        ("TIFF", every_frame, images, "_stored_aspect"),
        ("PNG", read_drawing, painted, "drawing_of_array"),
    ],
)
def test_a_bug_beside_a_decoder_is_no_damage(tmp_path, monkeypatch, form, reader, module, name):
    whole_file(tmp_path / "a", form)
    monkeypatch.setattr(module, name, lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        reader(tmp_path / "a")
