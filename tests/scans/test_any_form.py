"""However a scan is saved, it gives the clean value, or no millimetres and a reason."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fetometry
from tests.helpers import dicom, save_dicom, simulated

HEAD = simulated("head")
# How the picture is stored under each value of the orientation tag.
STORED_AS = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).T,
    8: lambda pixels: np.rot90(pixels, -1),
}


def deepened(grey, bits):
    return grey if bits == 8 else grey.astype(np.uint16) * (257 if bits == 16 else 16)


def save_image(folder, grey, container, *, bits, inverted, orientation, aspect):
    resolution = np.array([120 * aspect, 120])[:: -1 if orientation > 4 else 1].round()
    pixels = deepened(STORED_AS[orientation](grey), 8 if container == "jpg" else bits)
    exif = Image.Exif()
    exif[274] = orientation
    options = {"exif": exif, "quality": 95}
    if container.startswith("tif"):
        packing = "tiff_lzw" if container == "tiff" else None
        options = {"tiffinfo": {274: orientation, 262: int(not inverted)}, "compression": packing}
        # Pillow inverts 8 bits itself as it saves.
        pixels = ~pixels if inverted and bits > 8 else pixels
    path = folder / f"a.{container}"
    Image.fromarray(np.ascontiguousarray(pixels)).save(path, dpi=resolution.tolist(), **options)
    return path


def save_as_dicom(folder, grey, container, *, bits, inverted, orientation, aspect):
    pixels = deepened(grey, bits)
    attributes = {"PixelAspectRatio": [round(120 * aspect), 120]}
    if container == "windowed":
        pixels = grey.astype(np.uint16) * 3 + 2**bits // 2
        attributes |= {"WindowCenter": 2**bits // 2 + 383, "WindowWidth": 766}
    if inverted:
        pixels = pixels.max() - pixels + pixels.min() if container == "windowed" else ~pixels
        # DICOM has no orientation, so that choice picks among the ways to say that white is zero.
        if orientation % 3:
            attributes["PresentationLUTShape"] = "INVERSE"
        if orientation % 3 != 1:
            attributes["photometric"] = "MONOCHROME1"
    return save_dicom(folder / "a", dicom(pixels, **attributes))


@settings(max_examples=80)
@given(
    container=st.sampled_from(["png", "jpg", "tif", "tiff", "dicom", "windowed"]),
    bits=st.sampled_from([8, 12, 16]),
    inverted=st.booleans(),
    orientation=st.sampled_from(list(STORED_AS)),
    aspect=st.sampled_from([1, 0.75, 1.2, 1.5]),
)
def test_every_combination_gives_the_clean_value(tmp_path_factory, container, **form):
    grey = cv2.resize(HEAD.pixels, (800, round(540 / form["aspect"])), interpolation=cv2.INTER_AREA)
    save = save_as_dicom if container in ("dicom", "windowed") else save_image
    path = save(tmp_path_factory.mktemp("form"), grey, container, **form)
    (found,) = fetometry.measure(path, mm_per_px=HEAD.mm_per_px)
    (clean,) = fetometry.measure(HEAD.pixels, mm_per_px=HEAD.mm_per_px)
    for name, expected in clean.measurements.items():
        assert found.measurements[name].value == pytest.approx(expected.value, rel=0.015)
    centre = found.calipers["head"].centre * (1, form["aspect"])
    assert centre == pytest.approx(clean.calipers["head"].centre, abs=3)
