"""DICOM attributes as plain values. One that is missing, empty or of another kind gives nothing."""

import math
from datetime import date

from pydicom import Dataset, Sequence
from pydicom.multival import MultiValue


def text(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    values = value if isinstance(value, MultiValue) else [value]
    return "\\".join(str(each).strip() for each in values if each is not None)


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    value = dataset.get(keyword)
    values = list(value) if isinstance(value, MultiValue | list) else [value]
    are_finite = all(isinstance(each, int | float) and math.isfinite(each) for each in values)
    return [float(each) for each in values] if are_finite else []


def number(dataset: Dataset, keyword: str) -> float | None:
    """The first, where there are several."""
    return next(iter(numbers(dataset, keyword)), None)


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    value = dataset.get(keyword)
    return list(value) if isinstance(value, Sequence) else []


def iso_date(dataset: Dataset, keyword: str) -> str | None:
    try:
        # Old files part a date with full stops.
        return date.fromisoformat(text(dataset, keyword).replace(".", "")).isoformat()
    except ValueError:
        return None
