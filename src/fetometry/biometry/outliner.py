"""Masks from the measuring network. Its log-odds are the CRF's association, so strokes work on them."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from fetometry.anatomy.calipers import Ellipse
from fetometry.anatomy.views import View
from fetometry.labels.values import DEFAULT_NAME
from fetometry.learning.result import CERTAIN, PanelSegmentation, Segmentation
from fetometry.networks.augmentation import AugmentedPredictions
from fetometry.networks.border import refine_border
from fetometry.networks.maps import largest_piece
from fetometry.networks.network import Network, bundled_network
from fetometry.networks.recognition import OUTLINED_VIEWS, Recognition, recognise
from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.crf import Field, against_background
from fetometry.segmentation.features import RegionFeatures
from fetometry.segmentation.partition import grid_of
from fetometry.segmentation.regions import Regions

# A mask is no measurement, so a structure is outlined on less evidence than `measure` needs.
MIN_OUTLINE_PROBABILITY = 0.1
_NAMES = {View.SAGITTAL: "fetus", View.OTHER: DEFAULT_NAME}


@dataclass(frozen=True)
class Outliner:
    network: Network = field(default_factory=bundled_network)

    def segment(self, scan: Scan, *, crf: bool = True) -> Segmentation:
        """`crf` is for the likeness to `Model.segment`: here the CRF only ever spreads strokes."""
        parts = []
        views = []
        for panel in scan.panels:
            predictions = AugmentedPredictions(self.network, panel.cut(scan.pixels), panel.aspect)
            found = recognise(predictions)
            parts.append(self._part(predictions, found, panel))
            views.append(found.view)
        view = next((view for view in views if view in OUTLINED_VIEWS), View.OTHER)
        name = _NAMES.get(view, str(view))
        return Segmentation(scan.pixels.shape, tuple(parts), (name,), view)

    def _part(
        self, predictions: AugmentedPredictions, found: Recognition, panel: Panel
    ) -> PanelSegmentation:
        view = found.likeliest_outlined
        canvas = predictions.whole.canvas
        columns, rows = (side // self.network.stride for side in self.network.input_size)
        cells = grid_of((rows, columns), 1)
        association = np.full(len(cells), -CERTAIN)
        if found.probabilities[view] > MIN_OUTLINE_PROBABILITY:
            association = _association(predictions, view, cells).ravel().astype(float)
        brightness = cv2.resize(canvas.pixels, (columns, rows), interpolation=cv2.INTER_AREA)
        features = np.sqrt(brightness.reshape(-1, 1) / 16)
        return PanelSegmentation(
            panel=panel,
            described=RegionFeatures(cells, features),
            field=Field.between(features, cells.edges, against_background(association[None])),
            h=np.array(self.network.crf_h.get(view, (0, 0)), ndmin=2),
            use_crf=False,
            to_panel=canvas.to_picture(self.network.stride),
        )


def _association(predictions: AugmentedPredictions, view: View, cells: Regions) -> np.ndarray:
    """One patch of the view's map. A head or abdomen that fits an ellipse well becomes that ellipse."""
    if view in (View.HEAD, View.ABDOMEN):
        outlines = [prediction.outline(view) for prediction in predictions.outlining(view)]
        fits = [
            fit for fit in outlines if fit and fit.misfit < predictions.network.limits.max_misfit
        ]
        if len(fits) == len(outlines):
            ellipse = Ellipse.mean([fit.ellipse for fit in fits])
            ellipse = refine_border(
                predictions.network.border_file, predictions.grey, ellipse, view
            ).ellipse
            on_cells = ellipse.moved(np.linalg.inv(predictions.whole.plain.to_picture))
            depth_inside = 1 - on_cells.relative_radius(cells.centres)
            softness = np.mean([fit.softness for fit in fits])
            return (depth_inside / softness).clip(-CERTAIN, CERTAIN)
    log_odds = predictions.whole.mean_map(view)
    piece, _ = largest_piece(log_odds)
    return np.where(piece, 1, -1) * np.abs(log_odds)
