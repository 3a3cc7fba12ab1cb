import json

import numpy as np
import pytest

import fetometry
from fetometry.anatomy.calipers import as_points
from fetometry.errors import UsageError
from fetometry.pipeline.inputs import find_inputs
from fetometry.review.drafts import Draft
from fetometry.review.shortlist import narrow_to_table
from fetometry.store.store import Store
from tests.helpers import cli, csv_rows


@pytest.fixture(scope="module")
def clinic(demo_folder, tmp_path_factory):
    """The demo's clinic, in which one operator measures abdomens 5% large."""
    out = tmp_path_factory.mktemp("audited") / "out"
    (demo_folder / "clinic-results").copy(out)
    fetometry.audit(demo_folder / "clinic", out)
    return demo_folder / "clinic", out


def test_the_one_operator_is_flagged_under_a_code(clinic):
    _, out = clinic
    (flagged,) = (row for row in csv_rows(out / "audit.csv") if row["flagged"] == "yes")
    names = {row["operator_code"]: row["operator"] for row in csv_rows(out / "operators.csv")}
    assert (flagged["measure"], names[flagged["group"]][-1]) == ("AC", "C")
    page = (out / "audit.html").read_text(encoding="utf-8")
    assert not any(name in page for name in names.values())
    assert "outer to inner" in page


def test_a_site_file_is_used_only_when_asked_and_every_result_says_so(clinic, tmp_path):
    _, out = clinic
    site = out / "site.json"
    stored = json.loads(site.read_text())
    # The clinic's BPD is outer to inner, which the formulas would otherwise take off twice.
    assert abs(stored["adjustments"]["BPD"]["offset_percent"]) < 2
    file = csv_rows(out / "disagreements.csv")[0]["file"]
    (plain,) = fetometry.measure(file)
    (adjusted,) = fetometry.measure(file, site=site)
    name = next(iter(plain.measurements))
    factor = 1 + stored["adjustments"][name]["offset_percent"] / 100
    expected = pytest.approx(plain.measurements[name].value * factor, abs=0.01)
    assert (plain.site, adjusted.measurements[name].value) == (None, expected)
    assert adjusted.site in cli("measure", file, "--site", site).stdout

    (exam,) = fetometry.report(file, tmp_path, site=site)
    for written in ("results.csv", "results.jsonl", "exams.csv", exam["report"]):
        assert adjusted.site in (tmp_path / written).read_text(encoding="utf-8")
    fetometry.report(file, tmp_path)
    for written in ("results.csv", "results.jsonl", "exams.csv", exam["report"]):
        assert adjusted.site not in (tmp_path / written).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer"),
        ({"network": "0123"}, "another network"),
        ({"adjustments": {"HC": {"offset_percent": 40, "width_factor": 1}}}, "no site file"),
        ({"adjustments": []}, "no site file"),
    ],
)
def test_a_wrong_site_file_is_refused(clinic, tmp_path, change, message):
    scans, out = clinic
    (tmp_path / "site").write_text(json.dumps(json.loads((out / "site.json").read_text()) | change))
    with pytest.raises(UsageError, match=message):
        fetometry.measure(scans, site=tmp_path / "site")


def test_review_can_open_just_the_largest_disagreements(clinic):
    scans, out = clinic
    inputs = find_inputs([scans])
    with Store(out) as store:
        narrow_to_table(inputs, store, out / "disagreements.csv")
    assert {item.absolute for item in inputs} == {
        r["file"] for r in csv_rows(out / "disagreements.csv")
    }


def test_on_a_phone_nothing_is_cut_off(clinic, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((clinic[1] / "audit.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def audited(exam, folder, table=None):
    scans, scales = exam
    if table:
        (folder / "sizes.csv").write_text(table)
    reference = table and folder / "sizes.csv"
    fetometry.audit(scans, folder / "out", scale_table=scales, reference=reference)
    return csv_rows(folder / "out/disagreements.csv")


@pytest.mark.parametrize(
    "table",
    [
        "file,hc_mm,ac_mm\nhead.png,170,\nabdomen,NA,160",
        "Sizes\nFolder;HC (mm);AC\nSCANS;170,0;160 mm",
    ],
)
def test_a_table_gives_sizes_by_file_or_by_exam(exam, tmp_path, table):
    rows = audited(exam, tmp_path, table)
    assert {row["measure"]: float(row["reference_mm"]) for row in rows} == {"HC": 170, "AC": 160}
    assert {row["note"] for row in csv_rows(tmp_path / "out/audit.csv")} == {
        "too few pregnancies to compare"
    }


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,hc\nhead.png,17.5", "millimetres"),
        ("file,fl\nfemur.png,8", "millimetres"),
        ("file,hc\nhead.png,big", "row 2: 'big' is not a number"),
        ("file,hc\n,170", "nothing is named"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused(exam, tmp_path, table, message):
    with pytest.raises(UsageError, match=message):
        audited(exam, tmp_path, table)


def test_with_no_references_it_says_what_to_supply_and_still_gives_technique(
    exam, tmp_path, caplog
):
    assert audited(exam, tmp_path) == []
    page = (tmp_path / "out/audit.html").read_text(encoding="utf-8")
    assert ("--reference" in caplog.text, "1 of 1" in page, "Femur to beam" in page) == (True,) * 3
    assert not (tmp_path / "out/site.json").exists()


def test_moved_calipers_are_a_reference_and_accepted_ones_are_not(exam, tmp_path):
    abdomen, femur, *_ = fetometry.measure(exam[0], scale_table=exam[1])
    start, end = np.array(femur.points["femur"])
    longer = {"femur": as_points([start, 1.1 * end - 0.1 * start])}
    with Store(tmp_path / "out") as store:
        for record, points in ((abdomen, abdomen.points), (femur, longer)):
            store.decisions.save(record, Draft(record.view, 0, points).decision(record))
    (row,) = audited(exam, tmp_path)
    assert (row["measure"], float(row["difference_percent"])) == ("FL", pytest.approx(9.5, abs=0.1))
