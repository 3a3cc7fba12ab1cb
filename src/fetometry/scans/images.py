"""PNG, JPEG, TIFF, BMP, WebP, GIF and AVIF."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from fetometry.errors import UnreadableError
from fetometry.files import open_input
from fetometry.reasons import Reason
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.scan import Scan, aspect_of, refuse_oversize

_Tag = ExifTags.Base
_ARRAY_MODES = {"L", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F"}
_ANIMATED = "WEBP", "GIF", "AVIF"
# TIFF 6.0: the bits of NewSubfileType for a reduced copy and for a transparency mask.
_NO_PAGE = 0b101
_OLD_REDUCED_COPY = 2
_WHITE_IS_ZERO = 0
# These orientations swap rows and columns.
_QUARTER_TURNS = 5, 6, 7, 8


def image_frames(path: Path, first: int) -> Iterator[Scan]:
    """The full-size pages of a TIFF are frames, as are those of an animation."""
    # Given a path, Pillow maps an uncompressed TIFF into memory, and then scrambles a turned one.
    with open_input(path) as file:
        image = open_image(file)
        pages = _full_pages(image) if image.format == "TIFF" else range(_frame_count(image))
        for frame in range(first, len(pages)):
            with errors_as_damage():
                image.seek(pages[frame])
            yield replace(scan_of_image(image), frame=frame, frame_count=len(pages))


def open_image(file: BinaryIO) -> Image.Image:
    with errors_as_damage():
        try:
            return Image.open(file, formats=("PNG", "JPEG", "BMP", "TIFF", *_ANIMATED))
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise UnreadableError(Reason.TOO_LARGE) from error


def _frame_count(image: Image.Image) -> int:
    """A JPEG's further pictures are previews."""
    with errors_as_damage():
        return getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1


def _full_pages(image: Image.Image) -> list[int]:
    """A preview need not say that it is one, so only pages of the largest size count."""
    sizes = {}
    with errors_as_damage():
        page_count = getattr(image, "n_frames", 1)
    for page in range(page_count):
        with errors_as_damage():
            image.seek(page)
            tags = image.getexif()
            kind = tags.get(_Tag.NewSubfileType, 0)
            old_kind = tags.get(_Tag.SubfileType)
        is_extra = isinstance(kind, int) and bool(kind & _NO_PAGE)
        is_page = not is_extra and old_kind != _OLD_REDUCED_COPY
        sizes[page] = is_page, image.width * image.height, image.size
    largest = max(sizes.values())
    return [page for page, size in sizes.items() if size == largest]


def scan_of_image(image: Image.Image) -> Scan:
    """The page that the image is at, the right way up."""
    refuse_oversize(*image.size)
    # Pillow turns a TIFF as it loads, and drops the tag, so the tags are read first.
    with errors_as_damage():
        tags = dict(image.getexif())
    aspect = _stored_aspect(image, tags)
    if tags.get(_Tag.Orientation) in _QUARTER_TURNS:
        aspect = 1 / aspect
    with errors_as_damage():
        image.load()
        is_turned = image.getexif().get(_Tag.Orientation, 1) != 1
        upright = ImageOps.exif_transpose(image) if is_turned else image
        pixels = np.asarray(upright if upright.mode in _ARRAY_MODES else upright.convert("RGBA"))
    # Pillow inverts only depths of up to 8 bits.
    is_inverted = (
        image.format == "TIFF" and tags.get(_Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    )
    if is_inverted and pixels.dtype != np.uint8:
        pixels = pixels.max() - pixels
    return Scan.from_array(pixels, aspect=aspect)


def _stored_aspect(image: Image.Image, tags: dict[int, object]) -> float:
    """The file's resolution says nothing of millimetres in the body, but does give a pixel's shape."""
    resolutions = [
        image.info.get("jfif_density"),
        image.info.get("aspect"),
        (tags.get(_Tag.XResolution), tags.get(_Tag.YResolution)),
        image.info.get("dpi"),
    ]
    aspects = (aspect_of(height=each[0], width=each[1]) for each in resolutions if each)
    return next((aspect for aspect in aspects if aspect != 1), 1.0)
