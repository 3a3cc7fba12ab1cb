"""The flags on a fetus's size and growth, each with its sentence."""

from collections.abc import Iterator

from fetometry.exams.exam import Exam, Fetus, Finding, Flag, Rank
from fetometry.exams.ranking import ranks_at_charts_end
from fetometry.formulas.charts import WEIGHT, z_of_centile
from fetometry.formulas.ranges import weeks_and_days

# The Society for Maternal-Fetal Medicine and the Delphi consensus both judge size by these two.
_JUDGED = {WEIGHT: "Estimated weight", "AC": "AC"}
MAX_SD = 3
_CENTILE_LINES = (
    (Flag.BELOW_3RD, z_of_centile(3), "under the 3rd centile"),
    (Flag.BELOW_10TH, z_of_centile(10), "under the 10th centile"),
    (Flag.ABOVE_90TH, z_of_centile(90), "over the 90th centile"),
)
# For each measure, the first line that it is beyond raises its flag.
_LINES = {
    WEIGHT: _CENTILE_LINES,
    "AC": _CENTILE_LINES,
    "HC": (
        (Flag.SMALL_HEAD, -MAX_SD, f"over {MAX_SD} SD small"),
        (Flag.LARGE_HEAD, MAX_SD, f"over {MAX_SD} SD large"),
    ),
    "FL": ((Flag.SHORT_FEMUR, -MAX_SD, f"over {MAX_SD} SD short"),),
}
# The Delphi consensus's two quartiles. Over a shorter time, the error is as large as the growth.
SLOWING_CENTILES = 50
MIN_DAYS_APART = 21
# Guidelines act at 20% or at 25%.
DISCORDANT_PERCENT = 20


def findings_on_size(exam: Exam, fetus: Fetus) -> list[Finding]:
    """By the dates in force and, where the fetus is small by them, by a rival's."""
    if not (fetus.is_ranked and exam.dating and exam.age_by_dates_days):
        return []
    found = list(_beyond_lines(exam, fetus, fetus.ranks, exam.age_by_dates_days, "the dates"))
    if exam.dating.rival and (rival_days := exam.age_by_rival_days):
        dates = f"{weeks_and_days(rival_days)}, the age by the {exam.dating.rival.source}"
        raised = {(each.flag, each.measure) for each in found}
        raised |= {(Flag.BELOW_10TH, name) for flag, name in raised if flag == Flag.BELOW_3RD}
        for each in _beyond_lines(exam, fetus, fetus.rival_ranks, rival_days, dates):
            if each.flag.is_on_smallness and (each.flag, each.measure) not in raised:
                found.append(each)
    return [*found, *_on_growth(fetus)]


def findings_on_discordance(exam: Exam) -> Iterator[Finding]:
    percent = exam.discordance_percent
    if percent is not None and percent >= DISCORDANT_PERCENT:
        yield Finding(Flag.DISCORDANT, f"The weights differ by {percent:.1f}% of the larger.")


def centile_text(centile: float) -> str:
    # To the table's one decimal first, so that text made from a table's value is the same.
    centile = round(centile, 1)
    if centile < 1:
        return "<1"
    if centile > 99:
        return ">99"
    # A decimal matters only near the lines that clinicians act on.
    return f"{centile:.0f}" if 12 < centile < 88 else f"{centile:.1f}"


def _beyond_lines(
    exam: Exam, fetus: Fetus, ranks: dict[str, Rank], age_days: int, dates: str
) -> Iterator[Finding]:
    at_end = ranks_at_charts_end(age_days, fetus, exam.chart_set)
    for name, lines in _LINES.items():
        rank = ranks.get(name) or at_end.get(name)
        beyond = [line for line in lines if rank and rank.z / line[1] > 1]
        if not (rank and beyond):
            continue
        flag, z, words = beyond[0]
        opening = f"{_JUDGED.get(name, name)} is {words}"
        if name in ranks:
            yield Finding(flag, f"{opening} for {dates}.{_straddling(fetus, name, rank, z)}", name)
        elif flag.is_on_smallness:
            end = weeks_and_days(rank.age_days)
            yield Finding(flag, f"{opening} even for {end}, where its chart ends.", name)


def _straddling(fetus: Fetus, name: str, rank: Rank, line_z: float) -> str:
    weight = fetus.weight if name == WEIGHT else None
    interval = weight.interval_g if weight else fetus.sizes[name].interval_mm
    at_line = rank.chart.value(line_z, age_days=rank.age_days)
    straddles = interval and interval[0] < at_line < interval[1]
    return " Its 95% interval straddles that line." if straddles else ""


def _on_growth(fetus: Fetus) -> Iterator[Finding]:
    for name, title in _JUDGED.items():
        if name not in fetus.ranks:
            continue
        now = fetus.ranks[name]
        before = [ranks[name] for ranks in fetus.earlier if name in ranks]
        comparable = [rank for rank in before if now.age_days - rank.age_days >= MIN_DAYS_APART]
        highest = max(comparable, key=lambda rank: rank.z, default=None)
        if highest and highest.centile - now.centile >= SLOWING_CENTILES:
            yield Finding(
                Flag.SLOWING,
                f"{title} has fallen from centile {centile_text(highest.centile)} at "
                f"{weeks_and_days(highest.age_days)} to {centile_text(now.centile)}.",
            )
