"""How far harmless changes to a picture move its measurement: `python -m benchmarks.robustness`."""

import argparse
from collections import defaultdict

import cv2
import numpy as np

import fetometry
from benchmarks.common import print_table
from fetometry.anatomy.calipers import Ellipse
from training.data import load_rows

SCANS_PER_VIEW = 40
NAMES = {"head": "HC", "abdomen": "AC", "femur": "FL"}


def wrong_calipers(grey: np.ndarray, calipers: np.ndarray) -> np.ndarray:
    """Crosses and a dotted line, 15% too small and off centre."""
    marked, ends = grey.copy(), 0.85 * (calipers - calipers.mean(0)) + calipers.mean(0) + (12, 18)
    for x, y in (
        (Ellipse.from_points(ends).outline(80) if len(ends) == 4 else np.linspace(*ends, 25))
        .astype(int)
        .tolist()
    ):
        cv2.circle(marked, (x, y), 1, 255, -1)
    for x, y in ends.astype(int).tolist():
        cv2.drawMarker(marked, (x, y), 255, cv2.MARKER_CROSS, 14, 2)
    return marked


def changed(grey: np.ndarray, calipers: np.ndarray) -> dict[str, tuple[np.ndarray, float]]:
    """Each changed picture, and by how much it was enlarged."""
    return {
        "Flipped left to right": (grey[:, ::-1], 1),
        "Flipped upside down": (grey[::-1], 1),
        "Black margin": (np.pad(grey, ((60, 100), (150, 40))), 1),
        "Half size": (cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), 0.5),
        "Double size": (cv2.resize(grey, None, fx=2, fy=2), 2),
        "JPEG at quality 60": (
            cv2.imdecode(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0),
            1,
        ),
        "Burnt-in calipers, misplaced": (wrong_calipers(grey, calipers), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    rows = [
        row
        for row in load_rows(parser.parse_args().split)
        if row.calipers is not None and row.follows_convention
    ]
    shifts: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for view, name in NAMES.items():
        for row in [row for row in rows if row.view == view][:SCANS_PER_VIEW]:
            before = fetometry.measure(row.image)[0].measurements.get(name)
            for change, (picture, factor) in (
                changed(row.grey(), row.calipers).items() if before else ()
            ):
                after = fetometry.measure(picture)[0].measurements.get(name)
                shifts[change][name].append(
                    100 * abs(after.value / factor / before.value - 1) if after else np.nan
                )
    table = [
        [
            change,
            *(f"{np.nanmedian(found[name]):.2f}" for name in NAMES.values()),
            sum(np.isnan(v).sum() for v in found.values()),
        ]
        for change, found in shifts.items()
    ]
    print_table("Median absolute shift, %", ["Change", *NAMES.values(), "Newly declined"], table)


if __name__ == "__main__":
    main()
