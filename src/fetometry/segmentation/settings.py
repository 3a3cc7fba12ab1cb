"""The numbers that the paper leaves open. The defaults were chosen on training scans."""

from dataclasses import dataclass, field, fields
from typing import Any


def setting(default: float, low: float, high: float) -> Any:
    """The range keeps a damaged model file from asking for endless time or memory."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class PaperSettings:
    """Those of the features and the partitions. Lengths are in cells of the lattice."""

    working_side_px: int = setting(400, 32, 1024)
    smoothing_sigma: float = setting(0.7, 0.1, 20)
    texture_window: int = setting(3, 1, 31)
    cell: int = setting(4, 2, 32)
    clusters: int = setting(12, 2, 64)
    fcm_crumb: int = setting(5, 1, 200)
    hybrid_rounds: int = setting(3, 0, 20)
    hybrid_compactness: float = setting(0.08, 0, 10)

    def __post_init__(self) -> None:
        for each in fields(self):
            if "range" not in each.metadata:
                continue
            value = getattr(self, each.name)
            low, high = each.metadata["range"]
            if type(value) not in (int, each.type) or not low <= value <= high:
                raise ValueError(f"{each.name} cannot be {value}")
