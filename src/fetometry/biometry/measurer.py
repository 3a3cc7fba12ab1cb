"""Measuring the panels of a frame, and choosing the best frame of a cine loop."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from fetometry.biometry import checks
from fetometry.biometry.bone import fit_bone_to_mask
from fetometry.biometry.calipers import check_possible, measurements_from
from fetometry.biometry.intervals import half_widths
from fetometry.biometry.locate import Placement, locate, usable
from fetometry.biometry.record import VIEWS, Declined, Measurement, Record
from fetometry.errors import UsageError
from fetometry.geometry import transform
from fetometry.scans.scan import Panel, Scan
from fetometry.segmentation.model import Model
from fetometry.segmentation.network import Network, bundled_network
from fetometry.segmentation.outline import fit_outline
from fetometry.segmentation.reading import Reading

# Secondary captures of ultrasound are often filed as "other".
ULTRASOUND_MODALITIES = (None, "US", "OT", "SC")
# Among hundreds of frames, one or two can pass for a standard plane by chance.
MIN_FRAMES, MIN_FRAME_SHARE = 3, 0.1


@dataclass(frozen=True)
class Measurer:
    """`view` overrides only the network's view. With `model`, its mask is what is measured.

    `any_head_plane` is for a reviewer who has judged the plane by eye.
    """

    view: str | None = None
    model: Model | None = None
    model_name: str = "bundled"
    network: Network = field(default_factory=bundled_network)
    any_head_plane: bool = False

    def __post_init__(self) -> None:
        if self.view is not None and self.view not in VIEWS:
            raise UsageError(f"'{self.view}' is no view; use head, abdomen or femur.")
        if self.model is not None and self.view is None:
            raise UsageError(
                "A trained model cannot tell the view; add --view head, abdomen or femur."
            )

    def measure(self, frames: Iterable[Scan]) -> list[Record]:
        """One record for each panel. Frames are taken one at a time and not kept."""
        loops: dict[int, _Loop] = {}
        for scan in frames:
            for number, panel in enumerate(scan.panels):
                loops.setdefault(number, _Loop()).add(
                    self._record(scan, number), panel.cut(scan.pixels)
                )
        return [loop.best() for loop in loops.values()]

    def _record(self, scan: Scan, number: int) -> Record:
        panel = scan.panels[number]
        reading = self.network.read(panel.cut(scan.pixels), aspect=panel.aspect)
        ultrasound = reading.view != "none" and scan.header.modality in ULTRASOUND_MODALITIES
        view = (self.view or reading.view) if ultrasound else "other"
        measurements, reason = {}, None if ultrasound else checks.NO_ULTRASOUND
        if ultrasound:
            try:
                measurements = self._measurements(scan, panel, reading, view)
            except Declined as declined:
                reason = str(declined)
        return Record(
            frame=scan.frame,
            panel=number,
            status="declined" if reason else "measured",
            reason=reason,
            view=view,
            model=self.model_name,
            scale=panel.scale,
            measurements=measurements,
            aspect=panel.aspect,
            header=scan.header,
        )

    def _measurements(
        self, scan: Scan, panel: Panel, reading: Reading, view: str
    ) -> dict[str, Measurement]:
        colour = None if scan.colour is None else panel.cut(scan.colour)
        try:
            placement = self._placement(scan, panel, reading, view)
        except Declined:
            checks.check_flow(colour, None)  # Flow is the likelier cause, and easy to mend.
            raise
        checks.check_flow(colour, placement.points)
        widths = None if self.model else half_widths(self.network, view, placement.doubt)
        points = placement.points + panel.box[:2]
        measurements = measurements_from(
            view, points, scale=panel.scale, aspect=panel.aspect, half_widths=widths
        )
        check_possible(measurements)
        return measurements

    def _placement(self, scan: Scan, panel: Panel, reading: Reading, view: str) -> Placement:
        if self.view is None:
            checks.check_view(reading)
        if view == "sagittal":
            raise Declined(
                "A sagittal view has no automatic measurement; place crown-rump calipers in review."
            )
        if view == "other":
            raise Declined("The view was given as 'other', which has nothing to measure.")
        if self.model:
            placement = _from_mask(self.model, scan, panel, view)
            checks.check_placement(placement, view, reading, max_misfit=checks.MAX_TRAINED_MISFIT)
            return placement
        if view == "head" and not self.any_head_plane:
            checks.check_head_plane(reading)
        placement = locate(reading, view)
        checks.check_placement(placement, view, reading)
        return placement


def _from_mask(model: Model, scan: Scan, panel: Panel, view: str) -> Placement:
    part = model.segment_panel(scan, panel)
    if view == "femur":
        return Placement(transform(fit_bone_to_mask(part.lattice), part.to_panel), doubt=0)
    rows, columns = part.lattice.shape
    fit = usable(fit_outline(part.lattice, (0, 0, columns - 1, rows - 1)))
    return Placement(fit.ellipse.moved(part.to_panel).axis_ends(), doubt=0, misfit=fit.misfit)


class _Loop:
    """One panel through its frames: how often each outcome came, and its best record."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str | None, str]] = Counter()
        self._best: dict[tuple[str | None, str], Record] = {}
        self._digest = hashlib.sha256()

    def add(self, record: Record, grey: np.ndarray) -> None:
        self._digest.update(grey[::7].tobytes())
        outcome = record.view, "blank" if record.reason == checks.NO_ULTRASOUND else record.status
        self._counts[outcome] += 1
        self._best[outcome] = min(
            self._best.get(outcome, record), record, key=lambda each: each.relative_half_width
        )

    def best(self) -> Record:
        """The surest frame of the view that was measured most often."""
        rank = {"measured": 2, "declined": 1, "blank": 0}
        outcome = max(self._counts, key=lambda outcome: (rank[outcome[1]], self._counts[outcome]))
        record = replace(self._best[outcome], digest=self._digest.hexdigest()[:20])
        pictures = self._counts.total() - self._counts["other", "blank"]
        if record.measurements and self._counts[outcome] < min(
            MIN_FRAMES, MIN_FRAME_SHARE * pictures
        ):
            reason = (
                f"Too few frames show a standard {record.view} plane; export that frame as a still."
            )
            return replace(record, status="declined", reason=reason, measurements={})
        return record
