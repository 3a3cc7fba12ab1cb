"""Random changes of zoom, turn, place and gain, since two images show two of each at most."""

from typing import NamedTuple

import cv2
import numpy as np

from fetometry.geometry import turning
from fetometry.learning.encoding import EncodedImage


class Jitter(NamedTuple):
    """Standard deviations. The shift is across and down, in lattice cells."""

    log_zoom: float
    turn_radians: float
    shift: tuple[int, int]


WHOLE_JITTER = Jitter(0.26, 0.25, (11, 6))
CLOSE_UP_JITTER = Jitter(0.15, 0.2, (10, 7))
GAMMA_JITTER = 0.25
GAIN_JITTER = 0.15


def augmented(
    rng: np.random.Generator,
    image: EncodedImage,
    move: np.ndarray,
    jitter: Jitter,
    *,
    mirrored: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The features after a 3x3 `move` of the lattice and a random change, and the two as one move."""
    rotation = turning(rng.normal(0, jitter.turn_radians))
    zoom = np.exp(rng.normal(0, jitter.log_zoom))
    change = np.eye(3)
    change[:2, :2] = zoom * rotation * (-1 if mirrored else 1, 1)
    change[:2, 2] = rng.normal(image.centre, jitter.shift) - change[:2, :2] @ image.centre
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, GAMMA_JITTER))
    levels = (255 * np.exp(rng.normal(0, GAIN_JITTER)) * levels).clip(0, 255).astype(np.uint8)
    pixels = cv2.LUT(image.moved(change @ move).pixels, levels)
    return image.encode(pixels), change @ move
