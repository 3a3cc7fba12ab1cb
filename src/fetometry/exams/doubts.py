"""The reasons to check a fetus's measurements, each as a sentence."""

from collections.abc import Iterator

from fetometry.biometry.measurements import Origin
from fetometry.exams.consensus import Size
from fetometry.exams.exam import Exam, Fetus
from fetometry.exams.notes import Why
from fetometry.exams.proportions import COMPARED, REFERENCE_CHARTS, misfit
from fetometry.exams.sizes import usable_values
from fetometry.formulas.age import bpd_outer_to_outer

# One normal fetus in a thousand has HC, AC and FL that fit each other worse than this.
MAX_MISFIT = 3.7
_DOUBTS = Why.NO_MAJORITY, Why.NOT_ONE_FETUS, Why.FEMUR_IN_DOUBT


def doubts_on(exam: Exam, fetus: Fetus) -> Iterator[str]:
    yield from (note.sentence for note in fetus.notes if note.code in _DOUBTS)
    if fetus.ages:
        yield from _out_of_proportion(exam, fetus)
        yield from _several_fetuses(fetus)
    yield from _against_the_sonographer(fetus)


def _out_of_proportion(exam: Exam, fetus: Fetus) -> Iterator[str]:
    values = {name: mm for name, mm in usable_values(fetus.sizes).items() if name in COMPARED}
    charts = exam.chart_set.name if exam.chart_set.name in REFERENCE_CHARTS else None
    # Beyond the charts every size is far from the nearest age that they cover.
    is_covered = fetus.age is not None and exam.chart_set.charts["HC"].covers(fetus.age.days)
    if len(values) < 2 or misfit(values, charts if is_covered else None) <= MAX_MISFIT:
        return

    def misfit_without(left_out: str) -> float:
        return misfit({name: mm for name, mm in values.items() if name != left_out}, charts)

    odd = min(values, key=misfit_without)
    others = " and ".join(name for name in values if name != odd)
    yield f"{odd} is far out of proportion to {others}; check its plane, calipers and scale."


def _several_fetuses(fetus: Fetus) -> Iterator[str]:
    """A femur's outliers say nothing, as they are usually other bones."""
    strays = [len(fetus.sizes[name].disagreeing) for name in ("HC", "AC") if name in fetus.sizes]
    if sum(strays) > 1 and (all(strays) or max(strays) > 2):
        yield "Several images fit another size of fetus; check that all are of this patient."


def _against_the_sonographer(fetus: Fetus) -> Iterator[str]:
    for name, theirs in fetus.sonographer_mm.items():
        size = fetus.sizes.get(name)
        if size and size.value_mm and differs_from(size, theirs):
            yield (
                f"The sonographer's {name}, {theirs:.1f} mm, lies outside the interval "
                f"round the {size.value_mm:.1f} mm measured here."
            )
        if size and size.origin == Origin.SCANNER and size.disagreeing and name in COMPARED:
            yield f"The images give no sure {name}, so the sonographer's is used; review them."


def differs_from(size: Size, sonographer_mm: float) -> bool:
    """Whether it is beyond our interval; for BPD, by both conventions, as a report names neither."""
    if size.origin != Origin.AUTOMATIC or size.interval_mm is None:
        return False
    low, high = size.interval_mm
    readings = [sonographer_mm]
    if size.name == "BPD":
        readings.append(bpd_outer_to_outer(sonographer_mm))
    return not any(low <= reading <= high for reading in readings)
