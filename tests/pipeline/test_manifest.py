"""One table makes a flat folder a cohort, whenever it comes and however it changes."""

from datetime import date, timedelta
from functools import cache

import cv2
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fetometry
from fetometry.errors import UsageError
from fetometry.pipeline.manifest import Manifest
from fetometry.tables.reading import TableInMemory
from tests import clinic
from tests.clinic import START, files_holding, report_file, study
from tests.helpers import cli, csv_rows, save, simulated

FIRST, SECOND = START + timedelta(140), START + timedelta(168)
CODES = "exam_code", "pregnancy_code", "report", "image_code"


@cache
def small(view, seed):
    return cv2.resize(
        simulated(view, seed).pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
    )


def picture(folder, name, participant, day=FIRST, *, view="head", seed=0, **cells):
    """Save a file, and return its row."""
    save(folder / name, small(view, seed))
    scale = 2 * simulated(view, seed).mm_per_px
    return {
        "file": name,
        "participant": participant,
        "scan_date": day,
        "lmp": START,
        "mm_per_px": scale,
    } | cells


@pytest.fixture
def scans(tmp_path):
    return tmp_path / "in"


@pytest.fixture
def rows(scans):
    return [
        picture(scans, "a.png", "007", arm="control"),
        picture(scans, "b.png", "007", view="femur", arm="control"),
        picture(scans, "c.png", "7", seed=1, arm="treated"),
        picture(scans, "d.png", "7", SECOND, seed=2, arm="treated"),
    ]


def report(inputs, out, manifest=None, **options):
    return fetometry.report(inputs, out, manifest=manifest, jobs=1, **options)


def visits(out):
    rows = csv_rows(out / "exams.csv")
    return sorted((row.get("participant", ""), row["visit"], row["images"]) for row in rows)


def without_codes(out):
    tables = [csv_rows(out / name) for name in ("exams.csv", "results.csv")]
    plain = [[row | dict.fromkeys((*CODES, "file", "folder")) for row in rows] for rows in tables]
    return [sorted(map(repr, rows)) for rows in plain], len(list(out.glob("reports/*.html")))


def written(path, rows):
    lines = [rows[0], *(row.values() for row in rows)]
    path.write_text("\n".join(",".join(map(str, line)) for line in lines), "utf-8")
    return path


COHORT = [("007", "1", "2"), ("7", "1", "1"), ("7", "2", "1")]


def test_a_flat_folder_becomes_visits_and_is_remembered(tmp_path, scans, rows, out):
    cli("report", scans, "-o", out, "--manifest", written(tmp_path / "m.csv", rows), "--jobs", 1)
    assert visits(out) == COHORT
    results = csv_rows(out / "results.csv")
    assert [(row["participant"], row["arm"], row["unit"]) for row in results[1:3]] == [
        ("007", "control", "mm"),
        ("7", "treated", "mm"),
    ]
    before = (out / "exams.csv").read_bytes()
    assert report(None, out, tmp_path / "m.csv") == []
    (tmp_path / "m.csv").unlink()
    assert [row["arm"] for row in report(scans, out)] == ["control", "treated", "treated"]
    assert (out / "exams.csv").read_bytes() == before
    moved = scans.rename(tmp_path / "moved")
    report(moved, out)
    assert (out / "exams.csv").read_bytes() == before.replace(bytes(scans), bytes(moved))


def test_her_own_text_is_one_value_however_its_accents_are_saved(scans, rows, out):
    rows[0]["arm"], rows[1]["arm"] = "trait\xe9 m\xb2", "traite\u0301 m\xb2"
    assert report(scans, out, rows)[0]["arm"] == "trait\xe9 m\xb2"


def changed(rows, *changes):
    return [row | change for row, change in zip(rows, changes, strict=True)]


@pytest.mark.parametrize("names_inputs", [True, False])
@pytest.mark.parametrize(
    "changes",
    [
        None,
        [{}, {"participant": "7"}, {"participant": "007"}, {"scan_date": FIRST}],
        [{"participant": "7", "scan_date": SECOND}] * 2 + [{"participant": "007"}] * 2,
        [
            {"participant": ""},
            {"participant": ""},
            {"mm_per_px": 0.3},
            {"lmp": START + timedelta(9), "x": "1"},
        ],
    ],
    ids=["none", "mixed up", "swapped", "other cells"],
)
def test_a_later_manifest_gives_what_a_first_one_does(
    tmp_path, scans, rows, out, changes, names_inputs
):
    earlier = changes and changed(rows, *changes)
    for name, history in (("forward", (earlier, rows)), ("back", (rows, earlier or rows))):
        report(scans, out / name, history[0])
        report(scans if names_inputs else None, out / name, history[1])
        report(scans, tmp_path / name, history[1])
        assert without_codes(out / name) == without_codes(tmp_path / name)


