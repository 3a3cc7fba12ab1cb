"""Each fetus's sizes and other values, from the numbers in a scanner's report."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from statistics import fmean

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.observations import MM_PER_UNIT, OBSERVATIONS, Vessel
from fetometry.scans.report_tree import Item

# Two values that the scanner chose or worked out differ by no more than this, if they are one fetus's.
SAME_SIZE = 0.1
SIZE_CONCEPTS = {measure.code[:2]: name for name, measure in MEASURES.items()}
_OBSERVATION_OF = {
    ((each.loinc, "LN"), each.vessel, each.side): name for name, each in OBSERVATIONS.items()
}
_SELECTION_STATUS = "121404", "DCM"
_DERIVATION = "121401", "DCM"


class _Standing(IntEnum):
    """Of a value's repeats, only those that stand highest count."""

    EXTREME = 0
    UNKNOWN_DERIVATION = 1
    TRY = 2
    ESTIMATED = 3
    CALCULATED = 4
    MEDIAN = 5
    MEAN = 6
    BEST = 7
    SELECTED = 8


_DERIVATIONS = {
    ("56851009", "SCT"): _Standing.EXTREME,  # Maximum
    ("255605001", "SCT"): _Standing.EXTREME,  # Minimum
    ("386136009", "SCT"): _Standing.EXTREME,  # Standard deviation
    ("258104002", "SCT"): _Standing.TRY,  # Measured
    ("414135002", "SCT"): _Standing.ESTIMATED,
    ("258090004", "SCT"): _Standing.CALCULATED,
    ("373099004", "SCT"): _Standing.MEDIAN,
    ("373098007", "SCT"): _Standing.MEAN,
    ("371912002", "SCT"): _Standing.BEST,
}


@dataclass(frozen=True)
class Values:
    """`by_fetus` has each value by its name. `unclear` names those that could not be read."""

    by_fetus: dict[str, dict[str, float]] = field(default_factory=dict)
    unclear: list[str] = field(default_factory=list)


def name_of(item: Item) -> str | None:
    """Return the measure or observation that this item gives, if fetometry knows it."""
    side = item.side if item.vessel == Vessel.UTERINE else None
    return (
        SIZE_CONCEPTS.get(item.concept)
        or _OBSERVATION_OF.get((item.concept, item.vessel, side))
        or _OBSERVATION_OF.get((item.concept, None, None))
    )


def values_in(items: Iterable[Item]) -> Values:
    repeats = defaultdict(list)
    for item in items:
        if item.value is not None and (name := name_of(item)):
            repeats[item.fetus, name].append(item)
    found = Values()
    for (fetus, name), same in repeats.items():
        value = _chosen(name, same)
        if value is None:
            found.unclear.append(name if name in MEASURES else OBSERVATIONS[name].title)
        else:
            found.by_fetus.setdefault(fetus, {})[name] = round(value, 2)
    return found


def _chosen(name: str, repeats: list[Item]) -> float | None:
    highest = max(map(_standing, repeats))
    counted = [item for item in repeats if _standing(item) == highest]
    per_unit = MM_PER_UNIT if name in MEASURES else OBSERVATIONS[name].per_unit
    if highest == _Standing.EXTREME or any(item.unit not in per_unit for item in counted):
        return None
    values = [(item.value or 0) * per_unit[item.unit] for item in counted]
    if name in MEASURES:
        low, high = MEASURES[name].possible_mm
        are_two_fetuses = highest > _Standing.TRY and max(values) > (1 + SAME_SIZE) * min(values)
        if are_two_fetuses or not all(low <= value <= high for value in values):
            return None
    return fmean(values)


def _standing(item: Item) -> _Standing:
    if item.modifier(_SELECTION_STATUS):
        return _Standing.SELECTED
    derivation = item.modifier(_DERIVATION)
    if derivation is None:
        return _Standing.TRY
    return _DERIVATIONS.get(derivation, _Standing.UNKNOWN_DERIVATION)
