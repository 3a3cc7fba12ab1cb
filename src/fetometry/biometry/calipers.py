"""From caliper ends to values. Geometry is done on square units, as pixels may be oblong."""

import numpy as np

from fetometry.biometry.record import MEASURES, Declined, Measurement, as_points
from fetometry.geometry import Ellipse
from fetometry.scans.scan import Scale

# From about 10 weeks to well past the largest fetus at term.
POSSIBLE_MM = {
    "HC": (35, 400),
    "BPD": (9, 115),
    "OFD": (11, 145),
    "AC": (30, 460),
    "FL": (4, 90),
    "CRL": (2, 130),
}


def measurements_from(
    view: str,
    points: np.ndarray,
    *,
    scale: Scale,
    aspect: float,
    half_widths: dict[str, float] | None = None,
) -> dict[str, Measurement]:
    """`points` are an ellipse's four axis ends or a line's two. `half_widths` are relative.

    With no scale, the unit is a pixel's width.
    """
    size = np.array(scale.mm_per_px or (1.0, aspect))
    ends = points * size
    if len(ends) == 4:
        ellipse = Ellipse.from_axis_ends(ends)
        ends = ellipse.axis_ends()
        found = [
            (ellipse.perimeter, ends),
            (2 * ellipse.radii[1], ends[2:]),
            (2 * ellipse.radii[0], ends[:2]),
        ]
    else:
        found = [(float(np.hypot(*(ends[1] - ends[0]))), ends)]
    measurements = {}
    for name, (value, own_ends) in zip(MEASURES[view], found, strict=False):
        half = value * half_widths[name] if half_widths else None
        measurements[name] = Measurement(
            value=round(value, 2),
            low=None if half is None else round(value - half, 2),
            high=None if half is None else round(value + half, 2),
            unit="mm" if scale.mm_per_px else "px",
            points=as_points((own_ends / size).round(2).tolist()),
        )
    return measurements


def check_possible(measurements: dict[str, Measurement]) -> None:
    for name, measurement in measurements.items():
        low, high = POSSIBLE_MM[name]
        if measurement.unit == "mm" and not low <= measurement.value <= high:
            raise Declined(
                f"{name} would be {measurement.value:.0f} mm, an impossible size for a fetus "
                f"({low} to {high} mm); check the scale."
            )
