"""Training samples for the bundled network: an augmented canvas, its class and its target maps."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.geometry import Ellipse, fill_calipers, resizing, transform
from fetometry.scans.simulate import simulate
from fetometry.segmentation import reading
from training import augment
from training.augment import CANVAS, HEIGHT, WIDTH
from training.data import Row

# Barcelona's head calipers follow another convention, so they teach a map that is not shipped.
MAPS = (*reading.MAPS, "barcelona_head")
OFF_PLANE = {"Trans-cerebellum": 1.0, "Other": 1.0, "Fetal brain": None}
_Y, _X = np.mgrid[0.5:HEIGHT:2, 0.5:WIDTH:2].astype(np.float32)


@dataclass(frozen=True)
class Item:
    """A shrunken scan. `shapes` maps a map's name to axis ends, bone ends or a soft mask."""

    grey: np.ndarray
    view: str
    off_plane: float | None
    shapes: dict[str, np.ndarray]


@dataclass(frozen=True)
class Sample:
    grey: np.ndarray
    view: str
    off_plane: float | None
    targets: dict[str, np.ndarray]


def _item(
    grey: np.ndarray, view: str, off_plane: float | None, shapes: dict[str, np.ndarray]
) -> Item:
    small, to_small = augment.shrink(grey)
    moved = {
        name: augment.shrink(255 * shape.astype(np.uint8))[0]
        if name == "sagittal"
        else transform(shape, to_small)
        for name, shape in shapes.items()
    }
    return Item(small, view, off_plane, moved)


def real_item(row: Row, model_label: np.ndarray | None) -> Item:
    shapes = {} if model_label is None else {row.view: model_label}
    if row.view == "femur" and row.calipers is not None:
        shapes["femur"] = row.calipers
    elif row.view == "sagittal" and row.mask:
        shapes["sagittal"] = row.outline()
    elif row.mask:
        shapes[row.view if row.follows_convention else "barcelona_head"] = _axis_ends(row)
    off_plane = OFF_PLANE.get(row.plane, 0.0) if row.view == "head" else None
    return _item(row.grey(), row.view, off_plane, shapes)


def simulated_item(seed: int) -> Item:
    scan = simulate(reading.CLASSES[seed % 5], seed=1000 + seed)
    shape = scan.mask if scan.view == "sagittal" else scan.calipers
    shapes = {} if scan.view == "other" else {scan.view: shape}
    return _item(scan.pixels, scan.view, 0.0 if scan.view == "head" else None, shapes)


def _axis_ends(row: Row) -> np.ndarray:
    """The mask's ellipse, at exactly the published circumference."""
    mask = row.outline()
    contours = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    points = np.concatenate(contours)[:, 0]
    points = points[((points > 0) & (points < np.array(mask.shape[::-1]) - 1)).all(1)]
    centre, (first, second), degrees = cv2.fitEllipseDirect(points)
    a, b, angle = first / 2, second / 2, np.radians(degrees)
    assert row.circumference_px is not None
    fix = row.circumference_px / (np.pi * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b))))
    u = fix * a * np.array([np.cos(angle), np.sin(angle)])
    v = fix * b * np.array([-np.sin(angle), np.cos(angle)])
    return np.array(centre) + np.array([u, -u, v, -v])


def draw(rng: np.random.Generator, item: Item) -> Sample:
    points = next((shape for name, shape in item.shapes.items() if name != "sagittal"), None)
    zoom, centre = np.exp(rng.normal(0.02, 0.12)), None
    chance = rng.random()
    if chance < 0.15:
        zoom = rng.uniform(0.5, 0.85)
        centre = np.array(item.grey.shape[::-1]) * rng.uniform(0.3, 0.7, 2)
    elif chance < 0.42 and points is not None:
        # The framing of a second look, which enlarges the structure.
        fit = min(WIDTH / item.grey.shape[1], HEIGHT / item.grey.shape[0])
        size = max(np.hypot(*(points[i] - points[i + 1])) for i in range(0, len(points), 2))
        zoom, centre = min(rng.uniform(120, 210) / (size * fit), 2.2), points.mean(0)
    elif chance < 0.3 and item.view == "other":
        zoom = rng.uniform(1.2, 2)
    degrees = 9 if item.view == "sagittal" else 13
    placement = augment.random_placement(
        rng, item.grey.shape, zoom=zoom, centre=centre, degrees=degrees
    )
    grey = augment.warp(item.grey, placement)
    if rng.random() < 0.1:
        bar = int(rng.uniform(10, 55))
        grey[:, :bar] = grey[:, -bar:] = 0
    if item.view == "other" and rng.random() < 0.1:
        grey = augment.vignette(rng, grey)
    targets = {}
    for name, shape in item.shapes.items():
        if name == "sagittal":
            outline = cv2.warpAffine(shape, placement[:2], CANVAS)
            targets[name] = cv2.resize(
                outline, _X.shape[::-1], interpolation=cv2.INTER_AREA
            ) / np.float32(255)
        elif name == "femur":
            targets |= _femur_targets(transform(shape, placement).astype(np.float32))
        elif name in MAPS:
            targets[name] = _ellipse_target(transform(shape, placement).astype(np.float32))
    return Sample(_restyle(rng, grey), item.view, item.off_plane, targets)


