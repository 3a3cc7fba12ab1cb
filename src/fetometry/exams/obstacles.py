"""What stops a fetus from having an age or a weight."""

from fetometry.exams.ages import DATING_MEASURES
from fetometry.exams.notes import Note, Why
from fetometry.exams.sizes import Sizes, usable_values
from fetometry.exams.visit import Visit
from fetometry.formulas.age import ages_implied_by
from fetometry.formulas.ranges import weeks_and_days

# Severe growth restriction leaves the abdomen about 15% behind the head in age.
MAX_AGE_RATIO = 1.25


def obstacle(visit: Visit, sizes: Sizes) -> Note | None:
    if not visit.is_obstetric:
        return Note.of(Why.NOT_OBSTETRIC)
    split = [name for name in DATING_MEASURES if name in sizes and sizes[name].value_mm is None]
    if split:
        return Note.of(Why.NO_MAJORITY, measures=" and ".join(split))
    values = usable_values(sizes)
    if not values:
        return Note.of(Why.NOTHING_MEASURED)
    # The head has its own test of the femur, which a reviewer can overrule.
    ages = ages_implied_by(values, ("HC", "AC", "CRL") if "HC" in values else ("AC", "FL", "CRL"))
    if ages and max(ages.values()) > MAX_AGE_RATIO * min(ages.values()):
        implied = ", ".join(f"{name} {weeks_and_days(days)}" for name, days in ages.items())
        return Note.of(Why.NOT_ONE_FETUS, implied=implied)
    return None
