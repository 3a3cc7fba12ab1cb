"""The result for one image, one panel of a split screen, or one plane of a cine loop."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from os.path import basename
from typing import Any

from fetometry.anatomy.calipers import Calipers, Points
from fetometry.anatomy.catalogue import MEASURES, STRUCTURES
from fetometry.anatomy.views import View
from fetometry.biometry.measurements import Measurement, Origin
from fetometry.reasons import Reason
from fetometry.scans.scan import NO_SCALE, Header, Scale


class Status(StrEnum):
    MEASURED = "measured"
    DECLINED = "declined"
    FAILED = "failed"


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Record:
    """`aspect` is a pixel's height over its width, and `digest` identifies the panel's pixels.

    `network` is the ID of the weights that judged it. A reviewer's decision sets `review`, and
    moves the program's own values to `automatic`. `site` is the ID of the site file that adjusted
    the values, and `echo_box` the (left, top, right, bottom) of the echoes in the frame.

    Where a panel gives several records, `planes` are the views that the network gave them, in
    order, and `plane` is this record's. A reviewer changes neither.
    """

    file: str | None = None
    frame: int = 0
    panel: int = 0
    status: Status = Status.FAILED
    reason: str | None = None
    reason_code: Reason | None = None
    view: View | None = None
    model: str = "bundled"
    network: str | None = None
    scale: Scale = NO_SCALE
    measurements: dict[str, Measurement] = field(default_factory=dict)
    aspect: float = 1.0
    digest: str | None = None
    header: Header = field(default_factory=Header)
    image_code: str | None = None
    exam_code: str | None = None
    review: Verdict | None = None
    automatic: dict[str, Measurement] | None = None
    site: str | None = None
    echo_box: tuple[int, ...] | None = None
    plane: View | None = None
    planes: tuple[View, ...] = ()

    @property
    def picture(self) -> tuple[str | None, int, str]:
        """What its copies share: the panel's pixels, and the SOP Instance UID or the file's name."""
        return self.digest, self.panel, self.header.instance_uid or basename(self.file or "")

    @property
    def is_first_of_panel(self) -> bool:
        return self.plane is None or self.plane == self.planes[0]

    @property
    def points(self) -> dict[str, Points]:
        """By structure, the caliper ends that its values come from."""
        points: dict[str, Points] = {}
        for name, measurement in self.measurements.items():
            points.setdefault(MEASURES[name].structure.name, measurement.points)
        return points

    @property
    def calipers(self) -> dict[str, Calipers]:
        """The same, as shapes."""
        return {
            name: STRUCTURES[name].shape.from_points(points) for name, points in self.points.items()
        }

    @property
    def relative_half_width(self) -> float:
        """Of the first value's interval, and 0 where there is none."""
        first = next(iter(self.measurements.values()), None)
        return (first and first.relative_half_width) or 0.0

    @property
    def shows_ultrasound(self) -> bool:
        return self.status != Status.FAILED and self.reason_code != Reason.NO_ULTRASOUND

    def origin_of(self, name: str) -> Origin:
        """Who placed the calipers of this measure. Those of the network alone have an interval."""
        is_by_hand = self.automatic is not None and self.measurements[name].low is None
        return Origin.REVIEWER if is_by_hand else Origin.AUTOMATIC

    def declined(self, reason: Reason, **details: object) -> Record:
        return replace(
            self,
            status=Status.DECLINED,
            reason=reason.sentence(**details),
            reason_code=reason,
            measurements={},
        )

    def to_json(self) -> dict[str, Any]:
        """What `--format jsonl` prints."""
        return vars(self) | {
            "status": str(self.status),
            "reason_code": self.reason_code and str(self.reason_code),
            "view": self.view and str(self.view),
            "plane": self.plane and str(self.plane),
            "planes": list(map(str, self.planes)),
            "review": self.review and str(self.review),
            "scale": dict(vars(self.scale)),
            "header": dict(vars(self.header)),
            "measurements": _as_json(self.measurements),
            "automatic": None if self.automatic is None else _as_json(self.automatic),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Record:
        automatic = stored["automatic"]
        typed: dict[str, Any] = {
            "status": Status(stored["status"]),
            "reason_code": stored["reason_code"] and Reason(stored["reason_code"]),
            "view": stored["view"] and View(stored["view"]),
            "plane": View(stored["plane"]) if stored.get("plane") else None,
            "planes": tuple(map(View, stored.get("planes", ()))),
            "review": stored["review"] and Verdict(stored["review"]),
            "scale": Scale.from_json(stored["scale"]),
            "header": Header(**stored["header"]),
            "measurements": _from_json(stored["measurements"]),
            "automatic": None if automatic is None else _from_json(automatic),
            "echo_box": tuple(stored["echo_box"]) if stored.get("echo_box") else None,
        }
        return cls(**stored | typed)


def _as_json(measurements: dict[str, Measurement]) -> dict[str, Any]:
    return {name: dict(vars(measurement)) for name, measurement in measurements.items()}


def _from_json(stored: dict[str, Any]) -> dict[str, Measurement]:
    return {name: Measurement.from_json(measurement) for name, measurement in stored.items()}
