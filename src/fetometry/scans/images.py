"""PNG, JPEG, TIFF and BMP."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fetometry.errors import UnreadableError
from fetometry.scans.scan import Scan, refuse_oversize

_ARRAY_MODES = {"L", "RGB", "RGBA", "I", "I;16", "I;16L", "I;16B", "F"}


def image_frames(path: Path, first: int) -> Iterator[Scan]:
    """The pages of a TIFF are frames. Other formats give one."""
    try:
        image = Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF"))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableError(path, "The image is over 64 megapixels; shrink it.") from error
    with image:
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        for frame in range(first, count):
            image.seek(frame)
            refuse_oversize(path, *image.size)
            ImageOps.exif_transpose(image, in_place=True)
            pixels = np.asarray(image if image.mode in _ARRAY_MODES else image.convert("RGBA"))
            yield replace(Scan.from_array(pixels), frame=frame, frame_count=count)
