"""From calipers to values. Geometry is done on square units, as pixels may be oblong."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from fetometry.anatomy.calipers import Calipers, Points, as_points
from fetometry.anatomy.catalogue import MEASURES, Structure
from fetometry.errors import Declined
from fetometry.geometry import stretching
from fetometry.reasons import Reason
from fetometry.scans.scan import Scale

DECIMALS = 2


class Origin(StrEnum):
    """Who placed the calipers, or gave the value."""

    AUTOMATIC = "automatic"
    REVIEWER = "reviewer"
    SCANNER = "scanner"
    USER = "user"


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

    @property
    def relative_half_width(self) -> float | None:
        return None if self.high is None else self.high / self.value - 1

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Measurement:
        points = tuple(map(tuple, stored["points"]))
        return cls(stored["value"], stored["low"], stored["high"], stored["unit"], points)


def measurements_from(
    structure: Structure,
    calipers: Calipers,
    *,
    scale: Scale,
    aspect: float,
    half_widths: dict[str, float] | None = None,
) -> dict[str, Measurement]:
    """Each of a structure's measures, by name.

    Parameters
    ----------
    structure : What the calipers are on.
    calipers : In the frame's pixels.
    scale : Where it has no size, the unit is a pixel's width.
    aspect : A pixel's height over its width.
    half_widths : By measure, half the 95% interval as a share of the value.
    """
    across, down = scale.mm_per_px or (1.0, aspect)
    in_units = calipers.moved(stretching(across, down))
    measurements = {}
    for measure in structure.measures:
        part = measure.derive(in_units)
        value = part.length
        share = (half_widths or {}).get(measure.name)
        points = (part.points / (across, down)).round(DECIMALS)
        measurements[measure.name] = Measurement(
            value=round(value, DECIMALS),
            low=None if share is None else round(value - value * share, DECIMALS),
            high=None if share is None else round(value + value * share, DECIMALS),
            unit="mm" if scale.mm_per_px else "px",
            points=as_points(points.tolist()),
        )
    return measurements


def check_possible(measurements: dict[str, Measurement]) -> None:
    for name, measurement in measurements.items():
        low, high = MEASURES[name].possible_mm
        if measurement.unit == "mm" and not low <= measurement.value <= high:
            raise Declined(
                Reason.IMPOSSIBLE_SIZE, measure=name, value=measurement.value, low=low, high=high
            )
