"""Mixed views and a cine loop, beside another release: `python -m benchmarks.release COMMAND`."""

import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import COMMAND, linked_archive, median_seconds, print_table
from tests.helpers import dicom, save_dicom
from training.data import Row, load_rows

SCANS = 1000
FRAMES = 400
ROUNDS = 5


def sweep(head: Row, other: Row) -> np.ndarray:
    """A loop that fades from another view into a head and out again, with fresh noise in each frame."""
    rng = np.random.default_rng(0)
    target = head.grey()
    start = cv2.resize(other.grey(), target.shape[::-1])
    frames = []
    for frame in range(FRAMES):
        share = min(1.6 * np.sin(np.pi * frame / FRAMES), 1)
        speckle = cv2.resize(rng.normal(1, 0.08, (135, 200)), target.shape[::-1])
        frames.append(
            ((share * target + (1 - share) * start) * speckle).clip(0, 255).astype(np.uint8)
        )
    return np.stack(frames)


def main(other: str) -> None:
    rows = load_rows("test")
    head = next(row for row in rows if row.source == "hc18" and row.circumference_px > 1200)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        linked_archive(folder / "mixed", SCANS)
        frames = sweep(head, next(row for row in rows if row.kind == "thorax"))
        save_dicom(folder / "cine.dcm", dicom(frames, head.mm_per_px))

        def run(command: object, line: str) -> bytes:
            shutil.rmtree(folder / "out", ignore_errors=True)
            arguments = [command, *line.split()]
            return subprocess.run(arguments, cwd=folder, capture_output=True, check=True).stdout

        table = []
        for title, line in (
            (f"{SCANS:,} scans of mixed views", "measure mixed"),
            ("The same, with `-o` and overlays", "measure mixed -o out"),
            (f"One cine of {FRAMES} frames", "measure cine.dcm"),
            ("One scan, from a cold start", f"measure {head.image}"),
        ):
            # They take turns, so that a machine whose speed drifts favours neither.
            rounds = [
                [median_seconds(partial(run, command, line), 1) for command in (COMMAND, other)]
                for _ in range(ROUNDS)
            ]
            ours, theirs = np.median(rounds, axis=0)
            table.append([title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}"])
        print_table("Seconds", ["", "This release", "The other", "Lead"], table)
        print(f"\nThe cine's true HC is {head.circumference_px * head.mm_per_px:.1f} mm.")
        for command in (COMMAND, other):
            record = json.loads(run(command, "measure cine.dcm --format jsonl"))
            hc = record["measurements"]["HC"]
            print(f"Frame {record['frame']}: {hc['value']} mm ({hc['low']} to {hc['high']})")


if __name__ == "__main__":
    main(sys.argv[1])
