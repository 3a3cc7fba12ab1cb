"""Measurements in; age, weight and centiles out. Sizes are in millimetres and ages in days."""

from fetometry.formulas.age import (
    Age,
    bpd_outer_to_inner,
    bpd_outer_to_outer,
    due_date,
    hadlock_age,
    hadlock_crl_age,
    intergrowth_age,
    intergrowth_crl_age,
    ivf_due_date,
    redating_threshold_days,
    robinson_crl_age,
)
from fetometry.formulas.charts import Chart, centile
from fetometry.formulas.published_charts import SIZE_CHARTS, WEIGHT_CHARTS
from fetometry.formulas.ranges import OutOfRangeError, weeks_and_days
from fetometry.formulas.weight import hadlock_weight_g, intergrowth_weight_g

__all__ = [
    "SIZE_CHARTS",
    "WEIGHT_CHARTS",
    "Age",
    "Chart",
    "OutOfRangeError",
    "bpd_outer_to_inner",
    "bpd_outer_to_outer",
    "centile",
    "due_date",
    "hadlock_age",
    "hadlock_crl_age",
    "hadlock_weight_g",
    "intergrowth_age",
    "intergrowth_crl_age",
    "intergrowth_weight_g",
    "ivf_due_date",
    "redating_threshold_days",
    "robinson_crl_age",
    "weeks_and_days",
]
