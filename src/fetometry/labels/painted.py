"""Labels that are pictures: class numbers, palettes, greys and colours, sharp or softened."""

from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
from PIL import Image, ImageOps

from fetometry.errors import FetometryError
from fetometry.labels.drawing import (
    MAX_CLASS_NUMBER,
    Drawing,
    Form,
    Mark,
    numbered,
    refuse_too_many,
)
from fetometry.labels.values import CLASS_NAMES_KEY, UNLABELLED, from_signed
from fetometry.scans.damage import errors_as_damage
from fetometry.scans.scan import Scan, refuse_oversize

# With more colours than this, a picture was softened.
MAX_SHARP_COLOURS = 32
# Colours within this distance in every channel are one, in a softened picture.
SAME_COLOUR = 32
MAX_FLAT_RANGE = 16
MIN_FLAT_PIXELS = 9
MAX_ROUGH_SHARE = 0.25
# A stroke's own channel leads the others by this much.
STROKE_LEAD = 60
MIN_SCAN_SHARE = 0.05
_DEEP_MODES = "I", "I;16", "I;16L", "I;16B", "F"


def drawing_of_image(name: str, image: Image.Image) -> Drawing:
    refuse_oversize(*image.size)
    with errors_as_damage():
        upright = ImageOps.exif_transpose(image)
        is_plain = upright.mode in ("L", "RGB", *_DEEP_MODES)
        pixels = np.asarray(upright if is_plain else upright.convert("RGBA"))
    if upright.mode == "P" and (palette := _palette_drawing(name, upright)):
        return palette
    class_names = tuple(image.info.get(CLASS_NAMES_KEY, "").splitlines())
    return replace(drawing_of_array(name, pixels), class_names=class_names)


def _palette_drawing(name: str, image: Image.Image) -> Drawing | None:
    """None where the palette only packs an ordinary picture."""
    counted = image.getcolors(MAX_SHARP_COLOURS)
    if counted is None:
        return None
    used = sorted(index for _, index in counted if isinstance(index, int))
    palette = [*(image.getpalette() or ()), *[0] * 768]
    colours = np.reshape(palette[:768], (256, 3))[used]
    marks = [Mark.of_colour(*colour) for colour in colours.tolist()]
    indices = np.searchsorted(used, np.asarray(image)).astype(np.uint8)
    if len(set(marks)) < len(marks):
        return numbered(name, Form.PALETTE, np.asarray(image))
    if _blends(indices, colours) or _is_over_a_scan(np.asarray(image.convert("RGB"))):
        return None
    refuse_too_many(name, len(marks) - 1)
    # A grey keeps its own order, since a palette may list greys in any.
    ranked = (
        replace(mark, rank=index) if isinstance(mark.value, tuple) else mark
        for mark, index in zip(marks, used, strict=True)
    )
    return Drawing(name, Form.PALETTE, indices, tuple(ranked))


def drawing_of_array(name: str, array: np.ndarray) -> Drawing:
    is_plane = array.ndim == 2 and array.dtype.kind in "uif"
    if is_plane and array.min(initial=0) < 0:
        return Drawing(name, Form.STROKES, from_signed(array))
    scan = Scan.from_array(_over_paper(array))
    if is_plane and array.dtype != np.uint8 and (array % 1 == 0).all():
        is_few = len(np.unique(array)) <= MAX_SHARP_COLOURS
        if is_few:
            return numbered(name, Form.PAINTED, array)
    if scan.colour is not None and _is_over_a_scan(scan.colour):
        green, red = stroke_colours(scan.colour)
        labels = np.select([green, red], [1, 0], UNLABELLED).astype(np.int8)
        return Drawing(name, Form.STROKES, labels)
    picture = scan.pixels if scan.colour is None else scan.colour
    counted = Image.fromarray(picture).getcolors(MAX_SHARP_COLOURS)
    if counted is None:
        return _softened(name, picture)
    return _sharp(name, picture, np.array([np.broadcast_to(colour, 3) for _, colour in counted]))


