"""An OB-GYN ultrasound structured report (DICOM PS3.16, TID 5000)."""

from collections.abc import Iterable, Iterator

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from fetometry.anatomy.calipers import calipers_through
from fetometry.anatomy.catalogue import MEASURES, Measure, Section
from fetometry.biometry.measurements import Origin
from fetometry.biometry.record import Record
from fetometry.exams.exam import Exam, Fetus, Rank
from fetometry.export.dicom_common import (
    coded,
    completed,
    new_instance,
    with_uid_from_content,
)
from fetometry.formulas.charts import WEIGHT
from fetometry.formulas.citations import Formula
from fetometry.scans.own_objects import DEVICE_UID, SIGNATURE
from fetometry.store.publications import ReportReference

SERIES_NUMBER = 9001
type Headers = dict[str | None, Dataset]

_REPORT = Code("125000", "DCM", "OB-GYN Ultrasound Procedure Report")
_OBSERVER_TYPE = Code("121005", "DCM", "Observer Type")
_DEVICE = Code("121007", "DCM", "Device")
_OBSERVER_UID = Code("121012", "DCM", "Device Observer UID")
_SUMMARY = Code("121111", "DCM", "Summary")
_FETUS_SUMMARY = Code("125008", "DCM", "Fetus Summary")
_FETUS_COUNT = Code("11878-6", "LN", "Number of Fetuses")
_SUBJECT_ID = Code("121030", "DCM", "Subject ID")
_DISCORDANCE = Code("98031-8", "LN", "Fetal weight discordance")
_QUOTATION_MODE = Code("121001", "DCM", "Quotation Mode")
_DOCUMENT = Code("121003", "DCM", "Document")
_COMMENT = Code("121106", "DCM", "Comment")
_GROUP = Code("125005", "DCM", "Biometry Group")
_EQUATION = Code("121420", "DCM", "Equation")
_CITATION = Code("121421", "DCM", "Equation Citation")
_DERIVATION = Code("121401", "DCM", "Derivation")
_MEDIAN = Code("373099004", "SCT", "Median")
_Z_SCORE = Code("125013", "DCM", "Growth Z-score")
_SOURCE = Code("121112", "DCM", "Source of Measurement")
_LMP = Code("8665-2", "LN", "LMP")
_EDD = Code("11778-8", "LN", "EDD")
_EDD_FROM_LMP = Code("11779-6", "LN", "EDD from LMP")
_EDD_FROM_SIZE = Code("11781-2", "LN", "EDD from average ultrasound age")
_AGE = Code("18185-9", "LN", "Gestational Age")
_AGE_BY_LMP = Code("11885-1", "LN", "Gestational Age by LMP")
_AGE_BY_SIZE = Code("11888-5", "LN", "Composite Ultrasound Age")
_WEIGHT = Code("11727-5", "LN", "Estimated Weight")
_WEIGHT_CENTILE = Code("11767-1", "LN", "EFW percentile rank")
_MM = Code("mm", "UCUM", "mm")
_DAYS = Code("d", "UCUM", "days")
_GRAMS = Code("g", "UCUM", "g")
_PERCENT = Code("%", "UCUM", "%")
_NO_UNIT = Code("1", "UCUM", "no units")
# By formula, and the measures that go into it.
_EQUATIONS = {
    (Formula.HADLOCK_AGE, "AC"): Code("11892-7", "LN", "AC, Hadlock 1984"),
    (Formula.HADLOCK_AGE, "FL"): Code("11920-6", "LN", "FL, Hadlock 1984"),
    (Formula.HADLOCK_CRL_AGE, "CRL"): Code("11910-7", "LN", "CRL, Hadlock 1992"),
    (Formula.HADLOCK_WEIGHT, "HC AC FL"): Code("11746-5", "LN", "EFW by AC, FL, HC, Hadlock 1985"),
    (Formula.HADLOCK_WEIGHT, "BPD HC AC FL"): Code(
        "11732-5", "LN", "EFW by AC, BPD, FL, HC, Hadlock 1985"
    ),
    (Formula.HADLOCK_WEIGHT, "AC FL"): Code("11751-5", "LN", "EFW by AC, FL, Hadlock 1985"),
    (Formula.HADLOCK_SIZE, "BPD"): Code("33198-3", "LN", "BPD by GA, Hadlock 1984"),
    (Formula.HADLOCK_SIZE, "HC"): Code("33173-6", "LN", "HC by GA, Hadlock 1984"),
    (Formula.HADLOCK_SIZE, "AC"): Code("33146-2", "LN", "AC by GA, Hadlock 1984"),
    (Formula.HADLOCK_SIZE, "FL"): Code("33166-0", "LN", "FL by GA, Hadlock 1984"),
    (Formula.HADLOCK_WEIGHT_CHART, WEIGHT): Code("128041", "DCM", "FWP by GA, Hadlock, 1991"),
}
_CONVENTION = f"{SIGNATURE} BPD and OFD are outer to outer."


