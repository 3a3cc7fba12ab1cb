"""Visits made from sizes, with no images."""

from datetime import date, timedelta

from fetometry.exams.pregnancy import follow
from fetometry.exams.supplied import Supplied
from fetometry.exams.visit import Visit
from fetometry.formulas.charts import SIZE_CHARTS
from fetometry.scans.scan import Header
from tests.helpers import record_of

START = date(2026, 1, 1)
DUE = START + timedelta(280)


def summarise(records, dates=None, chart_set="intergrowth"):
    (exam,) = follow([Visit(tuple(records), supplied=dates or Supplied())], chart_set)
    return exam


def sizes_at(age_days, z=0.0, chart_set="intergrowth", **z_by_measure):
    charts = SIZE_CHARTS[chart_set]
    return {
        name: charts[name].value(z_by_measure.get(name, z), age_days=age_days)
        for name in ("HC", "AC", "FL")
    }


def visit_on(day, sizes_mm, header=None, worksheet=None, **supplied):
    """`day` counts from START, and is the visit's number too."""
    records = [record_of(name, mm, header=header or Header()) for name, mm in sizes_mm.items()]
    dates = Supplied(scan_date=START + timedelta(day), **supplied)
    return Visit(tuple(records), worksheet, dates, number=day)
