"""Made pictures with nothing to measure, for the many views and organs that the data lack."""

import cv2
import numpy as np

from fetometry.geometry import turning
from training import augment
from training.augment import CANVAS, HEIGHT, WIDTH
from training.items import Item


def fragment(rng: np.random.Generator, first: Item, second: Item) -> Item:
    """Real tissue with no whole structure in it, so that texture alone never decides a view."""
    share = np.clip(0.5 + 2 * augment.smooth_noise(rng, 3, 3), 0, 1)
    grey = augment.blend(_corner(rng, first), _corner(rng, second), share)
    if rng.random() < 0.3:
        grey = augment.vignette(rng, grey)
    return Item(grey, "other")


def _corner(rng: np.random.Generator, item: Item) -> np.ndarray:
    turn = rng.uniform(0, 2 * np.pi)
    outward = np.array([np.cos(turn), np.sin(turn)])
    centre = np.array(item.grey.shape[::-1]) * (0.5 + 0.3 * outward)
    placement = augment.random_placement(
        rng, item.grey.shape, zoom=rng.uniform(2, 3), centre=centre, degrees=20
    )
    return cv2.warpAffine(item.grey, placement[:2], CANVAS, borderMode=cv2.BORDER_REFLECT)


def vessels(rng: np.random.Generator, first: Item, second: Item) -> Item:
    """Coiled tubes in a pool of fluid. Their walls are bright lines and rings, but no bone."""
    pool = np.clip(0.9 + 2.5 * augment.smooth_noise(rng, 4, 3), 0, 1)
    pool = np.maximum(pool, augment.vignette(rng, np.full(pool.shape, 255, np.uint8)) / 255)
    grey = fragment(rng, first, second).grey * (1 - rng.uniform(0.75, 1) * pool)
    radius = rng.uniform(3, 11)
    walls = np.zeros(grey.shape, np.float32)
    for _ in range(rng.integers(1, 4)):
        _draw_coil(rng, walls, radius)
    # A wall echoes most where the beam meets it squarely.
    facing = np.abs(cv2.Sobel(cv2.GaussianBlur(walls, (0, 0), 1.5), cv2.CV_32F, 0, 1))
    speckle = 1 + 0.3 * augment.smooth_noise(rng, WIDTH // 4, HEIGHT // 2)
    uneven = np.exp(0.35 * augment.smooth_noise(rng, 10, 7))
    echoes = rng.uniform(50, 130) * (walls + rng.uniform(0.2, 0.8) * facing) * speckle * uneven
    echoes = cv2.GaussianBlur(echoes, (0, 0), rng.uniform(0.8, 2), sigmaY=0.6)
    grey = np.maximum(grey, echoes).clip(0, 255).astype(np.uint8)
    return Item(_fanned(rng, grey) if rng.random() < 0.4 else grey, "other")


def _draw_coil(rng: np.random.Generator, walls: np.ndarray, radius: float) -> None:
    """Three tubes that wind round each other, cut along their length or across it."""
    along = np.linspace(-1, 1, 40) * rng.choice([1, rng.uniform(25, 110), rng.uniform(25, 110)])
    bend = rng.normal(0, 0.004) * along**2
    pitch = radius * rng.uniform(1.5, 6)
    centre = np.array(CANVAS) * rng.normal(0.5, 0.13, 2)
    turn = turning(rng.normal(0, 0.6))
    tubes = []
    for phase in rng.uniform(0, 2 * np.pi) + np.array([0, 2.1, 4.2]):
        angle = along / pitch + phase
        path = np.column_stack([along + radius * np.cos(angle), bend + radius * np.sin(angle)])
        tubes.append((centre + 1.3 * path @ turn.T).astype(np.int32))
    wall = int(rng.integers(3, 8))
    for tube, width in zip(tubes, (2 * radius, 1.2 * radius, 1.2 * radius), strict=True):
        cv2.polylines(walls, [tube], False, 1, int(width) + wall)
        cv2.polylines(walls, [tube], False, rng.uniform(0, 0.2), int(width))


def organ(rng: np.random.Generator, tissue: Item, filling: Item) -> Item:
    """Tissue with cysts or a mass in it, as a curved probe shows it. Every real one is linear."""
    grey = cv2.resize(tissue.grey, CANVAS)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 4])):
        grey = _with_lesion(rng, grey, filling)
    return Item(_fanned(rng, grey) if rng.random() < 0.75 else grey, "other")


def _with_lesion(rng: np.random.Generator, grey: np.ndarray, filling: Item) -> np.ndarray:
    centre = int(rng.normal(WIDTH / 2, 35)), int(rng.normal(HEIGHT / 2, 18))
    major = rng.uniform(18, 85)
    axes = int(major), int(major * rng.uniform(0.35, 0.95))
    inside = np.zeros(grey.shape, np.float32)
    cv2.ellipse(inside, centre, axes, rng.normal(0, 30), 0, 360, 1, -1)
    inside = cv2.GaussianBlur(inside, (0, 0), rng.uniform(0.8, 2.5))
    wall = 4 * inside * (1 - inside)
    behind = np.minimum(np.cumsum(inside, axis=0) / axes[1] / 2, 1)
    gain = 1 + rng.uniform(0, 0.9) * wall + rng.uniform(-0.2, 0.7) * behind
    is_fluid = rng.random() < 0.65
    echogenicity = rng.uniform(0, 0.2) if is_fluid else rng.uniform(0.4, 1.1)
    contents = echogenicity * cv2.resize(filling.grey, CANVAS)
    return augment.blend(grey * gain, contents, inside**2)


def _fanned(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    rise = rng.uniform(15, 140)
    half_angle = np.arcsin(min(rng.uniform(0.5, 0.65) * WIDTH / (rise + HEIGHT), 0.95))
    y, x = np.indices(grey.shape, np.float32)
    depth, angle = cv2.cartToPolar(x - WIDTH / 2, y + np.float32(rise))
    columns = (0.5 + (np.pi / 2 - angle) / half_angle / 2) * WIDTH
    rows = (depth - rise - 8) * 1.04
    return cv2.remap(grey, columns.astype(np.float32), rows.astype(np.float32), cv2.INTER_LINEAR)


def non_scan(rng: np.random.Generator) -> Item:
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
        half = int(rng.uniform(30, 80))
        rise = int(rng.normal(0, 12))
        width = int(rng.integers(1, 8))
        cv2.line(grey, (x - half, y - rise), (x + half, y + rise), ink, width, cv2.LINE_AA)
    if kind == "noise" or rng.random() < 0.4:
        grain = rng.choice([1, 1, 2, 4, 12]) if kind == "noise" else 1
        noise = rng.uniform(2, 40) * augment.smooth_noise(rng, WIDTH // grain, HEIGHT // grain)
        grey = np.clip(grey + noise + rng.uniform(0, 60), 0, 255).astype(np.uint8)
    if kind != "noise" and rng.random() < 0.6:
        placement = augment.random_placement(rng, grey.shape, zoom=rng.uniform(1, 1.8))
        grey = cv2.warpAffine(grey, placement[:2], CANVAS, borderMode=cv2.BORDER_REPLICATE)
    return Item(grey, "none")
