"""What an exam's report explains. Programs compare the codes; the sentences may be reworded."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from fetometry.obstetrics.ranges import OutOfRangeError
from fetometry.reasons import Worded

Result = TypeVar("Result")
_NO_AGE = " No age or weight is given."


class Why(Worded):
    """Why a value is missing or in doubt."""

    MULTIPLE = (
        "multiple",
        "The header mentions twins or more, and the images cannot be assigned to a fetus."
        + _NO_AGE,
    )
    NO_MAJORITY = (
        "no-majority",
        "The images of {measures} disagree, with no majority; review them." + _NO_AGE,
    )
    NOTHING_MEASURED = "nothing-measured", "Nothing was measured in millimetres." + _NO_AGE
    NOT_ONE_FETUS = (
        "not-one-fetus",
        "The measures cannot belong to one fetus ({implied}); check the scales and the images."
        + _NO_AGE,
    )
    FEMUR_IN_DOUBT = (
        "femur-in-doubt",
        "FL is over 2 SD from what the head predicts, and may be another bone; "
        "it stays out of age and weight until reviewed.",
    )
    UNSCALED_IMAGES = (
        "unscaled-images",
        "Images with no scale count toward nothing, and are shown in pixels ({count} here).",
    )
    CRL_TOO_LONG = "crl-too-long", "Dating by CRL stops at {limit} mm, so it gives no value."
    OUT_OF_RANGE = "out-of-range", "{message}"
    WEIGHT_NEEDS_SIZES = "weight-needs-sizes", "Weight needs both AC and FL."
    WEIGHT_OUT_OF_RANGE = (
        "weight-out-of-range",
        "The sizes are outside the range of Hadlock's formulas, so no weight is given.",
    )
    WEIGHT_CHART_NEEDS_HEAD = (
        "weight-chart-needs-head",
        "The weight chart is paired with a formula that needs the head, so weight has no centile.",
    )
    HEADERS_DISAGREE = (
        "headers-disagree",
        "The headers disagree on the {label}, so theirs is not used.",
    )
    NO_SCAN_DATE = (
        "no-scan-date",
        "The scan date is unknown, so there is no due date or centile; give --scan-date.",
    )
    NO_DATES = (
        "no-dates",
        "Centiles need an age from outside the scan; give --lmp, --edd or --dates.",
    )
    IMPOSSIBLE_DATES = (
        "impossible-dates",
        "The {source} puts the scan at day {days} of the pregnancy; check the dates.",
    )


class Note(NamedTuple):
    code: Why
    sentence: str


class Notes(list[Note]):
    def add(self, why: Why, **details: object) -> None:
        note = Note(why, why.sentence(**details))
        if note not in self:
            self.append(note)

    def attempt(self, formula: Callable[[], Result]) -> Result | None:
        """The formula's result or, outside its range, None and a note."""
        try:
            return formula()
        except OutOfRangeError as error:
            self.add(Why.OUT_OF_RANGE, message=str(error))
            return None
