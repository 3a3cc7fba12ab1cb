"""Panels and their scales, from DICOM's Sequence of Ultrasound Regions (PS3.3 C.8.5.5)."""

from dataclasses import replace

from pydicom import Dataset

from fetometry.geometry import Box
from fetometry.scans.attributes import items, number, numbers
from fetometry.scans.pixel_spacing import spacing_of
from fetometry.scans.scan import Panel, Scale, aspect_of, is_pixel_size

# A screen shows four pictures at most, each with a few boxes and traces.
MAX_REGIONS = 64
SAME_SCALE = 0.005
_FORMAT_2D = 1
_TISSUE_OR_FLOW = 1, 2
_CENTIMETRES = 3
_CORNERS = "MinX0", "MinY0", "MaxX1", "MaxY1"
_STALE = (
    "The stored ultrasound region overshoots the image, "
    "so it was cropped or resized after calibration."
)
_NO_2D_REGION = "No ultrasound region holds a 2D picture with a scale in centimetres."
_TWO_SCALES = "Two regions give one picture different scales."
_TOO_MANY = f"The file has over {MAX_REGIONS} ultrasound regions, which no screen has."


def panels_of(dataset: Dataset) -> tuple[Panel, ...]:
    """The frame's 2D pictures in reading order, or the whole frame where none can be trusted."""
    width = int(number(dataset, "Columns") or 0)
    height = int(number(dataset, "Rows") or 0)
    whole = Panel((0, 0, width, height), aspect=_aspect(dataset))
    regions = items(dataset, "SequenceOfUltrasoundRegions")
    if not regions:
        return (spacing_of(dataset, whole),)
    found = list(filter(None, map(_panel, regions[:MAX_REGIONS])))
    if len(regions) > MAX_REGIONS:
        reason = _TOO_MANY
    elif not found:
        reason = _NO_2D_REGION
    elif any(panel.box[2] > width + 1 or panel.box[3] > height + 1 for panel in found):
        reason = _STALE
    elif panels := _without_overlays([_clipped(panel, width, height) for panel in found]):
        # Pictures in the same quarter of the height are one row.
        return tuple(sorted(panels, key=lambda panel: (4 * panel.box[1] // height, panel.box[0])))
    else:
        reason = _TWO_SCALES
    return (replace(whole, scale=Scale(reason=reason)),)


def _clipped(panel: Panel, width: int, height: int) -> Panel:
    left, top, right, bottom = panel.box
    return replace(panel, box=(left, top, min(right, width), min(bottom, height)))


def _without_overlays(found: list[Panel]) -> list[Panel]:
    """A colour box is part of its tissue region, and a zoomed inset is cut out of it.

    There are none where two regions give one picture different scales.
    """
    panels: list[Panel] = []
    for panel in sorted(found, key=lambda panel: -_area(panel.box)):
        beneath = [
            index
            for index, larger in enumerate(panels)
            if _overlap(larger.box, panel.box) > _area(panel.box) / 2
        ]
        if any(_same_scale(panels[index], panel) for index in beneath):
            continue
        for index in beneath:
            if panels[index].box == panel.box:
                return []
            panels[index] = replace(panels[index], insets=(*panels[index].insets, panel.box))
        panels.append(panel)
    return panels


def _panel(region: Dataset) -> Panel | None:
    is_2d = number(region, "RegionSpatialFormat") == _FORMAT_2D
    is_picture = number(region, "RegionDataType") in _TISSUE_OR_FLOW
    is_in_cm = all(number(region, f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    corners = [number(region, f"RegionLocation{corner}") for corner in _CORNERS]
    if not (is_2d and is_picture and is_in_cm) or None in corners:
        return None
    left, top, right, bottom = (int(corner or 0) for corner in corners)
    across, down = (10 * abs(number(region, f"PhysicalDelta{axis}") or 0.0) for axis in "XY")
    if not (is_pixel_size(across, down) and 0 <= left < right and 0 <= top < bottom):
        return None
    scale = Scale((across, down), "dicom-region")
    return Panel((left, top, right + 1, bottom + 1), scale, down / across)


def _aspect(dataset: Dataset) -> float:
    ratio = numbers(dataset, "PixelAspectRatio")
    return aspect_of(height=ratio[0], width=ratio[1]) if len(ratio) == 2 else 1.0


def _same_scale(first: Panel, second: Panel) -> bool:
    sizes = zip(first.scale.mm_per_px or (), second.scale.mm_per_px or (), strict=True)
    return all(abs(a / b - 1) < SAME_SCALE for a, b in sizes)


def _area(box: Box) -> int:
    return _overlap(box, box)


def _overlap(a: Box, b: Box) -> int:
    across = min(a[2], b[2]) - max(a[0], b[0])
    down = min(a[3], b[3]) - max(a[1], b[1])
    return max(across, 0) * max(down, 0)
