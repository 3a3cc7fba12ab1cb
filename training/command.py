"""The options that both recipes take."""

import argparse
from pathlib import Path

import cv2

from fetometry.networks.manifests import WEIGHTS
from training.recipe import BATCH


def parse_arguments(description: str, *, can_go_on: bool = False) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work", type=Path, default=Path("runs/training"), help="to resume from")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="where the results go")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of steps")
    if can_go_on:
        parser.add_argument("--from-scratch", action="store_true", help="ignore the checkpoint")
        parser.add_argument("--batch", type=int, default=BATCH, help="samples in a step")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    # The pictures are too small to share out.
    cv2.setNumThreads(1)
    return arguments
