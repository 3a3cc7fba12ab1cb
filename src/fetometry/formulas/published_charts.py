"""The published charts, in millimetres and grams.

>>> round(SIZE_CHARTS["intergrowth"]["HC"].value(0, age_days=140), 1)
172.5
"""

from dataclasses import replace
from math import comb

from fetometry.formulas import who_2017
from fetometry.formulas.charts import LMS, WEIGHT, Centiles, Chart, ChartSet, Normal
from fetometry.formulas.citations import Formula
from fetometry.formulas.curves import Curve, curve

HC_AC_FL = "HC", "AC", "FL"
DAYS = 1 / 7


def _intergrowth(mean: Curve, sd: Curve) -> Chart:
    return Chart(Formula.INTERGROWTH_SIZE, (14, 40), Normal(mean, sd))


def _hadlock(*mean_cm: tuple[float, float], sd_cm: float) -> Chart:
    mean_mm = curve(*((10 * coefficient, power) for coefficient, power in mean_cm))
    return Chart(Formula.HADLOCK_SIZE, (12, 42), Normal(mean_mm, curve(10 * sd_cm)))


def _who(measure: str) -> Chart:
    curves = tuple(
        curve(*((coefficient, power) for power, coefficient in enumerate(row)), is_log=True)
        for row in who_2017.COEFFICIENTS[measure]
    )
    return Chart(Formula.WHO_CHART, (14, 40), Centiles(who_2017.PERCENTS, curves))


def _polynomial_about(day: int, *coefficients: float) -> Curve:
    """Return the polynomial in the days since `day`, from the constant up, multiplied out."""
    terms = (
        (coefficient * comb(degree, power) * (-day) ** (degree - power), power)
        for degree, coefficient in enumerate(coefficients)
        for power in range(degree + 1)
    )
    return curve(*terms, unit_weeks=DAYS)


SIZE_CHARTS = {
    "intergrowth": {
        "HC": _intergrowth(
            curve(-28.2849, (1.69267, 2), (-0.397485, 2, 1)),
            curve(1.98735, (0.0136772, 3), (-0.00726264, 3, 1), (0.000976253, 3, 2)),
        ),
        "BPD": _intergrowth(
            curve(5.60878, (0.158369, 2), (-0.00256379, 3)),
            curve(
                0.101242, (0.00150557, 3), (-0.000771535, 3, 1), (0.0000999638, 3, 2), is_log=True
            ),
        ),
        "OFD": _intergrowth(
            curve(-12.4097, (0.626342, 2), (-0.148075, 2, 1)),
            curve(-0.880034, (0.0631165, 2), (-0.0317136, 2, 1), (0.00408302, 2, 2), is_log=True),
        ),
        "AC": _intergrowth(
            curve(-81.3243, (11.6772, 1), (-0.000561865, 3)),
            curve(-4.36302, (0.121445, 2), (-0.0130256, 3), (0.00282143, 3, 1)),
        ),
        "FL": _intergrowth(
            curve(-39.9616, (4.32298, 1), (-0.0380156, 2)),
            curve(0.605843, (-42.0014, -2), (0.00000917972, 3), is_log=True),
        ),
        "CRL": Chart(
            Formula.INTERGROWTH_CRL_SIZE,
            (58 * DAYS, 15),
            Normal(
                curve(-50.6562, (0.815118, 1), (0.00535302, 2), unit_weeks=DAYS),
                curve(-2.21626, (0.0984894, 1), unit_weeks=DAYS),
            ),
        ),
    },
    "hadlock": {
        "HC": _hadlock((-11.48, 0), (1.56, 1), (-0.0002548, 3), sd_cm=1.00),
        "BPD": replace(
            _hadlock((-3.08, 0), (0.41, 1), (-0.000061, 3), sd_cm=0.30), is_outer_to_inner=True
        ),
        "AC": _hadlock((-13.3, 0), (1.61, 1), (-0.00998, 2), sd_cm=1.34),
        "FL": _hadlock((-3.91, 0), (0.427, 1), (-0.0034, 2), sd_cm=0.30),
    },
    "who": {
        "HC": _who("HC"),
        "BPD": replace(_who("BPD"), is_outer_to_inner=True),
        "AC": _who("AC"),
        "FL": _who("FL"),
    },
}

# Each pairs with Hadlock's weight from its inputs, but `intergrowth-2017` with `intergrowth_weight_g`.
WEIGHT_CHARTS = {
    "intergrowth": Chart(
        Formula.INTERGROWTH_WEIGHT_CHART,
        (18, 41),
        LMS(
            curve(9.43643, (9.41579, -2), (-83.54220, -2, 1), unit_weeks=10),
            curve(-2.42272, (1.86478, 0.5), (-0.0000193299, 3)),
            curve(0.0193557, (0.0310716, -2), (-0.0657587, -2, 1), unit_weeks=10),
            of_log=True,
        ),
        HC_AC_FL,
    ),
    "intergrowth-2017": Chart(
        Formula.INTERGROWTH_2017_WEIGHT_CHART,
        (22, 40),
        LMS(
            curve(-4.257629, (-2162.234, -2), (0.0002301829, 3)),
            curve(4.956737, (0.0005019687, 3), (-0.0001227065, 3, 1)),
            curve(-6.997171e-4, (0.057559e-4, 3), (-0.01493946e-4, 3, 1)),
            of_log=True,
        ),
        ("HC", "AC"),
    ),
    "hadlock": Chart(
        Formula.HADLOCK_WEIGHT_CHART,
        (10, 40),
        LMS(curve(0), curve(0.578, (0.332, 1), (-0.00354, 2), is_log=True), curve(0.12)),
        ("BPD", *HC_AC_FL),
    ),
    "who": replace(_who(WEIGHT), weight_inputs=HC_AC_FL),
    "fmf": Chart(
        Formula.FMF_WEIGHT_CHART,
        (20, 41),
        Normal(
            _polynomial_about(199, 3.0893, 0.00835, -0.00002965, -0.00000006062),
            curve(0.02464, (0.0000564, 1), unit_weeks=DAYS),
            of_log10=True,
        ),
        HC_AC_FL,
    ),
}

CHART_SETS = {
    name: ChartSet(name, SIZE_CHARTS[sizes] | {WEIGHT: WEIGHT_CHARTS[name]})
    for name, sizes in (
        ("intergrowth", "intergrowth"),
        ("hadlock", "hadlock"),
        ("who", "who"),
        ("fmf", "intergrowth"),
    )
}
DEFAULT_CHARTS = CHART_SETS["intergrowth"]
