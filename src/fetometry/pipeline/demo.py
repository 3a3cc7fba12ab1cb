"""The demo: train, segment and measure on simulated scans, whose true shapes are known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fetometry.biometry.calipers import measurements_from
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Measurement, Record
from fetometry.export.overlay import as_png, overlay
from fetometry.export.pictures import save_png
from fetometry.export.sheet import SHEET_PARTITIONS, draw_sheet
from fetometry.files import write_whole
from fetometry.scans.scan import Scale, Scan
from fetometry.scans.simulate import simulate
from fetometry.segmentation.scores import dice
from fetometry.segmentation.training import Example, fit_model


@dataclass(frozen=True)
class DemoResult:
    """`dice` has each partition's score by the SVM alone and with the CRF."""

    dice: dict[str, tuple[float, float]]
    measured: list[tuple[Record, dict[str, Measurement]]]


def run_demo(folder: Path) -> DemoResult:
    *taught, unseen = (simulate(seed=seed) for seed in range(3))
    examples = [
        Example("a simulated mask", Scan.from_array(s.pixels), np.where(s.mask, 1, -1))
        for s in taught
    ]
    for number, simulated in enumerate(taught, 1):
        save_png(folder / f"train/images/simulated-{number}.png", simulated.pixels)
        save_png(folder / f"train/masks/simulated-{number}.png", simulated.mask)
    models = [
        fit_model(examples, 2, features="wavelet", partition=name, graph="loopy")
        for name in SHEET_PARTITIONS
    ]
    scan = Scan.from_array(unseen.pixels)
    save_png(folder / "scans/simulated-fetus.png", unseen.pixels)
    save_png(
        folder / "sheet.png", draw_sheet(scan, models, truth=unseen.mask, title="Simulated scan")
    )
    scores = {
        str(model.partition): (
            dice(model.segment(scan, crf=False).mask, unseen.mask),
            dice(model.segment(scan).mask, unseen.mask),
        )
        for model in models
    }
    measured, table = [], "file,mm_per_px\n"
    for view in ("head", "abdomen", "femur"):
        simulated, name = simulate(view), f"simulated-{view}.png"
        scale = Scale.square(simulated.mm_per_px, "simulation")
        scan = Scan.from_array(simulated.pixels).with_fallback_scale(scale)
        records = Measurer().measure([scan])
        save_png(folder / "scans" / name, simulated.pixels)
        write_whole(folder / "overlays" / name, as_png(overlay(scan, records=records)))
        measured.append(
            (records[0], measurements_from(view, simulated.calipers, scale=scale, aspect=1))
        )
        table += f"{name},{simulated.mm_per_px}\n"
    write_whole(folder / "simulated-scales.csv", table.encode())
    return DemoResult(scores, measured)
