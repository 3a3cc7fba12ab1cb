"""Giving frames the scale that the user stated, or that of the picture's own ruler."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fetometry.errors import UsageError
from fetometry.scans.ruler import Ruler, find_rulers
from fetometry.scans.scan import NO_SCALE, PIXEL_SPACING, Panel, Scale, Scan, is_pixel_size

PICTURE_RULER = "ruler"
RULER_MM_RANGE = 1, 200
# Two rulers in one picture agree if their steps do, to this share.
SAME_STEP = 0.01
# A ruler has not moved between frames while its ticks keep their grey levels, to this many.
SAME_GREY = 24
_NO_RULER = "No ruler was found in the picture; give a scale with --mm-per-px or --scale-table."
_UNCLEAR = "The ruler's long ticks are not in view, or not clear; set the scale in review."
_TWO_RULERS = "The picture has two rulers that differ; crop it, or set the scale in review."
_SEEN = "The picture shows a ruler; give the millimetres between its long ticks with --ruler."


@dataclass(frozen=True, slots=True)
class Scaling:
    """What the user said of one file. A `scale` comes before `ruler_mm`, and a DICOM region before both."""

    scale: Scale | None = None
    ruler_mm: float | None = None

    @classmethod
    def of_options(cls, mm_per_px: float | None = None, ruler_mm: float | None = None) -> Scaling:
        if ruler_mm is None:
            return cls(Scale.of_option(mm_per_px))
        if mm_per_px is not None:
            raise UsageError("Give either --mm-per-px or --ruler, not both.")
        low, high = RULER_MM_RANGE
        if not (isinstance(ruler_mm, int | float | np.number) and low <= ruler_mm <= high):
            raise UsageError(
                f"{ruler_mm!r} is no distance between a ruler's long ticks; "
                f"give millimetres, from {low} to {high}."
            )
        return cls(None, float(ruler_mm))

    def one(self, scan: Scan) -> Scan:
        return next(self.each([scan]))

    def each(self, frames: Iterable[Scan]) -> Iterator[Scan]:
        """Yield the frames of one file with their scales. The depth may change within a loop."""
        readings: dict[int, _Reading] = {}
        for frame in frames:
            scan = frame.given(self.scale)
            panels = list(scan.panels)
            for number, panel in enumerate(panels):
                if not self._needs_ruler(panel.scale):
                    continue
                last = readings.get(number)
                if last is None or (self.ruler_mm and not last.holds_for(scan)):
                    readings[number] = _Reading(rulers_of(scan, number), scan.pixels)
                panels[number] = self._with_rulers(panel, readings[number].rulers)
            yield replace(scan, panels=tuple(panels))

    def _needs_ruler(self, scale: Scale) -> bool:
        return not scale.mm_per_px or bool(self.ruler_mm and scale.source == PIXEL_SPACING)

    def _with_rulers(self, panel: Panel, rulers: list[Ruler]) -> Panel:
        long_step_px, problem = _long_step(rulers)
        if long_step_px and self.ruler_mm:
            down = self.ruler_mm / long_step_px
            if is_pixel_size(down):
                return replace(panel, scale=Scale((down / panel.aspect, down), PICTURE_RULER))
        if panel.scale.mm_per_px or not (self.ruler_mm or long_step_px):
            return panel
        reason = (problem or _UNCLEAR) if self.ruler_mm else _SEEN
        if panel.scale != NO_SCALE:
            reason = f"{panel.scale.reason} {reason}"
        return replace(panel, scale=Scale(reason=reason))


UNSCALED = Scaling()


@dataclass(frozen=True)
class _Reading:
    rulers: list[Ruler]
    pixels: np.ndarray

    def holds_for(self, scan: Scan) -> bool:
        if not self.rulers or scan.pixels.shape != self.pixels.shape:
            return False
        ticks = [(round(row), ruler.column) for ruler in self.rulers for row in ruler.rows]
        return all(abs(int(scan.pixels[at]) - int(self.pixels[at])) < SAME_GREY for at in ticks)


def rulers_of(scan: Scan, panel: int) -> list[Ruler]:
    """Return a panel's rulers, in the frame's pixels. That of a lone panel may lie outside it."""
    rulers = find_rulers(scan.pixels)
    left, top, right, bottom = scan.panels[panel].box
    return [
        ruler
        for ruler in rulers
        if len(scan.panels) == 1
        or (left <= ruler.column < right and top <= np.median(ruler.rows) < bottom)
    ]


def _long_step(rulers: list[Ruler]) -> tuple[float | None, str | None]:
    """Return the pixels from one long tick to the next, or else why there is no such number."""
    if not rulers:
        return None, _NO_RULER
    steps = [ruler.step_px for ruler in rulers]
    if (
        max(steps) > (1 + SAME_STEP) * min(steps)
        or len({each.period for each in rulers} - {None}) > 1
    ):
        return None, _TWO_RULERS
    long_step_px = next(filter(None, (ruler.long_step_px for ruler in rulers)), None)
    return long_step_px, None if long_step_px else _UNCLEAR
