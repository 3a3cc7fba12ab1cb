"""The bundled network: it tells the view, and gives the association potentials for it."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fetometry.geometry import Ellipse
from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.canvas import HEIGHT, WIDTH, Canvas
from fetometry.segmentation.crf import Field
from fetometry.segmentation.features import Description
from fetometry.segmentation.outline import largest_piece
from fetometry.segmentation.partition import grid_of
from fetometry.segmentation.reading import MAPS, STRIDE, STRUCTURES, Look, Reading
from fetometry.segmentation.result import CERTAIN, PanelSegmentation, Segmentation
from fetometry.segmentation.runtime import WEIGHTS, run

CELLS = HEIGHT // STRIDE, WIDTH // STRIDE
# A mask is no measurement, so a structure is outlined on less evidence than `measure` needs.
MIN_OUTLINE_CHANCE = 0.1
MAX_MISFIT = 0.05


@dataclass(frozen=True)
class Network:
    """The weights in `folder`, and what was calibrated for them on patients left out of training."""

    folder: Path = WEIGHTS

    @cached_property
    def calibration(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "calibration.json").read_bytes()))

    @property
    def id(self) -> str:
        """The start of the weights' SHA-256, noted when they were calibrated."""
        return str(self.calibration["network_id"])

    def read(self, grey: np.ndarray, *, aspect: float = 1.0) -> Reading:
        return Reading(self._look, grey, aspect)

    def _look(self, canvas: Canvas) -> Look:
        maps, logits = run(self.folder / "network.onnx", canvas.pixels)
        return Look(canvas, dict(zip(MAPS, maps, strict=False)), logits)

    def segment(self, scan: Scan, *, crf: bool = True) -> Segmentation:
        """With `crf`, context is added for the views where it was found to help."""
        readings = [self.read(panel.cut(scan.pixels), aspect=panel.aspect) for panel in scan.panels]
        parts = (
            self._part(reading, panel, crf)
            for reading, panel in zip(readings, scan.panels, strict=True)
        )
        view = next((reading.view for reading in readings if reading.view in STRUCTURES), "other")
        return Segmentation(scan.pixels.shape, tuple(parts), view)

    def _part(self, reading: Reading, panel: Panel, crf: bool) -> PanelSegmentation:
        view, canvas = reading.likeliest_structure, reading.whole.canvas
        association = np.full(CELLS, -CERTAIN)
        if reading.chances[view] > MIN_OUTLINE_CHANCE:
            association = _association(reading, view)
        regions = grid_of(CELLS, (1, 1))
        cells = cv2.resize(canvas.pixels, CELLS[::-1], interpolation=cv2.INTER_AREA)
        features = np.sqrt(cells.reshape(-1, 1) / 16)
        field = Field.between(features, regions.edges, association.ravel().astype(float))
        context = self.calibration["crf"]
        h, use_crf = np.array(context["h"].get(view, (0, 0))), crf and view in context["helps"]
        return PanelSegmentation(
            panel, Description(regions, features), field, h, use_crf, canvas.to_picture(STRIDE)
        )


@cache
def bundled_network() -> Network:
    return Network()


def _association(reading: Reading, view: str) -> np.ndarray:
    """One patch of the view's map. A head or abdomen that fits an ellipse well becomes that ellipse."""
    if view in ("head", "abdomen"):
        looks = reading.whole.plain, reading.close_up(view).mirrored
        fits = [fit for look in looks if (fit := look.outline(view)) and fit.misfit < MAX_MISFIT]
        if len(fits) == len(looks):
            ellipse = Ellipse.mean([fit.ellipse for fit in fits])
            on_cells = ellipse.moved(np.linalg.inv(reading.whole.canvas.to_picture(STRIDE)))
            inside = 1 - on_cells.relative_radius(grid_of(CELLS, (1, 1)).centres)
            return (inside / np.mean([fit.softness for fit in fits])).clip(-CERTAIN, CERTAIN)
    log_odds = reading.whole.mean().maps[view]
    return np.where(largest_piece(log_odds)[0], 1, -1) * np.abs(log_odds)
