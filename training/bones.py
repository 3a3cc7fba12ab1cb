"""Made spines, from scans of a femur. The data hold no real spine to learn from.

Femurs are made with the same brush, so that the beads tell the two apart and not the paint.
"""

from dataclasses import replace

import cv2
import numpy as np

from training import augment
from training.items import Item


class _Shaft:
    """Each pixel's place `along` and `across` a femur, in lengths of it, from its middle."""

    def __init__(self, item: Item) -> None:
        first, second = item.shapes["femur"].astype(np.float32)
        self.length_px = float(np.hypot(*(second - first)))
        direction = (second - first) / self.length_px
        cos, sin = direction if direction[0] > 0 else -direction
        self.downward = np.array([-sin, cos])
        y, x = np.indices(item.grey.shape, np.float32)
        x = (x - (first[0] + second[0]) / 2) / self.length_px
        y = (y - (first[1] + second[1]) / 2) / self.length_px
        self.along = x * cos + y * sin
        self.across = y * cos - x * sin
        self.band = _within(self.along, 0.56, 0.06) * _within(self.across, 0.1, 0.05)
        self.brightness = float(np.percentile(item.grey[self.band > 0.9], 96))

    def moved_down(self, picture: np.ndarray, lengths: float) -> np.ndarray:
        x, y = lengths * self.length_px * self.downward
        shift = np.array([[1, 0, x], [0, 1, y]])
        return cv2.warpAffine(picture, shift, picture.shape[::-1], borderMode=cv2.BORDER_REFLECT)


def _within(place: np.ndarray, half_width: np.ndarray | float, edge: float) -> np.ndarray:
    """1 within `half_width` of zero, fading to 0 over `edge`."""
    return np.clip(0.5 + (half_width - np.abs(place)) / edge, 0, 1).astype(np.float32)


def _without_bone(rng: np.random.Generator, grey: np.ndarray, shaft: _Shaft) -> np.ndarray:
    above = shaft.moved_down(grey, rng.uniform(0.23, 0.32))
    return augment.blend(grey, np.minimum(above, grey), shaft.band)


def _painted(
    rng: np.random.Generator, grey: np.ndarray, bone: np.ndarray, shaft: _Shaft
) -> np.ndarray:
    """Bright, speckled echoes where `bone` is 1, and their shadow beneath."""
    bone = cv2.GaussianBlur(bone, (0, 0), rng.uniform(0.8, 2.2), sigmaY=rng.uniform(0.5, 1))
    above = np.minimum(np.cumsum(bone, axis=0) / 3, 1)
    shadow = cv2.blur(above, (3, 9))
    shaded = grey * (1 - rng.uniform(0, 0.6) * shadow)
    height, width = grey.shape
    speckle = augment.smooth_noise(rng, width // 5, height // 3, (width, height))
    uneven = augment.smooth_noise(rng, 12, 8, (width, height))
    echoes = shaft.brightness * rng.uniform(0.75, 1.15) * (1 + 0.1 * speckle + 0.1 * uneven)
    return augment.blend(shaded, np.maximum(echoes, shaded), bone)


def _beads(rng: np.random.Generator, along: np.ndarray, spacing: float) -> np.ndarray:
    """Uneven in place, length and brightness, and often not quite apart."""
    height, width = along.shape
    jitter = augment.smooth_noise(rng, width // 9, height // 9, (width, height))
    phase = along / spacing * (1 + rng.uniform(-0.15, 0.15) * along) + rng.random()
    phase += rng.uniform(0.03, 0.14) * jitter
    number = np.round(phase)
    brightness = rng.uniform(0.6, 1.1, 64).astype(np.float32)[number.astype(int) % 64]
    beads = brightness * _within(phase - number, rng.uniform(0.24, 0.4), rng.uniform(0.2, 0.45))
    return np.clip(beads, rng.uniform(0, 0.45), 1)


def painted_spine(rng: np.random.Generator, femur: Item) -> Item:
    """One to three curved rows of vertebrae, often under an unbroken line of skin."""
    shaft = _Shaft(femur)
    spacing = max(rng.uniform(0.045, 0.15), 7 / shaft.length_px)
    across = shaft.across - rng.normal(0.05, 0.12) * shaft.along**2
    height, width = across.shape
    roughness = augment.smooth_noise(rng, width // 7, height // 7, (width, height))
    across = across + spacing * rng.uniform(0.02, 0.14) * roughness
    narrowing = 1 + rng.uniform(-0.5, 0.5) * shaft.along
    gap = spacing * rng.uniform(0.9, 2)
    bone = np.zeros(femur.grey.shape, np.float32)
    for row in range(rng.choice([1, 2, 2, 2, 3])):
        line = _within(
            across - row * gap * narrowing, spacing * rng.uniform(0.12, 0.3), spacing / 2
        )
        bone += line * _beads(rng, shaft.along, spacing)
    if rng.random() < 0.65:
        skin = _within(across + spacing * rng.uniform(0.6, 1.6), spacing * 0.12, spacing / 3)
        bone += rng.uniform(0.3, 0.9) * skin
    bone = np.minimum(bone, 1) * _within(shaft.along, rng.uniform(0.5, 1.2), 0.15)
    grey = _painted(rng, _without_bone(rng, femur.grey, shaft), bone, shaft)
    return Item(grey, "other", extent=femur.extent)


def beaded_spine(rng: np.random.Generator, femur: Item) -> Item:
    """The femur's own echoes, cut into beads and repeated beneath themselves."""
    shaft = _Shaft(femur)
    spacing = max(rng.uniform(0.07, 0.16), 7 / shaft.length_px)
    bare = _without_bone(rng, femur.grey, shaft)
    beads = (femur.grey - bare.astype(np.float32)) * _beads(rng, shaft.along, spacing)
    second_row = shaft.moved_down(beads, spacing * rng.uniform(1, 1.8))
    grey = bare + beads + rng.choice([0, 0.7, 1, 1]) * second_row
    return Item(grey.clip(0, 255).astype(np.uint8), "other", extent=femur.extent)


def painted_femur(rng: np.random.Generator, femur: Item) -> Item:
    shaft = _Shaft(femur)
    bow = rng.uniform(-0.03, 0.14) * (shaft.along**2 - 0.25)
    half_width = rng.uniform(0.012, 0.03) + rng.uniform(0, 0.3) * shaft.along**4
    bone = _within(shaft.across - bow, half_width, 0.025) * _within(shaft.along, 0.5, 0.02)
    grey = _painted(rng, _without_bone(rng, femur.grey, shaft), bone, shaft)
    return replace(femur, grey=grey, features=None)
