import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageSequence

import fetometry
from fetometry.errors import UnreadableError
from tests.helpers import save, simulated

GREY = simulated("head").pixels


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.png", GREY),
        ("tête de bébé.PNG", np.dstack([GREY] * 3)),
        ("alpha.png", np.dstack([GREY] * 3 + [np.full_like(GREY, 255)])),
        ("grey alpha.png", np.dstack([GREY, np.full_like(GREY, 255)])),
        ("deep.png", GREY.astype(np.uint16) * 257),
        ("twelve bits.TIF", GREY.astype(np.uint16) * 16),
        ("float.tiff", GREY / np.float32(255)),
        ("a.Bmp", GREY),
    ],
)
def test_every_form_gives_the_same_grey(tmp_path, name, pixels):
    scan = fetometry.read(save(tmp_path / name, pixels))
    assert np.abs(scan.pixels.astype(int) - GREY).max() <= 1
    assert scan.colour is None
    assert scan.scale.mm_per_px is None


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "bmp"])
def test_a_cut_off_image_is_refused_by_name(tmp_path, extension):
    path = save(tmp_path / f"cut.{extension}", GREY)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableError, match=rf"cut\.{extension}: .*cut off"):
        fetometry.read(path)


@pytest.mark.parametrize("side", [8100, 10_000, 50_000])
def test_an_oversize_image_is_refused_from_its_header(tmp_path, side):
    content = bytearray(save(tmp_path / "a.png", GREY).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UnreadableError, match="64 megapixels"):
        fetometry.read(tmp_path / "a.png")


def test_the_pages_of_a_tiff_are_frames(tmp_path):
    Image.fromarray(GREY * 0).save(
        tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(GREY)]
    )
    assert np.array_equal(fetometry.read(tmp_path / "a.tif", frame=1).pixels, GREY)
    with pytest.raises(IndexError):
        fetometry.read(tmp_path / "a.tif", frame=2)


@pytest.mark.parametrize("tags", [{254: 1}, {}])
@pytest.mark.parametrize("place", [0, 1])
def test_a_preview_is_no_frame(tmp_path, tags, place):
    pages = [(Image.fromarray(GREY), {})]
    pages.insert(place, (Image.fromarray(GREY).reduce(2), tags))
    (first, first_tags), (second, second_tags) = pages
    second.encoderinfo = {"tiffinfo": second_tags}
    first.save(tmp_path / "a.tif", append_images=[second], tiffinfo=first_tags)
    with Image.open(tmp_path / "a.tif") as saved:
        assert [page.tag_v2.get(254) for page in ImageSequence.Iterator(saved)] == [
            info.get(254) for _, info in pages
        ]
    (scan,) = fetometry.read_frames(tmp_path / "a.tif")
    assert (np.array_equal(scan.pixels, GREY), scan.frame, scan.frame_count) == (True, 0, 1)


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.avif"])
@pytest.mark.parametrize("count", [1, 3])
def test_web_formats_are_stills_or_loops(tmp_path, name, count):
    frames = [np.roll(GREY[::4, ::4], 40 * shift, 1) for shift in range(count)]
    first, *others = map(Image.fromarray, frames)
    first.save(tmp_path / name, save_all=True, append_images=others, quality=100)
    scans = list(fetometry.read_frames((tmp_path / name).rename(tmp_path / "no extension")))
    assert [scan.frame_count for scan in scans] == [count] * count
    for scan, frame in zip(scans, frames, strict=True):
        assert np.abs(scan.pixels - frame.astype(int)).mean() < 1


@pytest.mark.parametrize(
    ("name", "brands"), [("a.HEIC", b"heic\0\0\0\0mif1"), ("a.jpg", b"mif1\0\0\0\0heic")]
)
def test_heic_is_refused_by_name(tmp_path, name, brands):
    (tmp_path / name).write_bytes(b"\0\0\0\x14ftyp" + brands + bytes(200))
    (record,) = fetometry.measure(tmp_path)
    assert (record.status, record.reason_code) == ("failed", "heic")
