"""Every age that an exam's sizes give."""

from functools import partial

from fetometry.exams.notes import Notes, Why
from fetometry.formulas.age import (
    Age,
    bpd_outer_to_inner,
    hadlock_age,
    hadlock_crl_age,
    intergrowth_age,
    intergrowth_crl_age,
    robinson_crl_age,
)

MAX_DATING_CRL_MM = 84
DATING_MEASURES = "HC", "AC", "FL", "CRL"


def ages_by_size(values_mm: dict[str, float], notes: Notes) -> tuple[Age, ...]:
    """The preferred one comes first. Each formula that gives none leaves a note."""
    hc, ac, fl, crl = (values_mm.get(name) for name in DATING_MEASURES)
    formulas = []
    if crl is not None and crl > MAX_DATING_CRL_MM:
        notes.add(Why.CRL_TOO_LONG, limit=MAX_DATING_CRL_MM)
    elif crl is not None:
        by_crl = intergrowth_crl_age, robinson_crl_age, hadlock_crl_age
        formulas += [partial(formula, crl) for formula in by_crl]
    if hc or ac or fl:
        bpd = bpd_outer_to_inner(values_mm["BPD"]) if "BPD" in values_mm else None
        formulas.append(partial(hadlock_age, bpd_outer_inner_mm=bpd, hc_mm=hc, ac_mm=ac, fl_mm=fl))
    if hc:
        formulas.append(partial(intergrowth_age, hc_mm=hc, fl_mm=fl))
    return tuple(filter(None, map(notes.attempt, formulas)))
