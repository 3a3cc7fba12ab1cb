"""One self-contained HTML page for an exam."""

from collections import defaultdict
from dataclasses import dataclass

from fetometry.anatomy.catalogue import MEASURES
from fetometry.biometry.record import Record
from fetometry.exams.exam import WEIGHT, Exam
from fetometry.exams.flags import differs_from
from fetometry.export.charts import plot
from fetometry.export.pages import templates
from fetometry.formulas.citations import Formula
from fetometry.formulas.weight import HADLOCK_SPREAD
from fetometry.reasons import Reason
from fetometry.scans.scan import Patient

TITLES = {name: measure.title for name, measure in MEASURES.items()} | {WEIGHT: "Estimated weight"}
SCALE_SOURCES = {
    "dicom-region": "from the scanner",
    "dicom-pixel-spacing": "from the file's pixel spacing",
    "mm-per-px": "supplied by the user",
    "scale-table": "from the user's table",
    "reviewer-ruler": "set by the reviewer",
}


@dataclass(frozen=True)
class Identity:
    """Leave to say whose the exam is. Plain images have no `patient`, only their paths."""

    patient: Patient | None


def render_report(exam: Exam, pictures: dict[str | None, str], identity: Identity | None) -> str:
    """`pictures` are data URLs by image code. Only `identity` lets a name, path or UID into the page."""
    declined: dict[str | None, list[Record]] = defaultdict(list)
    for record in exam.visit.records:
        if not record.measurements:
            # The full sentence is for whoever ran the program.
            is_bug = record.reason_code == Reason.BUG
            declined["fetometry could not process this." if is_bug else record.reason].append(
                record
            )
    left_out = {
        record.image_code: why.sentence()
        for size in exam.sizes.values()
        for record, why in size.left_out
    }
    flagged = {finding.sentence for finding in exam.findings}
    ranked = sorted(exam.ranks, key=lambda name: name not in (WEIGHT, "AC"))
    return (
        templates()
        .get_template("report.html")
        .render(
            exam=exam,
            visit=exam.visit,
            identity=identity,
            pictures=pictures,
            declined=declined,
            left_out=left_out,
            notes=[note.sentence for note in exam.notes if note.sentence not in flagged],
            measures=[
                name for name in MEASURES if name in {*exam.sizes, *exam.visit.sonographer_mm}
            ],
            plots={name: plot(name, exam) for name in ranked},
            titles=TITLES,
            scale_sources=SCALE_SOURCES,
            weight_spread=HADLOCK_SPREAD,
            differs_from=differs_from,
            Formula=Formula,
        )
    )
