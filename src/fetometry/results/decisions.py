"""What reviewers decided. It is kept apart from the records, so measuring again cannot undo it."""

from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np

from fetometry.biometry.calipers import check_possible, measurements_from
from fetometry.biometry.record import MEASURES, VIEWS, Declined, Points, Record, as_points
from fetometry.errors import FetometryError
from fetometry.results.folder import locked
from fetometry.results.journal import append_to_journal, read_journal
from fetometry.scans.scan import NO_SCALE, Scale

RULER = "reviewer-ruler"


@dataclass(frozen=True)
class Decision:
    """The whole of what the reviewer saw, so that a later model cannot change what was signed.

    `half_widths` are the relative intervals of calipers that were accepted unmoved.
    """

    verdict: Literal["accepted", "corrected", "rejected"]
    view: str
    frame: int = 0
    points: Points = ()
    scale: Scale = NO_SCALE
    half_widths: dict[str, float] | None = None

    @classmethod
    def on(
        cls,
        record: Record,
        *,
        reject: bool,
        view: str,
        frame: int,
        points: Points,
        ruler_mm_per_px: float | None,
    ) -> "Decision":
        """Judge `record`. It counts as corrected where the view, frame, calipers or scale differ."""
        needed = 4 if view in ("head", "abdomen") else 2
        if view not in VIEWS or (
            points and (view not in MEASURES or np.shape(points) != (needed, 2))
        ):
            raise FetometryError("These calipers do not suit the view; place them again.")
        scale = record.scale
        if ruler_mm_per_px is not None:
            across = Scale.square(ruler_mm_per_px, RULER)
            scale = replace(across, mm_per_px=(ruler_mm_per_px, ruler_mm_per_px * record.aspect))
        unmoved = (view, frame, points) == (record.view, record.frame, record.calipers)
        half_widths = {
            name: m.high / m.value - 1
            for name, m in record.measurements.items()
            if unmoved and m.high is not None
        }
        verdict: Literal["accepted", "corrected"] = (
            "accepted" if unmoved and scale == record.scale else "corrected"
        )
        decision = cls(
            "rejected" if reject else verdict, view, frame, points, scale, half_widths or None
        )
        measurements = decision.apply(record).measurements
        if not np.isfinite(points).all() or any(m.value == 0 for m in measurements.values()):
            raise FetometryError("The calipers have no length; drag them apart.")
        try:
            check_possible(measurements)
        except Declined as impossible:
            raise FetometryError(str(impossible)) from None
        return decision

    def apply(self, record: Record) -> Record:
        scale = (
            self.scale
            if self.scale.source == RULER or (self.scale.mm_per_px and not record.scale.mm_per_px)
            else record.scale
        )
        reviewed = replace(
            record,
            view=self.view,
            frame=self.frame,
            scale=scale,
            review=self.verdict,
            automatic=record.measurements,
        )
        if self.verdict == "rejected":
            return replace(
                reviewed, status="declined", reason="Rejected in review.", measurements={}
            )
        if not self.points:
            agreed = self.verdict == "accepted" and record.reason
            return replace(
                reviewed,
                status="declined",
                reason=agreed or "Reviewed: nothing to measure.",
                measurements={},
            )
        if (self.points, scale) == (record.calipers, record.scale) and self.half_widths:
            return reviewed
        measurements = measurements_from(
            self.view,
            np.array(self.points),
            scale=scale,
            aspect=record.aspect,
            half_widths=self.half_widths,
        )
        return replace(reviewed, status="measured", reason=None, measurements=measurements)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Decision":
        nested: dict[str, Any] = {
            "points": as_points(stored["points"]),
            "scale": Scale.from_json(stored["scale"]),
        }
        return cls(**stored | nested)


class Decisions:
    """`decisions.jsonl`, in which the last line on a picture counts and earlier ones are its history.

    A picture is known by its file's name, panel and pixels: a decision follows an archive that
    moves, and never applies to a file whose content has changed.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / "decisions.jsonl"
        self._latest = {
            (line["name"], line["panel"], line["digest"]): line["decision"]
            and Decision.from_json(line["decision"])
            for line, _, _ in read_journal(self._path)
            if line
        }

    def get(self, record: Record) -> Decision | None:
        return self._latest.get(_key(record))

    def applied(self, record: Record) -> Record:
        decision = self.get(record) if self._latest else None
        return decision.apply(record) if decision else record

    def save(self, record: Record, decision: Decision | None) -> None:
        """None withdraws the decision. It is on the disk when this returns."""
        line = dict(zip(("name", "panel", "digest"), _key(record), strict=True)) | {
            "file": record.file,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "decision": decision and asdict(decision),
            "automatic": record.to_json()["measurements"],
        }
        with locked(self._path.parent, "decisions"):
            append_to_journal(self._path, [line], durable=True)
        self._latest[_key(record)] = decision


def _key(record: Record) -> tuple[str, int, str | None]:
    return Path(record.file or "").name, record.panel, record.digest
