import io
import tracemalloc

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet
from pydicom.pixels import convert_color_space

import fetometry
from fetometry.errors import UnreadableError
from fetometry.scans import dicom as dicom_reader
from tests.helpers import dicom, region, save_dicom, simulated


def encapsulated(dataset, syntax, pixels, form, copies=1, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, form, **options)
    dataset.PixelData = encapsulate([buffer.getvalue()] * copies)
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def compress_with_gdcm(path, syntax):
    import gdcm

    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(path))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()


def write_form(path, form, grey, mm):
    height, width = grey.shape
    rgb, dataset = np.dstack([grey] * 3), dicom(grey, mm)
    if form == "inverted":
        dataset = dicom(255 - grey, mm, photometric="MONOCHROME1")
    elif form == "rgb":
        dataset = dicom(rgb, mm, photometric="RGB")
    elif form == "ybr":
        dataset = dicom(convert_color_space(rgb, "RGB", "YBR_FULL"), mm, photometric="YBR_FULL")
    elif form == "palette":
        dataset = dicom(255 - grey, mm, photometric="PALETTE COLOR")
        for colour in ("Red", "Green", "Blue"):
            dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
            dataset.add_new(
                f"{colour}PaletteColorLookupTableData",
                "OW",
                (np.arange(255, -1, -1) * 257).astype("<u2").tobytes(),
            )
    elif form == "rle":
        dataset.compress(uid.RLELossless)
    elif form == "jpeg":
        dataset = dicom(rgb, mm, photometric="RGB", PhotometricInterpretation="YBR_FULL_422")
        encapsulated(dataset, uid.JPEGBaseline8Bit, rgb, "JPEG", quality=90, subsampling=1)
    elif form == "jpeg-2000":
        encapsulated(dataset, uid.JPEG2000Lossless, grey, "JPEG2000", no_jp2=True)
    elif form == "deflated":
        dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    elif form == "oblong":
        dataset = dicom(
            cv2.resize(grey, (width, height * 2 // 3), interpolation=cv2.INTER_AREA), (mm, mm * 1.5)
        )
    elif form == "split":
        regions = [region((width, 0, 2 * width, height), mm), region((0, 0, width, height), 2 * mm)]
        dataset = dicom(np.hstack([simulated("other").pixels, grey]), regions=regions)
    elif form == "cine":
        dataset = dicom(np.stack([grey * 0] * 7 + [grey] + [grey * 0] * 40), mm)
    save_dicom(path, dataset)
    if form == "jpeg-lossless":
        compress_with_gdcm(path, "JPEGLosslessProcess14_1")
    elif form == "jpeg-ls":
        compress_with_gdcm(path, "JPEGLSLossless")
    return path


FORMS = [
    "grey",
    "inverted",
    "rgb",
    "ybr",
    "palette",
    "rle",
    "jpeg",
    "jpeg-lossless",
    "jpeg-ls",
    "jpeg-2000",
    "deflated",
    "oblong",
    "split",
    "cine",
]


@pytest.fixture(params=["simulated", "real"])
def head(request):
    if request.param == "simulated":
        return simulated("head").pixels, simulated("head").mm_per_px
    return fetometry.read(
        request.getfixturevalue("data") / "scans/test/head/images/hc18_000_HC.png"
    ).pixels, 0.0691358


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_hc_of_the_plain_image(tmp_path, head, form):
    grey, mm = head
    expected = fetometry.measure(grey, mm_per_px=mm)[0].measurements["HC"]
    records = fetometry.measure(write_form(tmp_path / "IM0001", form, grey, mm), mm_per_px=0.9)
    found = records[-1]
    assert found.measurements["HC"].value == pytest.approx(expected.value, rel=0.015)
    assert found.scale.source == "dicom-region"
    assert (found.frame, found.panel) == (7 * (form == "cine"), form == "split")
    centre = np.mean(expected.points, 0) * (1, 2 / 3 if form == "oblong" else 1) + (
        800 * (form == "split"),
        0,
    )
    assert found.calipers["head"].centre == pytest.approx(centre, abs=3)


REAL_SCALES = {
    "pydicom-data/OBXXXX1A.dcm": [0.26229],
    "pydicom-data/OBXXXX1A_2frame.dcm": [0.26229],
    "pydicom-data/OBXXXX1A_expb.dcm": [0.26229],
    "pydicom-data/OBXXXX1A_rle.dcm": [0.26229],
    "pydicom-data/OBXXXX1A_rle_2frame.dcm": [0.26229],
    "pydicom-data/gdcm-US-ALOKA-16.dcm": [0.38265, 0.38265],
    "pydicom-data/JPGLosslessP14SV1_1s_1f_8b.dcm": [0.25477],
    "pydicom-data/US1_UNCR.dcm": [None],
    "pydicom-data/US1_J2KR.dcm": [None],
    "pydicom/examples_rgb_color.dcm": [None],
    "pydicom/examples_ybr_color.dcm": [None],
    "pydicom/examples_palette.dcm": [None],
    "cornerstone3D/US-YBR_FULL_422-EVRLE.dcm": [0.0616],
    "cornerstone3D/no-pixel-spacing.dcm": [0.33054],
}


@pytest.mark.parametrize(("name", "scales"), REAL_SCALES.items())
def test_real_scanner_files_have_their_scale_and_are_declined(data, name, scales):
    records = fetometry.measure(data / "dicom" / name)
    assert [r.scale.mm_per_px and r.scale.mm_per_px[0] for r in records] == pytest.approx(
        scales, abs=5e-5
    )
    assert {record.status for record in records} == {"declined"}


def test_byte_order_and_compression_leave_the_first_frame_the_same(data):
    first, *others = (
        fetometry.read(path).pixels for path in data.glob("dicom/pydicom-data/OBXXXX1A*")
    )
    assert [np.array_equal(first, other) for other in others] == [True] * 4


@pytest.mark.parametrize("syntax", ["JPEGLSLossless", "JPEGLSNearLossless"])
@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize("photometric", ["MONOCHROME2", "RGB"])
def test_jpeg_ls_gives_back_every_frame(tmp_path, photometric, frames, syntax):
    grey = np.stack([simulated("head", seed).pixels[200:280, 300:421] for seed in range(frames)])
    pixels = np.stack([grey, grey // 2, grey // 3], -1) if photometric == "RGB" else grey
    path = save_dicom(tmp_path / "a", dicom(pixels.squeeze(), photometric=photometric))
    compress_with_gdcm(path, syntax)
    assert dicom_reader.read_header(path).file_meta.TransferSyntaxUID.keyword == syntax
    scans = fetometry.read_frames(path)
    found = [scan.pixels if scan.colour is None else scan.colour for scan in scans]
    assert np.shape(found) == pixels.shape
    assert np.abs(found - pixels.astype(int)).max() <= (2 if "Near" in syntax else 0)


def test_jpeg_ls_that_gdcm_cannot_decode_is_not_called_damaged():
    dataset = dicom(np.zeros((8, 8), np.uint8), BitsStored=7, HighBit=6)
    dataset.file_meta.TransferSyntaxUID = uid.JPEGLSLossless
    with pytest.raises(UnreadableError, match="JPEG-LS of 7 bits"):
        fetometry.read(dataset)


@pytest.mark.parametrize("kept", [140, 420, 5000])
def test_a_cut_off_file_has_failed(tmp_path, kept):
    path = save_dicom(tmp_path / "a.dcm", dicom(simulated("head").pixels, 0.2))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(UnreadableError, match="cut off"):
        fetometry.read(path)


@pytest.mark.parametrize("implicit", [True, False])
def test_a_file_with_no_preamble_and_no_extension_is_found(tmp_path, implicit):
    dataset = dicom(simulated("head").pixels, 0.2)
    del dataset.file_meta
    dataset.save_as(tmp_path / "IM1", implicit_vr=implicit)
    assert [record.view for record in fetometry.measure(tmp_path)] == ["head"]


def test_a_cine_with_more_frames_than_its_tag_is_read(tmp_path):
    grey = simulated("head").pixels
    dataset = encapsulated(dicom(np.stack([grey] * 2)), uid.JPEGBaseline8Bit, grey, "JPEG", 3)
    path = save_dicom(tmp_path / "a", dataset)
    assert [scan.frame for scan in fetometry.read_frames(path, first=1)] == [1]
    assert fetometry.measure(path)[0].status == "measured"


def test_an_uncompressed_ybr_422_cine_is_read(tmp_path):
    greys = np.stack([simulated("head", seed).pixels for seed in range(3)])
    dataset = dicom(np.stack([greys] * 3, -1), photometric="RGB")
    pairs = greys.reshape(-1, 2)
    dataset.PhotometricInterpretation = "YBR_FULL_422"
    dataset.PixelData = np.hstack([pairs, np.full_like(pairs, 128)]).tobytes()
    scans = fetometry.read_frames(save_dicom(tmp_path / "a", dataset))
    assert np.array_equal([scan.pixels for scan in scans], greys)


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 0.55)])
@pytest.mark.parametrize("stored", ["RGB", "YBR_FULL"])
def test_the_pixels_overrule_a_wrong_colour_tag(tmp_path, stored, tint):
    rgb = (simulated("head").pixels[..., None] * tint).astype(np.uint8)
    tag = "RGB" if stored == "YBR_FULL" else "YBR_FULL"
    pixels = convert_color_space(rgb, "RGB", stored)
    scan = fetometry.read(dicom(pixels, photometric=tag))
    assert np.abs(scan.pixels - fetometry.read(rgb).pixels.astype(int)).max() <= 1
    exported = convert_color_space(pixels, tag, "RGB")
    assert fetometry.measure(exported)[0].reason_code == "false-colours"


def test_a_deflated_cine_is_streamed_or_refused(tmp_path, monkeypatch):
    dataset = dicom(np.zeros((300, 400, 500), np.uint8))
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    path = save_dicom(tmp_path / "a", dataset)
    tracemalloc.start()
    assert sum(1 for _ in fetometry.read_frames(path)) == 300
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(dataset.PixelData) / 8
    monkeypatch.setattr(dicom_reader, "MAX_INFLATED_BYTES", 10**7)
    with pytest.raises(UnreadableError, match="deflated"):
        fetometry.read(path)


def test_a_dicomdir_stands_for_the_files_that_it_lists(tmp_path):
    disc = FileSet()
    details = {"PatientID": "1", "StudyID": "1", "StudyTime": "12", "SeriesNumber": 1}
    for number, view in enumerate(("head", "femur"), 1):
        dataset = dicom(simulated(view).pixels, InstanceNumber=number, **details)
        disc.add(save_dicom(tmp_path / view, dataset))
    disc.write(tmp_path / "disc")
    disc._stage["t"].cleanup()
    (tmp_path / "disc/PT000000").rename(tmp_path / "disc/pt000000")
    Image.fromarray(simulated("abdomen").pixels).save(tmp_path / "disc/logo.png")
    records = fetometry.measure(tmp_path / "disc/DICOMDIR")
    assert [record.view for record in records] == ["head", "femur"]


@pytest.mark.parametrize(
    ("text", "twins"),
    [
        ("OB TWINS", True),
        ("Fetus B", True),
        ("DCDA", True),
        ("Zwillinge", True),
        ("Fetus biometry", False),
        ("twinkling", False),
        ("fetus 20 weeks", False),
    ],
)
def test_twins_are_found_in_free_text(tmp_path, text, twins):
    path = save_dicom(tmp_path / "a", dicom(np.zeros((8, 8), np.uint8), StudyDescription=text))
    assert fetometry.read(path).header.twins is twins


def test_another_modality_is_declined(tmp_path):
    path = save_dicom(tmp_path / "a", dicom(simulated("head").pixels, 0.2, Modality="CT"))
    assert "no ultrasound" in fetometry.measure(path)[0].reason


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.8, 0.5)], ids=["grey", "sepia"])
@pytest.mark.parametrize("is_planar", [False, True])
@pytest.mark.parametrize("tag", [0, 1])
def test_colour_is_read_in_its_true_layout_whatever_the_tag(tint, is_planar, tag):
    rgb = (simulated("femur").pixels[..., None] * tint).astype(np.uint8)
    dataset = dicom(rgb, photometric="RGB", PlanarConfiguration=tag)
    dataset.PixelData = (rgb.transpose(2, 0, 1) if is_planar else rgb).tobytes()
    assert np.array_equal(fetometry.read(dataset).pixels, fetometry.read(rgb).pixels)


def test_a_jpegs_own_layout_overrules_the_tag():
    # It is too small for its layout to be told from its pixels.
    rgb = np.dstack([simulated("head").pixels[200:240, 200:260]] * 3)
    dataset = dicom(rgb, photometric="YBR_FULL_422", PlanarConfiguration=1)
    encapsulated(dataset, uid.JPEGBaseline8Bit, rgb, "JPEG", quality=98, subsampling="4:2:2")
    assert np.abs(fetometry.read(dataset).pixels - rgb[..., 0].astype(int)).max() < 8


def test_our_own_summary_picture_is_passed_over(tmp_path):
    for maker in ("fetometry", "another"):
        kind = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Manufacturer": maker}
        save_dicom(tmp_path / f"{maker}.dcm", dicom(np.zeros((8, 8), np.uint8), **kind))
    assert [record.file for record in fetometry.measure(tmp_path)] == [
        str(tmp_path / "another.dcm")
    ]
