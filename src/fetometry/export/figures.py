"""Each value's text, so that the index, the reports and the review page round alike."""

from typing import NamedTuple

from fetometry.biometry.measurements import Origin
from fetometry.exams.consensus import Size
from fetometry.exams.exam import JUDGED, Fetus, Flag
from fetometry.exams.flags import centile_text
from fetometry.formulas.age import Age
from fetometry.formulas.charts import WEIGHT
from fetometry.formulas.ranges import weeks_and_days

NOT_ASSESSED = "not assessed"
TREND_VISITS = 3
FLAG_TITLES = {
    Flag.BELOW_3RD: "Under the 3rd centile",
    Flag.DISCORDANT: "Discordant weights",
    Flag.SLOWING: "Growth slowing",
    Flag.SMALL_HEAD: "Small head",
    Flag.LARGE_HEAD: "Large head",
    Flag.SHORT_FEMUR: "Short femur",
    Flag.BELOW_10TH: "Under the 10th centile",
    Flag.ABOVE_90TH: "Over the 90th centile",
    Flag.CHECK_MEASUREMENT: "Check measurement",
    Flag.MULTIPLE: "Twins or more",
}


class Trend(NamedTuple):
    """A measure's centiles at the last few visits, and the ages at those."""

    measure: str
    centiles: list[str]
    ages: list[str]


def millimetres(value_mm: float) -> str:
    return f"{value_mm:.1f} mm"


def grams(weight_g: float) -> str:
    return f"{round(weight_g)} g"


def age_with_spread(age: Age) -> str:
    return f"{weeks_and_days(age.days)} ± {age.spread_days:.0f} days"


def flags_shown(flags: list[Flag]) -> list[Flag]:
    """Return them without the 10th centile where the 3rd says more."""
    return [each for each in flags if each != Flag.BELOW_10TH or Flag.BELOW_3RD not in flags]


def basis(size: Size) -> str:
    """Return where the value comes from."""
    if size.origin == Origin.SCANNER:
        return "The sonographer's"
    if size.origin == Origin.USER:
        return "Supplied by the user"
    if not size.used:
        return "No majority"
    images = f"Median of {len(size.used)}" if len(size.used) > 1 else "1 image"
    return f"{images}, reviewed" if size.reviewed else images


def assessment(fetus: Fetus) -> str:
    """Return what its lack of a flag on size means, or nothing if it has one."""
    if any(flag.is_on_size for flag in fetus.flags):
        return ""
    if not fetus.assessed:
        return NOT_ASSESSED.capitalize()
    if unjudged := [name for name in JUDGED if name not in fetus.assessed]:
        return f"{', '.join(unjudged)} {NOT_ASSESSED}; no flag on {', '.join(fetus.assessed)}"
    return "No flag on size" if fetus.flags else "No flags"


def trend(fetus: Fetus) -> Trend | None:
    """Return the weight's, or else the abdomen's. It needs this visit and an earlier one."""
    for name in (WEIGHT, "AC"):
        ranks = [each[name] for each in (*fetus.earlier, fetus.ranks) if name in each]
        if name in fetus.ranks and len(ranks) > 1:
            latest = ranks[-TREND_VISITS:]
            centiles = [centile_text(rank.centile) for rank in latest]
            return Trend(name, centiles, [weeks_and_days(rank.age_days) for rank in latest])
    return None
