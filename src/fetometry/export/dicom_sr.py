"""An OB-GYN ultrasound structured report (DICOM PS3.16, TID 5000)."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from fetometry.biometry.record import Record
from fetometry.export.dicom_common import DEVICE_UID, completed, new_instance
from fetometry.geometry import Ellipse
from fetometry.obstetrics.exam import Exam

SERIES_NUMBER = 9001
Item = TypeVar("Item", bound=sr.ContentItem)

_MEASURES = {
    "HC": Code("11984-2", "LN", "Head Circumference"),
    "BPD": Code("11820-8", "LN", "Biparietal Diameter"),
    "OFD": Code("11851-3", "LN", "Occipital-Frontal Diameter"),
    "AC": Code("11979-2", "LN", "Abdominal Circumference"),
    "FL": Code("11963-6", "LN", "Femur Length"),
    "CRL": Code("11957-8", "LN", "Crown Rump Length"),
}
_SECTIONS = (
    (Code("125002", "DCM", "Fetal Biometry"), ("BPD", "OFD", "HC", "AC")),
    (Code("125003", "DCM", "Fetal Long Bones"), ("FL",)),
    (Code("125009", "DCM", "Early Gestation"), ("CRL",)),
)
_EQUATIONS = {
    "Hadlock 1984 (AC)": Code("11892-7", "LN", "AC, Hadlock 1984"),
    "Hadlock 1984 (FL)": Code("11920-6", "LN", "FL, Hadlock 1984"),
    "Hadlock 1992 (CRL)": Code("11910-7", "LN", "CRL, Hadlock 1992"),
    "Hadlock 1985 (HC, AC, FL)": Code("11746-5", "LN", "EFW by AC, FL, HC, Hadlock 1985"),
    "Hadlock 1985 (BPD, HC, AC, FL)": Code("11732-5", "LN", "EFW by AC, BPD, FL, HC, Hadlock 1985"),
    "Hadlock 1985 (AC, FL)": Code("11751-5", "LN", "EFW by AC, FL, Hadlock 1985"),
    "BPD Hadlock 1984": Code("33198-3", "LN", "BPD by GA, Hadlock 1984"),
    "HC Hadlock 1984": Code("33173-6", "LN", "HC by GA, Hadlock 1984"),
    "AC Hadlock 1984": Code("33146-2", "LN", "AC by GA, Hadlock 1984"),
    "FL Hadlock 1984": Code("33166-0", "LN", "FL by GA, Hadlock 1984"),
    "EFW Hadlock 1991, log-normal": Code("128041", "DCM", "FWP by GA, Hadlock, 1991"),
}
_MM, _DAYS = Code("mm", "UCUM", "mm"), Code("d", "UCUM", "days")
_CONVENTION = "Unverified research result. BPD and OFD are outer to outer."


def structured_report(exam: Exam, headers: dict[str | None, Dataset]) -> Dataset:
    """`headers` are the source images' own, by file."""
    observer = [
        sr.CodeContentItem(
            Code("121005", "DCM", "Observer Type"),
            Code("121007", "DCM", "Device"),
            "HAS OBS CONTEXT",
        ),
        sr.UIDRefContentItem(
            Code("121012", "DCM", "Device Observer UID"), DEVICE_UID, "HAS OBS CONTEXT"
        ),
    ]
    sections = [
        _container(section, groups)
        for section, names in _SECTIONS
        if (groups := [group for name in names if (group := _group(exam, name, headers))])
    ]
    root = sr.ContainerContentItem(
        Code("125000", "DCM", "OB-GYN Ultrasound Procedure Report"),
        is_content_continuous=False,
        template_id="5000",
    )
    return sr.ComprehensiveSR(
        evidence=[completed(header) for header in headers.values()],
        content=_with(root, [*observer, _summary(exam), *sections]),
        series_description="fetometry report, unverified",
        is_verified=False,
        **new_instance(generate_uid(), SERIES_NUMBER, 1),
    )


def _with(item: Item, children: Iterable[sr.ContentItem]) -> Item:
    if children := list(children):
        item.ContentSequence = sr.ContentSequence(children)
    return item


def _container(name: Code, children: Iterable[sr.ContentItem]) -> sr.ContainerContentItem:
    return _with(
        sr.ContainerContentItem(name, is_content_continuous=False, relationship_type="CONTAINS"),
        children,
    )


def _number(name: Code, value: float, unit: Code, *children: sr.ContentItem) -> sr.NumContentItem:
    return _with(
        sr.NumContentItem(name, round(float(value), 2), unit, relationship_type="CONTAINS"),
        children,
    )


