"""DICOM's PixelSpacing. It is a scale only where something shows that it was calibrated.

Converters fill it with the size of a dot on paper or on a screen (PS3.3 10.7.1.1).
"""

from dataclasses import replace

from pydicom import Dataset, uid

from fetometry.scans.attributes import functional_groups, numbers, text
from fetometry.scans.scan import PIXEL_SPACING, Panel, Scale, aspect_of, is_pixel_size

MM_PER_INCH = 25.4
# Printers' and screens' resolutions are multiples of these: 72, 90, 96, 100, 120, 150, 300 and so on.
DPI_STEPS = 24, 30, 50
MIN_DECIMALS = 3
_SCANNERS_OWN = uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage
_UNPROVEN = Scale(
    reason="Nothing shows that the file's PixelSpacing was calibrated, so it is not used; "
    "give a scale of your own."
)


def spacing_of(dataset: Dataset, whole: Panel) -> Panel:
    """The `whole` frame, with the shape of its pixels and, where it can be trusted, their size."""
    measures = functional_groups(dataset, "PixelMeasuresSequence")
    spacings = {tuple(numbers(holder, "PixelSpacing")) for holder in measures or [dataset]}
    spacing = spacings.pop()
    if len(spacing) != 2 or not is_pixel_size(*spacing):
        return whole
    down, across = spacing
    if across != down:
        whole = replace(whole, aspect=aspect_of(height=down, width=across))
    differs_by_frame = bool(spacings)
    if differs_by_frame or not _is_calibrated(dataset, across):
        return replace(whole, scale=_UNPROVEN)
    return replace(whole, scale=Scale((across, down), PIXEL_SPACING), aspect=down / across)


def _is_calibrated(dataset: Dataset, across_mm: float) -> bool:
    kind = text(dataset, "SOPClassUID")
    is_declared = text(dataset, "PixelSpacingCalibrationType") in ("GEOMETRY", "FIDUCIAL")
    if is_declared or kind == uid.EnhancedUSVolumeStorage:
        return True
    origin = text(dataset, "ImageType").split("\\")[:2]
    is_converted = "ConversionType" in dataset or "DERIVED" in origin or "SECONDARY" in origin
    # A converter can pass its file off as a scanner's, and then its number may give it away.
    return kind in _SCANNERS_OWN and not is_converted and not _is_a_dot(across_mm)


def _is_a_dot(size_mm: float) -> bool:
    """Whether it is 1 mm, or a round number of dots an inch to as many decimals as it has."""
    decimals = max(len(f"{size_mm:.6f}".rstrip("0").partition(".")[2]), MIN_DECIMALS)
    dpi = MM_PER_INCH / size_mm
    nearest = (step * max(round(dpi / step), 1) for step in DPI_STEPS)
    return size_mm == 1 or any(
        abs(MM_PER_INCH / each - size_mm) < 10**-decimals for each in nearest
    )
