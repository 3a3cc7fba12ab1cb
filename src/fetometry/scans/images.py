"""PNG, JPEG, TIFF and BMP."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fetometry.errors import UnreadableError
from fetometry.reasons import Reason
from fetometry.scans.scan import Scan, refuse_oversize

_ARRAY_MODES = {"L", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F"}


def image_frames(path: Path, first: int) -> Iterator[Scan]:
    """The pages of a TIFF are frames. Other formats give one."""
    try:
        image = Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF"))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableError(Reason.TOO_LARGE) from error
    with image:
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        for frame in range(first, count):
            image.seek(frame)
            yield replace(scan_of_image(image), frame=frame, frame_count=count)


def scan_of_image(image: Image.Image) -> Scan:
    """The page that the image is at."""
    refuse_oversize(*image.size)
    upright = ImageOps.exif_transpose(image)
    pixels = np.asarray(upright if upright.mode in _ARRAY_MODES else upright.convert("RGBA"))
    return Scan.from_array(pixels)
