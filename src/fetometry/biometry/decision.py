"""What a reviewer decided on one picture, and the record that follows from it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fetometry.anatomy.calipers import Points, as_points
from fetometry.anatomy.catalogue import STRUCTURES
from fetometry.anatomy.views import View
from fetometry.biometry.measurements import Measurement, check_possible, measurements_from
from fetometry.biometry.record import Record, Status, Verdict
from fetometry.errors import Declined, FetometryError
from fetometry.reasons import Reason
from fetometry.scans.scan import NO_SCALE, PIXEL_SPACING, Scale

RULER = "reviewer-ruler"


@dataclass(frozen=True)
class Decision:
    """The whole of what the reviewer saw, so that a later model cannot change what was signed.

    `points` are the caliper ends on each structure. `half_widths` are the relative intervals of
    the measures whose calipers were accepted unmoved.
    """

    verdict: Verdict
    view: View
    frame: int = 0
    points: dict[str, Points] = field(default_factory=dict)
    scale: Scale = NO_SCALE
    half_widths: dict[str, float] = field(default_factory=dict)

    @classmethod
    def on(
        cls,
        record: Record,
        *,
        view: View,
        frame: int,
        points: dict[str, Points],
        ruler_mm_per_px: float | None,
    ) -> Decision:
        """Judge `record`. It counts as corrected where the view, frame, calipers or scale differ."""
        _check_points(points)
        scale = record.scale
        if ruler_mm_per_px is not None:
            scale = Scale.square(ruler_mm_per_px, RULER).on_pixels_of(record.aspect)
        unmoved = [
            STRUCTURES[name]
            for name, ends in points.items()
            if frame == record.frame and ends == record.points.get(name)
        ]
        half_widths = {
            measure.name: share
            for structure in unmoved
            for measure in structure.measures
            if (share := record.measurements[measure.name].relative_half_width) is not None
        }
        is_as_found = (view, frame, points, scale) == (
            record.view,
            record.frame,
            record.points,
            record.scale,
        )
        verdict = Verdict.ACCEPTED if is_as_found else Verdict.CORRECTED
        return cls(verdict, view, frame, points, scale, half_widths)

    def apply(self, record: Record) -> Record:
        """The automatic `record`, as it stands after this decision.

        Nobody has seen the sizes at a scale that has changed since. So the calipers stay, but the
        scan is open again, and checked. Pixels that become possible millimetres stay signed.
        """
        placed = self.as_placed(record)
        if not placed.measurements or placed.scale.mm_per_px == self.scale.mm_per_px:
            return placed
        reopened = replace(placed, review=None)
        try:
            check_possible(placed.measurements)
        except Declined as impossible:
            return reopened.declined(impossible.reason, **impossible.details)
        return reopened if self.scale.mm_per_px and placed.scale.mm_per_px else placed

    def as_placed(self, record: Record) -> Record:
        """The same, with no check of its sizes."""
        # The user's scale outlasts a run without its table. A PixelSpacing that is now distrusted does not.
        is_usable = self.scale.mm_per_px and self.scale.source != PIXEL_SPACING
        has_lost_its_scale = is_usable and not record.scale.mm_per_px
        scale = self.scale if self.scale.source == RULER or has_lost_its_scale else record.scale
        reviewed = replace(
            record,
            view=self.view,
            frame=self.frame,
            scale=scale,
            review=self.verdict,
            automatic=_at_scale(record, scale),
        )
        if self.verdict == Verdict.REJECTED:
            return reviewed.declined(Reason.REJECTED)
        if not self.points:
            agrees_with_reason = self.verdict == Verdict.ACCEPTED and not record.measurements
            return reviewed if agrees_with_reason else reviewed.declined(Reason.NOTHING_TO_MEASURE)
        measurements: dict[str, Measurement] = {}
        for name in STRUCTURES:
            if name in self.points:
                measurements |= self._measurements(name, record, scale)
        return replace(
            reviewed,
            status=Status.MEASURED,
            reason=None,
            reason_code=None,
            measurements=measurements,
        )

    def _measurements(self, name: str, record: Record, scale: Scale) -> dict[str, Measurement]:
        structure = STRUCTURES[name]
        names = [measure.name for measure in structure.measures]
        is_unchanged = (self.points[name], scale) == (record.points.get(name), record.scale)
        if is_unchanged and names[0] in self.half_widths:
            # The stored points are rounded, so measuring them again could move the last digit.
            return {each: record.measurements[each] for each in names}
        calipers = structure.shape.from_points(self.points[name])
        return measurements_from(
            structure, calipers, scale=scale, aspect=record.aspect, half_widths=self.half_widths
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Decision:
        view = View(stored["view"])
        points = {name: as_points(ends) for name, ends in stored["points"].items()}
        _check_points(points)
        return cls(
            verdict=Verdict(stored["verdict"]),
            view=view,
            frame=int(stored["frame"]),
            points=points,
            scale=Scale.from_json(stored["scale"]),
            half_widths=dict(stored["half_widths"]),
        )


def _at_scale(record: Record, scale: Scale) -> dict[str, Measurement]:
    """Return the record's own values, with pixels at this scale, so that a row has one unit."""
    if record.scale.mm_per_px or not scale.mm_per_px:
        return record.measurements
    shares = {name: each.relative_half_width for name, each in record.measurements.items()}
    half_widths = {name: share for name, share in shares.items() if share is not None}
    scaled: dict[str, Measurement] = {}
    for name, calipers in record.calipers.items():
        scaled |= measurements_from(
            STRUCTURES[name], calipers, scale=scale, aspect=record.aspect, half_widths=half_widths
        )
    return scaled


def _check_points(points: dict[str, Points]) -> None:
    for name, ends in points.items():
        suits = name in STRUCTURES and len(ends) == STRUCTURES[name].shape.POINT_COUNT
        if not suits or not np.isfinite(ends).all():
            raise FetometryError("These calipers do not suit their structure; place them again.")
