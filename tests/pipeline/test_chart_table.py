"""A department's own charts."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fetometry
from fetometry.errors import UsageError
from fetometry.formulas.charts import centile
from fetometry.formulas.own_charts import chart_set_of
from fetometry.formulas.published_charts import DEFAULT_CHARTS
from fetometry.pipeline.chart_table import read_charts
from tests.clinic import START, report_file, rows_in, study

CLEAN = "measure,weeks,p10,p50,p90\nEFW,30,1300,1500,1700\nEFW,32,1700,1950,2200\nEFW,34,2100,2400,2700\n"


def charts_from(tmp_path, text):
    path = tmp_path / "ours.csv"
    path.write_text(text)
    return chart_set_of(read_charts(path)).charts


def test_its_own_values_are_its_centiles_and_other_measures_keep_the_default(tmp_path):
    charts = charts_from(tmp_path, CLEAN)
    ranks = (centile(charts["EFW"].z_score(grams, age_days=224)) for grams in (1700, 1950, 2200))
    assert list(ranks) == pytest.approx([10, 50, 90])
    assert 1700 < charts["EFW"].value(0, age_days=217) < 1725
    assert [charts["EFW"].covers(day) for day in (209, 210, 238, 239)] == [False, True, True, False]
    assert charts["AC"] is DEFAULT_CHARTS.charts["AC"]


@given(st.floats(-5, 5), st.integers(210, 238))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_a_z_score_leads_to_a_value_and_back(tmp_path_factory, z, day):
    chart = charts_from(tmp_path_factory.mktemp("chart"), CLEAN)["EFW"]
    assert chart.z_score(chart.value(z, age_days=day), age_days=day) == pytest.approx(z, abs=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "Our chart\n\nMeasure;GA (weeks);90th;Median;10th centile\n;;(g);(g);(g)\nefw;34+0;2.700;2.400;2.100\n"
        "EFW (g);30w0d;1700,0;1500;1300\n\nEFW;32,0;2 200;1,950;1700\n",
        CLEAN.replace("p10,p50,p90", "P 10,50%,c90,n"),
    ],
)
def test_as_people_type_it(tmp_path, text):
    assert charts_from(tmp_path, text)["EFW"] == charts_from(tmp_path, CLEAN)["EFW"]


def test_half_centiles_are_not_taken_for_whole_ones_and_a_bpd_says_its_convention(tmp_path):
    rows = "BPD outer-inner,20,42,45,47,52\nBPD outer-inner,22,48,51,53,58\n"
    chart = charts_from(tmp_path, f"measure,weeks,p2.5,p25,p50,p97.5\n{rows}")["BPD"]
    assert (chart.distribution.percents, chart.is_outer_to_inner) == ((2.5, 25, 50, 97.5), True)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("EFW,36,2900,2800,3200", "centiles cross"),
        ("EFW,32+0,1700,1950,2200", "weeks repeat those of row 3"),
        ("EFW,36,2.5,2.8,3.2", "give it in grams"),
        ("HC,36,30.5,32,33.5", "give it in millimetres"),
        ("HC,36,305,320,335", "two or more weeks"),
        ("HL,36,55,60,65", "no measure"),
        ("EFW,252,2500,2800,3200", "no age"),
        ("EFW,36.3,2500,2800,3200", "write it as 32+3"),
        ("EFW,36,2500,,3200", "three or more centiles"),
        ("EFW,36,2500,nan,3200", "no size or weight"),
    ],
)
def test_one_that_could_mislead_is_refused_with_its_row(tmp_path, row, problem):
    with pytest.raises(UsageError, match=rf"row 5: .*{re.escape(problem)}"):
        charts_from(tmp_path, f"{CLEAN}{row}\n")


def test_the_folder_remembers_the_numbers_and_the_report_names_both_charts(tmp_path, out):
    table = tmp_path / "ours.csv"
    table.write_text(CLEAN)
    sizes_mm = {"HC": 280, "AC": 240, "FL": 56}
    report_file(tmp_path / "in/1.dcm", sizes_mm, study(224), lmp=START)
    (first,) = fetometry.report(tmp_path / "in", out, charts=table)
    table.unlink()
    report_file(
        tmp_path / "more/2.dcm", sizes_mm, study(224, "P2", StudyInstanceUID="1.9"), lmp=START
    )
    (second,) = fetometry.report(tmp_path / "more", out)
    assert first["efw_centile"] == second["efw_centile"] < 3
    assert second["charts"] == "INTERGROWTH-21st 2014, ours.csv"
    assert "beyond-the-centiles" in second["reason_codes"]
    fetometry.report(output=out, charts="WHO")
    assert {row["charts"] for row in rows_in(out)} == {"WHO 2017"}
