"""The two shapes of calipers. Points are (x, y) pixel centres, with (0, 0) at the top left."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from fetometry.geometry import transform
from fetometry.raster import polygon_mask

# Calipers as they are stored and printed.
type Points = tuple[tuple[float, float], ...]

# As a mask, a line is a bar of this half-width, in lengths of the line: about that of a long bone.
BAR_HALF_WIDTH = 0.05
MIN_FITTING_POINTS = 8
MAX_ELONGATION = 50


def as_points(pairs: Iterable[Iterable[float]]) -> Points:
    return tuple((float(x), float(y)) for x, y in pairs)


@dataclass(frozen=True)
class Line:
    """A length between two ends. `points` is (2, 2).

    >>> Line.from_points([(0, 0), (3, 4)]).length
    5.0
    """

    points: np.ndarray
    POINT_COUNT: ClassVar[int] = 2
    IS_CLOSED: ClassVar[bool] = False

    @classmethod
    def from_points(cls, points: ArrayLike) -> Line:
        return cls(np.asarray(points, float))

    @property
    def centre(self) -> np.ndarray:
        return self.points.mean(0)

    @property
    def length(self) -> float:
        return math.dist(*self.points.tolist())

    @property
    def diameter(self) -> float:
        return self.length

    def moved(self, matrix: np.ndarray) -> Line:
        """Under a 3x3 affine map."""
        return Line(transform(self.points, matrix))

    def enlarged(self, factor: float) -> Line:
        return Line(self.centre + factor * (self.points - self.centre))

    def outline(self, count: int = 2) -> np.ndarray:
        """(count, 2) points, evenly spaced from end to end."""
        return np.linspace(self.points[0], self.points[1], count)

    def mask(self, shape: tuple[int, ...], half_width: float = BAR_HALF_WIDTH) -> np.ndarray:
        """A slim bar between the ends, in a picture of (height, width)."""
        first, second = self.points
        along_x, along_y = second - first
        aside = half_width * np.array([along_y, -along_x])
        corners = np.array([first + aside, second + aside, second - aside, first - aside])
        return _filled(corners, shape)


@dataclass(frozen=True)
class Ellipse:
    """The points `centre + spread @ (cos t, sin t)`, for a 2x2 matrix `spread`.

    >>> circle = Ellipse(np.zeros(2), np.eye(2))
    >>> round(circle.length, 4)
    6.2832
    """

    centre: np.ndarray
    spread: np.ndarray
    POINT_COUNT: ClassVar[int] = 4
    IS_CLOSED: ClassVar[bool] = True

    @classmethod
    def from_points(cls, points: ArrayLike) -> Ellipse:
        """From the two ends of one diameter, then the two of its conjugate."""
        ends = np.asarray(points, float)
        return cls(ends.sum(0) / 4, (ends[::2] - ends[1::2]).T / 2)

    @classmethod
    def fit(cls, points: np.ndarray) -> Ellipse | None:
        """The least-squares ellipse on (n, 2) points, or None where they suggest none."""
        if len(points) < MIN_FITTING_POINTS:
            return None
        centre, (minor, major), degrees = cv2.fitEllipseDirect(points.astype(np.float32))
        if not 0 < minor <= major < MAX_ELONGATION * minor:
            return None
        cos = math.cos(math.radians(degrees))
        sin = math.sin(math.radians(degrees))
        spread = np.array([[cos * minor, -sin * major], [sin * minor, cos * major]]) / 2
        return cls(np.array(centre), spread)

    @classmethod
    def mean(cls, ellipses: list[Ellipse]) -> Ellipse:
        # The symmetric form of `spread` is the same whichever way the axes were listed.
        count = len(ellipses)
        centre = np.add.reduce([each.centre for each in ellipses]) / count
        return cls(centre, np.add.reduce([each.upright().spread for each in ellipses]) / count)

    def upright(self) -> Ellipse:
        """The same ellipse with a symmetric `spread`, so that `t` runs from x toward y."""
        (a, b), (c, d) = self.spread.tolist()
        area = abs(a * d - b * c)
        across, shear, down = a * a + b * b + area, a * c + b * d, c * c + d * d + area
        return Ellipse(
            self.centre, np.array([[across, shear], [shear, down]]) / math.sqrt(across + down)
        )

    @property
    def radii(self) -> tuple[float, float]:
        """Half the major axis, and half the minor."""
        (a, b), (c, d) = self.spread.tolist()
        turning = math.hypot(a + d, c - b) / 2
        mirroring = math.hypot(a - d, c + b) / 2
        return turning + mirroring, abs(turning - mirroring)

    @property
    def length(self) -> float:
        """The perimeter, by Ramanujan's approximation: within 0.001% for axis ratios above 0.5."""
        a, b = self.radii
        return math.pi * (3 * (a + b) - math.sqrt((3 * a + b) * (a + 3 * b)))

    @property
    def diameter(self) -> float:
        return 2 * self.radii[0]

    @property
    def points(self) -> np.ndarray:
        """(4, 2): the ends of the major axis, then those of the minor."""
        (a, b), (c, d) = self.spread.tolist()
        angle = math.atan2(2 * (a * c + b * d), a * a + b * b - c * c - d * d) / 2
        major, minor = self.radii
        cos = math.cos(angle)
        sin = math.sin(angle)
        along = major * np.array([cos, sin])
        across = minor * np.array([-sin, cos])
        return self.centre + np.array([-along, along, -across, across])

    def major_axis(self) -> Line:
        return Line(self.points[:2])

    def minor_axis(self) -> Line:
        return Line(self.points[2:])

    def moved(self, matrix: np.ndarray) -> Ellipse:
        """Under a 3x3 affine map."""
        return Ellipse(transform(self.centre, matrix), matrix[:2, :2] @ self.spread)

    def enlarged(self, factor: float) -> Ellipse:
        return Ellipse(self.centre, factor * self.spread)

    def outline(self, count: int = 180) -> np.ndarray:
        """(count, 2) points round the ellipse."""
        return self.centre + _unit_circle(count) @ self.spread.T

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """The inside, in a picture of (height, width)."""
        return _filled(Ellipse.from_points(self.points).outline(), shape)

    def relative_radius(self, points: np.ndarray) -> np.ndarray:
        """For (n, 2) points: 0 at the centre and 1 on the outline."""
        (a, b), (c, d) = self.spread.tolist()
        x, y = (points - self.centre).T
        return np.hypot(d * x - b * y, a * y - c * x) / abs(a * d - b * c)


type Calipers = Line | Ellipse


def calipers_through(points: ArrayLike) -> Calipers:
    """The shape that these stored points describe."""
    ends = np.asarray(points, float)
    shape = Ellipse if len(ends) == Ellipse.POINT_COUNT else Line
    return shape.from_points(ends)


@cache
def _unit_circle(count: int) -> np.ndarray:
    turns = np.arange(count) * (2 * np.pi / count)
    return np.column_stack([np.cos(turns), np.sin(turns)])


def _filled(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    # OpenCV paints every pixel that the edge touches, which would add half a pixel all round.
    outward = corners - corners.mean(0)
    corners = corners - 0.45 * outward / np.maximum(np.hypot(*outward.T), 1)[:, None]
    return polygon_mask([corners], shape)
