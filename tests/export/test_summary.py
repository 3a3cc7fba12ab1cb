"""The picture that a PACS shows, which must say no more than the report does."""

from fetometry.exams.assessment import assessed_exams
from fetometry.exams.facts import PatientFacts
from fetometry.exams.supplied import Supplied
from fetometry.export.summary import Line, Style, summary_of
from fetometry.export.summary_picture import MARGIN, PANEL_WIDTH, summary_picture
from fetometry.formulas.published_charts import DEFAULT_CHARTS
from fetometry.scans.scan import Header
from fetometry.scans.scanner_report import ScannerReport
from tests.exams.visits import DUE, alone, images_of, on, sizes_at, summarise, visit_on


def words(exam):
    return [" ".join(cell for line in lines for cell in line.cells) for lines in summary_of(exam)]


def test_no_flags_is_said_only_of_a_fetus_that_was_assessed():
    (dated,) = words(alone(200, sizes_at(200), edd=DUE).exam)
    (undated,) = words(alone(200, sizes_at(200, -3)).exam)
    assert ("No flags" in dated, "Not assessed" in dated) == (True, False)
    assert ("No flags" in undated, "Not assessed" in undated) == (False, True)


def test_a_value_in_doubt_is_named_but_not_given():
    records = images_of(HC=[175], AC=[150], FL=[20])
    (text,) = words(summarise(records, Supplied(edd=DUE, scan_date=on(140))).exam)
    assert ("175.0 mm" in text, "20.0 mm" in text, "In doubt" in text) == (True, False, True)


def test_twins_stand_side_by_side_each_with_its_own_findings():
    report = ScannerReport(Header(), {"A": sizes_at(200), "B": sizes_at(200, -2.5)})
    visit = visit_on(200, {}, reports=[report], edd=DUE)
    (exam,) = assessed_exams(PatientFacts((visit,)), DEFAULT_CHARTS).values()
    for text, fetus in zip(words(exam), exam.fetuses, strict=True):
        assert f"fetus {fetus.label}" in text
        assert f"{fetus.weight.grams:.0f} g" in text
        assert ("Under the 3rd centile" in text) == (fetus.label == "B")
        assert "The sonographer's" in text
    assert summary_picture(summary_of(exam), 1).shape[1] == 2 * PANEL_WIDTH


def test_long_text_is_wrapped_and_never_cut_off():
    def body(repeats):
        return summary_picture([[Line(Style.NOTE, ("measurement " * repeats,))]], 1)[50:]

    one, many = body(1), body(400)
    assert abs(many.sum() / one.sum() / 400 - 1) < 0.05
    assert not many[:, -MARGIN // 2 :].any()
