"""The numbers that shape a model's regions, features and context. Each model keeps its own copy.

An SVM means nothing on other features, so new defaults reach only the models trained after them.
The defaults were chosen on training scans.
"""

from dataclasses import dataclass, field, fields
from typing import Any

from fetometry.networks.manifests import default_id


def _setting(default: float, low: float, high: float) -> Any:
    """The range keeps a damaged model file from asking for endless time or memory."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """`encoder` is the ID of its weights. Lengths are in cells of the lattice."""

    encoder: str = field(default_factory=lambda: default_id("encoder"))

    # The paper's features and partitions.
    working_side_px: int = _setting(400, 32, 1024)
    smoothing_sigma: float = _setting(0.7, 0.1, 20)
    texture_window: int = _setting(3, 1, 31)
    cell: int = _setting(4, 2, 32)
    clusters: int = _setting(12, 2, 64)
    fcm_crumb: int = _setting(5, 1, 200)
    hybrid_rounds: int = _setting(3, 0, 20)
    hybrid_compactness: float = _setting(0.08, 0, 10)

    # Learned features. A picture's mean feature is part scanner and part anatomy.
    mean_removed: float = _setting(0.75, 0, 1)
    brightness_weight: float = _setting(1.5, 0, 100)
    surroundings_cells: float = _setting(2.0, 0.1, 50)
    max_recentring: float = _setting(0.3, 0, 10)
    close_up_margin: float = _setting(1.25, 1, 10)
    max_zoom: float = _setting(3.0, 1, 20)
    close_up_share: float = _setting(0.55, 0, 1)

    # The atlas.
    match_temperature: float = _setting(0.05, 0.01, 10)
    pose_temperature: float = _setting(0.05, 0.01, 10)
    agreement_weight: float = _setting(0.2, 0, 10)
    layout_softness: float = _setting(2.5, 0.1, 50)
    layout_weight: float = _setting(0.2, 0, 10)

    # Priors. At `blur_area`, the encoder's cells leave a structure's area unsure by a factor of e.
    blur_area: float = _setting(70.0, 0, 10_000)
    max_area_trust: float = _setting(0.85, 0, 1)
    area_scaling: float = _setting(0.7, 0, 1)
    shape_weight: float = _setting(2.0, 0, 100)
    shape_stiffness: float = _setting(1.0, 0, 100)
    min_inside_log_odds: float = _setting(2.5, 0, 16)

    # The chain round an outline. Its reach is in the piece's radii, and the least radius that it
    # runs on in the close-up's cells.
    min_traced_radius: float = _setting(2.2, 0, 100)
    border_reach: float = _setting(0.5, 0.01, 1)
    border_weight: float = _setting(5.0, 0, 100)
    border_stiffness: float = _setting(60.0, 0, 1000)

    # A structure is absent below `min_peak`, or where the anatomy is unlike the training images'.
    # For one over `small_area`, a clearer border makes up for less familiar anatomy.
    min_peak: float = _setting(-0.55, -10, 10)
    min_likeness: float = _setting(0.3, -1, 1)
    small_area: float = _setting(600.0, 0, 100_000)
    familiarity_weight: float = _setting(4.6, 0, 100)
    min_support: float = _setting(3.8, -100, 100)

    def __post_init__(self) -> None:
        for setting in fields(self)[1:]:
            value = getattr(self, setting.name)
            low, high = setting.metadata["range"]
            if type(value) not in (int, setting.type) or not low <= value <= high:
                raise ValueError(f"{setting.name} cannot be {value}")


def learned_settings() -> Settings:
    """The regions lie on the lattice of the encoder's canvas, and are finer than the paper's."""
    return Settings(working_side_px=288, cell=3)
