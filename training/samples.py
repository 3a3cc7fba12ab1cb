"""Training samples for the measuring network: an augmented canvas and its targets."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.geometry import transform
from training import augment
from training.augment import CANVAS, HEIGHT, WIDTH
from training.items import Item
from training.network import EVIDENCE_STRIDE, STRUCTURES
from training.teacher import features_on_canvas

# Targets have half the canvas's resolution.
_Y, _X = np.mgrid[0.5:HEIGHT:2, 0.5:WIDTH:2].astype(np.float32)
_EVIDENCE_SIZE = WIDTH // EVIDENCE_STRIDE, HEIGHT // EVIDENCE_STRIDE
ZOOMED_OUT_SHARE = 0.17
CLOSE_UP_SHARE = 0.3
UNALTERED_SHARE = 0.2


@dataclass(frozen=True)
class Sample:
    """`evidence` has a map for each of STRUCTURES, which is NaN where the outline is unknown.

    `features` are the teacher's, and NaN beyond the scan.
    """

    grey: np.ndarray
    view: str
    off_plane: bool
    targets: dict[str, np.ndarray]
    evidence: np.ndarray
    features: np.ndarray | None


def draw(rng: np.random.Generator, item: Item) -> Sample:
    placement = _framing(rng, item)
    grey = augment.warp(item.grey, placement)
    if rng.random() < 0.12:
        bar = int(rng.uniform(10, 55))
        grey[:, :bar] = grey[:, -bar:] = 0
    if item.view == "other" and rng.random() < 0.06:
        grey = augment.vignette(rng, grey)
    if rng.random() > UNALTERED_SHARE:
        grey = augment.other_scanner(rng, augment.other_settings(rng, grey))
    targets = _targets(item, placement)
    evidence = _evidence(item.view, targets)
    return Sample(grey, item.view, item.off_plane, targets, evidence, _features(item, placement))


def _framing(rng: np.random.Generator, item: Item) -> np.ndarray:
    height, width = item.grey.shape
    zoom = np.exp(rng.normal(0.02, 0.12))
    centre = None
    chance = rng.random()
    if chance < ZOOMED_OUT_SHARE:
        zoom = rng.uniform(0.45, 0.85)
        centre = np.array([width, height]) * rng.uniform(0.3, 0.7, 2)
    elif chance > 1 - CLOSE_UP_SHARE and item.extent:
        size = 2 * item.extent.radii[0]
        if "femur" in item.shapes:
            size = np.hypot(*np.diff(item.shapes["femur"], axis=0)[0])
        size_on_canvas = size * min(WIDTH / width, HEIGHT / height)
        zoom = min(rng.uniform(120, 210) / size_on_canvas, 2.2)
        centre = item.extent.centre
    elif chance > 1 - CLOSE_UP_SHARE and item.view != "sagittal":
        zoom = rng.uniform(1.1, 1.9 if item.view == "other" else 1.4)
    degrees = 9 if item.view == "sagittal" else rng.choice([12, 12, 12, 30])
    return augment.random_placement(rng, item.grey.shape, zoom=zoom, centre=centre, degrees=degrees)


def _targets(item: Item, placement: np.ndarray) -> dict[str, np.ndarray]:
    targets = {}
    if item.outline is not None:
        outline = cv2.warpAffine(item.outline, placement[:2], CANVAS)
        halved = cv2.resize(outline, _X.shape[::-1], interpolation=cv2.INTER_AREA)
        targets["sagittal"] = halved / np.float32(255)
    for name, ends in item.shapes.items():
        on_canvas = transform(ends, placement).astype(np.float32)
        if name == "femur":
            targets |= _femur_targets(on_canvas)
        else:
            targets[name] = _ellipse_target(on_canvas)
    return targets


def _evidence(view: str, targets: dict[str, np.ndarray]) -> np.ndarray:
    evidence = np.zeros((len(STRUCTURES), *_EVIDENCE_SIZE[::-1]), np.float32)
    if view not in STRUCTURES:
        return evidence
    own = targets.get(view, targets.get("barcelona_head"))
    if own is None:
        evidence[STRUCTURES.index(view)] = np.nan
        return evidence
    if view == "femur":
        # A shaft is thinner than a cell.
        own = cv2.dilate(own, np.ones((9, 9), np.uint8))
    evidence[STRUCTURES.index(view)] = cv2.resize(own, _EVIDENCE_SIZE, interpolation=cv2.INTER_AREA)
    return evidence


def _features(item: Item, placement: np.ndarray) -> np.ndarray | None:
    if item.features is None:
        return None
    features, inside = features_on_canvas(
        item.features, item.grey.shape, placement, EVIDENCE_STRIDE
    )
    return np.where(inside.numpy(), features.numpy(), np.float32("nan"))


def _soft(distance_inside: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(distance_inside / 1.3)) / 2


def _ellipse_target(ends: np.ndarray) -> np.ndarray:
    centre = ends.mean(0)
    (a, b), (c, d) = np.linalg.inv(np.column_stack([ends[0] - centre, ends[2] - centre]))
    x, y = _X - centre[0], _Y - centre[1]
    u, v = a * x + b * y, c * x + d * y
    radius = np.sqrt(u * u + v * v) + 1e-6
    slope = np.sqrt((a * u + c * v) ** 2 + (b * u + d * v) ** 2) / radius + 1e-6
    return _soft((1 - radius) / slope)


def _femur_targets(ends: np.ndarray) -> dict[str, np.ndarray]:
    length = np.hypot(*(ends[1] - ends[0]))
    cos, sin = (ends[1] - ends[0]) / length
    x, y = ends.mean(0)
    beyond = np.abs((_X - x) * cos + (_Y - y) * sin) - length / 2
    aside = np.abs((_Y - y) * cos - (_X - x) * sin)
    return {
        "femur": _soft(np.minimum(-beyond, 2.5 + 0.02 * length - aside)),
        "femur_ends": np.exp(-(beyond**2 + aside**2) / (2 * 3.5**2)),
    }