def structured_report(exam: Exam, headers: Headers) -> Dataset:
    """Return the report, with a UID from its content. `headers` are the images', by image code."""
    children = [
        sr.CodeContentItem(_OBSERVER_TYPE, _DEVICE, "HAS OBS CONTEXT"),
        sr.UIDRefContentItem(_OBSERVER_UID, DEVICE_UID, "HAS OBS CONTEXT"),
        _summary(exam),
    ]
    for fetus in exam.fetuses:
        children += _sections(fetus, headers)
    root = sr.ContainerContentItem(_REPORT, is_content_continuous=False, template_id="5000")
    evidence = [completed(header) for header in headers.values()]
    report = sr.ComprehensiveSR(
        evidence=evidence,
        content=_with(root, children),
        series_description="fetometry report, unverified",
        is_verified=False,
        **new_instance(evidence[0], SERIES_NUMBER),
    )
    return with_uid_from_content(report)


def name_predecessor(report: Dataset, earlier: ReportReference) -> None:
    """Say in `report` that it replaces `earlier` (PS3.3 C.17.2), which changes its own UID too."""
    instance = Dataset()
    instance.ReferencedSOPClassUID = report.SOPClassUID
    instance.ReferencedSOPInstanceUID = earlier.instance_uid
    series = Dataset()
    series.SeriesInstanceUID = earlier.series_uid
    series.ReferencedSOPSequence = [instance]
    study = Dataset()
    study.StudyInstanceUID = report.StudyInstanceUID
    study.ReferencedSeriesSequence = [series]
    report.PredecessorDocumentsSequence = [study]
    with_uid_from_content(report)


def _sections(fetus: Fetus, headers: Headers) -> Iterator[sr.ContainerContentItem]:
    for section in Section:
        measures = [measure for measure in MEASURES.values() if measure.section == section]
        groups = list(filter(None, (_group(fetus, measure, headers) for measure in measures)))
        if groups:
            yield _container(coded(section.value), [*_subject(fetus), *groups])


def _subject(fetus: Fetus) -> list[sr.ContentItem]:
    """TID 1008, which every section of a multiple pregnancy carries."""
    return [sr.TextContentItem(_SUBJECT_ID, fetus.label, "HAS OBS CONTEXT")] if fetus.label else []


def _with[Item: sr.ContentItem](item: Item, children: Iterable[sr.ContentItem]) -> Item:
    if children := list(children):
        item.ContentSequence = sr.ContentSequence(children)
    return item


def _container(name: Code, children: Iterable[sr.ContentItem]) -> sr.ContainerContentItem:
    item = sr.ContainerContentItem(name, is_content_continuous=False, relationship_type="CONTAINS")
    return _with(item, children)


def _number(name: Code, value: float, unit: Code, *children: sr.ContentItem) -> sr.NumContentItem:
    item = sr.NumContentItem(name, round(float(value), 2), unit, relationship_type="CONTAINS")
    return _with(item, children)


def _equation(formula: Formula, inputs: tuple[str, ...]) -> sr.ContentItem:
    """DICOM has no codes for INTERGROWTH or Hadlock's combined ages, so those are cited as text."""
    code = _EQUATIONS.get((formula, " ".join(inputs)))
    if code:
        return sr.CodeContentItem(_EQUATION, code, "INFERRED FROM")
    return sr.TextContentItem(_CITATION, formula.cited_with(inputs), "INFERRED FROM")


def _chart(name: str, rank: Rank) -> sr.ContentItem:
    return _equation(rank.chart.formula, (name,))


