"""The measuring network: one pass tells the view, and where each structure would be."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from fetometry.networks.border import BORDER_FILE
from fetometry.networks.canvas import Canvas
from fetometry.networks.manifests import WEIGHTS, default_id, read_manifest
from fetometry.networks.maps import OutlineFit, fit_outline
from fetometry.networks.runtime import run

NETWORK_FILE = "network.onnx"


@dataclass(frozen=True)
class Limits:
    """When to predict again, and when to decline. They were chosen on the validation patients.

    Sizes are in canvas pixels, `max_offset` is in widths of the field, and `max_uncertainty` is by
    structure.
    """

    sure_probability: float
    min_view_probability: float
    max_off_plane_probability: float
    close_up_px: float
    large_px: float
    max_misfit: float
    max_offset: float
    max_uncertainty: dict[str, float]


@dataclass(frozen=True)
class Prediction:
    """One pass. `maps` are log-odds, in cells of `stride` canvas pixels.

    `logits` are the network's classes, then a head off the biometry planes.
    """

    canvas: Canvas
    stride: int
    maps: dict[str, np.ndarray]
    logits: np.ndarray
    _outlines: dict[str, OutlineFit | None] = field(default_factory=dict, repr=False)

    @property
    def to_picture(self) -> np.ndarray:
        """The map from the cells of `maps` to the picture's pixels."""
        return self.canvas.to_picture(self.stride)

    def outline(self, name: str) -> OutlineFit | None:
        """The ellipse on the map of this name, in the picture's pixels."""
        if name not in self._outlines:
            self._outlines[name] = self._fit(name)
        return self._outlines[name]

    def _fit(self, name: str) -> OutlineFit | None:
        left, top, right, bottom = ((edge + 0.5) / self.stride - 0.5 for edge in self.canvas.filled)
        fit = fit_outline(self.maps[name], (left + 0.25, top + 0.25, right - 0.5, bottom - 0.5))
        return fit and replace(fit, ellipse=fit.ellipse.moved(self.to_picture))


@dataclass(frozen=True)
class Network:
    """The weights in `folder`, and what their manifest says. `input_size` is (width, height)."""

    folder: Path
    input_size: tuple[int, int]
    stride: int
    classes: tuple[str, ...]
    maps: tuple[str, ...]
    limits: Limits
    intervals: dict[str, dict[str, float]]
    crf_h: dict[str, list[float]]

    @classmethod
    def load(cls, folder: Path) -> Network:
        manifest = read_manifest(folder)
        width, height = manifest["input_size"]
        return cls(
            folder=folder,
            input_size=(width, height),
            stride=manifest["stride"],
            classes=tuple(manifest["classes"]),
            maps=tuple(manifest["maps"]),
            limits=Limits(**manifest["limits"]),
            intervals=manifest["intervals"],
            crf_h=manifest["crf_h"],
        )

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def _file(self) -> Path:
        return self.folder / NETWORK_FILE

    @cached_property
    def border_file(self) -> Path:
        return self.folder / BORDER_FILE

    def predict(self, canvas: Canvas) -> Prediction:
        maps, logits = run(self._file, canvas.pixels)
        return Prediction(canvas, self.stride, dict(zip(self.maps, maps, strict=True)), logits)

    def half_widths(self, uncertainty: float) -> dict[str, float]:
        """By measure, half the 95% interval for disagreement with an expert, as a share of the value."""
        return {
            name: line["floor"] + line["slope"] * uncertainty
            for name, line in self.intervals.items()
        }


@cache
def bundled_network() -> Network:
    return Network.load(WEIGHTS / default_id("network"))
