"""Whether a name beside a structure can be read in its picture: `python -m benchmarks.planted_names`.

It needs the program `tesseract`.
"""

import os
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from string import ascii_uppercase, digits

import cv2
import numpy as np

import fetometry
from benchmarks.common import print_table
from fetometry.anatomy.calipers import Calipers, calipers_through
from fetometry.scans.blanking import blank_outside_field, surroundings
from fetometry.scans.crops import crop_of_structures
from training.data import Row, load_rows

SCANS = 300
CHARACTERS = ascii_uppercase + digits
NAME_LENGTH = 8
# A name counts as read when half of it is, in order.
READ_CHARACTERS = NAME_LENGTH // 2
# Capitals' height, as a share of the frame's. Scanners write at about 2%.
HEIGHTS = 0.015, 0.045
GREYS = 255, 255, 200, 150, 0


@dataclass(frozen=True)
class Planted:
    name: str
    ink: np.ndarray
    grey: int

    def window(self, picture: np.ndarray) -> np.ndarray:
        left, top, wide, tall = cv2.boundingRect(self.ink)
        return picture[max(top - 6, 0) : top + tall + 6, max(left - 6, 0) : left + wide + 6]


def planted(rng: np.random.Generator, row: Row, calipers: Calipers, place: str) -> Planted | None:
    """Return a name that lies wholly within the crop's box, and off the part that is sharp."""
    scan = fetometry.read(row.grey())
    field = blank_outside_field(scan)
    left, top, right, bottom = crop_of_structures(field, scan.panels[0], [calipers]).box
    sharp = surroundings(calipers, field.shape)
    echoes = cv2.fillConvexPoly(0 * field, cv2.convexHull(cv2.findNonZero(field)), 1)
    name = "".join(rng.choice(list(CHARACTERS), NAME_LENGTH))
    size = cv2.getFontScaleFromHeight(0, round(rng.uniform(*HEIGHTS) * len(field)))
    weight = int(rng.integers(1, 3))
    (wide, tall), _ = cv2.getTextSize(name, 0, size, weight)
    for _ in range(200 if right - left > wide and bottom - top > tall else 0):
        at = int(rng.integers(left, right - wide)), int(rng.integers(top + tall, bottom))
        ink = cv2.putText(0 * field, name, at, 0, size, 255, weight, cv2.LINE_AA)
        on_echoes = echoes[ink > 0].mean()
        fits = on_echoes == 1 if place == "On the echoes" else 0.2 < on_echoes < 0.9
        if fits and not sharp[ink > 0].any():
            return Planted(name, ink, int(rng.choice(GREYS)))
    return None


def enlarged(name: Planted, picture: np.ndarray) -> np.ndarray:
    """Return just where the name is, dark on light and at full contrast, to help the reader."""
    window = cv2.normalize(name.window(picture), None, 0, 255, cv2.NORM_MINMAX)
    factor = 56 / len(window)
    window = cv2.resize(window, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
    return window if name.grey == 0 else 255 - window


def names_read(trials: list[tuple[str, np.ndarray]]) -> int:
    """Return how many of these names Tesseract reads in their pictures."""
    names, windows = zip(*trials, strict=True)
    command = ["tesseract", "-", "-", "--psm", "7", "-c", f"tessedit_char_whitelist={CHARACTERS}"]
    tiff = cv2.imencodemulti(".tiff", windows)[1].tobytes()
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(command, input=tiff, capture_output=True, check=True, env=one_thread)
    matches = (
        SequenceMatcher(None, name, text).get_matching_blocks()
        for name, text in zip(names, done.stdout.decode().split("\f"), strict=True)
    )
    return sum(sum(block.size for block in blocks) >= READ_CHARACTERS for blocks in matches)


def pictures_of(row: Row, calipers: Calipers, name: Planted) -> dict[str, np.ndarray]:
    """Return the frame as it is, and as each design would show it."""
    opacity = name.ink / 255
    frame = (row.grey() * (1 - opacity) + name.grey * opacity).astype(np.uint8)
    scan = fetometry.read(frame)
    field = blank_outside_field(scan)
    crop = crop_of_structures(field, scan.panels[0], [calipers])
    pixels = crop.pixels()
    shown = cv2.warpAffine(pixels, crop.to_frame(pixels)[:2], frame.shape[::-1])
    return {"The scan": frame, "Lettering blanked": field, "A report's picture": shown}


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows = [row for row in load_rows("train") if row.calipers is not None]
    chosen = [
        row
        for view in ("head", "abdomen", "femur")
        for row in rng.choice([row for row in rows if row.view == view], SCANS // 3, replace=False)
    ]
    trials = defaultdict(lambda: defaultdict(list))
    for row in chosen:
        calipers = calipers_through(row.calipers)
        for place in ("On the echoes", "Across their edge"):
            if name := planted(rng, row, calipers, place):
                for design, picture in pictures_of(row, calipers, name).items():
                    trials[design][place].append((name.name, enlarged(name, picture)))
    lines = [
        [design, *(f"{names_read(own)} of {len(own)}" for own in places.values())]
        for design, places in trials.items()
    ]
    print_table("Names that were read", ["Picture", *trials["The scan"]], lines)
