"""What a first scan may say about a last period."""

from fetometry.exams.dating import LATE_SCAN_DAYS
from fetometry.exams.exam import Exam, Fetus
from fetometry.formulas.age import redating_threshold_days


def redating_advice(exam: Exam, fetus: Fetus) -> str | None:
    """Only a pregnancy's first scan may question its dates, and only a last period. Growth comes first."""
    dating = exam.dating
    by_dates = exam.age_by_dates_days
    if fetus.age is None or by_dates is None or dating is None:
        return None
    if not dating.is_by_period or dating.visit != exam.visit.number:
        return None
    # The smaller twin says nothing about the dates.
    if fetus.label != exam.visit.dating_fetus.label:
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
