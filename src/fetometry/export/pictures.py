"""Writing masks and other pictures."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from fetometry.files import write_whole
from fetometry.labels.values import CLASS_NAMES_KEY


def save_png(path: Path, pixels: np.ndarray, *, durable: bool = False) -> None:
    write_whole(path, png_bytes(pixels), durable=durable)


def png_bytes(pixels: np.ndarray) -> bytes:
    """Grey or RGB pixels. A bool mask becomes 0 and 255, and probabilities 0 to 255."""
    if pixels.dtype != np.uint8:
        pixels = (pixels * np.float32(255) + 0.5).astype(np.uint8)
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()


def mask_png(labels: np.ndarray, names: Sequence[str], *, always_named: bool = False) -> bytes:
    """0 and 255 for one structure. Several have their numbers, and their names for `evaluate`."""
    if len(names) == 1:
        if not always_named:
            return png_bytes(labels > 0)
        labels = (labels > 0) * np.uint8(255)
    text = PngImagePlugin.PngInfo()
    text.add_itxt(CLASS_NAMES_KEY, "\n".join(" ".join(name.split()) for name in names))
    content = io.BytesIO()
    Image.fromarray(labels.astype(np.uint8)).save(content, "PNG", pnginfo=text, compress_level=1)
    return content.getvalue()
