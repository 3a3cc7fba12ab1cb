"""What a reader hands on: one frame, its panels, and their scales."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal

import cv2
import numpy as np

from fetometry.errors import FetometryError, UnreadableError, UsageError
from fetometry.geometry import Box
from fetometry.reasons import Reason

MAX_PIXELS = 64_000_000
MM_PER_PX_RANGE = 0.001, 5.0
# No scanner draws pixels more oblong than this; and within the tolerance, resolutions are one.
MAX_ASPECT = 10
SQUARE_TOLERANCE = 0.001
PIXEL_SPACING = "dicom-pixel-spacing"
_USUAL_PEAKS = 1, 255, 1023, 4095, 16383, 65535


@dataclass(frozen=True)
class Scale:
    """`mm_per_px` is (across, down), or None with the `reason`."""

    mm_per_px: tuple[float, float] | None = None
    source: str | None = None
    reason: str | None = None

    @classmethod
    def square(cls, mm_per_px: float, source: str) -> Scale:
        low, high = MM_PER_PX_RANGE
        if not isinstance(mm_per_px, int | float | np.number):
            raise UsageError(f"{mm_per_px!r} is no pixel size; give a number of millimetres.")
        if not is_pixel_size(mm_per_px):
            raise UsageError(
                f"{mm_per_px:g} is no pixel size; give millimetres, from {low:g} to {high:g}."
            )
        return cls((float(mm_per_px), float(mm_per_px)), source)

    @classmethod
    def of_option(cls, mm_per_px: float | None) -> Scale | None:
        """From `--mm-per-px`, or the argument of that name, if it was given."""
        return None if mm_per_px is None else cls.square(mm_per_px, "mm-per-px")

    def on_pixels_of(self, aspect: float) -> Scale:
        """A size that a user gives is a pixel's width. `aspect` is its height over that."""
        if self.mm_per_px is None:
            return self
        across, _ = self.mm_per_px
        return replace(self, mm_per_px=(across, across * aspect))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Scale:
        size = stored["mm_per_px"]
        return cls(size and (float(size[0]), float(size[1])), stored["source"], stored["reason"])


NO_SCALE = Scale(reason="The file holds no scale; give one with --mm-per-px or --scale-table.")


@dataclass(frozen=True)
class Panel:
    """One ultrasound picture in a frame.

    `aspect` is a pixel's height over its width. `insets` are boxes inside `box` that show
    something else.
    """

    box: Box
    scale: Scale = NO_SCALE
    aspect: float = 1.0
    insets: tuple[Box, ...] = ()

    def cut(self, frame: np.ndarray) -> np.ndarray:
        if self.insets:
            frame = frame.copy()
            for left, top, right, bottom in self.insets:
                frame[top:bottom, left:right] = 0
        left, top, right, bottom = self.box
        return frame[top:bottom, left:right]

    def split_at(self, column: int) -> tuple[Panel, Panel]:
        """The parts to the left of a column of this panel's own pixels, and from it on."""
        left, top, right, bottom = self.box
        return (
            replace(self, box=(left, top, left + column, bottom)),
            replace(self, box=(left + column, top, right, bottom)),
        )

    def given(self, scale: Scale) -> Panel:
        """With the user's `scale`, unless the scanner's own region gives one."""
        if scale.mm_per_px is None:
            # It says only why the user has none, which is worth less than any other reason.
            return replace(self, scale=scale) if self.scale == NO_SCALE else self
        has_better = self.scale.mm_per_px and self.scale.source != PIXEL_SPACING
        return self if has_better else replace(self, scale=scale.on_pixels_of(self.aspect))


type Subject = Literal["obstetric", "other"]


@dataclass(frozen=True)
class Header:
    """What a DICOM header says about the exam, but not who the patient is. Dates are ISO 8601.

    `subject` is what its body part and procedure say was examined, where they say. `twins` is set
    where its words name several fetuses, and `twins_in_question` too where they only ask.
    `dates_shifted` is set where an anonymiser says that it moved the dates.
    """

    study_uid: str | None = None
    accession: str | None = None
    scan_date: str | None = None
    lmp: str | None = None
    twins: bool = False
    modality: str | None = None
    instance_uid: str | None = None
    subject: Subject | None = None
    operator: str | None = None
    scanner: str | None = None
    twins_in_question: bool = False
    dates_shifted: bool = False


