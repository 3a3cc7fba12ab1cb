"""The options that both recipes take."""

import argparse
from pathlib import Path

import cv2

from fetometry.networks.manifests import WEIGHTS


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work", type=Path, default=Path("runs/training"), help="checkpoints")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="where the results go")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of steps")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    # Samples are drawn beside PyTorch, which has the cores.
    cv2.setNumThreads(1)
    return arguments