def _summary(exam: Exam) -> sr.ContainerContentItem:
    dating = exam.dating
    is_by_lmp = dating is not None and dating.is_by_period
    is_multiple = exam.visit.is_multiple
    dates = [
        (_EDD_FROM_LMP if is_by_lmp else _EDD, dating.due_date if dating else None),
        (_EDD_FROM_SIZE, None if is_multiple else exam.due_date_by_size(exam.fetuses[0])),
        (_LMP, dating.start if dating and is_by_lmp else None),
    ]
    items: list[sr.ContentItem] = []
    items += [sr.DateContentItem(name, day, "CONTAINS") for name, day in dates if day]
    if is_multiple:
        items.append(_number(_FETUS_COUNT, exam.visit.fetus_count, _NO_UNIT))
    if exam.discordance_percent is not None:
        items.append(_number(_DISCORDANCE, exam.discordance_percent, _PERCENT))
    items.append(sr.TextContentItem(_COMMENT, _CONVENTION, "CONTAINS"))
    for fetus in exam.fetuses:
        own: list[sr.ContentItem] = [*_subject(fetus)]
        (own if fetus.label else items).extend(_comments(fetus))
        own += _age_and_weight(exam, fetus, _AGE_BY_LMP if is_by_lmp else _AGE)
        if own:
            items.append(_container(_FETUS_SUMMARY, own))
    return _container(_SUMMARY, items)


def _comments(fetus: Fetus) -> list[sr.TextContentItem]:
    reviewed = ", ".join(name for name, size in fetus.sizes.items() if size.reviewed)
    texts = [
        *(finding.sentence for finding in fetus.findings),
        "" if fetus.assessed else "Size is not assessed.",
        reviewed and f"Reviewed in fetometry: {reviewed}.",
        *(note.sentence for note in fetus.notes),
        fetus.redating,
    ]
    return [sr.TextContentItem(_COMMENT, text, "CONTAINS") for text in dict.fromkeys(texts) if text]


def _age_and_weight(exam: Exam, fetus: Fetus, by_dates: Code) -> Iterator[sr.NumContentItem]:
    if age := fetus.age:
        yield _number(_AGE_BY_SIZE, round(age.days), _DAYS, _equation(age.formula, age.inputs))
    if exam.age_by_dates_days:
        yield _number(by_dates, exam.age_by_dates_days, _DAYS)
    if weight := fetus.weight:
        equation = _equation(weight.formula, weight.inputs)
        yield _number(_WEIGHT, round(weight.grams), _GRAMS, equation)
    if rank := fetus.ranks.get(WEIGHT):
        yield _number(_WEIGHT_CENTILE, rank.centile, _PERCENT, _chart(WEIGHT, rank))


def _group(fetus: Fetus, measure: Measure, headers: Headers) -> sr.ContainerContentItem | None:
    """TID 5008. A doubted or disputed value stays out, since a receiving system would use it."""
    name = measure.name
    concept = coded(measure.code)
    size = fetus.sizes.get(name)
    if size is None or size.value_mm is None or size.in_doubt:
        return None
    items = []
    for record in size.used:
        header = headers.get(record.image_code)
        calipers = [] if header is None else [_calipers(record, name, header)]
        items.append(_number(concept, record.measurements[name].value, _MM, *calipers))
    if size.origin == Origin.SCANNER:
        # TID 1001: it is quoted from the scanner's report, and not our observation.
        quoted = sr.CodeContentItem(_QUOTATION_MODE, _DOCUMENT, "HAS OBS CONTEXT")
        items.append(_number(concept, size.value_mm, _MM, quoted))
    elif not items:
        items.append(_number(concept, size.value_mm, _MM))
    elif len(items) > 1:
        median = sr.CodeContentItem(_DERIVATION, _MEDIAN, "HAS CONCEPT MOD")
        items.append(_number(concept, size.value_mm, _MM, median))
    if rank := fetus.ranks.get(name):
        items.append(_number(_Z_SCORE, rank.z, _NO_UNIT, _chart(name, rank)))
    return _container(_GROUP, items)


def _calipers(record: Record, name: str, header: Dataset) -> sr.ContentItem:
    # Oblong pixels skew an ellipse's stored axes, so they are found again in the pixels' own space.
    calipers = calipers_through(record.measurements[name].points)
    # DICOM counts from the first pixel's corner, and fetometry from its centre.
    points = calipers.points + 0.5
    # PS3.3 C.18.6 allows no point outside the image, so calipers that reach out only name theirs.
    is_inside = bool(((points >= 0) & (points <= (header.Columns, header.Rows))).all())
    has_several_frames = int(header.get("NumberOfFrames") or 1) > 1
    image = sr.ImageContentItem(
        _SOURCE,
        header.SOPClassUID,
        header.SOPInstanceUID,
        referenced_frame_numbers=[record.frame + 1] if has_several_frames else None,
        relationship_type="SELECTED FROM" if is_inside else "INFERRED FROM",
    )
    if not is_inside:
        return image
    shape = "ELLIPSE" if calipers.IS_CLOSED else "POLYLINE"
    item = sr.ScoordContentItem(_SOURCE, shape, points, relationship_type="INFERRED FROM")
    return _with(item, [image])
