"""Made pictures with nothing to measure, for the many views and organs that the data lack."""

import cv2
import numpy as np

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