@dataclass(frozen=True)
class Patient:
    """As a header gives her. None of this goes into a record."""

    id: str = field(default="", repr=False)
    name: str = field(default="", repr=False)
    issuer: str = field(default="", repr=False)
    birth_date: str = field(default="", repr=False)


@dataclass(frozen=True)
class Scan:
    """One frame. `pixels` is (height, width) uint8; `colour` is RGB, where the frame has any."""

    pixels: np.ndarray
    panels: tuple[Panel, ...]
    colour: np.ndarray | None = None
    frame: int = 0
    frame_count: int = 1
    header: Header = field(default_factory=Header)
    patient: Patient = field(default_factory=Patient)

    @classmethod
    def from_array(cls, array: np.ndarray, *, aspect: float = 1.0) -> Scan:
        """From grey, RGB or RGBA pixels of any depth."""
        if array.ndim == 3 and array.shape[2] == 1:
            array = array[..., 0]
        if array.shape[2:] not in ((), (3,), (4,)) or array.ndim < 2 or not array.size:
            raise FetometryError(
                f"An array of shape {array.shape} is no image; give (height, width) or RGB."
            )
        height, width = array.shape[:2]
        refuse_oversize(width, height)
        panels = (Panel((0, 0, width, height), aspect=aspect),)
        pixels = to_8_bits(array)
        if pixels.ndim == 2:
            return cls(pixels, panels)
        rgb = _over_black(pixels)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        is_grey = cv2.norm(rgb, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), cv2.NORM_INF) == 0
        return cls(grey, panels, None if is_grey else rgb)

    @property
    def scale(self) -> Scale:
        """The first panel's scale. Each panel of a split screen has its own."""
        return self.panels[0].scale

    def given(self, scale: Scale | None) -> Scan:
        """With the user's `scale` on each panel that has no better one."""
        if scale is None:
            return self
        return replace(self, panels=tuple(panel.given(scale) for panel in self.panels))


def is_pixel_size(*sizes_mm: float) -> bool:
    low, high = MM_PER_PX_RANGE
    return all(low <= size <= high for size in sizes_mm)


def aspect_of(*, height: object, width: object) -> float:
    """A pixel's height over its width, in any unit; or 1 where the two make no sense."""
    if not (isinstance(height, Real) and isinstance(width, Real) and float(width) > 0):
        return 1.0
    aspect = float(height) / float(width)
    is_oblong = abs(aspect - 1) > SQUARE_TOLERANCE
    return aspect if is_oblong and 1 / MAX_ASPECT < aspect < MAX_ASPECT else 1.0


def to_8_bits(array: np.ndarray) -> np.ndarray:
    """Scale by the smallest usual range that holds the values, as 12 bits often fill 16."""
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    if array.dtype.kind not in "buif" or not np.isfinite(array).all():
        raise UnreadableError(Reason.NOT_NUMBERS)
    values = array.astype(np.float32)
    darkest = values.min()
    # Deep pixels can sit on a pedestal, which would leave the picture a flat grey.
    if darkest < 0 or (darkest > 255 and darkest > values.max() / 2):
        values -= darkest
    peak = float(values.max())
    top = next((top for top in _USUAL_PEAKS if peak <= top), peak)
    return (values * (255 / top) + 0.5).astype(np.uint8)


def _over_black(pixels: np.ndarray) -> np.ndarray:
    rgb = np.ascontiguousarray(pixels[..., :3])
    if pixels.shape[2] == 3 or np.ptp(pixels[..., 3]) == 0:
        return rgb
    return cv2.multiply(rgb, cv2.cvtColor(pixels[..., 3], cv2.COLOR_GRAY2RGB), scale=1 / 255)


def refuse_oversize(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(Reason.TOO_LARGE)
