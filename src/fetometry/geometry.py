"""Ellipses and affine maps. Points are (x, y) pixel centres, with (0, 0) at the top left."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a 3x3 affine map to (n, 2) points."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def resizing(
    x_factor: float, y_factor: float, x_shift: float = 0, y_shift: float = 0
) -> np.ndarray:
    """The map of pixel centres under a resize and then a shift."""
    return np.array(
        [
            [x_factor, 0, (x_factor - 1) / 2 + x_shift],
            [0, y_factor, (y_factor - 1) / 2 + y_shift],
            [0, 0, 1],
        ]
    )


@dataclass(frozen=True)
class Ellipse:
    """The points `centre + spread @ (cos t, sin t)`, for a 2x2 matrix `spread`.

    >>> circle = Ellipse(np.zeros(2), np.eye(2))
    >>> round(circle.perimeter, 4)
    6.2832
    """

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def from_axis_ends(cls, ends: np.ndarray) -> "Ellipse":
        """From the two ends of one diameter, then the two of its conjugate."""
        return cls(ends.sum(0) / 4, (ends[::2] - ends[1::2]).T / 2)

    @classmethod
    def fit(cls, points: np.ndarray) -> "Ellipse | None":
        """The least-squares ellipse, or None where the points suggest none."""
        if len(points) < 8:
            return None
        centre, (first, second), degrees = cv2.fitEllipseDirect(points.astype(np.float32))
        if not 0 < first <= second < 50 * first:
            return None
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        spread = np.array([[cos * first, -sin * second], [sin * first, cos * second]]) / 2
        return cls(np.array(centre), spread)

    @classmethod
    def mean(cls, ellipses: list["Ellipse"]) -> "Ellipse":
        # The symmetric form of `spread` is the same whichever way the axes were listed.
        spreads = [
            (turn * radii) @ turn.T
            for turn, radii, _ in (np.linalg.svd(e.spread) for e in ellipses)
        ]
        return cls(np.mean([e.centre for e in ellipses], 0), np.mean(spreads, 0))

    def moved(self, matrix: np.ndarray) -> "Ellipse":
        return Ellipse(transform(self.centre, matrix), matrix[:2, :2] @ self.spread)

    @property
    def radii(self) -> tuple[float, float]:
        """Half the major axis, and half the minor."""
        (a, b), (c, d) = self.spread.tolist()
        first, second = math.hypot(a + d, c - b) / 2, math.hypot(a - d, c + b) / 2
        return first + second, abs(first - second)

    @property
    def perimeter(self) -> float:
        """Ramanujan's approximation, within 0.001% for axis ratios above 0.5."""
        a, b = self.radii
        return math.pi * (3 * (a + b) - math.sqrt((3 * a + b) * (a + 3 * b)))

    def axis_ends(self) -> np.ndarray:
        """(4, 2): the ends of the major axis, then those of the minor."""
        (a, b), (c, d) = self.spread.tolist()
        angle = math.atan2(2 * (a * c + b * d), a * a + b * b - c * c - d * d) / 2
        (major, minor), cos, sin = self.radii, math.cos(angle), math.sin(angle)
        ux, uy, vx, vy = major * cos, major * sin, -minor * sin, minor * cos
        return self.centre + np.array([(-ux, -uy), (ux, uy), (-vx, -vy), (vx, vy)])

    def outline(self, count: int = 180) -> np.ndarray:
        return self.centre + _unit_circle(count) @ self.spread.T

    def relative_radius(self, points: np.ndarray) -> np.ndarray:
        """0 at the centre and 1 on the outline."""
        (a, b), (c, d) = self.spread.tolist()
        x, y = (points - self.centre).T
        return np.hypot(d * x - b * y, a * y - c * x) / abs(a * d - b * c)


@cache
def _unit_circle(count: int) -> np.ndarray:
    turns = np.arange(count) * (2 * np.pi / count)
    return np.column_stack([np.cos(turns), np.sin(turns)])


def fill_calipers(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mask of an ellipse (four axis ends), or of a slim bar between two ends."""
    if len(points) == 4:
        corners = Ellipse.from_axis_ends(points).outline()
    else:
        side = (points[1] - points[0])[::-1] * [0.05, -0.05]
        corners = np.array([points[0] + side, points[1] + side, points[1] - side, points[0] - side])
    # OpenCV paints every pixel that the edge touches, which would add half a pixel all round.
    outward = corners - corners.mean(0)
    corners = corners - 0.45 * outward / np.maximum(np.hypot(*outward.T), 1)[:, None]
    mask = np.zeros(shape[:2], np.uint8)
    cv2.fillPoly(mask, [np.round(16 * corners).astype(np.int32)], 1, shift=4)
    return mask.view(bool)
