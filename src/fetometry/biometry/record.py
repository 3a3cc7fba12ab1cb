"""The result for one image, cine loop or split-screen panel."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from fetometry.scans.scan import NO_SCALE, Header, Scale

Status = Literal["measured", "declined", "failed"]
MEASURES = {
    "head": ("HC", "BPD", "OFD"),
    "abdomen": ("AC",),
    "femur": ("FL",),
    "sagittal": ("CRL",),
}
ALL_MEASURES = tuple(name for names in MEASURES.values() for name in names)
VIEWS = (*MEASURES, "other")

Points = tuple[tuple[float, float], ...]


def as_points(pairs: Iterable[Iterable[float]]) -> Points:
    return tuple((float(x), float(y)) for x, y in pairs)


class Declined(Exception):
    """The picture was read but cannot be measured with confidence. The message says why."""


@dataclass(frozen=True)
class Measurement:
    """`low` and `high` bound a 95% interval, where there is one.

    `points` are caliper ends as (x, y) pixel centres in the frame, with (0, 0) at the top left:
    two for a length, and for an ellipse those of the major axis and then of the minor.
    """

    value: float
    low: float | None
    high: float | None
    unit: Literal["mm", "px"]
    points: Points

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Measurement":
        return cls(
            stored["value"],
            stored["low"],
            stored["high"],
            stored["unit"],
            as_points(stored["points"]),
        )


@dataclass(frozen=True)
class Record:
    """`aspect` is a pixel's height over its width, and `digest` identifies the panel's pixels.

    A reviewer's decision sets `review`, and moves the program's own values to `automatic`.
    """

    file: str | None = None
    frame: int = 0
    panel: int = 0
    status: Status = "failed"
    reason: str | None = None
    view: str | None = None
    model: str = "bundled"
    scale: Scale = NO_SCALE
    measurements: dict[str, Measurement] = field(default_factory=dict)
    aspect: float = 1.0
    digest: str | None = None
    header: Header = field(default_factory=Header)
    image_code: str | None = None
    exam_code: str | None = None
    review: Literal["accepted", "corrected", "rejected"] | None = None
    automatic: dict[str, Measurement] | None = None

    @property
    def calipers(self) -> Points:
        """The ellipse or line that all of this record's values come from."""
        return next((measurement.points for measurement in self.measurements.values()), ())

    @property
    def relative_half_width(self) -> float:
        """Of the first value's interval, and 0 where there is none."""
        first = next(iter(self.measurements.values()), None)
        return 0.0 if first is None or first.high is None else first.high / first.value - 1

    def to_json(self) -> dict[str, Any]:
        nested: dict[str, Any] = {
            "scale": vars(self.scale),
            "header": vars(self.header),
            "measurements": {name: vars(value) for name, value in self.measurements.items()},
            "automatic": None
            if self.automatic is None
            else {name: vars(value) for name, value in self.automatic.items()},
        }
        return vars(self) | nested

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        def measurements(key: str) -> dict[str, Measurement] | None:
            return stored[key] and {
                name: Measurement.from_json(value) for name, value in stored[key].items()
            }

        nested: dict[str, Any] = {
            "scale": Scale.from_json(stored["scale"]),
            "header": Header(**stored["header"]),
            "measurements": measurements("measurements"),
            "automatic": measurements("automatic"),
        }
        return cls(
            **{key: value for key, value in stored.items() if key in cls.__dataclass_fields__}
            | nested
        )
