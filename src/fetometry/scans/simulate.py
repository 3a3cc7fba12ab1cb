"""Speckled scans of known shapes, for the demo, the tests and the docs' pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

WIDTH, HEIGHT = 800, 540
FLUID, TISSUE, BONE = 0.015, 0.3, 1.0
PLAUSIBLE_MM = {"head": 62.0, "abdomen": 50.0, "femur": 33.0, "sagittal": 65.0, "other": 50.0}


@dataclass(frozen=True)
class SimulatedScan:
    """`calipers` holds (x, y) pixel centres: four axis ends, two bone ends, or none."""

    pixels: np.ndarray
    mask: np.ndarray
    view: str
    calipers: np.ndarray
    mm_per_px: float


def simulate(view: str = "sagittal", *, seed: int = 0) -> SimulatedScan:
    """An 800x540 scan of a head, abdomen, femur, sagittal fetus, or other (no fetus).

    The fetus lies in fluid, beside a placenta of the same texture. Sizes fit about 20 weeks.

    >>> simulate("head", seed=1).pixels.shape
    (540, 800)
    """
    rng = np.random.default_rng([seed, list(PLAUSIBLE_MM).index(view)])
    centre = np.array([WIDTH / 2, 300]) + rng.uniform(-22, 22, 2)
    angle, radius = rng.uniform(-0.35, 0.35), rng.uniform(125, 165)
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    along = np.array([np.cos(angle), np.sin(angle)])
    across = np.array([-along[1], along[0]])
    u, v = (((x - centre[0]) * a + (y - centre[1]) * b) / radius for a, b in (along, across))

    echo = _womb(rng, x, y)
    ratio = rng.uniform(0.74, 0.84) if view == "head" else rng.uniform(0.88, 0.97)
    ends = [along, -along, ratio * across, -ratio * across]
    if view == "head":
        mask = _draw_head(echo, u, v, ratio)
    elif view == "abdomen":
        mask = _draw_abdomen(echo, u, v, ratio)
    elif view == "femur":
        mask, ends = _draw_femur(echo, u, v), ends[:2]
    elif view == "sagittal":
        mask, ends = _draw_fetus(echo, u, v), []
    else:
        mask, ends = np.zeros(echo.shape, bool), []
    return SimulatedScan(
        pixels=_image(rng, echo, x, y),
        mask=mask,
        view=view,
        calipers=centre + radius * np.reshape(ends, (-1, 2)),
        mm_per_px=round(PLAUSIBLE_MM[view] / (2 * radius), 4),
    )


def _oval(u: np.ndarray, v: np.ndarray, u0: float, v0: float, a: float, b: float) -> np.ndarray:
    return np.hypot((u - u0) / a, (v - v0) / b) <= 1


def _womb(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    echo = np.full(x.shape, 0.1, np.float32)
    echo += 0.04 * np.sin(np.hypot(x - WIDTH / 2, y + 200) / rng.uniform(5, 9))
    sac = _oval(x, y, WIDTH / 2, 295, rng.uniform(300, 340), rng.uniform(200, 220))
    echo[sac] = FLUID
    side = rng.choice([-1, 1])
    echo[sac & _oval(x, y, WIDTH / 2 + side * 290, rng.uniform(150, 200), 90, 80)] = TISSUE
    return echo


def _draw_head(echo: np.ndarray, u: np.ndarray, v: np.ndarray, ratio: float) -> np.ndarray:
    skull, brain = _oval(u, v, 0, 0, 1, ratio), _oval(u, v, 0, 0, 0.94, ratio - 0.06)
    echo[_oval(u, v, 0, 0, 1.04, ratio + 0.04)] = 0.14
    # Bone that runs along the beam returns little.
    echo[skull] = (BONE * (0.35 + 0.65 * np.abs(v) / ratio))[skull]
    echo[brain] = 0.11
    echo[brain & (np.abs(v) < 0.014)] = 0.55
    for side in (-1, 1):
        echo[_oval(u, v, -0.08, 0.13 * side, 0.2, 0.11)] = 0.05
        echo[_oval(u, v, -0.42, 0.33 * side, 0.2, 0.07)] = 0.35
    echo[_oval(u, v, 0.36, 0, 0.1, 0.05)] = FLUID
    return skull


def _draw_abdomen(echo: np.ndarray, u: np.ndarray, v: np.ndarray, ratio: float) -> np.ndarray:
    body = _oval(u, v, 0, 0, 1, ratio)
    echo[body] = 0.5
    echo[_oval(u, v, 0, 0, 0.96, ratio - 0.04)] = TISSUE
    echo[_oval(u, v, 0.05, 0.42, 0.26, 0.17) | _oval(u, v, -0.42, -0.1, 0.2, 0.05)] = FLUID
    for u0, v0 in ((0.66, 0), (0.82, 0.1), (0.82, -0.1)):
        echo[_oval(u, v, u0, v0, 0.06, 0.05)] = BONE
    for side in (-1, 1):
        echo[_oval(u, v, 0.15, side * (ratio - 0.13), 0.3, 0.025)] = 0.8
    return body


def _draw_femur(echo: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    echo[_oval(u, v, 0, 0.05, 1.5, 0.5)] = 0.4
    echo[_oval(u, v, 0, 0.05, 1.46, 0.46)] = 0.17
    shaft = np.abs(u) <= 1
    echo[shaft & (v > 0)] *= 0.35
    bone = shaft & (np.abs(v) <= 0.045 + 0.04 * u**4)
    echo[bone] = BONE
    return bone


def _draw_fetus(echo: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    head, trunk = _oval(u, v, -0.75, -0.08, 0.6, 0.55), _oval(u, v, 0.5, 0.12, 0.9, 0.5)
    fetus = head | trunk | _oval(u, v, -0.15, 0.12, 0.4, 0.3)
    echo[fetus] = TISSUE
    echo[head & ~_oval(u, v, -0.75, -0.08, 0.56, 0.51) & (u < -0.5)] = 0.7
    echo[_oval(u, v, 0.45, 0.42, 0.6, 0.04) & (np.sin(45 * u) > 0)] = 0.8
    return fetus


def _image(rng: np.random.Generator, echo: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Random scatterers seen through the beam's spread, compressed and cut to a sector."""
    scatter = rng.standard_normal((HEIGHT, WIDTH, 2), dtype=np.float32) * echo[..., None]
    wave = cv2.GaussianBlur(scatter, (0, 0), rng.uniform(1.6, 2.6), sigmaY=rng.uniform(0.8, 1.2))
    envelope = cv2.GaussianBlur(np.hypot(wave[..., 0], wave[..., 1]), (0, 0), 0.9)
    grey = 255 * np.clip(rng.uniform(3.5, 5) * envelope, 0, 1) ** 0.7
    depth = np.hypot(x - WIDTH / 2, y + 200)
    sector = (depth > 235) & (depth < 730) & (np.abs(x - WIDTH / 2) < 0.62 * depth)
    return (grey * sector).astype(np.uint8)
