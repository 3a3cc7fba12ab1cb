"""What the page edits: a view, a frame, calipers and a ruler, which nobody has signed yet."""

from dataclasses import dataclass, field, replace

import numpy as np

from fetometry.anatomy.calipers import Points, as_points
from fetometry.anatomy.views import View
from fetometry.biometry.decision import RULER, Decision
from fetometry.biometry.measurements import check_possible
from fetometry.biometry.record import Record
from fetometry.errors import Declined, FetometryError
from fetometry.geometry import Box
from fetometry.review.requests import Json


@dataclass(frozen=True)
class Draft:
    """`doubt` is why the network would not have given the calipers that it guessed."""

    view: View
    frame: int
    points: dict[str, Points] = field(default_factory=dict)
    ruler_mm_per_px: float | None = None
    doubt: str | None = None

    @classmethod
    def of(cls, automatic: Record, decision: Decision | None) -> Draft:
        """As things stand. A rejected scan has no values, but its decision keeps the calipers."""
        source = decision or automatic
        size = source.scale.mm_per_px
        ruler = size[0] if size and source.scale.source == RULER else None
        return cls(source.view or View.OTHER, source.frame, source.points, ruler)

    @classmethod
    def from_json(cls, sent: Json) -> Draft:
        ruler = sent["ruler_mm_per_px"]
        return cls(
            view=View(sent["view"]),
            frame=int(sent["frame"]),
            points={name: as_points(ends) for name, ends in dict(sent["points"]).items()},
            ruler_mm_per_px=None if ruler is None else float(ruler),
            doubt=sent["doubt"] and str(sent["doubt"]),
        )

    def decision(self, automatic: Record) -> Decision:
        return Decision.on(
            automatic,
            view=self.view,
            frame=self.frame,
            points=self.points,
            ruler_mm_per_px=self.ruler_mm_per_px,
        )

    def objection(self, automatic: Record) -> str | None:
        """Why it cannot be accepted as it is."""
        measurements = self.decision(automatic).as_placed(automatic).measurements
        if any(measurement.value == 0 for measurement in measurements.values()):
            return "The calipers have no length; drag them apart."
        try:
            check_possible(measurements)
        except Declined as impossible:
            return str(impossible)
        return None

    def within(self, box: Box) -> Draft:
        """With each set of calipers shrunk, if need be, until it lies in the box."""
        return replace(
            self, points={name: _fitted(ends, box) for name, ends in self.points.items()}
        )

    def require_within(self, box: Box, automatic: Record) -> None:
        """An ellipse may reach past the edge, as a large head does, but not with its centre."""
        low, high = np.reshape(box, (2, 2))
        for name, ends in self.points.items():
            points = np.mean(ends, 0) if len(ends) > 2 else np.array(ends)
            is_inside = ((points >= low - 1) & (points <= high)).all()
            if not is_inside and ends != automatic.points.get(name):
                raise FetometryError("These calipers lie outside their picture; place them again.")


def _fitted(ends: Points, box: Box) -> Points:
    low, high = np.reshape(box, (2, 2))
    centre = np.mean(ends, 0).clip(low + 1, high - 2)
    arms = np.array(ends) - np.mean(ends, 0)
    room = np.where(arms < 0, centre - low, high - 1 - centre)
    factor = float((room / np.maximum(np.abs(arms), 1e-6)).min())
    if factor >= 1 and np.array_equal(centre, np.mean(ends, 0)):
        return ends
    return as_points((centre + min(factor, 1) * arms).round(2).tolist())
