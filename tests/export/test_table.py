import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from fetometry.export.table import CsvWriter
from fetometry.text import printable


def csv_text(row, **options):
    file = io.StringIO(newline="")
    CsvWriter(file, **options).add(row)
    return file.getvalue()


@given(
    st.text(alphabet='=+-@;,\t\r\n "a1', max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["\r\n", "\n"]),
)
def test_no_cell_is_a_formula_whichever_separator_opens_it(text, separator, line_end):
    written = csv_text({"first": text, "second": text}, line_end=line_end)
    cells = [
        cell
        for line in csv.reader(io.StringIO(written, newline=""), delimiter=separator)
        for cell in line
    ]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_negative_numbers_stay_numbers():
    assert csv_text({"z": -1.5, "age": "20+3"}) == "z,age\r\n-1.5,20+3\r\n"


def test_control_characters_do_not_reach_the_terminal():
    assert printable("é\x1b[2J\n") == "é\\x1b[2J\\n"
