"""The border network, which moves a first ellipse onto the border at the picture's own resolution.

It sees a strip round the ellipse, unrolled into rays, and says where the border crosses each ray.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from fetometry.anatomy.calipers import Ellipse
from fetometry.networks.runtime import run

BORDER_FILE = "border.onnx"
BORDER_STRUCTURES = "head", "abdomen"
RAYS = 32
# The strip has this many rows for each ray, and each row averages this many lines of samples.
ROWS_PER_RAY = 4
LINES_PER_ROW = 2
SAMPLES_PER_RAY = 64
# The strip runs this many radii to either side of the ellipse.
REACH = 0.2
# Holds the ellipse still where few rays see a border. It is a prior of 10% on each term.
RIDGE = 100.0


@dataclass(frozen=True)
class BorderFit:
    """`shift` is the ellipse's RMS move, in radii."""

    ellipse: Ellipse
    shift: float


def refine_border(file: Path, grey: np.ndarray, ellipse: Ellipse, structure: str) -> BorderFit:
    """The ellipse that the border network finds near a first one.

    Parameters
    ----------
    file : The border network's weights.
    grey : (height, width) uint8
    ellipse : In the picture's pixels.
    structure : One of `BORDER_STRUCTURES`.
    """
    ellipse = ellipse.upright()
    outputs = run(file, border_strip(grey, ellipse))
    offsets, errors = (output[BORDER_STRUCTURES.index(structure)] for output in outputs)
    basis = fourier_basis()
    weighted = basis.T / errors**2
    terms = np.linalg.solve(weighted @ basis + RIDGE * np.eye(len(weighted)), weighted @ offsets)
    moves = basis @ terms
    return BorderFit(deformed(ellipse, terms), shift=math.sqrt(moves @ moves / RAYS))


def border_strip(grey: np.ndarray, ellipse: Ellipse) -> np.ndarray:
    """(rows, samples) uint8, from inside to outside along each row, and black beyond the picture.

    For an upright ellipse, the rows start at the picture's right and turn toward its bottom.
    """
    to_picture = np.column_stack([ellipse.spread, ellipse.centre])
    lines = cv2.remap(grey, cv2.transform(_unit_strip(), to_picture), None, cv2.INTER_LINEAR)
    return cv2.resize(lines, (SAMPLES_PER_RAY, RAYS * ROWS_PER_RAY), interpolation=cv2.INTER_AREA)


def deformed(ellipse: Ellipse, terms: np.ndarray) -> Ellipse:
    """The ellipse whose radius is longer by the five `terms` of `fourier_basis`, to first order."""
    size, right, down, along, diagonal = terms.tolist()
    stretch = np.array([[1 + size + along, diagonal], [diagonal, 1 + size - along]])
    return Ellipse(ellipse.centre + ellipse.spread @ (right, down), ellipse.spread @ stretch)


def directions(count: int) -> np.ndarray:
    """(count, 2) unit vectors, through the middles of equal arcs."""
    turns = (np.arange(count) + 0.5) * (2 * np.pi / count)
    return np.column_stack([np.cos(turns), np.sin(turns)])


@cache
def fourier_basis() -> np.ndarray:
    """(rays, 5): a constant, and the cosine and sine of the angle and of twice the angle."""
    cos, sin = directions(RAYS).T
    return np.column_stack([np.ones(RAYS), cos, sin, cos**2 - sin**2, 2 * cos * sin])


@cache
def _unit_strip() -> np.ndarray:
    radii = np.linspace(1 - REACH, 1 + REACH, SAMPLES_PER_RAY)
    lines = directions(RAYS * ROWS_PER_RAY * LINES_PER_ROW)
    return (lines[:, None] * radii[:, None]).astype(np.float32)
