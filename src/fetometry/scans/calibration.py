"""Panels and their scales, from DICOM's Sequence of Ultrasound Regions (PS3.3 C.8.5.5)."""

from dataclasses import replace

from pydicom import Dataset

from fetometry.scans.scan import MM_PER_PX_RANGE, NO_SCALE, Panel, Scale

_FORMAT_2D, _TISSUE_OR_FLOW, _CENTIMETRES = 1, (1, 2), 3
_CORNERS = ("MinX0", "MinY0", "MaxX1", "MaxY1")
_STALE = "The stored ultrasound region overshoots the image, so it was cropped or resized after calibration."
_NO_2D_REGION = "No ultrasound region holds a 2D picture with a scale in centimetres."

Box = tuple[int, int, int, int]


def panels_of(dataset: Dataset) -> tuple[Panel, ...]:
    """The frame's 2D pictures in reading order, or the whole frame where none can be trusted."""
    width, height = dataset.Columns, dataset.Rows
    whole = Panel((0, 0, width, height), aspect=_aspect(dataset))
    regions = dataset.get("SequenceOfUltrasoundRegions")
    if not regions:
        return (replace(whole, **_pixel_spacing(dataset)),)  # type: ignore[arg-type]
    found = [panel for region in regions if (panel := _panel(region))]
    if not found:
        return (replace(whole, scale=Scale(reason=_NO_2D_REGION)),)
    if any(panel.box[2] > width + 1 or panel.box[3] > height + 1 for panel in found):
        return (replace(whole, scale=Scale(reason=_STALE)),)
    panels: list[Panel] = []
    for panel in sorted(found, key=lambda panel: -_overlap(panel.box, panel.box)):
        box = (*panel.box[:2], min(panel.box[2], width), min(panel.box[3], height))
        covered = [
            i
            for i, larger in enumerate(panels)
            if _overlap(larger.box, box) > _overlap(box, box) / 2
        ]
        if any(_same_scale(panels[i], panel) for i in covered):
            continue  # A colour box is part of its tissue region.
        for i in covered:
            if panels[i].box == box:
                return (
                    replace(
                        whole, scale=Scale(reason="Two regions give one picture different scales.")
                    ),
                )
            panels[i] = replace(panels[i], insets=(*panels[i].insets, box))
        panels.append(replace(panel, box=box))
    return tuple(sorted(panels, key=lambda panel: (4 * panel.box[1] // height, panel.box[0])))


def _panel(region: Dataset) -> Panel | None:
    corners = [region.get(f"RegionLocation{corner}") for corner in _CORNERS]
    if (
        region.get("RegionSpatialFormat") != _FORMAT_2D
        or region.get("RegionDataType") not in _TISSUE_OR_FLOW
        or any(region.get(f"PhysicalUnits{axis}Direction") != _CENTIMETRES for axis in "XY")
        or None in corners
    ):
        return None
    left, top, right, bottom = corners
    across, down = (10 * abs(region.get(f"PhysicalDelta{axis}") or 0.0) for axis in "XY")
    if not (_plausible(across, down) and 0 <= left < right and 0 <= top < bottom):
        return None
    return Panel(
        (left, top, right + 1, bottom + 1), Scale((across, down), "dicom-region"), down / across
    )


def _pixel_spacing(dataset: Dataset) -> dict[str, Scale | float]:
    """PixelSpacing as a labelled fallback. Converters write 1 mm, or a screen's 72 or 96 dpi."""
    if (
        "PixelSpacing" in dataset
        and dataset["PixelSpacing"].VM == 2
        and dataset.get("Modality") == "US"
    ):
        down, across = map(float, dataset.PixelSpacing)
        placeholder = any(abs(across - value) < 1e-4 for value in (1, 25.4 / 72, 25.4 / 96))
        if _plausible(across, down) and not placeholder:
            return {"scale": Scale((across, down), "dicom-pixel-spacing"), "aspect": down / across}
    return {"scale": NO_SCALE}


def _aspect(dataset: Dataset) -> float:
    if "PixelAspectRatio" in dataset and dataset["PixelAspectRatio"].VM == 2:
        down, across = dataset.PixelAspectRatio
        if down and across and 0.1 < down / across < 10:
            return float(down / across)
    return 1.0


def _plausible(*sizes_mm: float) -> bool:
    return all(MM_PER_PX_RANGE[0] <= size <= MM_PER_PX_RANGE[1] for size in sizes_mm)


def _same_scale(first: Panel, second: Panel) -> bool:
    sizes = zip(first.scale.mm_per_px or (), second.scale.mm_per_px or (), strict=True)
    return all(abs(a / b - 1) < 0.005 for a, b in sizes)


def _overlap(a: Box, b: Box) -> int:
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