def _over_paper(array: np.ndarray) -> np.ndarray:
    """Black on a transparent layer would vanish over black, so it goes over white."""
    if array.shape[2:] != (4,) or array.dtype != np.uint8 or np.ptp(array[..., 3]) == 0:
        return array
    alpha = array[..., 3]
    is_black_ink = array[alpha > alpha.max() // 2][:, :3].max() < SAME_COLOUR
    return 255 - alpha if is_black_ink else array


def stroke_colours(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where (..., 3) colours are green, and where they are red."""
    red, green, blue = np.moveaxis(rgb.astype(np.int16), -1, 0)
    is_green = green - np.maximum(red, blue) > STROKE_LEAD
    return is_green, red - np.maximum(green, blue) > STROKE_LEAD


def _is_over_a_scan(rgb: np.ndarray) -> bool:
    red, green, blue = cv2.split(rgb)
    spread = cv2.max(cv2.absdiff(red, green), cv2.absdiff(green, blue))
    is_grey = (spread < MAX_FLAT_RANGE) & (green > SAME_COLOUR) & (green < 255 - SAME_COLOUR)
    return is_grey.mean() > MIN_SCAN_SHARE and all(map(np.any, stroke_colours(rgb)))


def _sharp(name: str, picture: np.ndarray, colours: np.ndarray) -> Drawing:
    indices, _ = _nearest(picture, colours)
    blends = _blends(indices, colours)
    if blends:
        return _from_colours(name, picture, np.delete(colours, blends, 0), tolerance=0)
    refuse_too_many(name, len(colours) - 1)
    marks = tuple(Mark.of_colour(*colour) for colour in colours.tolist())
    return Drawing(name, Form.PAINTED, indices, marks)


def _blends(indices: np.ndarray, colours: np.ndarray) -> list[int]:
    """The colours that only smooth an edge: nowhere solid, and between two others."""
    if colours.max() <= MAX_CLASS_NUMBER or len(colours) < 3:
        return []
    blends = []
    for index, colour in enumerate(colours):
        core = cv2.erode((indices == index).view(np.uint8), np.ones((3, 3), np.uint8))
        others = combinations(np.delete(colours, index, 0), 2)
        if not core.any() and any(_lies_between(colour, *pair) for pair in others):
            blends.append(index)
    return blends


def _lies_between(colour: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    detour = np.linalg.norm(colour - first) + np.linalg.norm(colour - second)
    return bool(detour < np.linalg.norm(first - second) + 1)


def _softened(name: str, picture: np.ndarray) -> Drawing:
    """The painted colours are those of the flat areas."""
    if _is_flat(picture).mean() < 1 - MAX_ROUGH_SHARE:
        raise FetometryError(f"{name} looks like a scan; paint the labels on a plain background.")
    calm = cv2.medianBlur(picture, 5)
    remaining = _as_rgb(calm)[_is_flat(calm)].astype(np.int16)
    colours: list[np.ndarray] = []
    while len(remaining) >= MIN_FLAT_PIXELS or not colours:
        coarse = (remaining // 8) @ (1, 32, 32**2)
        colour = np.median(remaining[coarse == np.bincount(coarse).argmax()], 0).astype(int)
        colours.append(colour)
        remaining = remaining[np.abs(remaining - colour).max(1) > SAME_COLOUR]
    if len(colours) == 1:
        # A thin line is nowhere flat.
        _, distances = _nearest(picture, np.array(colours))
        if distances.max() > SAME_COLOUR:
            colours.append(_as_rgb(picture).reshape(-1, 3)[distances.argmax()].astype(int))
    return _from_colours(name, picture, np.array(colours), tolerance=SAME_COLOUR)


def _is_flat(picture: np.ndarray) -> np.ndarray:
    ranges = cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    return np.atleast_3d(ranges).max(2) <= MAX_FLAT_RANGE


def _from_colours(
    name: str, picture: np.ndarray, colours: np.ndarray, *, tolerance: int
) -> Drawing:
    refuse_too_many(name, len(colours) - 1)
    indices, distances = _nearest(picture, colours)
    if len(colours) > 2:
        # The edge between two classes passes through a third's colour, so it joins its neighbours.
        sure = np.where(distances <= tolerance, indices + 1, 0).astype(np.uint8)
        square = np.ones((3, 3), np.uint8)
        cores = (
            cv2.morphologyEx((sure == number + 1).view(np.uint8), cv2.MORPH_OPEN, square)
            for number in range(len(colours))
        )
        gaps = [cv2.distanceTransform(1 - core, cv2.DIST_L2, 3) for core in cores]
        indices = np.argmin(gaps, 0).astype(np.uint8)
    marks = tuple(Mark.of_colour(*_cleaned(colour)) for colour in colours)
    return Drawing(name, Form.SOFTENED, indices, marks)


def _cleaned(colour: np.ndarray) -> list[int]:
    """What is nearly black, white or grey is taken for just that."""
    if np.ptp(colour) < MAX_FLAT_RANGE:
        colour = np.full(3, round(colour.mean()))
    return np.select(
        [colour < MAX_FLAT_RANGE, colour > 255 - MAX_FLAT_RANGE], [0, 255], colour
    ).tolist()


def _nearest(picture: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest colour, and how far off that is in its worst channel."""
    indices = np.zeros(picture.shape[:2], np.uint8)
    least = np.full(picture.shape[:2], 255, np.uint8)
    planes = cv2.split(picture)
    for index, colour in enumerate(colours.tolist()):
        pairs = zip(planes, colour, strict=False)
        distances = np.maximum.reduce(
            [cv2.absdiff(each, np.full_like(each, level)) for each, level in pairs]
        )
        indices[distances < least] = index
        least = np.minimum(least, distances)
    return indices, least


def _as_rgb(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
