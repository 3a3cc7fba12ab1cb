"""Writing a picture with a palette as PNG.

Pillow leaves such rows unfiltered. Overlays' palettes are ramps of grey, so differences pack a third
smaller, and ISA-L packs them in under half the time.
"""

import struct

import numpy as np
from isal import isal_zlib
from PIL import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH = 8
_INDEXED_COLOUR = 3
_SUB_FILTER = 1


def as_png(picture: Image.Image) -> bytes:
    """`picture` is in Pillow's mode P."""
    indices = np.asarray(picture)
    height, width = indices.shape
    rows = np.empty((height, 1 + width), np.uint8)
    rows[:, 0] = _SUB_FILTER
    rows[:, 1] = indices[:, 0]
    np.subtract(indices[:, 1:], indices[:, :-1], out=rows[:, 2:])
    header = struct.pack(">IIBB3x", width, height, _BIT_DEPTH, _INDEXED_COLOUR)
    chunks = (
        _chunk(b"IHDR", header),
        _chunk(b"PLTE", bytes(picture.getpalette() or ())),
        _chunk(b"IDAT", isal_zlib.compress(rows.data, 1)),
        _chunk(b"IEND", b""),
    )
    return b"".join((_SIGNATURE, *chunks))


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return b"".join((len(content).to_bytes(4), kind, content, checksum.to_bytes(4)))