def test_codes_decisions_and_typed_dates_outlast_a_correction(scans, rows, out):
    report(scans, out, rows)
    records = fetometry.measure(scans, output=out, overlays=False, jobs=1)
    clinic.decide(out, records[0])
    (before,) = report(scans / "a.png", out, edd=clinic.DUE + timedelta(3))
    report(
        None,
        out,
        [
            {"file": name, "participant": "8", "scan_date": FIRST, "mm_per_px": row["mm_per_px"]}
            for name, row in zip("ab", rows, strict=False)
        ],
    )
    (after,) = report(scans / "a.png", out)
    assert (after["participant"], after["reviewed"]) == ("8", "HC BPD OFD")
    assert all(after[name] == before[name] for name in ("exam_code", "dates_edd"))


def test_of_a_manifests_date_and_a_typed_one_the_later_stands(scans, rows, out):
    later = clinic.DUE + timedelta(3)
    for options, due in (
        ({"manifest": rows}, clinic.DUE),
        ({"edd": later}, later),
        ({}, later),
        ({"manifest": rows}, clinic.DUE),
        ({"clear_dates": True}, None),
    ):
        assert report(scans / "a.png", out, **options)[0]["dates_edd"] == due


def test_what_does_not_fit_is_counted_and_a_row_waits_for_its_file(
    tmp_path, scans, rows, out, caplog
):
    (scans / "d.png").rename(tmp_path / "d.png")
    picture(scans, "stray.png", "", seed=3)
    report(scans, out, rows)
    assert "fit no file yet (1): 4." in caplog.text
    assert f"(1): {scans / 'stray.png'}." in caplog.text
    (tmp_path / "d.png").rename(scans / "d.png")
    report(scans, out)
    assert visits(out) == [("", "1", "1"), *COHORT]


@pytest.mark.parametrize("key", ["file", "folder"])
def test_a_row_never_passes_to_the_next_womans_file(scans, out, key):
    row = picture(scans / "inbox", "a.png", "007")
    report(scans, out, [row if key == "file" else row | {"file": "", "folder": "inbox"}])
    picture(scans / "inbox", "a.png", "", seed=1)
    picture(scans / "other/inbox", "a.png", "", seed=2)
    report(scans, out)
    found = [(row["participant"], row["unit"]) for row in csv_rows(out / "results.csv")]
    assert found == [("007", "mm"), ("", "px"), ("", "px")]


def test_rows_for_folders_and_patterns_add_up_and_reach_late_files(scans, out):
    scale = picture(scans / "1", "head.png", "")["mm_per_px"]
    picture(scans / "1/2", "x.png", "", seed=1)
    picture(scans / "2", "head.png", "", seed=2)
    table = [
        {"file": "*head.png", "mm_per_px": scale},
        {"folder": "1", "participant": "P1", "scan_date": FIRST, "arm": "a"},
        {"folder": "2", "participant": "P2", "scan_date": FIRST, "arm": "b"},
        {"file": "x", "arm": "c"},
    ]
    report(scans, out, table)
    picture(scans / "2", "late head.png", "", seed=3)
    found = report(scans, out)
    assert [(row["participant"], row["images"], row["arm"]) for row in found] == [
        ("P1", 2, "a | c"),
        ("P2", 2, "b"),
    ]
    assert [row["unit"] for row in csv_rows(out / "results.csv")] == ["px", "mm", "mm", "mm"]


def test_a_name_that_two_files_have_serves_neither(scans, out, caplog):
    row = picture(scans / "x", "a.png", "007")
    picture(scans / "y", "a.png", "", seed=1)
    report(scans, out, [row])
    report(scans / "x", out)
    assert "fit several files" in caplog.text and not files_holding(out, '"007"', "007,")


def test_another_batch_may_use_the_same_names(tmp_path, scans, out):
    for batch, seed in (("x", 0), ("y", 1)):
        table = [
            picture(scans / batch, "a.png", batch, seed=seed),
            picture(scans / "x", "b.png", batch, view="femur"),
        ]
        report(scans / batch, out, written(tmp_path / f"{batch}.csv", table))
    assert visits(out) == [("x", "1", "2"), ("y", "1", "1")]


def dicom_row(scans, name, participant, day, patient, **attributes):
    report_file(scans / name, {"HC": 175}, study(day, patient, **attributes), name)
    return {"file": name, "participant": participant}


def pregnancies(rows):
    return len({row["pregnancy_code"] for row in rows})