def _equation(name: str) -> sr.ContentItem:
    """DICOM has no codes for INTERGROWTH or Hadlock's combined ages, so those are cited as text."""
    if name in _EQUATIONS:
        return sr.CodeContentItem(
            Code("121420", "DCM", "Equation"), _EQUATIONS[name], "INFERRED FROM"
        )
    return sr.TextContentItem(Code("121421", "DCM", "Equation Citation"), name, "INFERRED FROM")


def _summary(exam: Exam) -> sr.ContainerContentItem:
    age = next(iter(exam.ages), None)
    by_lmp = exam.dates.source != "due date"
    dates = {
        Code("11779-6", "LN", "EDD from LMP")
        if by_lmp
        else Code("11778-8", "LN", "EDD"): exam.due_date(exam.age_by_dates_days),
        Code("11781-2", "LN", "EDD from average ultrasound age"): exam.due_date(
            age.days if age else None
        ),
        Code("8665-2", "LN", "LMP"): exam.dates.lmp if by_lmp else None,
    }
    items: list[sr.ContentItem] = [
        sr.DateContentItem(name, day, "CONTAINS") for name, day in dates.items() if day
    ]
    comments = filter(None, (_CONVENTION, exam.redating, *exam.reasons))
    items += [
        sr.TextContentItem(Code("121106", "DCM", "Comment"), comment, "CONTAINS")
        for comment in comments
    ]
    fetus = []
    if age:
        fetus.append(
            _number(
                Code("11888-5", "LN", "Composite Ultrasound Age"),
                round(age.days),
                _DAYS,
                _equation(age.method),
            )
        )
    if exam.age_by_dates_days:
        name = (
            Code("11885-1", "LN", "Gestational Age by LMP")
            if by_lmp
            else Code("18185-9", "LN", "Gestational Age")
        )
        fetus.append(_number(name, exam.age_by_dates_days, _DAYS))
    if exam.weight_g and exam.weight_formula:
        name = Code("11727-5", "LN", "Estimated Weight")
        fetus.append(
            _number(
                name, round(exam.weight_g), Code("g", "UCUM", "g"), _equation(exam.weight_formula)
            )
        )
    if rank := exam.ranks.get("EFW"):
        name = Code("11767-1", "LN", "EFW percentile rank")
        fetus.append(
            _number(name, rank.centile, Code("%", "UCUM", "%"), _equation(f"EFW {rank.chart.name}"))
        )
    if fetus:
        items.append(_container(Code("125008", "DCM", "Fetus Summary"), fetus))
    return _container(Code("121111", "DCM", "Summary"), items)


def _group(
    exam: Exam, name: str, headers: dict[str | None, Dataset]
) -> sr.ContainerContentItem | None:
    """TID 5008. A flagged or disputed value stays out, since a receiving system would use it."""
    found = exam.biometry.get(name)
    items = [
        _number(
            _MEASURES[name],
            record.measurements[name].value,
            _MM,
            *_calipers(record, name, headers.get(record.file)),
        )
        for record in (found.used if found and not found.flag else ())
    ]
    if name == "CRL" and exam.crl_mm and not (found and found.value_mm == exam.crl_mm):
        items = [_number(_MEASURES[name], exam.crl_mm, _MM)]
    elif found and found.value_mm and len(items) > 1:
        median = sr.CodeContentItem(
            Code("121401", "DCM", "Derivation"),
            Code("373099004", "SCT", "Median"),
            "HAS CONCEPT MOD",
        )
        items.append(_number(_MEASURES[name], found.value_mm, _MM, median))
    if not items:
        return None
    if rank := exam.ranks.get(name):
        unit = Code("1", "UCUM", "no units")
        items.append(
            _number(
                Code("125013", "DCM", "Growth Z-score"),
                rank.z,
                unit,
                _equation(f"{name} {rank.chart.name}"),
            )
        )
    return _container(Code("125005", "DCM", "Biometry Group"), items)


def _calipers(record: Record, name: str, header: Dataset | None) -> list[sr.ContentItem]:
    if header is None:
        return []
    points = np.array(record.measurements[name].points)
    if len(points) == 4:
        points = Ellipse.from_axis_ends(points).axis_ends()  # Oblong pixels skew the axes.
    source = Code("121112", "DCM", "Source of Measurement")
    frames = [record.frame + 1] if int(header.get("NumberOfFrames") or 1) > 1 else None
    image = sr.ImageContentItem(
        source,
        header.SOPClassUID,
        header.SOPInstanceUID,
        referenced_frame_numbers=frames,
        relationship_type="SELECTED FROM",
    )
    # DICOM counts from the first pixel's corner, and fetometry from its centre.
    shape = "ELLIPSE" if len(points) == 4 else "POLYLINE"
    return [
        _with(
            sr.ScoordContentItem(source, shape, points + 0.5, relationship_type="INFERRED FROM"),
            [image],
        )
    ]
