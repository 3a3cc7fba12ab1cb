"""Estimated fetal weight."""

import math
from collections.abc import Callable

from fetometry.errors import UsageError
from fetometry.formulas.ranges import given_sizes_cm

# Centimetres in, log10 of grams out. The arguments are in the order of the key.
HADLOCK_1985: dict[str, Callable[..., float]] = {
    "HC, AC, FL": lambda h, a, f: 1.326 - 0.00326 * a * f + 0.0107 * h + 0.0438 * a + 0.158 * f,
    "BPD, HC, AC, FL": lambda b, h, a, f: (
        1.3596 - 0.00386 * a * f + 0.0064 * h + 0.00061 * b * a + 0.0424 * a + 0.174 * f
    ),
    "AC, FL": lambda a, f: 1.304 + 0.05281 * a + 0.1938 * f - 0.004 * a * f,
    "BPD, AC, FL": lambda b, a, f: 1.335 - 0.0034 * a * f + 0.0316 * b + 0.0457 * a + 0.1623 * f,
}
HADLOCK_SPREAD = 0.15


def hadlock_weight_g(
    *,
    ac_mm: float,
    fl_mm: float,
    hc_mm: float | None = None,
    bpd_outer_inner_mm: float | None = None,
) -> float:
    """Hadlock et al. 1985, by the equation for the sizes given. Its 95% range is about 15%.

    Parameters
    ----------
    ac_mm, fl_mm : Always needed.
    hc_mm, bpd_outer_inner_mm : Either, both or neither. For BPD, see `bpd_outer_to_inner`.

    >>> round(hadlock_weight_g(hc_mm=320, ac_mm=300, fl_mm=65))
    2364
    """
    sizes = given_sizes_cm("Hadlock 1985", BPD=bpd_outer_inner_mm, HC=hc_mm, AC=ac_mm, FL=fl_mm)
    if ", ".join(sizes) not in HADLOCK_1985:
        raise UsageError("Hadlock's weight needs AC and FL.")
    return float(10 ** HADLOCK_1985[", ".join(sizes)](*sizes.values()))


def intergrowth_weight_g(*, hc_mm: float, ac_mm: float) -> float:
    """Stirnemann et al. 2017, for 22 to 40 weeks. It pairs only with that paper's own chart."""
    sizes = given_sizes_cm("INTERGROWTH-21st weight", HC=hc_mm, AC=ac_mm)
    h = sizes["HC"] / 100
    a = sizes["AC"] / 100
    return math.exp(5.084820 - 54.06633 * a**3 - 95.80076 * a**3 * math.log(a) + 3.136370 * h)
