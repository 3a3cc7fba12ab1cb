"""Train the border network on the experts' ellipses, from first ellipses that are a little off."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from fetometry.anatomy.calipers import Ellipse
from fetometry.geometry import resizing
from fetometry.networks import border
from training import augment
from training.border_network import BORDERS, BorderNetwork
from training.data import Row
from training.items import axis_ends, simulated_sections
from training.loop import Schedule, as_batch, fit
from training.precision import DEVICE, mixed_precision

BATCH = 48
SHARES = {"head": 0.42, "abdomen": 0.33, "barcelona_head": 0.22, "simulated": 0.03}
# In radii, on each Fourier term. It is twice the first ellipse's error on the validation scans, so
# that the network reads the picture and does not lean on where it was started.
START_ERROR = 0.022
COARSE_SHARE = 0.25
COARSE_RADIUS_PX = 35, 90
# Of the errors in radii, against the rays' log-likelihood.
FIT_WEIGHT = 60.0
CALIBRATION_STEP = 6


@dataclass(frozen=True)
class Section:
    """A scan and its expert's ellipse. `name` is one of BORDERS."""

    grey: np.ndarray
    ellipse: Ellipse
    name: str


class Strip(NamedTuple):
    """`offsets` are the expert's border on each ray, in radii."""

    pixels: np.ndarray
    offsets: np.ndarray
    name: str


def train_border(model: BorderNetwork, rows: list[Row], schedule: Schedule) -> None:
    """Go on training `model` on the heads and abdomens among `rows`."""
    pools = _sections(rows)
    shares = np.array([SHARES[kind] for kind in pools])

    def draw_batch(rng: np.random.Generator) -> list[Strip]:
        kinds = rng.choice(list(pools), BATCH, p=shares / shares.sum())
        return [_draw(rng, pools[kind][rng.integers(len(pools[kind]))]) for kind in kinds]

    losses = partial(_losses, model)
    fit(model, draw_batch, losses, schedule)


def calibration_strips(rows: list[Row]) -> list[np.ndarray]:
    """Inputs on which to range the network for 8 bits."""
    rng = np.random.default_rng(0)
    sections = [
        section for pool in _sections(rows[::CALIBRATION_STEP]).values() for section in pool
    ]
    return [_draw(rng, section).pixels.astype(np.float32)[None, None] for section in sections]


def _sections(rows: list[Row]) -> dict[str, list[Section]]:
    pools: dict[str, list[Section]] = {
        "simulated": [Section(*each) for each in simulated_sections()]
    }
    for row in rows:
        if row.mask and row.view in border.BORDER_STRUCTURES:
            name = row.view if row.follows_convention else "barcelona_head"
            section = Section(row.grey(), Ellipse.from_points(axis_ends(row)), name)
            pools.setdefault(name, []).append(section)
    return pools


def _draw(rng: np.random.Generator, section: Section) -> Strip:
    grey = section.grey
    truth = section.ellipse
    factor = rng.uniform(*COARSE_RADIUS_PX) / truth.radii[0]
    if rng.random() < COARSE_SHARE and factor < 0.5:
        block = round(1 / factor)
        grey = cv2.resize(grey, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
        truth = truth.moved(resizing(1 / block, 1 / block))
    terms = rng.normal(0, START_ERROR * rng.choice([0.5, 1, 1, 1.6]), 5)
    start = border.deformed(truth, terms).upright()
    turn = rng.normal(0, 0.15)
    cos, sin = np.cos(turn), np.sin(turn)
    mirror = rng.choice([-1, 1])
    start = Ellipse(start.centre, start.spread @ [[mirror * cos, -sin], [mirror * sin, cos]])
    pixels = border.border_strip(grey, start)
    if rng.random() < 0.85:
        pixels = _other_settings(rng, pixels)
    return Strip(pixels, _offsets(start, truth), section.name)


def _offsets(start: Ellipse, truth: Ellipse) -> np.ndarray:
    """Where each ray of `start` crosses `truth`, in radii beyond its own border."""
    to_circle = np.linalg.inv(truth.spread)
    origin = to_circle @ (start.centre - truth.centre)
    rays = border.directions(border.RAYS) @ (to_circle @ start.spread).T
    square = (rays**2).sum(1)
    along = rays @ origin
    return (np.sqrt(along**2 + square * (1 - origin @ origin)) - along) / square - 1


def _other_settings(rng: np.random.Generator, strip: np.ndarray) -> np.ndarray:
    """Change gain, grey map and speckle, and add shadows, a cut edge and a dotted outline."""
    rows, samples = strip.shape
    size = samples, rows
    image = strip.astype(np.float32) / 255
    if rng.random() < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    image *= np.exp(rng.uniform(0, 0.35) * augment.smooth_noise(rng, 2, 8, size))
    if rng.random() < 0.4:
        image *= 1 + rng.uniform(0.03, 0.2) * augment.smooth_noise(rng, samples // 2, rows, size)
    image = image.clip(0, 1) ** np.float32(np.exp(rng.normal(-0.03, 0.22)))
    image = image * np.exp(rng.normal(0, 0.2)) + max(rng.normal(-0.03, 0.06), 0)
    arc = (np.arange(rows) - rng.integers(rows)) % rows / rng.uniform(6, 28)
    if rng.random() < 0.25:
        image[arc < 1] *= rng.uniform(0.1, 0.6)
    elif rng.random() < 0.2:
        edge = samples * (rng.uniform(0.1, 0.7) + (2 * arc - 1) ** 2)
        image[np.arange(samples) > edge[:, None]] = 0
    if rng.random() < 0.2:
        dotted = np.arange(rng.integers(3), rows, rng.integers(1, 4))
        wander = rng.normal(0, 4) * np.sin(dotted * 2 * np.pi / rows + rng.uniform(0, 7))
        columns = (rng.normal(samples / 2, 6) + wander).clip(0, samples - 1).astype(int)
        image[dotted, columns] += rng.uniform(0.15, 0.7)
    return (image * 255 + 0.5).clip(0, 255).astype(np.uint8)


def _losses(model: BorderNetwork, batch: list[Strip]) -> dict[str, Tensor]:
    with mixed_precision():
        outputs = model(as_batch([strip.pixels for strip in batch]))
    own = range(len(batch)), [BORDERS.index(strip.name) for strip in batch]
    offsets, errors = (output[own] for output in outputs)
    truth = torch.from_numpy(np.stack([strip.offsets for strip in batch])).float().to(DEVICE)
    basis = torch.from_numpy(border.fourier_basis()).float().to(DEVICE)
    weighted = basis.T / errors[:, None].detach() ** 2
    ridge = border.RIDGE * torch.eye(basis.shape[1], device=DEVICE)
    terms = torch.linalg.solve(weighted @ basis + ridge, weighted @ offsets[..., None])
    misses = (basis @ terms)[..., 0] - truth
    return {
        "rays": ((offsets - truth).abs() / errors + errors.log()).mean(),
        "outline": FIT_WEIGHT * misses.abs().mean(),
        "size": FIT_WEIGHT * misses.mean(1).abs().mean(),
    }
