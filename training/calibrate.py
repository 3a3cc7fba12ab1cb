"""Fit the intervals and the CRF's weights on the patients that training left out."""

from collections import defaultdict

import cv2
import numpy as np
from scipy import optimize, stats

from fetometry.anatomy.calipers import calipers_through
from fetometry.biometry import checks
from fetometry.biometry.locate import LOCATORS, located_in
from fetometry.biometry.measurements import measurements_from
from fetometry.biometry.outliner import Outliner
from fetometry.errors import Declined
from fetometry.labels.values import UNLABELLED
from fetometry.learning.result import Segmentation
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.network import Network
from fetometry.networks.recognition import OUTLINED_VIEWS
from fetometry.scans.scan import NO_SCALE, Scan
from fetometry.segmentation.crf import Field
from fetometry.segmentation.likelihood import learn_h
from training.data import Row

COVERAGE = 0.95
TAIL_DEGREES = 5
CRF_SCANS = 6


def intervals(network: Network, rows: list[Row]) -> dict[str, dict[str, float]]:
    """By measure, the line from uncertainty to the 95% interval's relative half-width."""
    found = defaultdict(list)
    for row in rows:
        if row.calipers is None or row.is_off_plane:
            continue
        structure = located_in(row.view)[0]
        predictions = AugmentedPredictions(network, row.grey())
        try:
            placement = LOCATORS[structure](predictions)
            checks.check_placement(
                placement, structure, predictions, max_misfit=network.limits.max_misfit
            )
        except Declined:
            continue
        values = measurements_from(structure, placement.calipers, scale=NO_SCALE, aspect=1)
        for name, measured in values.items():
            error = row.references_px[name] / measured.value - 1
            found[name].append((placement.uncertainty, error, row.follows_convention))
    return {
        name: interval_line(*map(np.array, zip(*cases, strict=True)))
        for name, cases in found.items()
    }


def interval_line(
    uncertainties: np.ndarray, errors: np.ndarray, follows_convention: np.ndarray
) -> dict[str, float]:
    """Half-width = floor + slope * uncertainty.

    It is fitted where the expert drew as the product does. A user's experts may not, so it is then
    widened until it holds 95% of all the errors.
    """
    floor, slope = _fitted_line(uncertainties[follows_convention], errors[follows_convention])
    needed = np.abs(errors) / (floor + slope * uncertainties)
    widening = max(float(np.quantile(needed, COVERAGE)), 1.0)
    return {
        "floor": round(widening * floor, 5),
        "slope": round(widening * slope, 4),
        "scans": len(errors),
    }


def _fitted_line(uncertainties: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """The floor and the slope, from a heavy-tailed fit that allows for its few patients.

    Uncertainty carries at least a third of the width, as a few dozen good scans can hide its effect.
    """
    relative = uncertainties / np.median(uncertainties)

    def cost(parameters: np.ndarray) -> float:
        log_size, share = parameters
        widths = np.exp(log_size) * (1 - share + share * relative)
        return -float(stats.t.logpdf(errors, TAIL_DEGREES, scale=widths).sum())

    log_size, share = optimize.minimize(cost, [-4, 0.5], bounds=[(-8, 0), (1 / 3, 0.9)]).x
    factor = stats.t.ppf((1 + COVERAGE) / 2, TAIL_DEGREES) * (1 + 1 / np.sqrt(len(errors)))
    half_width = float(np.exp(log_size) * factor)
    return float(half_width * (1 - share)), float(half_width * share / np.median(uncertainties))


def true_mask(row: Row, shape: tuple[int, ...]) -> np.ndarray:
    return row.outline() if row.mask else calipers_through(row.calipers).mask(shape)


def crf_weights(network: Network, rows: list[Row]) -> dict[str, list[float]]:
    """By view, the h with which the CRF spreads a user's strokes."""
    weights = {}
    labelled = [row for row in rows if row.follows_convention and row.is_labelled]
    for view in OUTLINED_VIEWS:
        cases = []
        for row in [row for row in labelled if row.view == view][:CRF_SCANS]:
            result = Outliner(network).segment(Scan.from_array(row.grey()))
            cases.append(_on_cells(result, true_mask(row, result.shape)))
        weights[view] = learn_h(cases)[0].round(4).tolist()
    return weights


def _on_cells(result: Segmentation, truth: np.ndarray) -> tuple[Field, np.ndarray]:
    (part,) = result.parts
    to_cells = np.linalg.inv(part.to_panel)[:2]
    size = part.lattice[0].shape[::-1]
    cells = cv2.warpAffine(truth.astype(np.float32), to_cells, size, borderValue=0.5)
    return part.field, np.where(cells.ravel() == 0.5, UNLABELLED, cells.ravel() > 0.5)
