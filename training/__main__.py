"""Rebuild every bundled weight: `python -m training`. Run it again to resume."""

import argparse
import copy
from pathlib import Path

import cv2

import fetometry
from fetometry.segmentation.network import Network
from fetometry.segmentation.runtime import WEIGHTS
from training.calibrate import write_calibration
from training.data import load_rows
from training.distil import distil
from training.export import export
from training.labels import model_labels
from training.supervise import new_network, supervise

DISTIL_STEPS, FIRST_STEPS, FINAL_STEPS = 3600, 3500, 7500


def build(work: Path, weights: Path, effort: float) -> None:
    rows = [row for row in load_rows("train") if not row.held_out]
    encoder = distil(work, round(effort * DISTIL_STEPS))
    export(copy.deepcopy(encoder), weights / "encoder.onnx")

    # Labels flow only this way: the network starts from the encoder, never the reverse.
    model = new_network()
    model.trunk.load_state_dict(encoder.trunk.state_dict())
    # The first run never sees Africa, so its overlays there show how new scanners fare.
    elsewhere = [row for row in rows if row.source != "africa"]
    supervise(
        model,
        elsewhere,
        {},
        steps=round(effort * FIRST_STEPS),
        rate=1.5e-3,
        checkpoint=work / "first.pt",
        seed=2,
    )
    export(copy.deepcopy(model), work / "first/network.onnx", quantise=False)
    write_calibration(work / "first", fitted=False)

    labels = model_labels(Network(work / "first"), rows)
    supervise(
        model,
        rows,
        labels,
        steps=round(effort * FINAL_STEPS),
        rate=1e-3,
        checkpoint=work / "final.pt",
        seed=3,
    )
    export(model, weights / "network.onnx")
    write_calibration(weights)
    build_paper_model(weights)


def build_paper_model(weights: Path) -> None:
    outlined = [row for row in load_rows("train") if row.view == "sagittal" and row.mask]
    model = fetometry.train(
        [row.image for row in outlined], [row.mask for row in outlined], features="wavelet"
    )
    fetometry.save_model(model, weights / "paper.model")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/training"), help="checkpoints")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="where the results go")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of steps")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    build(arguments.work, arguments.weights, arguments.effort)
