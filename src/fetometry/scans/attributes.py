"""DICOM attributes as plain values. One that is missing, empty or of another kind gives nothing."""

import math
from datetime import date
from typing import Any

from pydicom import Dataset, Sequence
from pydicom.multival import MultiValue

from fetometry.scans.damage import errors_as_damage
from fetometry.tables.dates import REAL_YEARS


def _value(dataset: Dataset, keyword: str) -> Any:
    # pydicom parses an element only when it is first asked for.
    with errors_as_damage():
        return dataset.get(keyword)


def text(dataset: Dataset, keyword: str) -> str:
    value = _value(dataset, keyword)
    values = value if isinstance(value, MultiValue) else [value]
    return "\\".join(str(each).strip() for each in values if each is not None)


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    value = _value(dataset, keyword)
    values = list(value) if isinstance(value, MultiValue | list) else [value]
    are_finite = all(isinstance(each, int | float) and math.isfinite(each) for each in values)
    return [float(each) for each in values] if are_finite else []


def number(dataset: Dataset, keyword: str) -> float | None:
    """The first, where there are several."""
    return next(iter(numbers(dataset, keyword)), None)


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    value = _value(dataset, keyword)
    return list(value) if isinstance(value, Sequence) else []


def iso_date(dataset: Dataset, keyword: str, years: range = REAL_YEARS) -> str | None:
    try:
        # Old files part a date with full stops.
        day = date.fromisoformat(text(dataset, keyword).replace(".", ""))
    except ValueError:
        return None
    return day.isoformat() if day.year in years else None


def functional_groups(dataset: Dataset, keyword: str) -> list[Dataset]:
    """An enhanced image's items of this sequence: the shared one, or else each frame's."""
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        if found := [item for group in items(dataset, groups) for item in items(group, keyword)]:
            return found
    return []
