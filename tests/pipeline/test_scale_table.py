import openpyxl
import pytest

from fetometry.errors import UsageError
from fetometry.pipeline.scale_table import ScaleTable


def scales(folder, content, *names):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    found = ScaleTable(folder / "t.csv").scales([str(folder / name) for name in names], str(folder))
    return [scale.mm_per_px[0] if scale.mm_per_px else scale.reason for scale in found]


@pytest.mark.parametrize(
    "content",
    [
        "filename,pixel size(mm),head circumference (mm)\n000_HC.png,0.069,44.3\n",
        "\ufeffMessungen;;\r\n\r\nFilename;Pixel Size (mm);head circumference (mm)\r\n"
        "000_HC.png;0,069;44,3\r\n;;\r\n",
        "Größen\nfile;mm_per_px\n000_HC.png;6,9E-02".encode("cp1252"),
        'sep=,\nmm per px, File\n"0,069", 000_hc.PNG \n',
        "file\tmm/px\n.\\000_HC\t0.069 mm",
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    assert scales(tmp_path, content, "000_HC.png") == [0.069]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.png,abc", "row 2: 'abc' is not a number"),
        ("a.png,0.1\n\nb.png,-1", "row 4: -1 is no pixel size"),
        ("a.png,1,2", "row 2: there are more cells"),
        ("a.png,0.1\nA.png,0.2", "row 3: row 2 gives"),
        (",0.1", "row 2: the file name is empty"),
        ("", "has no rows"),
    ],
)
def test_refusals_name_the_row(tmp_path, rows, message):
    with pytest.raises(UsageError, match=message):
        scales(tmp_path, f"file,mm_per_px\n{rows}", "a.png")


def test_an_open_quotation_mark_in_a_note_does_not_swallow_rows(tmp_path):
    table = 'file,mm_per_px,note\na.png,0.1,"two\nlines{}\nb.png,0.2,'
    assert scales(tmp_path, table.format('"'), "a.png", "b.png") == [0.1, 0.2]
    with pytest.raises(UsageError, match="row 2: a cell runs over several lines"):
        scales(tmp_path, table.format(""), "a.png", "b.png")


def test_another_unit_is_not_taken_for_millimetres(tmp_path):
    with pytest.raises(UsageError, match="no header row"):
        scales(tmp_path, "file,pixel size (cm)\na.png,0.01", "a.png")


def test_the_most_exact_row_wins(tmp_path):
    table = "file,mm_per_px\n*.png,0.1\nzoomed/*.png,0.2\nb[1].png,0.3"
    found = scales(tmp_path, table, "a.png", "zoomed/a.png", "zoomed/b[1].png", "a.jpg")
    assert found == [0.1, 0.2, 0.3, "The scale table has no row for this image."]


def test_a_name_shared_by_different_files_gives_neither_a_scale(tmp_path):
    for folder, content in (("x", "1"), ("y", "2")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.png").write_text(content)
    assert all(
        "fits several files" in why
        for why in scales(tmp_path, "file,mm_per_px\na.png,0.1", "x/a.png", "y/a.png")
    )


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [
        ("head*.png", False),
        ("head*/*/*/*.png", False),
        ("scans/*.png", False),
        ("scans/*/hc?.png", True),
        ("scans/**/*.png", True),
        ("headstudy/scans/*/*.png", True),
        ("{folder}/headstudy/scans/*/*.png", True),
    ],
)
def test_a_star_stays_in_one_name_and_below_the_input(tmp_path, pattern, fits):
    (tmp_path / "t.csv").write_text(f"file,mm_per_px\n{pattern.format(folder=tmp_path)},0.1")
    root = tmp_path / "headstudy/scans"
    (scale,) = ScaleTable(tmp_path / "t.csv").scales([str(root / "7/hc2.png")], str(root))
    assert bool(scale.mm_per_px) == fits


def workbook(folder, *sheets):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(folder / "t.xlsx")
    return (folder / "t.xlsx").read_bytes()


def test_a_workbook_reads_as_its_csv_would_and_unused_columns_are_named(tmp_path, caplog):
    rows = [
        ["Scans"],
        [],
        [None, "File", "Zoom", "mm per px"],
        [None, "Müller.png", 2, 0.1],
        [None, 7, 1, "0,2"],
    ]
    assert scales(tmp_path, workbook(tmp_path, rows), "müller.png", "7.jpg") == [0.1, 0.2]
    assert "not used: 'Zoom'." in caplog.text
    with pytest.raises(UsageError, match="keep one sheet"):
        scales(tmp_path, workbook(tmp_path, rows, rows), "7.jpg")


@pytest.mark.parametrize("content", [b"PK\x03\x04 cut off", b"\xd0\xcf\x11\xe0 an old workbook"])
def test_a_workbook_that_cannot_be_read_is_refused(tmp_path, content):
    with pytest.raises(UsageError, match="no workbook"):
        scales(tmp_path, content, "a.png")
