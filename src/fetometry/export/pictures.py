"""Writing masks and other pictures."""

from pathlib import Path

import cv2
import numpy as np

from fetometry.files import write_whole


def save_png(path: Path, pixels: np.ndarray, *, durable: bool = False) -> None:
    write_whole(path, png_bytes(pixels), durable=durable)


def png_bytes(pixels: np.ndarray) -> bytes:
    """Grey or RGB pixels. A bool mask becomes 0 and 255, and probabilities 0 to 255."""
    if pixels.dtype != np.uint8:
        pixels = (pixels * np.float32(255) + 0.5).astype(np.uint8)
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()


def mask_png(labels: np.ndarray, structures: int) -> bytes:
    """0 and 255 for one structure, and the classes' numbers for several."""
    return png_bytes(labels > 0 if structures == 1 else labels.astype(np.uint8))
