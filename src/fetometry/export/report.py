"""One self-contained HTML page for an exam."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fetometry.anatomy.catalogue import MEASURES
from fetometry.anatomy.observations import OBSERVATIONS
from fetometry.biometry.record import Record
from fetometry.exams.doubts import differs_from
from fetometry.exams.exam import Exam, Fetus
from fetometry.export.charts import Plot, plot
from fetometry.export.figures import assessment, basis, flags_shown, trend
from fetometry.export.pages import templates
from fetometry.export.structure_picture import embedded
from fetometry.formulas.charts import WEIGHT
from fetometry.formulas.citations import Formula
from fetometry.formulas.weight import HADLOCK_SPREAD
from fetometry.reasons import Reason
from fetometry.scans.crops import Crop
from fetometry.scans.scan import Patient

TITLES = {name: measure.title for name, measure in MEASURES.items()} | {WEIGHT: "Estimated weight"}
SCALE_SOURCES = {
    "dicom-region": "from the scanner",
    "dicom-pixel-spacing": "from the file's pixel spacing",
    "mm-per-px": "supplied by the user",
    "scale-table": "from the user's table",
    "manifest": "from the user's table",
    "ruler": "from the picture's ruler",
    "reviewer-ruler": "set by the reviewer",
}


_PICTURE = re.compile(r'<img src="(data:image/[a-z]+;base64,[\w+/=]+)"')


class _FetusSection(NamedTuple):
    fetus: Fetus
    notes: list[str]
    measures: list[str]
    plots: dict[str, Plot]


def render_report(
    exam: Exam,
    crops: Mapping[str | None, Crop],
    *,
    identify: bool,
    patient: Patient | None,
    own_columns: Mapping[str, str] | None = None,
    visits: Sequence[Exam] = (),
    is_published: bool = False,
    earlier_page: str = "",
) -> str:
    """Return the page.

    Parameters
    ----------
    exam : From `assess`.
    crops : By image code.
    identify : Only this lets a name, path or UID into the page.
    patient : Her name and ID. Plain images have none.
    own_columns : A manifest's `participant`, and the user's own cells.
    visits : All those of its pregnancy, in order.
    is_published : Whether the page lies among the other reports, and so can link to them.
    earlier_page : A page whose pictures are shown too, as they are all that is left of its files.
    """
    pictures = {
        record.image_code: embedded(crops[record.image_code], record)
        for record in exam.visit.records
        if record.measurements and record.image_code in crops
    }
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
        for fetus in exam.fetuses
        for size in fetus.sizes.values()
        for record, why in size.left_out
    }
    shared_notes = _shared_notes(exam)
    return (
        templates()
        .get_template("report.html")
        .render(
            exam=exam,
            visit=exam.visit,
            identify=identify,
            patient=patient,
            own_columns=dict(own_columns or {}),
            pictures_before=[
                each for each in _PICTURE.findall(earlier_page) if each not in pictures.values()
            ],
            pictures=pictures,
            declined=declined,
            left_out=left_out,
            visits=visits,
            is_published=is_published,
            shared_notes=shared_notes,
            fetuses=[_section(fetus, shared_notes) for fetus in exam.fetuses],
            titles=TITLES,
            scale_sources=SCALE_SOURCES,
            weight_spread=HADLOCK_SPREAD,
            observations=OBSERVATIONS,
            assessment=assessment,
            basis=basis,
            flags_shown=flags_shown,
            trend=trend,
            differs_from=differs_from,
            Formula=Formula,
        )
    )


def _shared_notes(exam: Exam) -> list[str]:
    """Return what is said of every one of several fetuses, to be said once."""
    first, *others = exam.fetuses
    shared = (note for note in first.notes if all(note in other.notes for other in others))
    return [note.sentence for note in shared] if others else []


def _section(fetus: Fetus, shared_notes: list[str]) -> _FetusSection:
    said = {*shared_notes, *(finding.sentence for finding in fetus.findings)}
    measured = {*fetus.sizes, *fetus.sonographer_mm}
    ranked = sorted(fetus.ranks, key=lambda name: name not in (WEIGHT, "AC"))
    return _FetusSection(
        fetus,
        notes=[note.sentence for note in fetus.notes if note.sentence not in said],
        measures=[name for name in MEASURES if name in measured],
        plots={name: plot(name, fetus) for name in ranked},
    )
