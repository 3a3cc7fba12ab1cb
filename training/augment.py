"""Random changes that imitate other scanners, settings and operators."""

import string

import cv2
import numpy as np

from fetometry.geometry import resizing, turning

WIDTH = 288
HEIGHT = 192
CANVAS = (WIDTH, HEIGHT)


def shrink(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A copy at 1.5 times the canvas, and the 3x3 map from the scan's pixels to the copy's."""
    height, width = grey.shape
    factor = 1.5 * min(WIDTH / width, HEIGHT / height)
    size = round(width * factor), round(height * factor)
    to_copy = resizing(size[0] / width, size[1] / height)
    return cv2.resize(grey, size, interpolation=cv2.INTER_AREA), to_copy


def random_placement(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    *,
    zoom: float,
    centre: np.ndarray | None = None,
    degrees: float = 12,
) -> np.ndarray:
    """A 3x3 map onto the canvas. At `zoom` 1 the image just fits."""
    height, width = shape[:2]
    scale = zoom * min(WIDTH / width, HEIGHT / height)
    angle = np.radians(rng.normal(0, degrees)) if rng.random() < 0.7 else 0.0
    stretch = np.exp(rng.normal(0, 0.04))
    upright = -1 if rng.random() < 0.04 else 1
    linear = scale * turning(angle) @ np.diag([rng.choice([-1, 1]) * stretch, upright / stretch])
    centre = np.array([width / 2, height / 2]) if centre is None else centre
    shift = np.array(CANVAS) * (0.5 + rng.normal(0, 0.045, 2)) - linear @ centre
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])


def warp(image: np.ndarray, placement: np.ndarray) -> np.ndarray:
    if abs(np.linalg.det(placement)) < 0.3:
        image = cv2.GaussianBlur(image, (3, 3), 0.7)
    return cv2.warpAffine(image, placement[:2], CANVAS)


def smooth_noise(
    rng: np.random.Generator, columns: int, rows: int, size: tuple[int, int] = CANVAS
) -> np.ndarray:
    coarse = rng.standard_normal((rows, columns), dtype=np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def blend(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    """8-bit grey levels, with `share` of each pixel taken from `over`."""
    return np.clip((1 - share) * under + share * over + 0.5, 0, 255).astype(np.uint8)


def other_settings(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    """Change gain, grey map, focus and speckle."""
    chance = rng.random(6)
    if chance[4] < 0.1:
        grey = cv2.medianBlur(grey, 3)
    image = grey.astype(np.float32) / 255
    if chance[0] < 0.35:
        lateral_blur = rng.uniform(0.4, 2.1)
        image = cv2.GaussianBlur(image, (0, 0), lateral_blur, sigmaY=rng.uniform(0.3, 1.1))
    elif chance[0] < 0.55:
        image += rng.uniform(0.3, 1.2) * (image - cv2.GaussianBlur(image, (0, 0), 1.2))
    if chance[1] < 0.5:
        image *= np.exp(0.22 * smooth_noise(rng, 3, 4))
    if chance[5] < 0.3:
        gain_by_depth = np.linspace(1, -1, HEIGHT, dtype=np.float32) * rng.normal(0.2, 0.35)
        image *= np.exp(gain_by_depth)[:, None]
    if chance[3] > 0.82:
        # Clutter fills fluid and shadows with faint echoes.
        clutter = rng.uniform(0.04, 0.18) * (1 + 0.3 * smooth_noise(rng, WIDTH // 4, HEIGHT // 2))
        image = np.sqrt(image * image + (clutter * field_of_view(grey)) ** 2)
    if chance[2] < 0.4:
        grain = rng.uniform(1, 2.5)
        speckle = smooth_noise(rng, int(WIDTH / grain / rng.uniform(1, 2.5)), int(HEIGHT / grain))
        image *= 1 + rng.uniform(0.03, 0.24) * speckle
    image = np.clip(image, 0, 1) ** np.float32(np.exp(rng.normal(-0.07, 0.26)))
    image *= np.exp(rng.normal(-0.02, 0.18))
    if chance[3] < 0.22:
        haze = rng.uniform(0, 0.25)
        image = image * (1 - haze) + haze * field_of_view(grey)
    elif chance[3] < 0.3:
        image += rng.uniform(-0.06, 0.1)
    return np.clip(image * 255 + 0.5, 0, 255).astype(np.uint8)


def field_of_view(grey: np.ndarray) -> np.ndarray:
    """1 within the sector, its black fluid included."""
    field = np.zeros(grey.shape, np.float32)
    echoes = cv2.erode((grey > 1).view(np.uint8), np.ones((5, 5), np.uint8))
    contours = cv2.findContours(echoes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if contours:
        cv2.fillConvexPoly(field, cv2.convexHull(max(contours, key=cv2.contourArea)), 1)
    return field


def other_scanner(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    """Add a shadow, a sector edge, a black box, burnt-in text and calipers, and compression."""
    image = grey.copy()
    chance = rng.random(6)
    if chance[0] < 0.2:
        x, y, half = rng.uniform(0, WIDTH), rng.uniform(20, 130), rng.uniform(4, 16)
        lean = (x - WIDTH / 2) * 0.5
        corners = [
            (x - half, y),
            (x + half, y),
            (x + lean + 2 * half, HEIGHT),
            (x + lean - 2 * half, HEIGHT),
        ]
        shade = np.ones(image.shape, np.float32)
        cv2.fillConvexPoly(shade, np.array(corners, np.int32), rng.uniform(0.15, 0.7))
        image = (image * cv2.blur(shade, (9, 9))).astype(np.uint8)
    if chance[1] < 0.2:
        rise = int(rng.uniform(50, 140))
        apex, half = (WIDTH // 2, -rise), rng.uniform(32, 48)
        sector = np.zeros_like(image)
        depth = rise + int(rng.uniform(190, 240))
        cv2.ellipse(sector, apex, (depth, depth), 90, -half, half, 1, -1)
        cv2.circle(sector, apex, rise + int(rng.uniform(0, 15)), 0, -1)
        image *= sector
    if chance[2] < 0.1:
        image[-int(rng.uniform(10, 35)) :, -int(rng.uniform(30, 80)) :] = 0
        image = np.ascontiguousarray(image)
    if chance[3] < 0.35:
        for _ in range(rng.integers(1, 7)):
            write_text(rng, image)
    if chance[4] < 0.3:
        draw_calipers(rng, image)
    if chance[5] < 0.15:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(50, 95))]
        _, encoded = cv2.imencode(".jpg", image, quality)
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return image


def vignette(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    """Fade to black outside an oval, so that an oval of echoes is not enough to make a head."""
    oval = np.zeros(grey.shape, np.float32)
    axes = int(rng.uniform(45, 110)), int(rng.uniform(55, 95))
    cv2.ellipse(oval, (WIDTH // 2, HEIGHT // 2), axes, rng.normal(0, 20), 0, 360, 1, -1)
    return (grey * cv2.GaussianBlur(oval, (0, 0), rng.uniform(1, 8))).astype(np.uint8)


def write_text(rng: np.random.Generator, image: np.ndarray) -> None:
    letters = list(string.ascii_letters + string.digits + "  ./")
    text = "".join(rng.choice(letters, rng.integers(3, 14)))
    corner = int(rng.beta(0.5, 0.5) * (WIDTH - 30)), int(rng.beta(0.5, 0.5) * HEIGHT)
    brightness = int(rng.uniform(130, 255))
    cv2.putText(image, text, corner, 0, rng.uniform(0.18, 0.35), brightness, 1, cv2.LINE_AA)


def draw_calipers(rng: np.random.Generator, image: np.ndarray) -> None:
    """Crosses and a dotted line or ellipse, placed at random so that they teach nothing."""
    centre = np.array(CANVAS) * rng.uniform(0.3, 0.7, 2)
    angle = rng.uniform(0, np.pi)
    major = rng.uniform(30, 100) * np.array([np.cos(angle), np.sin(angle)])
    minor = major[::-1] * [1, -1] * rng.choice([0, rng.uniform(0.7, 1)])
    brightness = int(rng.uniform(150, 255))
    turns = np.linspace(0, 2 * np.pi, rng.integers(30, 300))[:, None]
    dots = (centre + np.cos(turns) * major + np.sin(turns) * minor).astype(int)
    dots = dots[((dots >= 0) & (dots < CANVAS)).all(1)]
    image[dots[:, 1], dots[:, 0]] = np.maximum(image[dots[:, 1], dots[:, 0]], brightness)
    for x, y in (centre + major, centre - major):
        cv2.drawMarker(
            image, (int(x), int(y)), brightness, int(rng.integers(2)), int(rng.integers(4, 9))
        )
