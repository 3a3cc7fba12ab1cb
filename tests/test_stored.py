"""What version 1 of each format stored must open in every later release. Never regenerate these."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fetometry
from fetometry.results.decisions import Decisions
from fetometry.results.store import Store
from fetometry.segmentation.scores import dice
from tests.helpers import csv_rows, simulated

STORED = Path(__file__).parent / "stored/version-1"


@pytest.mark.parametrize(("name", "floor"), [("wavelet.model", 0.8), ("learned.model", 0.93)])
def test_models_still_segment(name, floor):
    scan = simulated("sagittal", 2)
    assert dice(fetometry.segment(scan.pixels, model=STORED / name).mask, scan.mask) > floor


def test_results_and_decisions_open_whole(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    Store(tmp_path).save_csv()
    for row, expected in zip(
        csv_rows(tmp_path / "results.csv"), csv_rows(STORED / "results.csv"), strict=True
    ):
        assert row.items() >= expected.items()


def test_a_decision_still_finds_its_picture():
    (record,) = fetometry.measure(
        np.arange(10_000, dtype=np.uint16).astype(np.uint8).reshape(100, 100)
    )
    assert Decisions(STORED).get(replace(record, file="ramp.png")).verdict == "rejected"
