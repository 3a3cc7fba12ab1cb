"""Formulas give no value outside the range that they were fitted on."""

import math

from fetometry.anatomy.catalogue import MEASURES
from fetometry.errors import FetometryError


class OutOfRangeError(FetometryError):
    """An input or result lies outside a formula's range."""


def weeks_and_days(days: float) -> str:
    """The clinical notation, to the nearest day.

    >>> weeks_and_days(143)
    '20+3'
    """
    # To the table's one decimal first, so that text made from a table's value is the same.
    return "{}+{}".format(*divmod(round(round(days, 1)), 7))


def is_age_within(days: float, weeks: tuple[float, float]) -> bool:
    """To the nearest day, as ages are shown."""
    return round(7 * weeks[0]) <= round(days) <= round(7 * weeks[1])


def require_age_within(days: float, weeks: tuple[float, float], *, formula: str) -> None:
    if not (math.isfinite(days) and is_age_within(days, weeks)):
        first, last = (weeks_and_days(7 * end) for end in weeks)
        age = weeks_and_days(days) if math.isfinite(days) else "that age"
        raise OutOfRangeError(
            f"{formula} covers {first} to {last}, so it gives no value for {age}."
        )


def require_within(value: float, low: float, high: float, *, formula: str, unit: str) -> None:
    if not low <= value <= high:
        raise OutOfRangeError(
            f"{formula} covers {low:g} to {high:g} {unit}, so it gives no value for {value:.1f}."
        )


def given_sizes_cm(formula: str, **sizes_mm: float | None) -> dict[str, float]:
    """The sizes that are not None, in centimetres. Polynomials turn back beyond a fetus's size."""
    given = {name: size for name, size in sizes_mm.items() if size is not None}
    for name, size in given.items():
        low, high = MEASURES[name].possible_mm
        require_within(size, low, high, formula=formula, unit=f"mm of {name}")
    return {name: size / 10 for name, size in given.items()}
