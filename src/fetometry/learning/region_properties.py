"""How large a structure's mask is."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.scans.scan import Panel

# A border is straightened by up to this many pixels, or its stairs would add 5% to the perimeter.
STAIR_PX = 1.0


@dataclass(frozen=True)
class RegionProperties:
    """`unit` is mm or px, and `area` is in its square. An absent structure has no pieces or sizes.

    `perimeter` includes the borders of holes, and `longest_diameter` is that of any one piece.
    `piece_axes` has each piece's longest diameter and its short axis, longest piece first. The
    short axis is the least width that calipers can find.
    """

    name: str
    panel: int
    pieces: int
    area: float | None
    perimeter: float | None
    longest_diameter: float | None
    unit: str
    piece_axes: tuple[tuple[float, float], ...] = ()

    @property
    def short_axis(self) -> float | None:
        """That of the longest piece."""
        return self.piece_axes[0][1] if self.piece_axes else None


def region_properties(
    labels: np.ndarray, names: Sequence[str], panels: Sequence[Panel]
) -> list[RegionProperties]:
    """Of each class in each panel of a frame."""
    return [
        _size_of(panel.cut(labels) == number, name, place, panel)
        for place, panel in enumerate(panels)
        for number, name in enumerate(names, 1)
    ]


def _size_of(mask: np.ndarray, name: str, panel_number: int, panel: Panel) -> RegionProperties:
    """`mask` is the panel's size. With no scale, the unit is a pixel's width."""
    unit = "mm" if panel.scale.mm_per_px else "px"
    pixel = np.array(panel.scale.mm_per_px or (1, panel.aspect))
    ink = np.ascontiguousarray(mask).view(np.uint8)
    borders, family = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not borders:
        return RegionProperties(name, panel_number, 0, None, None, None, unit)
    perimeter = 0.0
    axes = []
    for border, (_, _, _, parent) in zip(borders, family[0], strict=True):
        straight = cv2.approxPolyDP(border, STAIR_PX, closed=True) * pixel
        perimeter += cv2.arcLength(straight.astype(np.float32), closed=True)
        # A border runs through the centres of the outermost pixels, half a pixel within the edge.
        if parent < 0:
            perimeter += np.pi * pixel.mean()
            axes.append(_axes(cv2.convexHull(border)[:, 0] * pixel, float(pixel.mean())))
        else:
            perimeter -= np.pi * pixel.mean()
    axes.sort(reverse=True)
    return RegionProperties(
        name=name,
        panel=panel_number,
        pieces=len(axes),
        area=round(float(cv2.countNonZero(ink) * pixel.prod()), 2),
        perimeter=round(float(perimeter), 2),
        longest_diameter=axes[0][0],
        unit=unit,
        piece_axes=tuple(axes),
    )


def _axes(corners: np.ndarray, pixel: float) -> tuple[float, float]:
    """The longest diameter and least width of a convex hull of pixels' centres."""
    longest = float(np.linalg.norm(corners[:, None] - corners, axis=2).max()) + pixel / 2
    width = 0.0
    if len(corners) > 2:
        # The least width lies square to one of the sides.
        sides = np.roll(corners, 1, axis=0) - corners
        normals = sides[:, ::-1] * (1, -1) / np.linalg.norm(sides, axis=1, keepdims=True)
        width = float(np.ptp(corners @ normals.T, axis=0).min())
    return round(longest, 2), round(min(width + pixel, longest), 2)
