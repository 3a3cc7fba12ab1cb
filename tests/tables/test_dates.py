from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.errors import UsageError
from fetometry.tables.dates import parse_date

SPELLINGS = (
    "%Y-%m-%d",
    "%Y%m%d",
    "%Y/%m/%d 00:00:00",
    "%d %B %Y",
    "%b %d, %Y",
    "%d-%b-%y",
    "%d%b%Y",
)
days = st.dates(date(2000, 1, 1), date(2060, 1, 1))


@given(days, st.sampled_from(SPELLINGS))
def test_clear_spellings_are_read(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@given(days, st.sampled_from(("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%y-%m-%d")))
def test_a_numeric_date_is_right_or_refused(day, spelling):
    try:
        assert parse_date(day.strftime(spelling)) == day
    except UsageError as error:
        assert "ambiguous" in str(error)
        assert day.day <= 12 or "%y" in spelling


@pytest.mark.parametrize(
    "text", ["", "soon", "2026-02-30", "46023", "2026-13-01", "1/2", "2026-01-" + "9" * 20]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(UsageError, match="not a date"):
        parse_date(text)
