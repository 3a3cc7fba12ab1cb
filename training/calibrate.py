"""Fit the intervals and the CRF's weights on the patients that training left out."""

import hashlib
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy import optimize, stats

from fetometry.biometry import checks
from fetometry.biometry.calipers import measurements_from
from fetometry.biometry.locate import locate
from fetometry.biometry.record import MEASURES, Declined
from fetometry.geometry import fill_calipers
from fetometry.scans.scan import NO_SCALE, Scan
from fetometry.segmentation.likelihood import learn_h
from fetometry.segmentation.network import Network
from fetometry.segmentation.result import Segmentation
from fetometry.segmentation.scores import dice
from training.data import Row, load_rows

TAIL_DEGREES = 5
CRF_SCANS, CRF_FITTING_SCANS = 30, 6
MIN_CRF_GAIN = 0.001
NEUTRAL_CRF = {"h": {}, "helps": []}


def write_calibration(folder: Path, *, fitted: bool = True) -> None:
    """Unfitted, it only lets the network run: no CRF, and intervals of no width."""
    path = folder / "calibration.json"
    content = {
        "network_id": hashlib.sha256((folder / "network.onnx").read_bytes()).hexdigest()[:16],
        "intervals": {
            name: {"floor": 0, "slope": 0} for names in MEASURES.values() for name in names
        },
        "crf": NEUTRAL_CRF,
    }
    path.write_text(json.dumps(content))
    if fitted:
        rows = [row for row in load_rows("validation") if row.follows_convention]
        content |= {
            "intervals": _intervals(Network(folder), rows),
            "crf": _crf(Network(folder), rows),
        }
    path.write_text(json.dumps(content, indent=2) + "\n")


def _intervals(network: Network, rows: list[Row]) -> dict[str, dict[str, float]]:
    found = defaultdict(list)
    for row in (row for row in rows if row.calipers is not None):
        reading = network.read(row.grey())
        try:
            placement = locate(reading, row.view)
            checks.check_placement(placement, row.view, reading)
        except Declined:
            continue
        for name, measured in measurements_from(
            row.view, placement.points, scale=NO_SCALE, aspect=1
        ).items():
            found[name].append((placement.doubt, row.references_px[name] / measured.value - 1))
    return {name: _line(*np.transpose(pairs)) for name, pairs in found.items()}


def _line(doubts: np.ndarray, errors: np.ndarray) -> dict[str, float]:
    """half-width = floor + slope * doubt, from a heavy-tailed fit that allows for its few patients.

    Doubt carries at least a third of the width, as a few dozen good scans can hide its effect.
    """
    relative = doubts / np.median(doubts)

    def widths(size: float, share: float) -> np.ndarray:
        return np.exp(size) * (1 - share + share * relative)

    def cost(parameters: np.ndarray) -> float:
        return -float(stats.t.logpdf(errors, TAIL_DEGREES, scale=widths(*parameters)).sum())

    size, share = optimize.minimize(cost, [-4, 0.5], bounds=[(-8, 0), (1 / 3, 0.9)]).x
    factor = stats.t.ppf(0.975, TAIL_DEGREES) * (1 + 1 / np.sqrt(len(errors)))
    half_width = float(np.exp(size) * factor)
    return {
        "floor": round(half_width * (1 - share), 5),
        "slope": round(float(half_width * share / np.median(doubts)), 4),
        "scans": len(errors),
    }


def true_mask(row: Row, shape: tuple[int, ...]) -> np.ndarray:
    return row.outline() if row.mask else fill_calipers(row.calipers, shape)


def _with_weights(result: Segmentation, h: np.ndarray) -> Segmentation:
    return replace(result, parts=tuple(replace(part, h=h) for part in result.parts)).with_crf(True)


def _crf(network: Network, rows: list[Row]) -> dict[str, object]:
    weights, gains = {}, {}
    for view in MEASURES:
        cases = []
        for row in [
            row for row in rows if row.view == view and (row.mask or row.calipers is not None)
        ][:CRF_SCANS]:
            result = network.segment(Scan.from_array(row.grey()), crf=False)
            cases.append((result, true_mask(row, result.shape)))
        examples = []
        for result, truth in cases[:CRF_FITTING_SCANS]:
            (part,) = result.parts
            to_cells = np.linalg.inv(part.to_panel)[:2]
            cells = cv2.warpAffine(
                truth.astype(np.float32), to_cells, part.lattice.shape[::-1], borderValue=0.5
            )
            examples.append((part.field, np.sign(cells.ravel() - 0.5)))
        h = learn_h(examples)
        weights[view] = h.round(4).tolist()
        changes = [
            dice(_with_weights(result, h).mask, truth) - dice(result.mask, truth)
            for result, truth in cases
        ]
        gains[view] = round(float(np.mean(changes)), 5)
    return {
        "h": weights,
        "dice_gain": gains,
        "helps": [view for view, gain in gains.items() if gain > MIN_CRF_GAIN],
    }
