"""Affine maps. Points are (x, y) pixel centres, with (0, 0) at the top left."""

import numpy as np

# Left, top, right and bottom, in whole pixels. The right and bottom edges are left out.
type Box = tuple[int, int, int, int]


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


def turning(radians: float) -> np.ndarray:
    """The 2x2 map that turns x toward y."""
    return np.array([[np.cos(radians), -np.sin(radians)], [np.sin(radians), np.cos(radians)]])


def stretching(x_factor: float, y_factor: float) -> np.ndarray:
    """The map that multiplies each coordinate, as from pixels to millimetres."""
    return np.diag([x_factor, y_factor, 1.0])
