"""The bundled network: it tells the view, and gives the association potentials for it."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.canvas import Box, Canvas, content_box, place
from fetometry.segmentation.crf import Field, probability
from fetometry.segmentation.features import Description
from fetometry.segmentation.partition import grid_of
from fetometry.segmentation.result import CERTAIN, PanelSegmentation, Segmentation
from fetometry.segmentation.runtime import WEIGHTS, run

CLASSES = ("head", "abdomen", "femur", "sagittal", "other", "none")
MAPS = ("head", "abdomen", "femur", "sagittal", "femur_ends")
STRIDE = 4
SURE = 0.9
MIN_SIDE_PX = 48
MIN_GREY_SPREAD = 1.0


@dataclass(frozen=True)
class Look:
    """One pass of the network. `maps` are log-odds at a quarter of the canvas's size."""

    canvas: Canvas
    maps: dict[str, np.ndarray]
    logits: np.ndarray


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

    def look(self, canvas: Canvas) -> Look:
        maps, logits = run(self.folder / "network.onnx", canvas.pixels)
        return Look(canvas, dict(zip(MAPS, maps, strict=False)), logits)

    def segment(self, scan: Scan, *, crf: bool = True) -> Segmentation:
        """With `crf`, context is added for the views where it was found to help."""
        readings = [Reading(self, panel.cut(scan.pixels), panel.aspect) for panel in scan.panels]
        parts = [
            reading.segment(panel, crf=crf)
            for reading, panel in zip(readings, scan.panels, strict=True)
        ]
        view = next((reading.view for reading in readings if reading.view in MAPS), "other")
        return Segmentation(scan.pixels.shape, tuple(parts), view)


@cache
def bundled_network() -> Network:
    return Network()


class Reading:
    """The network's looks at one picture, each taken only when it is needed."""

    def __init__(self, network: Network, grey: np.ndarray, aspect: float) -> None:
        self.network, self.grey, self.aspect = network, grey, aspect
        self.content = content_box(grey)
        self.canvas = place(grey, self.content, aspect=aspect)

    @cached_property
    def first(self) -> Look:
        return self.network.look(self.canvas)

    @cached_property
    def mirrored(self) -> Look:
        return self.network.look(self.canvas.mirrored())

    def closer(self, window: Box) -> list[Look]:
        canvas = place(self.grey, self.content, aspect=self.aspect, window=window)
        return [self.network.look(canvas), self.network.look(canvas.mirrored())]

    @cached_property
    def chances(self) -> dict[str, float]:
        """The probability of each class, and of a head being off the biometry planes."""
        left, top, right, bottom = self.canvas.filled
        smallest = min(self.content[2] - self.content[0], self.content[3] - self.content[1])
        if (
            smallest < MIN_SIDE_PX
            or cv2.meanStdDev(self.canvas.pixels[top:bottom, left:right])[1].item()
            < MIN_GREY_SPREAD
        ):
            return _chances(np.array([CERTAIN * (name == "none") for name in CLASSES] + [-CERTAIN]))
        chances = _chances(self.first.logits)
        if chances["none"] > SURE or (chances["head"] > SURE and chances["off_plane"] < 1 - SURE):
            return chances
        return _chances((self.first.logits + self.mirrored.logits) / 2)

    @property
    def view(self) -> str:
        """One of CLASSES, where `none` is no ultrasound at all."""
        return max(CLASSES, key=self.chances.__getitem__)

    def segment(self, panel: Panel, *, crf: bool) -> PanelSegmentation:
        cells = cv2.resize(
            self.canvas.pixels, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA
        )
        association = np.full(cells.shape, -CERTAIN, np.float32)
        if self.view in MAPS:
            association = (self.first.maps[self.view] + self.mirrored.maps[self.view][:, ::-1]) / 2
            association = np.where(largest_piece(association)[0], 1, -1) * np.abs(association)
        regions = grid_of(cells.shape, (1, 1))
        features = np.sqrt(cells.reshape(-1, 1) / 16)
        field = Field.between(features, regions.edges, association.ravel().astype(float))
        context = self.network.calibration["crf"]
        use_crf = crf and self.view in context["helps"]
        h = np.array(context["h"].get(self.view, context["h"]["sagittal"]))
        return PanelSegmentation(
            panel, Description(regions, features), field, h, use_crf, self.canvas.to_picture(STRIDE)
        )


def _chances(logits: np.ndarray) -> dict[str, float]:
    odds = np.exp(logits[:-1] - logits[:-1].max())
    return dict(zip(CLASSES, (odds / odds.sum()).tolist(), strict=True)) | {
        "off_plane": float(probability(logits[-1]))
    }


def largest_piece(log_odds: np.ndarray) -> tuple[np.ndarray, float]:
    """The largest positive patch with its holes filled, and the next one's area as a share of it."""
    contours = cv2.findContours(
        (log_odds > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    ranked = sorted(contours, key=cv2.contourArea, reverse=True)
    piece = np.zeros(log_odds.shape, np.uint8)
    cv2.drawContours(piece, ranked[:1], -1, 1, cv2.FILLED)
    rival = (
        cv2.contourArea(ranked[1]) / max(cv2.contourArea(ranked[0]), 1) if len(ranked) > 1 else 0.0
    )
    return piece.view(bool), rival
