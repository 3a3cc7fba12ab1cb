"""The flags on a fetus, each with its sentence, and what may be said about the dates."""

from collections.abc import Iterator
from statistics import NormalDist

from fetometry.biometry.measurements import Origin
from fetometry.exams.consensus import Size
from fetometry.exams.dating import LATE_SCAN_DAYS
from fetometry.exams.exam import WEIGHT, Exam, Fetus, Finding, Flag, Rank
from fetometry.exams.notes import Why
from fetometry.exams.proportions import COMPARED, misfit
from fetometry.exams.sizes import usable_values
from fetometry.formulas.age import (
    bpd_outer_to_outer,
    redating_threshold_days,
)
from fetometry.formulas.charts import SIZE_CHARTS
from fetometry.formulas.ranges import weeks_and_days

# The Society for Maternal-Fetal Medicine and the Delphi consensus both judge size by these two.
_JUDGED = {WEIGHT: "Estimated weight", "AC": "AC"}
_LINES = (
    (Flag.BELOW_3RD, 3, "under the 3rd"),
    (Flag.BELOW_10TH, 10, "under the 10th"),
    (Flag.ABOVE_90TH, 90, "over the 90th"),
)
# The Delphi consensus's two quartiles. Over a shorter time, the error is as large as the growth.
SLOWING_CENTILES = 50
MIN_DAYS_APART = 14
# One normal fetus in a thousand has HC, AC and FL that fit each other worse than this.
MAX_MISFIT = 3.7
_DOUBTS = Why.NO_MAJORITY, Why.NOT_ONE_FETUS, Why.FEMUR_IN_DOUBT


def findings_of(exam: Exam, fetus: Fetus) -> tuple[Finding, ...]:
    found = [*_on_size(fetus), *_on_growth(fetus)]
    doubts = [note.sentence for note in fetus.notes if note.code in _DOUBTS]
    if fetus.ages:
        doubts += [*_out_of_proportion(exam, fetus), *_several_fetuses(fetus)]
    doubts += _against_the_sonographer(exam, fetus)
    found += [Finding(Flag.CHECK_MEASUREMENT, sentence) for sentence in doubts]
    found += [Finding(Flag.MULTIPLE, n.sentence) for n in fetus.notes if n.code == Why.MULTIPLE]
    return tuple(sorted(found, key=lambda finding: finding.flag.urgency))


def centile_text(centile: float) -> str:
    if centile < 1:
        return "<1"
    if centile > 99:
        return ">99"
    # A decimal matters only near the lines that clinicians act on.
    return f"{centile:.0f}" if 12 < centile < 88 else f"{centile:.1f}"


def _on_size(fetus: Fetus) -> Iterator[Finding]:
    for name, title in _JUDGED.items():
        rank = fetus.ranks.get(name)
        beyond = [line for line in _LINES if rank and _is_beyond(rank, line[1])]
        if not (rank and beyond):
            continue
        flag, line, words = beyond[0]
        sentence = f"{title} is {words} centile for the dates."
        interval = (
            fetus.weight.interval_g
            if name == WEIGHT and fetus.weight
            else fetus.sizes[name].interval_mm
        )
        at_line = rank.chart.value(NormalDist().inv_cdf(line / 100), age_days=rank.age_days)
        if interval and interval[0] < at_line < interval[1]:
            sentence += " Its 95% interval straddles that line."
        yield Finding(flag, sentence)


def _is_beyond(rank: Rank, line: int) -> bool:
    return rank.centile < line if line < 50 else rank.centile > line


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


def _out_of_proportion(exam: Exam, fetus: Fetus) -> Iterator[str]:
    values = {name: mm for name, mm in usable_values(fetus.sizes).items() if name in COMPARED}
    # Beyond the charts every size is far from the nearest age that they cover.
    is_covered = fetus.age is not None and SIZE_CHARTS[exam.chart_set]["HC"].covers(fetus.age.days)
    if len(values) < 2 or misfit(values, exam.chart_set if is_covered else None) <= MAX_MISFIT:
        return

    def misfit_without(left_out: str) -> float:
        return misfit({name: mm for name, mm in values.items() if name != left_out}, exam.chart_set)

    odd = min(values, key=misfit_without)
    others = " and ".join(name for name in values if name != odd)
    yield f"{odd} is far out of proportion to {others}; check its plane, calipers and scale."


def _several_fetuses(fetus: Fetus) -> Iterator[str]:
    """A femur's outliers say nothing, as they are usually other bones."""
    strays = [len(fetus.sizes[name].disagreeing) for name in ("HC", "AC") if name in fetus.sizes]
    if sum(strays) > 1 and (all(strays) or max(strays) > 2):
        yield "Several images fit another size of fetus; check that all are of this patient."


def _against_the_sonographer(exam: Exam, fetus: Fetus) -> Iterator[str]:
    for name, theirs in exam.visit.sonographer_mm.items():
        size = fetus.sizes.get(name)
        if size and size.value_mm and differs_from(size, theirs):
            yield (
                f"The sonographer's {name}, {theirs:.1f} mm, lies outside the interval "
                f"round the {size.value_mm:.1f} mm measured here."
            )


def differs_from(size: Size, sonographer_mm: float) -> bool:
    """Whether it is beyond our interval; for BPD, by both conventions, as a report names neither."""
    if size.origin != Origin.AUTOMATIC or size.interval_mm is None:
        return False
    low, high = size.interval_mm
    readings = [sonographer_mm]
    if size.name == "BPD":
        readings.append(bpd_outer_to_outer(sonographer_mm))
    return not any(low <= reading <= high for reading in readings)


def redating_advice(exam: Exam, fetus: Fetus) -> str | None:
    """Only a pregnancy's first scan may question its dates, and only a last period. Growth comes first."""
    dating = exam.dating
    by_dates = exam.age_by_dates_days
    if fetus.age is None or by_dates is None or dating is None:
        return None
    if not dating.is_by_period or dating.visit != exam.visit.number:
        return None
    gap = round(fetus.age.days) - by_dates
    limit = redating_threshold_days(by_dates)
    if abs(gap) <= limit:
        return None
    size, side = ("large", "ahead of") if gap > 0 else ("small", "behind")
    difference = (
        f"its size is {abs(gap)} days {side} the last period, over ACOG's {limit}-day threshold"
    )
    if by_dates >= LATE_SCAN_DAYS:
        return (
            f"The fetus may be {size}: {difference}. The dates may also be wrong, but a scan this "
            "late cannot tell. They have not been changed."
        )
    return (
        f"The fetus may be {size} if the last period is certain: {difference}. "
        "Otherwise consider re-dating. The dates have not been changed."
    )
