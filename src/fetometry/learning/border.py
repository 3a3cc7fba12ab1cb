"""Moving an outline onto the border that an SVM sees, by a CRF that is a chain round it.

Fluid or shadow may look like a structure's inside, while the wall between them still shows. Each
point of the outline chooses how far to move along its normal, and neighbours choose alike.
Lengths are in the piece's own radius, which for a strip is its thickness.
"""

import cv2
import numpy as np

from fetometry.learning.priors import perimeter_of
from fetometry.learning.settings import Settings
from fetometry.raster import polygon_mask

OFFSETS = 25
# That is 48 round a disc.
POINTS_PER_RADIUS = 7.6
# A shorter outline, in lattice cells, has no shape to speak of, and stays as it is.
MIN_POINTS = 8
# The chain is a ring, so its messages first run through this many points to forget their start.
RUN_IN_POINTS = 16
# The moved outlines are filled on a lattice this many times as fine.
SUBCELLS = 4
# A cell that changes sides gets this much evidence, so that it stays there and looks unsure.
MIN_EVIDENCE = 0.3


def traced(evidence: np.ndarray, border: np.ndarray, blur: float, settings: Settings) -> np.ndarray:
    """The `evidence`, with its zero moved toward where the decisions in `border` are high.

    Each of those stands for `blur` lattice cells along a side.
    """
    inside = (evidence > 0).view(np.uint8)
    contours = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    outlines = [each[:, 0].astype(float) for each in contours if len(each) >= MIN_POINTS]
    if not outlines:
        return evidence
    radius = 2 * int(inside.sum()) / perimeter_of(inside)
    # The two sides of a thin piece look like one border, and would both move to its middle.
    if radius < settings.min_traced_radius * blur:
        return evidence
    maps = np.dstack([evidence, border]).astype(np.float32)
    moved = [_moved(outline, radius, maps, settings) for outline in outlines]
    side = 2 * _cover(moved, evidence.shape) - 1
    agreeing = np.maximum(np.sign(side) * evidence, 0)
    specks = [each for each in contours if len(each) < MIN_POINTS]
    is_speck = cv2.drawContours(np.zeros_like(inside), specks, -1, 1, cv2.FILLED)
    return np.where(is_speck, evidence, side * (agreeing + np.float32(MIN_EVIDENCE)))


def _moved(outline: np.ndarray, radius: float, maps: np.ndarray, settings: Settings) -> np.ndarray:
    """`maps` is (rows, columns, 2): the evidence and the border."""
    count = np.clip(round(POINTS_PER_RADIUS * len(outline) / radius), MIN_POINTS, len(outline))
    points = outline[np.linspace(0, len(outline), count, endpoint=False).astype(int)]
    points = (np.roll(points, 1, 0) + 2 * points + np.roll(points, -1, 0)) / 4
    across, down = (np.roll(points, -2, 0) - np.roll(points, 2, 0)).T
    outward = np.column_stack([-down, across]) / (np.hypot(across, down)[:, None] + 1e-6)
    # OpenCV's contours run through the last cells inside, half a cell short of the edge.
    points = points + outward / 2
    offsets = np.linspace(-settings.border_reach, settings.border_reach, OFFSETS)
    places = points[:, None] + outward[:, None] * radius * offsets[:, None]
    x, y = places.astype(np.float32).transpose(2, 0, 1)
    evidence, border = cv2.remap(maps, x, y, cv2.INTER_LINEAR).transpose(2, 0, 1)
    # If every point moved one step, the piece would gain this share of its area.
    area_step = 2 * (offsets[1] - offsets[0])
    gained = area_step * (evidence.cumsum(1) - evidence / 2)
    association = gained + settings.border_weight * border
    interaction = -settings.border_stiffness * np.subtract.outer(offsets, offsets) ** 2
    expected = ring_marginals(association, interaction) @ offsets
    return points + outward * radius * expected[:, None]


def ring_marginals(association: np.ndarray, interaction: np.ndarray) -> np.ndarray:
    """By belief propagation, from log-potentials of (points, states) and (states, states)."""
    own = np.exp(association - association.max(1, keepdims=True)) + 1e-30
    pairs = np.exp(interaction) + 1e-30
    beliefs = own * _messages(own, pairs) * _messages(own[::-1], pairs)[::-1]
    return beliefs / beliefs.sum(1, keepdims=True)


def _messages(own: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """What each point is told by the one before it."""
    messages = np.empty_like(own)
    message = np.ones(len(pairs))
    for step in range(-RUN_IN_POINTS, len(own)):
        point = step % len(own)
        messages[point] = message
        message = (message * own[point]) @ pairs
        message /= message.sum()
    return messages


def _cover(outlines: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """How much of each cell lies inside. An outline within another is a hole."""
    corners = [(each + 0.5) * SUBCELLS - 0.5 for each in outlines]
    fine = polygon_mask(corners, tuple(SUBCELLS * side for side in shape))
    shrunk = cv2.resize(fine * np.uint8(255), shape[::-1], interpolation=cv2.INTER_AREA)
    return shrunk / np.float32(255)
