import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from fetometry.export.table import csv_text, printable


@given(st.text(alphabet='=+-@;,\t\r\n "a1', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_opens_it(text, separator):
    written = csv_text({"first": text, "second": text}, with_header=False)
    cells = [
        cell
        for line in csv.reader(io.StringIO(written, newline=""), delimiter=separator)
        for cell in line
    ]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_negative_numbers_stay_numbers():
    assert csv_text({"z": -1.5, "age": "20+3"}, with_header=True) == "z,age\r\n-1.5,20+3\r\n"


def test_control_characters_do_not_reach_the_terminal():
    assert printable("é\x1b[2J\n") == "é\\x1b[2J\\n"
