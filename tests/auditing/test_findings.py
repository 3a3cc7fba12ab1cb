"""What the page leads with, for departments that are made of readings alone."""

import numpy as np
import pytest

import fetometry
from fetometry.auditing.audit import Audit
from fetometry.auditing.findings import findings_of
from fetometry.auditing.period import Period
from fetometry.auditing.readings import Ours, Pair, Source
from fetometry.auditing.settings import Setting
from fetometry.export.audit_page import render_audit
from fetometry.export.audit_tables import trend_rows
from fetometry.formulas.age import bpd_outer_to_inner
from fetometry.formulas.own_charts import chart_set_of
from tests.helpers import simulated

SIZES_MM = {"HC": 220, "BPD": 60, "AC": 190, "FL": 42}


@pytest.fixture(scope="module")
def audit_of():
    (record,) = fetometry.measure(simulated("head").pixels)

    def make(habit, operators="ABCD", women=48, source=Source.TABLE):
        """`habit(operator, measure, month, mm)` gives what is written down for a true size."""
        rng = np.random.default_rng(0)
        pairs = []
        for operator in operators:
            for woman in range(women):
                month = 1 + woman // 4
                code = f"{operator}{woman}"
                setting = Setting(code, code, operator, month=f"2026-{month:02d}")
                for name, mm in SIZES_MM.items():
                    given = habit(operator, name, month, mm * rng.normal(1, 0.015))
                    own = source if operator == "A" else Source.TABLE
                    pairs.append(Pair(setting, name, given, own, Ours(mm, 0.04, record)))
        codes = {name: name for name in operators}
        charts = chart_set_of("intergrowth")
        return Audit([], pairs, "operator", charts, True, codes, Period(), {})

    return make


def inner_for(operators):
    return lambda who, name, _, mm: (
        bpd_outer_to_inner(mm) if name == "BPD" and who in operators else mm
    )


def test_a_convention_that_all_share_is_nothing_to_act_on(audit_of):
    audit = audit_of(inner_for("ABCD"))
    assert not findings_of(audit)
    assert all(abs(whole.agreement.bias.value) < 0.5 for whole in audit.overall)


@pytest.mark.parametrize(("inner", "other"), [("A", "outer to inner"), ("BCD", "outer to outer")])
def test_one_who_keeps_another_convention_is_named_but_not_called_biased(audit_of, inner, other):
    audit = audit_of(inner_for(inner))
    (finding,) = findings_of(audit)
    assert (finding.group, audit.departures) == ("A", [])
    assert f"measured {other}, where" in finding.sentence


@pytest.mark.parametrize(("measures", "factor"), [({"HC"}, 1.05), ({"HC", "BPD"}, 0.96)])
def test_a_bias_in_the_head_is_not_taken_for_a_convention(audit_of, measures, factor):
    audit = audit_of(
        lambda who, name, _, mm: mm * (factor if who == "A" and name in measures else 1)
    )
    assert {each.measure for each in audit.departures} == measures
    assert not audit.convention.exceptions


def scattering():
    rng = np.random.default_rng(1)
    return lambda who, name, month, mm: mm * rng.normal(1, 0.08 * (who == "A"))


def test_scatter_in_every_measure_is_one_finding(audit_of):
    (finding,) = findings_of(audit_of(scattering()))
    assert finding.group == "A"
    assert all(f"{name} by " in finding.sentence for name in SIZES_MM)


def test_reviewers_corrections_are_no_ones_scatter(audit_of):
    audit = audit_of(scattering(), source=Source.REVIEWER)
    assert "scatter" not in {each.fault for each in audit.departures}


def test_a_bias_that_all_share_is_the_departments(audit_of):
    (finding,) = findings_of(audit_of(lambda who, name, _, mm: mm * (1.06 if name == "FL" else 1)))
    assert (finding.group, finding.sentence[:8]) == ("The whole department", "FL is 5.")


def test_retraining_shows_in_the_trend_and_in_the_finding(audit_of):
    audit = audit_of(
        lambda who, name, month, mm: mm * (1.06 if (who, name) == ("A", "AC") and month < 9 else 1)
    )
    rows = [row for row in trend_rows(audit) if (row["operator"], row["measure"]) == ("A", "AC")]
    assert [row["bias_percent"] > 3 for row in rows] == [True] * 8 + [False] * 4
    finding = findings_of(audit)[0]
    assert finding.lately.startswith("From 2026-10 on, over 12 pregnancies, the gap in AC is ")
    assert abs(float(finding.lately.split()[-1].rstrip("%."))) < 1.5


def test_every_row_is_there_to_print_and_a_name_stays_text(audit_of, browser):
    names = [f"<i>{number}" for number in range(210)]
    page = browser.new_page()
    page.set_content(render_audit(audit_of(inner_for(""), names, women=1), None, {}))
    page.emulate_media(media="print")
    assert page.locator("table").first.locator("tbody tr:visible").count() == 210
    assert page.locator("i").count() == 0
