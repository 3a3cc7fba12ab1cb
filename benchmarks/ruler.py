"""How often the ruler gives a scale, and how near that is to the truth."""

import argparse
import csv
import os
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import print_table
from fetometry.scans.reader import read
from fetometry.scans.scaling import Scaling
from fetometry.scans.scan import Scan
from tests.helpers import simulated
from tests.scans.test_ruler import HALVES_WHOLES_AND_FIVES, WHOLES_AND_FIVES, with_ruler

RULER = Scaling(ruler_mm=50)
SIMULATED_RULERS = 500


def real_errors(split: str) -> dict[str, list[float | None]]:
    """By source, each scale's error in percent: None with no scale, and NaN with no true one."""
    folder = Path(os.environ["FETOMETRY_DATA"], "scans")
    errors = defaultdict(list)
    with (folder / "index.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                size = RULER.one(read(folder / row["image"])).scale.mm_per_px
                make = row["scanner"].split()[0] if row["source"] == "barcelona" else ""
                name = " ".join(
                    filter(None, (row["source"], make, row["resampled"] and "resampled"))
                )
                errors[name].append(size and 100 * (size[1] / float(row["mm_per_px"] or "nan") - 1))
    return errors


def simulated_errors() -> list[float | None]:
    rng = np.random.default_rng(0)
    errors = []
    for number in range(SIMULATED_RULERS):
        lengths, steps = ((HALVES_WHOLES_AND_FIVES, (12, 52)), (WHOLES_AND_FIVES, (20, 52)))[
            number % 2
        ]
        step = rng.uniform(*steps)
        pixels = simulated(("head", "abdomen", "femur")[number % 3]).pixels
        ruled = with_ruler(pixels, step, lengths, phase=rng.integers(10))
        jpeg = cv2.imdecode(cv2.imencode(".jpg", ruled, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 0)
        size = RULER.one(Scan.from_array(jpeg)).scale.mm_per_px
        errors.append(size and 100 * (size[1] * step * len(lengths) / 50 - 1))
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    errors = real_errors(parser.parse_args().split) | {"simulated": simulated_errors()}
    rows = []
    for name, each in sorted(errors.items()):
        scaled = np.array([error for error in each if error is not None])
        known = np.abs(scaled[~np.isnan(scaled)])
        spread = [f"{summary(known):.2f}%" if len(known) else "" for summary in (np.median, max)]
        rows.append((name, len(each), len(scaled), len(known), *spread, (known > 7).sum()))
    header = "Source", "Pictures", "Scaled", "Compared", "Median error", "Largest", "Over 7%"
    print_table("With --ruler 50", header, rows)


if __name__ == "__main__":
    main()
