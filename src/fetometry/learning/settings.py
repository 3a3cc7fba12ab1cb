"""The numbers that shape a model's regions, features and context. Each model keeps its own copy.

An SVM means nothing on other features, so new defaults reach only the models trained after them.
The defaults were chosen on training scans.
"""

from dataclasses import dataclass, field

from fetometry.networks.manifests import default_id
from fetometry.segmentation.settings import PaperSettings, setting


@dataclass(frozen=True)
class Settings(PaperSettings):
    """`encoder` is the ID of its weights. Lengths are in cells of the lattice."""

    encoder: str = field(default_factory=lambda: default_id("encoder"))

    # Learned features. A picture's mean feature is part scanner and part anatomy.
    mean_removed: float = setting(0.75, 0, 1)
    brightness_weight: float = setting(1.5, 0, 100)
    surroundings_cells: float = setting(2.0, 0.1, 50)
    max_recentring: float = setting(0.3, 0, 10)
    close_up_margin: float = setting(1.25, 1, 10)
    max_zoom: float = setting(3.0, 1, 20)
    close_up_share: float = setting(0.55, 0, 1)

    # The atlas.
    max_poses: int = setting(4, 1, 64)
    match_temperature: float = setting(0.05, 0.01, 10)
    pose_temperature: float = setting(0.05, 0.01, 10)
    agreement_weight: float = setting(0.2, 0, 10)
    atlas_softness: float = setting(2.5, 0.1, 50)
    atlas_weight: float = setting(0.2, 0, 10)

    # Priors. At `blur_area`, the encoder's cells leave a structure's area unsure by a factor of e.
    blur_area: float = setting(70.0, 0, 10_000)
    max_area_trust: float = setting(0.85, 0, 1)
    area_scaling: float = setting(0.7, 0, 1)
    shape_weight: float = setting(2.0, 0, 100)
    shape_stiffness: float = setting(1.0, 0, 100)
    min_inside_log_odds: float = setting(2.5, 0, 16)

    # The chain round an outline. Its reach is in the piece's radii, and the least radius that it
    # runs on in the close-up's cells.
    min_traced_radius: float = setting(2.2, 0, 100)
    border_reach: float = setting(0.5, 0.01, 1)
    border_weight: float = setting(5.0, 0, 100)
    border_stiffness: float = setting(60.0, 0, 1000)

    # A structure is absent below `min_peak`, or where the anatomy or view is unlike the training images'.
    # For one over `small_area`, a clearer border or a surer view makes up for less familiar anatomy.
    min_peak: float = setting(-0.55, -10, 10)
    min_similarity: float = setting(0.3, -1, 1)
    small_view_weight: float = setting(0.04, 0, 10)
    small_area: float = setting(600.0, 0, 100_000)
    match_weight: float = setting(4.6, 0, 100)
    view_weight: float = setting(1.0, 0, 100)
    min_support: float = setting(2.9, -100, 100)


def learned_settings() -> Settings:
    """The regions lie on the lattice of the encoder's canvas, and are finer than the paper's."""
    return Settings(working_side_px=288, cell=3)
