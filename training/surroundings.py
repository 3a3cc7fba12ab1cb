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
# In widths of the field. The African training scans run from 0.2 up.
UNZOOMED_SIZE = 0.17, 0.45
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
    y = FIELD_SIZE[1] * rng.uniform(0.38, 0.62)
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
    shapes = {name: transform(ends, move) for name, ends in plane.shapes.items()}
    return replace(plane, grey=grey, shapes=shapes, extent=extent, features=None)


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
