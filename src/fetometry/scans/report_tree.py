"""Walking a structured report's tree, with the context that each item inherits.

Vendors arrange the tree as they like, so items are matched by their codes at any depth.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pydicom import Dataset

from fetometry.anatomy.fetus_labels import letter_of
from fetometry.anatomy.observations import Vessel
from fetometry.scans.attributes import items, number, text

type Concept = tuple[str, str]

_FETUS_ID = "11951-1", "LN"
_SUBJECT_ID = "121030", "DCM"
_FETUS_NUMBER = "121037", "DCM"
FETUS_LABELS = _FETUS_ID, _SUBJECT_ID, _FETUS_NUMBER
_SUBJECT_CLASS = "121024", "DCM"
_FETUS = "121026", "DCM"
_FINDING_SITE = "363698007", "SCT"
_LATERALITY = "272741003", "SCT"
_SIDES = {("7771000", "SCT"): "left", ("24028007", "SCT"): "right"}
_VESSELS = {(vessel.value, "SCT"): vessel for vessel in Vessel}


@dataclass(frozen=True)
class Item:
    """`fetus` is a letter, a hash of a label that is no letter or number, or empty."""

    dataset: Dataset
    concept: Concept
    fetus: str = ""
    vessel: Vessel | None = None
    side: str | None = None

    @cached_property
    def children(self) -> list[tuple[Concept, Dataset]]:
        return [(concept_of(child), child) for child in items(self.dataset, "ContentSequence")]

    @cached_property
    def kind(self) -> str:
        return text(self.dataset, "ValueType")

    @property
    def value(self) -> float | None:
        return _value(self.dataset)

    @property
    def unit(self) -> str:
        """In lower case, and empty where it has no value."""
        for measured in items(self.dataset, "MeasuredValueSequence"):
            return concept_of(measured, "MeasurementUnitsCodeSequence")[0].casefold()
        return ""

    def modifier(self, concept: Concept) -> Concept | None:
        """Return the code that its child of this concept holds."""
        found = (child for name, child in self.children if name == concept)
        return next((concept_of(child, "ConceptCodeSequence") for child in found), None)


def items_in(report: Dataset) -> Iterator[Item]:
    """In the document's order, from the root. What a number was inferred from is left out."""
    waiting = [Item(report, concept_of(report))]
    while waiting:
        item = waiting.pop()
        is_root = item.dataset is report
        labels = _labels(item, is_root=is_root)
        item = _with_own_context(item, labels[0] if labels else item.fetus)
        yield item
        if item.kind != "NUM":
            waiting += reversed([
                Item(child, concept, labels[at] if labels else item.fetus, item.vessel, item.side)
                for at, (concept, child) in enumerate(item.children)
            ])  # fmt: skip


def _with_own_context(item: Item, fetus: str) -> Item:
    vessel = _VESSELS.get(item.concept, item.vessel)
    side = item.side
    for concept, child in item.children:
        if concept == _FINDING_SITE:
            site = Item(child, concept_of(child, "ConceptCodeSequence"))
            vessel = _VESSELS.get(site.concept) or _VESSELS.get(item.concept)
            side = _SIDES.get(site.modifier(_LATERALITY) or ("", ""), side)
    side = _SIDES.get(item.modifier(_LATERALITY) or ("", ""), side)
    if (fetus, vessel, side) == (item.fetus, item.vessel, item.side):
        return item
    return replace(item, fetus=fetus, vessel=vessel, side=side)


def _labels(item: Item, *, is_root: bool) -> list[str]:
    """Return whose each child is: the last label's before it, or the first's. Empty with no label."""
    # At the top, a subject's ID is the mother's.
    is_mothers = is_root and item.modifier(_SUBJECT_CLASS) != _FETUS
    by_kind: dict[Concept, dict[int, str]] = {kind: {} for kind in FETUS_LABELS}
    for at, (concept, child) in enumerate(item.children):
        if concept in by_kind and not (is_mothers and concept == _SUBJECT_ID):
            by_kind[concept] |= {at: label} if (label := _label(child)) else {}
    # Where a fetus has both an ID and a number, one that is a letter serves better.
    stated = sorted(filter(None, by_kind.values()), key=lambda each: max(map(len, each.values())))
    if not stated:
        return []
    current = next(iter(stated[0].values()))
    return [current := stated[0].get(at, current) for at in range(len(item.children))]


def _label(item: Dataset) -> str:
    count = _value(item)
    typed = text(item, "TextValue") or ("" if count is None else f"{count:g}")
    # It could be the mother's own ID, which is not kept.
    return typed and (letter_of(typed) or hashlib.sha256(typed.casefold().encode()).hexdigest()[:4])


def _value(item: Dataset) -> float | None:
    values = (number(each, "NumericValue") for each in items(item, "MeasuredValueSequence"))
    return next(values, None)


def concept_of(item: Dataset, keyword: str = "ConceptNameCodeSequence") -> Concept:
    """Return its code and scheme, with an older SNOMED code as today's."""
    for code in items(item, keyword):
        value = text(code, "CodeValue") or text(code, "LongCodeValue")
        scheme = text(code, "CodingSchemeDesignator")
        return _as_snomed_ct(value) if scheme in ("SRT", "SNM3") else (value, scheme)
    return "", ""


@lru_cache(256)
def _as_snomed_ct(value: str) -> Concept:
    # It takes 0.1 s to import, and is what `pydicom.sr.coding.Code` compares by.
    from pydicom.sr.coding import snomed_mapping  # type: ignore[attr-defined]

    today = snomed_mapping["SRT"].get(value)
    return (today, "SCT") if today else (value, "SRT")
