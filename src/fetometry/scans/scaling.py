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
            if self.ruler_mm is None:
                yield scan
                continue
            panels = list(scan.panels)
            for number, panel in enumerate(panels):
                if panel.scale.mm_per_px and panel.scale.source != PIXEL_SPACING:
                    continue
                if number not in readings or not readings[number].holds_for(scan):
                    readings[number] = _Reading(rulers_of(scan, number), scan.pixels)
                scale = _scale_by(readings[number].rulers, self.ruler_mm, panel)
                panels[number] = replace(panel, scale=scale)
            yield replace(scan, panels=tuple(panels))


UNSCALED = Scaling()


def naming_the_ruler(scale: Scale, scan: Scan, panel: int) -> Scale:
    """Return a missing `scale` with a reason that names `--ruler`, if the panel shows one."""
    if scale.mm_per_px or (scale.reason or "").endswith((_NO_RULER, _UNCLEAR, _TWO_RULERS)):
        return scale
    is_seen = any(ruler.period for ruler in _search(scan, panel))
    return _with_reason(scale, _SEEN) if is_seen else scale


def _scale_by(rulers: list[Ruler], ruler_mm: float, panel: Panel) -> Scale:
    long_step_px, problem = _long_step(rulers)
    if long_step_px and is_pixel_size(down := ruler_mm / long_step_px):
        return Scale((down / panel.aspect, down), PICTURE_RULER)
    return panel.scale if panel.scale.mm_per_px else _with_reason(panel.scale, problem or _UNCLEAR)


def _with_reason(scale: Scale, reason: str) -> Scale:
    return Scale(reason=reason if scale == NO_SCALE else f"{scale.reason} {reason}")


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
    """Return a panel's rulers from left to right, in the frame's pixels."""
    return sorted(_search(scan, panel), key=lambda ruler: ruler.column)


def _search(scan: Scan, panel: int) -> Iterator[Ruler]:
    """The ruler of a lone panel may lie outside it."""
    left, top, right, bottom = scan.panels[panel].box
    for ruler in find_rulers(scan.pixels):
        if len(scan.panels) == 1 or (
            left <= ruler.column < right and top <= np.median(ruler.rows) < bottom
        ):
            yield ruler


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
