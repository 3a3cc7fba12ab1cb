"""What a reader hands on: one frame, its panels, and their scales."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fetometry.errors import FetometryError, UnreadableError, UsageError

MAX_PIXELS = 64_000_000
MM_PER_PX_RANGE = (0.001, 5.0)


@dataclass(frozen=True)
class Scale:
    """`mm_per_px` is (across, down), or None with the `reason`."""

    mm_per_px: tuple[float, float] | None = None
    source: str | None = None
    reason: str | None = None

    @classmethod
    def square(cls, mm_per_px: float, source: str) -> "Scale":
        low, high = MM_PER_PX_RANGE
        if not low <= mm_per_px <= high:
            raise UsageError(
                f"{mm_per_px:g} is no pixel size; give millimetres, from {low:g} to {high:g}."
            )
        return cls((mm_per_px, mm_per_px), source)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Scale":
        size = stored["mm_per_px"]
        return cls(size and (size[0], size[1]), stored["source"], stored["reason"])


NO_SCALE = Scale(reason="The file holds no scale; give one with --mm-per-px or --scale-table.")


@dataclass(frozen=True)
class Panel:
    """One ultrasound picture in a frame.

    `box` is (left, top, right, bottom), without its right and bottom edge. `aspect` is a pixel's
    height over its width. `insets` are boxes inside it that show something else.
    """

    box: tuple[int, int, int, int]
    scale: Scale = NO_SCALE
    aspect: float = 1.0
    insets: tuple[tuple[int, int, int, int], ...] = ()

    def cut(self, frame: np.ndarray) -> np.ndarray:
        if self.insets:
            frame = frame.copy()
            for left, top, right, bottom in self.insets:
                frame[top:bottom, left:right] = 0
        left, top, right, bottom = self.box
        return frame[top:bottom, left:right]


@dataclass(frozen=True)
class Header:
    """What a DICOM header says about the exam, without the patient's name. Dates are ISO 8601."""

    study_uid: str | None = None
    accession: str | None = None
    scan_date: str | None = None
    lmp: str | None = None
    twins: bool = False
    modality: str | None = None


@dataclass(frozen=True)
class Scan:
    """One frame. `pixels` is (height, width) uint8; `colour` is RGB, where the frame has any."""

    pixels: np.ndarray
    panels: tuple[Panel, ...]
    colour: np.ndarray | None = None
    frame: int = 0
    frame_count: int = 1
    header: Header = field(default_factory=Header)

    @classmethod
    def from_array(cls, array: np.ndarray, *, aspect: float = 1.0) -> "Scan":
        """From grey, RGB or RGBA pixels of any depth."""
        if array.ndim == 3 and array.shape[2] == 1:
            array = array[..., 0]
        if array.shape[2:] not in ((), (3,), (4,)) or array.ndim < 2 or not array.size:
            raise FetometryError(
                f"An array of shape {array.shape} is no image; give (height, width) or RGB."
            )
        if array.shape[0] * array.shape[1] > MAX_PIXELS:
            raise FetometryError("The array has over 64 megapixels; shrink it.")
        pixels, colour = to_8_bits(array), None
        if pixels.ndim == 3:
            pixels = _over_black(pixels)
            grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
            is_grey = cv2.norm(pixels, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), cv2.NORM_INF) == 0
            pixels, colour = grey, None if is_grey else pixels
        return cls(
            pixels, (Panel((0, 0, pixels.shape[1], pixels.shape[0]), aspect=aspect),), colour
        )

    @property
    def scale(self) -> Scale:
        """The first panel's scale. Each panel of a split screen has its own."""
        return self.panels[0].scale

    def with_fallback_scale(self, scale: Scale | None) -> "Scan":
        """Give `scale` to each panel that has none. On oblong pixels it is their width."""
        if scale is None:
            return self

        def scaled(panel: Panel) -> Panel:
            if scale.mm_per_px is None:
                return replace(panel, scale=scale) if panel.scale == NO_SCALE else panel
            across, down = scale.mm_per_px
            return replace(panel, scale=replace(scale, mm_per_px=(across, down * panel.aspect)))

        return replace(
            self, panels=tuple(p if p.scale.mm_per_px else scaled(p) for p in self.panels)
        )


def to_8_bits(array: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual range that holds the values, as 12 bits often fill 16."""
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    if array.dtype.kind not in "buif" or not np.isfinite(array).all():
        raise FetometryError("The pixels are not all finite numbers; replace NaN and infinity.")
    values = array.astype(np.float32)
    values -= min(values.min(), 0)
    peak = float(values.max())
    top = next((top for top in (1, 255, 1023, 4095, 16383, 65535) if peak <= top), peak)
    return (values * (255 / top) + 0.5).astype(np.uint8)


def _over_black(pixels: np.ndarray) -> np.ndarray:
    rgb = np.ascontiguousarray(pixels[..., :3])
    if pixels.shape[2] == 3 or np.ptp(pixels[..., 3]) == 0:
        return rgb
    return cv2.multiply(rgb, cv2.cvtColor(pixels[..., 3], cv2.COLOR_GRAY2RGB), scale=1 / 255)


def refuse_oversize(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(
            path, f"The image is {width}x{height}, over 64 megapixels; shrink it."
        )
