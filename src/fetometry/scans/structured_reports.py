"""Reading an OB-GYN structured report (DICOM PS3.16, TID 5000).

Vendors arrange the tree as they like, so items are matched by their codes at any depth.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from statistics import fmean

from pydicom import Dataset

from fetometry.anatomy.catalogue import MEASURES
from fetometry.scans.attributes import iso_date, items, number, text
from fetometry.scans.headers import exam_header, mentions_twins
from fetometry.scans.scanner_report import ScannerReport

MAKER = "fetometry"
TERM = timedelta(280)
type _Concept = tuple[str, str]
_OB_GYN_REPORT = "125000", "DCM"
_FETUS_SUMMARY = "125008", "DCM"
_FETUS_COUNT = "11878-6", "LN"
_FETUS_LABELS = ("121030", "DCM"), ("121037", "DCM"), ("11951-1", "LN")
_OBSERVER = "121008", "DCM"
_LMP = ("8665-2", "LN"), ("11955-2", "LN")
_EDD = "11778-8", "LN"
_EDD_FROM_LMP = "11779-6", "LN"
_SELECTION_STATUS = "121404", "DCM"
_DERIVATION = "121401", "DCM"
# Mean and median, in today's codes and in the older SNOMED RT's.
_AVERAGES = ("373098007", "SCT"), ("R-00317", "SRT"), ("373099004", "SCT"), ("R-00319", "SRT")
# Maximum, minimum and standard deviation.
_EXTREMES = (
    *(("56851009", "SCT"), ("255605001", "SCT"), ("386136009", "SCT")),
    *(("G-A437", "SRT"), ("R-404FB", "SRT"), ("R-10047", "SRT")),
)
_MEASURE_OF = {measure.code[:2]: measure for measure in MEASURES.values()}
_MM_PER_UNIT = {"mm": 1.0, "cm": 10.0}
# Which of a measure's repeats count, from the last resort up.
_OTHER_STATISTIC, _REPEAT, _AVERAGE, _SELECTED = range(4)


def is_own(dataset: Dataset) -> bool:
    """Whether fetometry wrote it. Anonymisers remove some of these, but seldom all."""
    keywords = "Manufacturer", "ManufacturerModelName", "SeriesDescription"
    texts = [text(dataset, keyword) for keyword in keywords]
    texts += [text(item, "TextValue") for item, _ in _descendants(dataset)]
    return any(MAKER in each.casefold() for each in texts)


def scanner_report_in(dataset: Dataset) -> ScannerReport | None:
    """None for what is no obstetric report."""
    found: dict[_Concept, list[Dataset]] = defaultdict(list)
    fetus_labels = set()
    for item, depth in _descendants(dataset):
        found[_concept(item)].append(item)
        # At the top, a subject's ID is the mother's.
        if depth > 1 and _concept(item) in _FETUS_LABELS:
            fetus_labels.add((_concept(item), text(item, "TextValue"), _value(item)))
    if _concept(dataset) != _OB_GYN_REPORT and not found.keys() & _MEASURE_OF:
        return None
    header = exam_header(dataset)
    is_multiple = header.twins or _is_multiple(found, fetus_labels)
    observers = (text(item, "PersonName") for item in found[_OBSERVER])
    header = replace(
        header,
        lmp=_last_period(found) or header.lmp,
        twins=is_multiple,
        operator=header.operator or next(filter(None, observers), None),
    )
    # Several fetuses' sizes cannot be set beside images that name none of them.
    sizes, problem = ({}, None) if is_multiple else _sizes(found)
    edd = _first_date(found[_EDD])
    if not (sizes or edd or header.lmp or is_multiple or problem):
        problem = "it holds no size or date under a code that fetometry knows"
    written = " ".join(text(dataset, keyword) for keyword in ("ContentDate", "ContentTime"))
    return ScannerReport(header, sizes, edd, written, problem)


def _descendants(root: Dataset) -> Iterator[tuple[Dataset, int]]:
    """In the document's order, with depths from 1. What a number was inferred from is left out."""
    waiting = [(item, 1) for item in reversed(items(root, "ContentSequence"))]
    while waiting:
        item, depth = waiting.pop()
        yield item, depth
        if text(item, "ValueType") != "NUM":
            waiting += [(child, depth + 1) for child in reversed(items(item, "ContentSequence"))]


def _concept(item: Dataset, keyword: str = "ConceptNameCodeSequence") -> _Concept:
    for code in items(item, keyword):
        return text(code, "CodeValue"), text(code, "CodingSchemeDesignator")
    return "", ""


def _value(item: Dataset) -> float | None:
    return next(
        (number(each, "NumericValue") for each in items(item, "MeasuredValueSequence")), None
    )


def _is_multiple(
    found: dict[_Concept, list[Dataset]], labels: set[tuple[_Concept, str, float | None]]
) -> bool:
    counts = [_value(item) or 0 for item in found[_FETUS_COUNT]]
    counts += [fetus_number or 0 for _, _, fetus_number in labels]
    counts += [sum(kind == each for each, _, _ in labels) for kind in _FETUS_LABELS]
    counts.append(len(found[_FETUS_SUMMARY]))
    texts = (text(item, "TextValue") for same in found.values() for item in same)
    return max(counts) > 1 or any(map(mentions_twins, filter(None, texts)))


def _first_date(found: list[Dataset]) -> str | None:
    return next(filter(None, (iso_date(item, "Date") for item in found)), None)


def _last_period(found: dict[_Concept, list[Dataset]]) -> str | None:
    if stated := _first_date([item for concept in _LMP for item in found[concept]]):
        return stated
    due = _first_date(found[_EDD_FROM_LMP])
    return due and (date.fromisoformat(due) - TERM).isoformat()


def _sizes(found: dict[_Concept, list[Dataset]]) -> tuple[dict[str, float], str | None]:
    sizes = {}
    unclear = []
    for concept, measure in _MEASURE_OF.items():
        valued = [item for item in found[concept] if items(item, "MeasuredValueSequence")]
        best = max(map(_standing, valued), default=_OTHER_STATISTIC)
        if best == _OTHER_STATISTIC:
            continue
        values = [_millimetres(item) for item in valued if _standing(item) == best]
        low, high = measure.possible_mm
        if all(low <= value <= high for value in values):
            sizes[measure.name] = round(fmean(values), 2)
        else:
            unclear.append(measure.name)
    problem = f"its {' and '.join(unclear)} is in an unknown unit, or of an impossible size"
    return sizes, problem if unclear else None


def _standing(item: Dataset) -> int:
    modifiers = {_concept(child): child for child in items(item, "ContentSequence")}
    if _SELECTION_STATUS in modifiers:
        return _SELECTED
    if _DERIVATION not in modifiers:
        return _REPEAT
    derivation = _concept(modifiers[_DERIVATION], "ConceptCodeSequence")
    if derivation in _AVERAGES:
        return _AVERAGE
    return _OTHER_STATISTIC if derivation in _EXTREMES else _REPEAT


def _millimetres(item: Dataset) -> float:
    """0 where it cannot be read."""
    unit, _ = _concept(items(item, "MeasuredValueSequence")[0], "MeasurementUnitsCodeSequence")
    return (_value(item) or 0.0) * _MM_PER_UNIT.get(unit.casefold(), 0.0)