def transplant(rng: np.random.Generator, donor: Item, host: Item) -> Item:
    """Put a section in the place of a small head. Otherwise all that is small and in fluid is a head."""
    given, taken = (
        Ellipse.from_axis_ends(item.shapes[name])
        for item, name in ((donor, donor.view), (host, "head"))
    )
    scale = rng.uniform(1, 1.15) * taken.radii[0] / np.mean(given.radii)
    move = resizing(scale, scale)
    move[:2, 2] = taken.centre - scale * given.centre
    source = cv2.GaussianBlur(donor.grey, (0, 0), 0.35 / min(scale, 1))
    graft = cv2.warpAffine(source, move[:2], host.grey.shape[::-1]) * np.float32(
        rng.uniform(1, 1.5)
    )
    ends = transform(donor.shapes[donor.view], move)
    share = fill_calipers(taken.centre + 1.14 * (ends - taken.centre), host.grey.shape).astype(
        np.float32
    )
    share = cv2.GaussianBlur(share, (0, 0), 2.5)
    grey = np.clip(share * graft + (1 - share) * host.grey, 0, 255).astype(np.uint8)
    return Item(grey, donor.view, donor.off_plane, {donor.view: ends})


def _restyle(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    if rng.random() < 0.15:
        return grey
    return augment.other_scanner(rng, augment.other_settings(rng, grey))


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
    (cos, sin), (x, y) = (ends[1] - ends[0]) / length, ends.mean(0)
    beyond = np.abs((_X - x) * cos + (_Y - y) * sin) - length / 2
    aside = np.abs((_Y - y) * cos - (_X - x) * sin)
    return {
        "femur": _soft(np.minimum(-beyond, 2.5 + 0.02 * length - aside)),
        "femur_ends": np.exp(-(beyond**2 + aside**2) / (2 * 3.5**2)),
    }


def draw_fragment(rng: np.random.Generator, first: Item, second: Item) -> Sample:
    """Real tissue with no whole structure in it, so that texture alone never decides a view."""
    parts = []
    for item in (first, second):
        height, width = item.grey.shape
        turn = rng.uniform(0, 2 * np.pi)
        centre = np.array([width, height]) * (0.5 + 0.3 * np.array([np.cos(turn), np.sin(turn)]))
        placement = augment.random_placement(
            rng, item.grey.shape, zoom=rng.uniform(2, 3), centre=centre, degrees=20
        )
        parts.append(
            cv2.warpAffine(item.grey, placement[:2], CANVAS, borderMode=cv2.BORDER_REFLECT)
        )
    share = np.clip(0.5 + 2 * augment.smooth_noise(rng, 3, 3), 0, 1)
    grey = (share * parts[0] + (1 - share) * parts[1]).astype(np.uint8)
    if rng.random() < 0.4:
        grey = augment.vignette(rng, grey)
    return Sample(_restyle(rng, grey), "other", None, {})


def draw_non_scan(rng: np.random.Generator) -> Sample:
    """Noise, worksheets and drawings."""
    paper = int(rng.choice([0, 0, 255, rng.integers(256)]))
    grey = np.full((HEIGHT, WIDTH), paper, np.uint8)
    kind = rng.choice(["noise", "text", "ellipse", "ellipse", "line"])
    ink = int((paper + rng.integers(80, 256)) % 256) if paper else int(rng.integers(100, 256))
    x, y = int(rng.normal(WIDTH / 2, 15)), int(rng.normal(HEIGHT / 2, 10))
    if kind == "text":
        for _ in range(rng.integers(5, 50)):
            augment.write_text(rng, grey)
        grey = 255 - grey if rng.random() < 0.4 else grey
    elif kind == "ellipse":
        major = rng.uniform(35, 100)
        axes = int(major), int(major * rng.uniform(0.65, 1))
        width = int(rng.choice([-1, 1, 2, 3, 4, 6]))
        cv2.ellipse(grey, (x, y), axes, rng.normal(0, 25), 0, 360, ink, width, cv2.LINE_AA)
    elif kind == "line":
        half, rise = int(rng.uniform(30, 80)), int(rng.normal(0, 12))
        cv2.line(
            grey,
            (x - half, y - rise),
            (x + half, y + rise),
            ink,
            int(rng.integers(1, 8)),
            cv2.LINE_AA,
        )
    if kind == "noise" or rng.random() < 0.4:
        grain = rng.choice([1, 1, 2, 4, 12]) if kind == "noise" else 1
        noise = rng.uniform(2, 40) * augment.smooth_noise(rng, WIDTH // grain, HEIGHT // grain)
        grey = np.clip(grey + noise + rng.uniform(0, 60), 0, 255).astype(np.uint8)
    if kind != "noise" and rng.random() < 0.6:
        placement = augment.random_placement(rng, grey.shape, zoom=rng.uniform(1, 1.8))
        grey = cv2.warpAffine(grey, placement[:2], CANVAS, borderMode=cv2.BORDER_REPLICATE)
    return Sample(_restyle(rng, grey), "none", None, {})
