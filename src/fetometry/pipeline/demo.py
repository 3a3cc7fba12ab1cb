"""The demo: train, segment and measure on simulated scans, whose true shapes are known."""

from dataclasses import dataclass
from pathlib import Path

from fetometry.biometry.locate import LOCATORS
from fetometry.biometry.measurements import Measurement, measurements_from
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.record import Record
from fetometry.export.overlay import overlay
from fetometry.export.pictures import save_png
from fetometry.export.png import as_png
from fetometry.export.sheet import draw_sheet
from fetometry.files import write_whole
from fetometry.pipeline.demo_cohort import write_cohort
from fetometry.pipeline.labelled import Labelled, TrainingSet
from fetometry.scans.scan import Scale, Scan
from fetometry.scans.simulate import simulate
from fetometry.segmentation.scores import dice

CLINIC = "clinic"


@dataclass(frozen=True)
class DemoResult:
    """`dice` has each partition's score by the SVM alone and with the CRF.

    `measured` pairs each record with the true values.
    """

    dice: dict[str, tuple[float, float]]
    measured: list[tuple[Record, dict[str, Measurement]]]


def run_demo(folder: Path) -> DemoResult:
    from fetometry.pipeline.demo_clinic import write_clinic  # pydicom is slow to import.

    write_clinic(folder / CLINIC)
    write_cohort(folder / "cohort", folder / "cohort.csv")
    return DemoResult(_train_and_segment(folder), _measure(folder))


def _train_and_segment(folder: Path) -> dict[str, tuple[float, float]]:
    *taught, unseen = (simulate(seed=seed) for seed in range(3))
    for number, simulated in enumerate(taught, 1):
        save_png(folder / f"train/images/simulated-{number}.png", simulated.pixels)
        save_png(folder / f"train/masks/simulated-{number}.png", simulated.mask)
    models = TrainingSet([Labelled(each.pixels, each.mask) for each in taught]).sheet_models()
    scan = Scan.from_array(unseen.pixels)
    save_png(folder / "scans/simulated-fetus.png", unseen.pixels)
    sheet = draw_sheet(scan, models, truth=unseen.mask, title="Simulated scan")
    save_png(folder / "sheet.png", sheet)
    scores = {}
    for model in models:
        result = model.segment(scan)
        alone = result.with_crf(False)
        scores[str(model.partition)] = dice(alone.mask, unseen.mask), dice(result.mask, unseen.mask)
    return scores


def _measure(folder: Path) -> list[tuple[Record, dict[str, Measurement]]]:
    measured = []
    table = "file,mm_per_px\n"
    for structure in LOCATORS:
        simulated = simulate(structure.view)
        name = f"simulated-{structure.view}.png"
        scale = Scale.square(simulated.mm_per_px, "simulation")
        scan = Scan.from_array(simulated.pixels).given(scale)
        records = Measurer().measure([scan])
        save_png(folder / "scans" / name, simulated.pixels)
        write_whole(folder / "overlays" / name, as_png(overlay(scan, records=records)))
        calipers = structure.shape.from_points(simulated.calipers)
        measured.append((records[0], measurements_from(structure, calipers, scale=scale, aspect=1)))
        table += f"{name},{simulated.mm_per_px}\n"
    write_whole(folder / "simulated-scales.csv", table.encode())
    return measured
