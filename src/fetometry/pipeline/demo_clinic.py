"""A simulated clinic's DICOM export: several visits, three operators, and their scanners' reports."""

import io
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.uid import generate_uid

from fetometry.biometry.locate import LOCATORS
from fetometry.files import write_whole
from fetometry.formulas.age import bpd_outer_to_inner
from fetometry.formulas.published_charts import SIZE_CHARTS
from fetometry.scans.simulate import SimulatedScan, simulate
from fetometry.scans.simulated_dicom import scanner_image, scanner_report

PREGNANCIES = 36
FIRST_PERIOD = date(2025, 1, 6)
PICTURES_PER_VIEW = 5
BANNER_ROWS = 34
# The third draws abdomens large, for the audit to find. All take BPD from outer to inner.
OPERATORS = {"SIMULATED^A": 1.0, "SIMULATED^B": 1.0, "SIMULATED^C": 1.05}
SONOGRAPHERS_ERROR = 0.008


@dataclass(frozen=True)
class _Course:
    """`visits` has the z-score of the fetus's size at each week that it was scanned.

    With `twin_z` there is a second fetus, of that size.
    """

    visits: dict[int, float]
    has_dating_scan: bool = False
    twin_z: float | None = None


_STORIES = (
    _Course({20: 0.2, 28: 0.1, 36: 0.3}, has_dating_scan=True),
    _Course({20: 0.6, 28: -0.5, 34: -2.1}, has_dating_scan=True),
    _Course({31: 0.2}, twin_z=-2.0),
    _Course({20: 0.9, 33: 1.8}),
)


def write_clinic(folder: Path) -> None:
    rng = np.random.default_rng(0)
    others = [
        _Course({int(rng.integers(19, 35)): rng.normal(0, 0.6)})
        for _ in range(PREGNANCIES - len(_STORIES))
    ]
    for number, course in enumerate([*_STORIES, *others], 1):
        lmp = FIRST_PERIOD + timedelta(4 * number)
        if course.has_dating_scan:
            study = _study(number, lmp, 12)
            crl_mm = SIZE_CHARTS["intergrowth"]["CRL"].value(0, age_days=84)
            _save(folder, study, "report", scanner_report({"CRL": crl_mm}, study))
        for week, z in course.visits.items():
            study = _study(number, lmp, week)
            sizes_mm = _write_images(rng, folder, study, week, z)
            twin_mm = None
            if course.twin_z is not None:
                twin_rng = np.random.default_rng(number)
                twin_mm = _write_images(twin_rng, folder, study, week, course.twin_z, suffix="-2")
            fetuses = 2 if twin_mm else 1
            report = scanner_report(sizes_mm, study, lmp=lmp, fetuses=fetuses, twin_mm=twin_mm)
            _save(folder, study, "report", report)


def _study(number: int, lmp: date, week: int) -> dict[str, Any]:
    accession = f"SIM{number:02d}W{week}"
    return {
        "PatientID": f"SIM{number:02d}",
        "PatientName": f"SIMULATED^{number:02d}",
        "StudyInstanceUID": generate_uid(entropy_srcs=["simulated clinic", accession]),
        "AccessionNumber": accession,
        "StudyDate": f"{lmp + timedelta(weeks=week):%Y%m%d}",
        "StudyDescription": "Simulated obstetric scan",
        "OperatorsName": list(OPERATORS)[number % len(OPERATORS)],
        "ManufacturerModelName": f"Simulator {number % 2 + 1}",
    }


def _write_images(
    rng: np.random.Generator,
    folder: Path,
    study: dict[str, Any],
    week: int,
    z: float,
    suffix: str = "",
) -> dict[str, float]:
    """Returns the sonographer's sizes. The scale is what makes a picture the size that is wanted."""
    sizes_mm = {}
    for structure in LOCATORS:
        scan = _picture(structure.view, int(rng.integers(PICTURES_PER_VIEW)))
        calipers = structure.shape.from_points(scan.calipers)
        chart = SIZE_CHARTS["intergrowth"][structure.measures[0].name]
        mm_per_px = chart.value(z + rng.normal(0, 0.3), age_days=7 * week) / calipers.length
        pixels = scan.pixels.copy()
        banner = f"{study['PatientName']}  {study['AccessionNumber']}"
        cv2.putText(pixels, banner, (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 255, 1, cv2.LINE_AA)
        image = scanner_image(pixels, mm_per_px, BANNER_ROWS, study, structure.name + suffix)
        _save(folder, study, structure.name + suffix, image)
        for measure in structure.measures:
            true_mm = measure.derive(calipers).length * mm_per_px
            sizes_mm[measure.name] = true_mm * rng.normal(1, SONOGRAPHERS_ERROR)
    sizes_mm["AC"] *= OPERATORS[study["OperatorsName"]]
    sizes_mm["BPD"] = bpd_outer_to_inner(sizes_mm["BPD"])
    return sizes_mm


@cache
def _picture(view: str, seed: int) -> SimulatedScan:
    return simulate(view, seed=seed)


def _save(folder: Path, study: dict[str, Any], name: str, dataset: Dataset) -> None:
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    write_whole(folder / study["AccessionNumber"] / f"{name}.dcm", buffer.getvalue())
