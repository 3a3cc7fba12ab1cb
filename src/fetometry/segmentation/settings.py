"""The numbers that shape a model's regions and features. Each model keeps its own copy of them.

An SVM means nothing on other features, so new defaults reach only the models trained after them.
The defaults were chosen on training scans.
"""

from dataclasses import dataclass, field, fields
from typing import Any

from fetometry.networks.manifests import default_id

WORKING_SIDE_PX = 400
SMOOTHING_SIGMA = 0.7
TEXTURE_WINDOW = 3
CELL = 4
CLUSTERS = 12
FCM_CRUMB = 5
HYBRID_ROUNDS = 3
HYBRID_COMPACTNESS = 0.08
# A picture's mean feature is part scanner and part anatomy, so half of it is taken away.
MEAN_REMOVED = 0.5
BRIGHTNESS_WEIGHT = 1.5
SURROUNDINGS_CELLS = 3.0
RECENTRING_ROUNDS = 8
MAX_RECENTRING = 0.6
CLOSE_UP_MARGIN = 1.2
MAX_ENLARGEMENT = 2.5
LEARNED_BLUR = 2.0


def _setting(default: float, low: float, high: float) -> Any:
    """The range keeps a damaged model file from asking for endless time or memory."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """`encoder` is the ID of its weights. Lengths are in pixels of the wavelet's sub-bands."""

    encoder: str = field(default_factory=lambda: default_id("encoder"))
    working_side_px: int = _setting(WORKING_SIDE_PX, 32, 1024)
    smoothing_sigma: float = _setting(SMOOTHING_SIGMA, 0.1, 20)
    texture_window: int = _setting(TEXTURE_WINDOW, 1, 31)
    cell: int = _setting(CELL, 2, 32)
    clusters: int = _setting(CLUSTERS, 2, 64)
    fcm_crumb: int = _setting(FCM_CRUMB, 1, 200)
    hybrid_rounds: int = _setting(HYBRID_ROUNDS, 0, 20)
    hybrid_compactness: float = _setting(HYBRID_COMPACTNESS, 0, 10)
    mean_removed: float = _setting(MEAN_REMOVED, 0, 1)
    brightness_weight: float = _setting(BRIGHTNESS_WEIGHT, 0, 100)
    surroundings_cells: float = _setting(SURROUNDINGS_CELLS, 0.1, 50)
    recentring_rounds: int = _setting(RECENTRING_ROUNDS, 0, 50)
    max_recentring: float = _setting(MAX_RECENTRING, 0, 10)
    close_up_margin: float = _setting(CLOSE_UP_MARGIN, 1, 10)
    max_enlargement: float = _setting(MAX_ENLARGEMENT, 1, 20)
    learned_blur: float = _setting(LEARNED_BLUR, 0, 20)

    def __post_init__(self) -> None:
        for setting in fields(self)[1:]:
            value = getattr(self, setting.name)
            low, high = setting.metadata["range"]
            if type(value) not in (int, setting.type) or not low <= value <= high:
                raise ValueError(f"{setting.name} cannot be {value}")
