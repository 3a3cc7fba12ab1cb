"""Real planes, set in a wide field of other tissue: centred and small, or only in passing.

Both are made with the same brush, so that the place tells them apart and not the paint.
"""

from dataclasses import replace

import cv2
import numpy as np

from fetometry.geometry import transform, turning
from training import augment
from training.augment import CANVAS, HEIGHT, WIDTH
from training.items import Item

# From the field's middle to the structure's centre, in widths of the field. The product's own limit
# lies between the two, where the network is taught nothing.
CENTRED_OFFSET = 0, 0.17
PASSING_OFFSET = 0.3, 0.52
# In widths of the field.
UNZOOMED_SIZE = 0.16, 0.42
# In heights of the field. With the depth left as it was, a small fetus lies near the top.
DEPTH = 0.25, 0.62
LOW_GAIN_SHARE = 0.35
PASSING_SIZE = 0.2, 0.65
SCALE = 1.5
FIELD_SIZE = round(SCALE * WIDTH), round(SCALE * HEIGHT)


def unzoomed(rng: np.random.Generator, plane: Item, tissue: Item) -> Item:
    """The plane as it looks before the sonographer zooms in."""
    return _set_in(rng, plane, tissue, size=UNZOOMED_SIZE, offset=CENTRED_OFFSET)


def in_passing(rng: np.random.Generator, plane: Item, tissue: Item) -> Item:
    """The plane's structure at the side of a picture of something else."""
    picture = _set_in(rng, plane, tissue, size=PASSING_SIZE, offset=PASSING_OFFSET)
    return Item(picture.grey, "other")


def cropped(rng: np.random.Generator, plane: Item) -> Item:
    """The plane's own picture, cut so that about half of the structure or less is left."""
    radius = plane.extent.radii[0]
    cut = round(plane.extent.centre[0] + rng.uniform(-0.15, 0.5) * radius)
    width = plane.grey.shape[1]
    kept = plane.grey[:, np.clip(cut, 0, width - width // 3) :]
    return Item(np.ascontiguousarray(kept), "other")


def _set_in(
    rng: np.random.Generator,
    plane: Item,
    tissue: Item,
    *,
    size: tuple[float, float],
    offset: tuple[float, float],
) -> Item:
    sector = _sector(rng)
    field_width = int(sector.any(0).sum())
    scale = rng.uniform(*size) * field_width / plane.extent.diameter
    linear = scale * turning(rng.normal(0, 0.2))
    x = FIELD_SIZE[0] / 2 + rng.choice([-1, 1]) * rng.uniform(*offset) * field_width
    y = FIELD_SIZE[1] * rng.uniform(*DEPTH)
    if not sector[round(y), np.clip(round(x), 0, FIELD_SIZE[0] - 1)]:
        y = FIELD_SIZE[1] * DEPTH[1]
    y = max(y, scale * plane.extent.radii[1])
    move = np.vstack([np.column_stack([linear, (x, y) - linear @ plane.extent.centre]), (0, 0, 1)])
    source = cv2.GaussianBlur(plane.grey, (0, 0), 0.35 / min(scale, 1))
    graft = cv2.warpAffine(source, move[:2], FIELD_SIZE)
    extent = plane.extent.moved(move)
    # As much of the plane's own surroundings as there is comes with it, up to a random reach.
    has_echoes = cv2.erode(augment.field_of_view(graft), np.ones((13, 13), np.uint8))
    within_reach = extent.enlarged(rng.uniform(1.2, 2.2)).mask(graft.shape)
    covered = np.maximum(has_echoes * within_reach, extent.enlarged(1.1).mask(graft.shape))
    share = cv2.blur(covered.astype(np.float32), (11, 11))
    background = _tissue(rng, tissue)
    matching_gain = (graft[covered > 0].mean() + 8) / (background.mean() + 8)
    gain = matching_gain ** rng.uniform(0.3, 1) * rng.uniform(0.8, 1.3)
    grey = augment.blend(gain * background, graft, share) * sector
    if rng.random() < LOW_GAIN_SHARE:
        grey = _with_low_gain(rng, grey)
    shapes = {name: transform(ends, move) for name, ends in plane.shapes.items()}
    return replace(plane, grey=grey, shapes=shapes, extent=extent, features=None)


def _with_low_gain(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    """Dim, blurred across the beam, and fading with depth."""
    blurred = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.6, 2), sigmaY=0.5)
    gain_by_depth = np.geomspace(1, rng.uniform(0.25, 1), len(grey))[:, None]
    return (blurred * gain_by_depth * rng.uniform(0.45, 0.95)).astype(np.uint8)


def _tissue(rng: np.random.Generator, item: Item) -> np.ndarray:
    """A strip of a scan, reflected to fill the field. It is too low to hold a whole structure."""
    height, width = item.grey.shape
    top = int(rng.uniform(0.1, 0.5) * height)
    strip = item.grey[top : top + int(0.4 * height), width // 5 : -width // 5]
    zoom = rng.uniform(1, 1.8)
    linear = zoom * turning(rng.normal(0, 0.2))
    move = np.column_stack([linear, rng.uniform(0, 1, 2) * CANVAS])
    return cv2.warpAffine(strip, move, FIELD_SIZE, borderMode=cv2.BORDER_REFLECT)


def _sector(rng: np.random.Generator) -> np.ndarray:
    """1 within a curved probe's field, which is often cut off at its sides."""
    width, height = FIELD_SIZE
    rise = int(rng.uniform(0.2, 0.9) * height)
    apex = width // 2, -rise
    depth = rise + int(rng.uniform(1, 1.25) * height)
    half_angle = rng.uniform(28, 48)
    sector = np.zeros((height, width), np.uint8)
    cv2.ellipse(sector, apex, (depth, depth), 90, -half_angle, half_angle, 1, -1)
    cv2.circle(sector, apex, rise + int(rng.uniform(0, 0.08) * height), 0, -1)
    margin = max(int(rng.uniform(-0.05, 0.18) * width), 1)
    sector[:, :margin] = sector[:, -margin:] = 0
    return sector
