"""What an exam's report explains. Programs compare the codes; the sentences may be reworded."""

from collections.abc import Callable
from typing import NamedTuple

from fetometry.formulas.ranges import OutOfRangeError
from fetometry.reasons import Worded

_NO_AGE = " No age or weight is given."


class Why(Worded):
    """Why a value is missing or in doubt."""

    NOT_OBSTETRIC = (
        "not-obstetric",
        "The header names another body part or procedure, and no pregnancy." + _NO_AGE,
    )
    MULTIPLE = (
        "multiple",
        "This pregnancy is recorded as twins or more, and nothing here is assigned to a fetus."
        + _NO_AGE,
    )
    UNASSIGNED_IMAGES = (
        "unassigned-images",
        "Images count for no fetus until a reviewer or a table says whose they are ({count} here).",
    )
    VALUES_OF_NO_FETUS = (
        "values-of-no-fetus",
        "The scanner's report has values that name no fetus, and they are not used.",
    )
    VALUES_OF_SEVERAL = (
        "values-of-several",
        "The number of fetuses is set to one, so the scanner's values for several are not used.",
    )
    LETTERED_HERE = (
        "lettered-here",
        "The scanner's names for the fetuses are no letters or numbers, so these letters are "
        "arbitrary; match them by the sonographer's sizes.",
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
        "FL is far from what the head predicts, and may be another bone; "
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
    SONOGRAPHERS_SIZES = (
        "sonographers-sizes",
        "No image gave {measures}, so age, weight and centiles use the sonographer's.",
    )
    REPORT_NOT_UNDERSTOOD = (
        "report-not-understood",
        "Some of the scanner's own report is not used: {problem}.",
    )
    ITEMS_NOT_UNDERSTOOD = (
        "items-not-understood",
        "The scanner's own report has items that were not understood, and are not shown here "
        "({count} in all).",
    )
    BEYOND_THE_CENTILES = (
        "beyond-the-centiles",
        "The chart's own centiles do not reach this {measures}, so the centile and z are extrapolated.",
    )
    SITE_ADJUSTED = (
        "site-adjusted",
        "Automatic values and intervals are adjusted to a department's own measuring ({site}), "
        "so they differ a little from their calipers.",
    )
    NO_SCAN_DATE = "no-scan-date", "The day of the scan is unknown, so there are no centiles."
    FUTURE_SCAN_DATE = (
        "future-scan-date",
        "The scan date, {day}, is in the future, as another calendar would give, so it is not used.",
    )
    NO_DATES = (
        "no-dates",
        "No due date, last period or early scan is known, so there are no centiles.",
    )
    DATED_HERE = (
        "dated-here",
        "This scan dates the pregnancy, so it has no centiles; later visits do.",
    )
    IMPOSSIBLE_DATES = (
        "impossible-dates",
        "The {source} would put a scan at day {days} of the pregnancy, so it is not used.",
    )
    DATES_OUT_OF_STEP = (
        "dates-out-of-step",
        "The scanner's age by the last period does not fit the study's date, as when an anonymiser "
        "moves only that date, so the {source} is not used.",
    )
    DATES_SHIFTED = (
        "dates-shifted",
        "The dates in these files were moved, and nothing shows that the {source} moved with them, "
        "so it is not used. It would be, if it and the day of the scan were both supplied.",
    )
    RIVAL_DATES = (
        "rival-dates",
        "The scanner's due date, {due}, is {days} days from that by the {source}, {other}. "
        "The scanner's is used, and a fetus that is small by either is flagged.",
    )
    DATES_DISAGREE = (
        "dates-disagree",
        "The {used} that is used is {days} days from another {other} of this pregnancy.",
    )
    PERIOD_NOT_USED = (
        "period-not-used",
        "The last period, {period}, is {days} days from the scan that dates the pregnancy, and is "
        "not used. If it is certain, the fetus was already {side} then.",
    )
    OTHER_NAME = (
        "other-name",
        "An exam under this patient ID has a plainly different name, and no birth date shows them "
        "to be one woman, so it is not linked.",
    )
    OTHER_BIRTH_DATE = (
        "other-birth-date",
        "An exam under this patient ID has another birth date, so it is not linked.",
    )
    UNCLEAR_PATIENT = (
        "unclear-patient",
        "Two women have this patient ID, and an exam that could be of either is linked to neither.",
    )
    ROW_FITS_TWO_WOMEN = (
        "row-fits-two-women",
        "Dates were given for this patient ID, which two women have, so they are not used.",
    )
    TOO_MANY_VISITS = (
        "too-many-visits",
        "So many exams share this patient ID that they cannot be one woman's, so none is linked.",
    )


class Note(NamedTuple):
    code: Why
    sentence: str

    @classmethod
    def of(cls, why: Why, **details: object) -> Note:
        return cls(why, why.sentence(**details))


class Notes(list[Note]):
    def add(self, why: Why, **details: object) -> None:
        note = Note.of(why, **details)
        if note not in self:
            self.append(note)

    def attempt[Result](self, formula: Callable[[], Result]) -> Result | None:
        """The formula's result or, outside its range, None and a note."""
        try:
            return formula()
        except OutOfRangeError as error:
            self.add(Why.OUT_OF_RANGE, message=str(error))
            return None
