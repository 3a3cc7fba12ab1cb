"""An exam's sizes. Where a measure's images disagree, the rest of the exam has a say."""

from collections.abc import Sequence
from dataclasses import replace

from fetometry.anatomy.catalogue import MEASURES, STRUCTURES, Measure
from fetometry.biometry.record import Record
from fetometry.exams.consensus import LeftOut, Size, agree, rival_groups
from fetometry.exams.proportions import COMPARED, REFERENCE_CHARTS, misfit
from fetometry.formulas.published_charts import SIZE_CHARTS

# One normal fetus in 200 has a femur further than this from its head, on its own charts.
MAX_FEMUR_MISFIT = 2.8
# To decide between rival images, the better must fit, and be 20 times as likely as the next.
MAX_CHOSEN_MISFIT = 4.0
MIN_SQUARED_LEAD = 6.0
MIN_WITNESSES = 2
NORMAL_Z = 2.0
SMALL_Z = -1.28

type Sizes = dict[str, Size]


def sizes_of(records: Sequence[Record], age_by_dates_days: int | None = None) -> Sizes:
    """By measure, in the catalogue's order."""
    leads = (structure.measures[0] for structure in STRUCTURES.values())
    sizes = {lead.name: size for lead in leads if (size := agree(lead, records))}
    undecided = [name for name in COMPARED if name in sizes and sizes[name].value_mm is None]
    # Two measures in dispute mean two fetuses, and then nothing may choose between them.
    if len(undecided) == 1:
        (name,) = undecided
        sizes[name] = _without_strays(MEASURES[name], sizes, age_by_dates_days)
    values = usable_values(sizes)
    if "FL" in sizes and "HC" in values:
        sizes["FL"] = _femur(records, sizes["FL"], values, age_by_dates_days)
    for name, lead in list(sizes.items()):
        for measure in MEASURES[name].structure.measures[1:]:
            sizes[measure.name] = Size.of_images(measure.name, lead.used, lead.left_out)
    return {name: sizes[name] for name in MEASURES if name in sizes}


def usable_values(sizes: Sizes) -> dict[str, float]:
    return {
        name: size.value_mm for name, size in sizes.items() if size.value_mm and not size.in_doubt
    }


def _without_strays(measure: Measure, sizes: Sizes, age_days: int | None) -> Size:
    size = sizes[measure.name]
    others = {name: value for name, value in usable_values(sizes).items() if name in COMPARED}
    if len(others) + (age_days is not None) < MIN_WITNESSES:
        return size

    def misfit_of(group: Size) -> float:
        return misfit({measure.name: group.value_mm or 0.0} | others, age_days=age_days)

    best, *rivals = sorted(rival_groups(measure, size), key=misfit_of)
    strays = [record for record, why in best.left_out if why == LeftOut.OUTLIER]
    is_clear = all(
        misfit_of(each) ** 2 - misfit_of(best) ** 2 > MIN_SQUARED_LEAD for each in rivals
    )
    fits = misfit_of(best) < MAX_CHOSEN_MISFIT
    return best if fits and is_clear and len(strays) <= len(best.used) else size


def _femur(
    records: Sequence[Record], alone: Size, values: dict[str, float], age_days: int | None
) -> Size:
    """Another long bone can pass for a femur, so one that nothing supports waits for a reviewer."""

    def fits(fl_mm: float) -> bool:
        fits_head = misfit({"HC": values["HC"], "FL": fl_mm}) <= MAX_FEMUR_MISFIT
        return fits_head or _has_other_support(fl_mm, values.get("AC"), age_days)

    if alone.value_mm and fits(alone.value_mm):
        return alone
    size = agree(MEASURES["FL"], records, fits=fits) or alone
    in_doubt = size.value_mm is not None and not size.reviewed and not fits(size.value_mm)
    return replace(size, in_doubt=in_doubt)


def _has_other_support(fl_mm: float, ac_mm: float | None, age_days: int | None) -> bool:
    """It suits the abdomen, and the dates show it to be normal, or both to be small."""
    if ac_mm is None or age_days is None or misfit({"AC": ac_mm, "FL": fl_mm}) > MAX_FEMUR_MISFIT:
        return False
    for charts in map(SIZE_CHARTS.__getitem__, REFERENCE_CHARTS):
        if charts["FL"].covers(age_days):
            fl_z = charts["FL"].z_score(fl_mm, age_days=age_days)
            ac_z = charts["AC"].z_score(ac_mm, age_days=age_days)
            if abs(fl_z) <= NORMAL_Z or max(fl_z, ac_z) < SMALL_Z:
                return True
    return False
