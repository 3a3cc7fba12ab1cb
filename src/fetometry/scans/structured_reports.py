"""Reading an OB-GYN structured report (DICOM PS3.16, TID 5000)."""

from collections import Counter, defaultdict
from dataclasses import replace

from pydicom import Dataset

from fetometry.anatomy.fetus_labels import LETTERS
from fetometry.scans.attributes import text
from fetometry.scans.headers import exam_header
from fetometry.scans.report_dates import DATE_CONCEPTS, Found, dates_in
from fetometry.scans.report_tree import FETUS_LABELS, Item, items_in
from fetometry.scans.report_values import SIZE_CONCEPTS, name_of, values_in
from fetometry.scans.scanner_report import ScannerReport

_OB_GYN_REPORT = "125000", "DCM"
_FETUS_SUMMARY = "125008", "DCM"
_FETUS_COUNTS = ("11878-6", "LN"), ("55281-0", "LN")
_OBSERVER = "121008", "DCM"
# The scanner's ages, weight, ranks and discordance, which fetometry works out for itself.
_RECALCULATED = (
    *((code, "LN") for code in ("18185-9", "11888-5", "11727-5", "11767-1", "98031-8")),
    *((code, "DCM") for code in ("125012", "125013")),
)
_UNDERSTOOD = {*_FETUS_COUNTS, *FETUS_LABELS, *DATE_CONCEPTS, *_RECALCULATED, _OBSERVER}
_HOLD_NO_VALUE = "CONTAINER", "IMAGE", "COMPOSITE", "SCOORD", "UIDREF"


def scanner_report_in(dataset: Dataset) -> ScannerReport | None:
    """None for what is no obstetric report."""
    root, *items = items_in(dataset)
    found = defaultdict(list)
    for item in items:
        found[item.concept].append(item)
    if root.concept != _OB_GYN_REPORT and not found.keys() & SIZE_CONCEPTS:
        return None
    header = exam_header(dataset, [text(item.dataset, "TextValue") for item in items])
    dates = dates_in(found, header.scan_date, header.lmp)
    observers = (text(item.dataset, "PersonName") for item in found[_OBSERVER])
    operator = header.operator or next(filter(None, observers), None)
    values = values_in(items)
    labelled: dict[str, dict[str, float]] = {item.fetus: {} for item in items if item.fetus}
    count = _fetus_count(found)
    problems = [dates.problem]
    if values.unclear:
        unclear = " and ".join(dict.fromkeys(values.unclear))
        problems.append(f"its {unclear} is in an unknown unit, impossible, or not one value")
    elif not (values.by_fetus or dates.edd or dates.lmp or header.twins or (count or 0) > 1):
        problems.append("it holds no size or date under a code that fetometry knows")
    return ScannerReport(
        header=replace(header, lmp=dates.lmp, operator=operator),
        values=labelled | values.by_fetus,
        edd=dates.edd,
        written=" ".join(text(dataset, keyword) for keyword in ("ContentDate", "ContentTime")),
        problem="; ".join(filter(None, problems)) or None,
        stated_fetuses=count,
        is_in_step=dates.is_in_step,
        unread=dict(
            Counter(" ".join((*each.concept, each.fetus)) for each in items if _is_unread(each))
        ),
    )


def _fetus_count(found: Found) -> int | None:
    counts = [round(item.value or 0) for concept in _FETUS_COUNTS for item in found[concept]]
    unlabelled = sum(not item.fetus for item in found[_FETUS_SUMMARY])
    counts += [unlabelled] if unlabelled > 1 else []
    return min(max(counts, default=0), len(LETTERS)) or None


def _is_unread(item: Item) -> bool:
    """Whether it is a finding that reaches no output. Context and modifiers are no findings."""
    is_finding = text(item.dataset, "RelationshipType") in ("CONTAINS", "")
    if not is_finding or item.kind in _HOLD_NO_VALUE:
        return False
    return item.concept not in _UNDERSTOOD and name_of(item) is None
