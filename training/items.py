"""Labelled scans at a size near the canvas's, from which samples are drawn."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from torch import Tensor

from fetometry.anatomy.calipers import Ellipse
from fetometry.geometry import resizing, transform
from fetometry.scans.simulate import simulate
from training import augment
from training.data import Row, read_grey
from training.network import CLASSES

BRAIN_CLASSES = {1: "cavum", 2: "ventricle"}
# A thigh is taken to be the circle about its femur, this many times the bone's length across.
THIGH_SIZE = 1.3
SIMULATED_SECTIONS = 15


@dataclass(frozen=True)
class Item:
    """`shapes` maps a map's name to axis ends or bone ends, and `outline` is a sagittal fetus's.

    `extent` holds what decides the view. `features` are the teacher's, on an unaltered scan.
    """

    grey: np.ndarray
    view: str
    off_plane: bool = False
    shapes: dict[str, np.ndarray] = field(default_factory=dict)
    outline: np.ndarray | None = None
    extent: Ellipse | None = None
    features: Tensor | None = None


def real_item(row: Row, features: Tensor | None, model_label: np.ndarray | None) -> Item:
    label = row.outline() if row.view == "sagittal" and row.mask else model_label
    shapes = _brain_shapes(row)
    if row.view == "femur" and row.calipers is not None:
        label = row.calipers
    elif row.view != "sagittal" and row.mask and row.follows_convention:
        label = axis_ends(row)
    elif row.view == "head" and row.mask:
        shapes["barcelona_head"] = axis_ends(row)
    item = _shrunken(row.grey(), row.view, label, shapes)
    return replace(item, off_plane=row.is_off_plane, features=features)


def simulated_item(seed: int) -> Item:
    scan = simulate(CLASSES[seed % 5], seed=1000 + seed)
    label = {"sagittal": scan.mask, "other": None}.get(scan.view, scan.calipers)
    return _shrunken(scan.pixels, scan.view, label, {})


def simulated_sections() -> list[tuple[np.ndarray, Ellipse, str]]:
    """Simulated heads and abdomens at full size: the pixels, the true ellipse and the view."""
    views = ("head", "abdomen") * SIMULATED_SECTIONS
    scans = [simulate(view, seed=1000 + seed) for seed, view in enumerate(views)]
    return [(scan.pixels, Ellipse.from_points(scan.calipers), str(scan.view)) for scan in scans]


def _shrunken(
    grey: np.ndarray, view: str, label: np.ndarray | None, other_shapes: dict[str, np.ndarray]
) -> Item:
    """`label` is a mask for the sagittal view, and caliper ends for the rest."""
    small, to_small = augment.shrink(grey)
    shapes = {name: transform(ends, to_small) for name, ends in other_shapes.items()}
    if label is None:
        ends = shapes.get("barcelona_head")
        return Item(small, view, shapes=shapes, extent=None if ends is None else _extent(ends))
    if view == "sagittal":
        return Item(small, view, outline=augment.shrink(255 * label.astype(np.uint8))[0])
    ends = transform(label, to_small)
    if view != "other":
        shapes[view] = ends
    return Item(small, view, shapes=shapes, extent=_extent(ends))


def _extent(ends: np.ndarray) -> Ellipse:
    if len(ends) == 4:
        return Ellipse.from_points(ends)
    radius = THIGH_SIZE * np.hypot(*(ends[1] - ends[0])) / 2
    return Ellipse(ends.mean(0), radius * np.eye(2))


def axis_ends(row: Row) -> np.ndarray:
    """The mask's ellipse, at exactly the published circumference."""
    mask = row.outline()
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    border = np.concatenate(contours)[:, 0]
    last_pixel = np.array(mask.shape[::-1]) - 1
    within_picture = ((border > 0) & (border < last_pixel)).all(1)
    ellipse = Ellipse.fit(border[within_picture])
    enlargement = row.circumference_px / ellipse.length
    return ellipse.enlarged(enlargement).points


def _brain_shapes(row: Row) -> dict[str, np.ndarray]:
    """The ellipse within each labelled box."""
    if row.classes is None or row.view != "head":
        return {}
    classes = read_grey(row.classes)
    shapes = {}
    for number, name in BRAIN_CLASSES.items():
        pixels = cv2.findNonZero((classes == number).astype(np.uint8))
        if pixels is not None:
            corners = cv2.boxPoints(cv2.minAreaRect(pixels))
            side_middles = (corners + np.roll(corners, 1, axis=0)) / 2
            shapes[name] = side_middles[[0, 2, 1, 3]]
    return shapes


def transplant(rng: np.random.Generator, donor: Item, host: Item) -> Item:
    """Put a section in the place of a small one, so that size and surroundings tell nothing."""
    scale = rng.uniform(1, 1.15) * host.extent.radii[0] / np.mean(donor.extent.radii)
    move = resizing(scale, scale)
    move[:2, 2] = host.extent.centre - scale * donor.extent.centre
    source = cv2.GaussianBlur(donor.grey, (0, 0), 0.35 / min(scale, 1))
    graft = cv2.warpAffine(source, move[:2], host.grey.shape[::-1]).astype(np.float32)
    extent = donor.extent.moved(move)
    covered = extent.enlarged(1.14).mask(graft.shape)
    matching_gain = (host.grey[covered].mean() + 1) / (graft[covered].mean() + 1)
    gain = np.clip(matching_gain, 0.8, 2) ** rng.uniform(0.3, 1)
    share = cv2.GaussianBlur(covered.astype(np.float32), (0, 0), 2.5)
    grey = augment.blend(host.grey, gain * graft, share)
    shapes = {name: transform(ends, move) for name, ends in donor.shapes.items()}
    return Item(grey, donor.view, donor.off_plane, shapes, extent=extent)