@pytest.mark.parametrize("comes_later", [False, True])
@pytest.mark.parametrize(
    ("participants", "patients", "days", "exams", "women", "warning"),
    [
        ("AA", ("P1", "P1"), (140, 168), 2, 1, None),
        ("AA", ("anon", "anon"), (140, 168), 2, 1, None),
        ("AB", ("anon", "anon"), (140, 140), 2, 2, None),
        ("AA", ("P1", "P2"), (140, 168), 2, 2, "several patients"),
        ("AA", ("P1", "P2"), (140, 140), 2, 2, "several patients"),
        ("AB", ("P1", "P1"), (140, 168), 2, 2, "one patient ID"),
        ("AB", ("P1", "P1"), (140, 140), 2, 2, "one patient ID"),
        ("AA", ("anon", "unknown"), (140, 140), 1, 1, "different names"),
        (("P2", "B"), ("P1", "P2"), (140, 168), 2, 2, None),
    ],
)
def test_two_women_are_never_merged_silently(
    scans, out, caplog, comes_later, participants, patients, days, exams, women, warning
):
    table = [
        dicom_row(scans, *each) for each in zip("xy", participants, days, patients, strict=True)
    ]
    if comes_later:
        report(scans, out)
    found = report(scans, out, table)
    assert (len(found), pregnancies(found), len(visits(out))) == (exams, women, exams)
    assert warning in caplog.text if warning else "participants who" not in caplog.text


STUDIES = [(140, "P1"), (140, "P1"), (168, "P1"), (140, "P2"), (140, "anon"), (168, "anon")]
CELLS = st.fixed_dictionaries(
    {
        "participant": st.sampled_from(["", "A", "B"]),
        "scan_date": st.sampled_from(["", SECOND]),
        "lmp": st.just(START),
    }
)
MANIFESTS = st.lists(CELLS, min_size=len(STUDIES), max_size=len(STUDIES))


@settings(max_examples=6)
@given(
    st.lists(st.tuples(MANIFESTS, st.sampled_from(["in", "in/1", "in/4"])), max_size=2), MANIFESTS
)
def test_any_history_of_manifests_ends_as_the_last_alone_would(tmp_path_factory, history, last):
    folder = tmp_path_factory.mktemp("history")
    for number, visit in enumerate([*STUDIES, STUDIES[0]]):
        report_file(folder / f"in/{number}", {"HC": 170 + number}, study(*visit), str(number))

    def manifest(cells):
        return [{"file": str(number)} | each for number, each in enumerate(cells)]

    for cells, inputs in [*history, (last, "in")]:
        report(folder / inputs, folder / "out", manifest(cells))
    report(folder / "in", folder / "fresh", manifest(last))
    assert without_codes(folder / "out") == without_codes(folder / "fresh")


def test_a_studys_unlisted_files_and_her_other_visits_join_her(scans, out):
    clinic.image(scans / "head.dcm", "head", study(140))
    table = [{"file": "head.dcm", "participant": "A"}, picture(scans, "f.png", "A", view="femur")]
    report(scans, out, table, dicom=True)
    report_file(scans / "report", {"AC": 150}, study(140))
    clinic.dating_scan(scans / "earlier")
    for _ in range(2):
        first, second = sorted(report(scans, out), key=lambda row: row["visit"])
        assert (first["visit"], second["visit"], second["participant"]) == (1, 2, "A")
        assert (second["images"], second["sonographer_ac_mm"]) == (2, 150) and second["dicom_files"]
        (scans / "head.dcm").touch()


def test_studies_of_one_day_are_one_exam_and_a_row_may_name_a_study(scans, out):
    for number, view in enumerate(clinic.VIEWS):
        clinic.image(scans / view, view, study(140, "anon", StudyInstanceUID=f"1.2.{number}"))
    table = [
        {"accession": "acc140", "participant": "A", "lmp": START, "hc_mm": 170, "operator": "Z"}
    ]
    (row,) = report(scans, out, table, dicom=True)
    assert row["efw_centile"] and row["dicom_files"]
    audited = fetometry.audit(scans, out, jobs=1)
    assert {row["measure"] for row in audited} == {"HC"}


def test_twins_get_their_own_rows_and_cells(scans, out):
    table = [
        picture(scans, "a.png", "P", fetus="1", sex="f"),
        picture(scans, "b.png", "P", seed=1, fetus="Twin B", sex="m"),
    ]
    assert [(row["fetus"], row["sex"]) for row in report(scans, out, table)] == [
        ("A", "f"),
        ("B", "m"),
    ]


def test_rows_of_one_folder_that_differ_date_nothing(scans, rows, out, caplog):
    (row,) = report(scans, out, [row | {"participant": "NA"} for row in rows])
    assert row["scan_date"] is None and "give each its participant" in caplog.text


def test_own_cells_stay_text_and_off_the_pages(scans, out):
    cells = {"=sum": "=1+1", "z": "-1.50", "area": "0012 m²", "note": "PLANTED <b>"}
    report(scans, out, [picture(scans, "a.png", "PLANTED 1", **cells)])
    for name in ("results.csv", "exams.csv"):
        (row,) = csv_rows(out / name)
        assert [row[heading] for heading in ("'=sum", "z", "area")] == ["'=1+1", "-1.50", "0012 m²"]
    assert sorted(files_holding(out, "PLANTED")) == ["exams.csv", "fetometry.sqlite", "results.csv"]
    (row,) = report(None, out, identify=True)
    assert "PLANTED &lt;b&gt;" in (out / row["report"]).read_text("utf-8")


@pytest.mark.parametrize("by", ["patient", "exam"])
def test_forget_erases_her_rows(scans, out, by):
    hers = picture(scans / "hers", "a.png", "PLANTED", note="SECRET")
    table = [
        hers | {"file": "", "folder": "hers"},
        hers | {"file": "never comes.png"},
        picture(scans, "b.png", "other", seed=1, note="kept"),
    ]
    _, row = report(scans, out, table)
    fetometry.forget(out, **{by: "PLANTED" if by == "patient" else row["exam_code"]})
    assert not files_holding(out, "PLANTED", "SECRET", "never comes")
    assert visits(out) == [("other", "1", "1")]


def test_forget_finds_a_row_that_only_waits_and_refuses_an_id_that_is_two_womens(scans, out):
    table = [dicom_row(scans, "x", "P2", 140, "P1"), dicom_row(scans, "y", "B", 140, "P2")]
    report(scans, out, [*table, {"file": "z", "participant": "PLANTED"}])
    fetometry.forget(out, patient="PLANTED")
    assert not files_holding(out, "PLANTED,", '"PLANTED"')
    with pytest.raises(UsageError, match="More than one woman"):
        fetometry.forget(out, patient="P2")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([{"file": "a", "Status": "x"}], "column 'Status' of its own"),
        ([{"file": "a", "visit": "1"}], "column 'visit' of its own"),
        ([{"file": "a", "arm": "1", "Arm": "2"}], "two columns 'Arm'"),
        ([{"participant": "a"}], "no header row"),
        ([{"file": "a", "lmp": "01/02/2026"}], "row 1: '01/02/2026' is ambiguous"),
        ([{"file": "a", "fetus": "left"}], "names no fetus"),
        ([{"accession": "a", "mm_per_px": 0.1}], "a scale is for a file"),
        (
            [{"file": "a", "participant": "1"}, {"file": "A", "participant": "2"}],
            "row 2: row 1 names",
        ),
        (
            [
                {"file": day, "participant": "1", "scan_date": FIRST, "lmp": day}
                for day in (START, date(2026, 1, 9))
            ],
            "other dates",
        ),
        (["a.png"], "no manifest"),
    ],
)
def test_a_manifest_that_cannot_be_right_is_refused_before_any_work(
    scans, rows, out, table, message
):
    with pytest.raises(UsageError, match=message):
        report(scans, out, table)
    assert not out.exists()


def test_a_workbooks_padded_ids_keep_their_zeros(tmp_path):
    book = openpyxl.Workbook()
    for line in (["File", "Participant"], ["a", 7], ["b", 7]):
        book.active.append(line)
    book.active["B2"].number_format = "000"
    book.save(tmp_path / "m.xlsx")
    rows = Manifest.read(tmp_path / "m.xlsx").table.rows
    assert [row.values["participant"] for row in rows] == ["007", "7"]


def test_a_dataframe_is_a_manifest(scans, rows):
    import pandas

    frame = pandas.DataFrame([row | {"scan_date": pandas.Timestamp(FIRST)} for row in rows])
    frame.loc[1, ["mm_per_px", "scan_date"]] = None
    records = fetometry.measure(scans, manifest=frame.set_index("file"), jobs=1)
    assert [record.scale.source for record in records] == ["manifest", None, "manifest", "manifest"]


def test_a_file_is_tried_against_few_patterns(monkeypatch):
    table = [{"file": f"{number}_*.png", "participant": number} for number in range(300)]
    manifest = Manifest.read(TableInMemory("", table))
    tried = []
    monkeypatch.setattr(
        "fetometry.tables.file_index._matches", lambda *pair: tried.append(pair) or True
    )
    (fits,) = manifest.fits_by_path(["/in/17_head.png"], "/in")
    assert ([fit.row.values["participant"] for fit in fits], len(tried)) == (["17"], 1)
