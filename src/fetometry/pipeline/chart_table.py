"""Reading a department's own charts from a table."""

import math
import re
from collections import defaultdict
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from fetometry.errors import UsageError
from fetometry.formulas.charts import WEIGHT, z_of_centile
from fetometry.formulas.own_charts import CentileTable, ChartChoice
from fetometry.formulas.published_charts import CHART_SETS
from fetometry.tables.reading import TableRow, read_table
from fetometry.text import printable

MIN_CENTILES = 3
MAX_ROWS = 5_000
WEEKS = 8, 44
# No two populations differ by this factor, so a chart that does is in other units.
MAX_RATIO = 2
_COLUMNS = {
    "measure": "measure(ment)?|parameter",
    "weeks": "(ga|gestation(alage)?|age)?(in)?(weeks?|wks?)|ga|gestation(alage)?",
}
_EXAMPLE = "measure,weeks,p10,p50,p90"
_MEASURE = re.compile(
    r"(efw|hc|bpd|ac|fl)(outer(?:to)?inner|oi)?(?:outer(?:to)?outer|oo)?(?:mm|g)?"
)
_CENTILE = re.compile(r"(?:p|c|(?:per)?centile)?(\d\d?(?:[.,_]\d)?)(?:%|th|st|nd|rd)?(?:\w*ile)?")
_WEEKS_AND_DAYS = re.compile(r"(\d+)(?:\+|w)([0-6])?d?")
_THOUSANDS = re.compile(r"^(\d)[,.'\s](?=\d{3}(?:[.,]\d+)?$)")


class _Line(NamedTuple):
    weeks: float
    by_percent: dict[float, float]
    is_outer_to_inner: bool
    row: TableRow


def read_charts(path: Path) -> ChartChoice:
    """Return the table's charts. One that could rank a fetus wrongly is refused, with its row."""
    lines = defaultdict(list)
    rows = read_table(
        path, _COLUMNS, enough=lambda found: found == set(_COLUMNS), example=_EXAMPLE, warn=False
    )
    for count, row in enumerate(rows, 1):
        if count > MAX_ROWS:
            raise UsageError(f"{path} has over {MAX_ROWS:,} rows, which is too many for a chart.")
        # A row of units has no measure and no number.
        if not row.cells["measure"] and not any(cell[:1].isdigit() for _, cell in row.others):
            continue
        measure, is_outer_to_inner = _measure(row)
        line = _Line(_weeks(row), _values(row), is_outer_to_inner, row)
        _check_units(measure, line)
        lines[measure].append(line)
    if not lines:
        raise UsageError(f"{path} has no rows below its header.")
    measures = {measure: asdict(_table(lines[measure])) for measure in sorted(lines)}
    return {"title": printable(path.name), "measures": measures}


def _measure(row: TableRow) -> tuple[str, bool]:
    typed = row.cells["measure"]
    match = _MEASURE.fullmatch(re.sub(r"[\W_]", "", typed.casefold()))
    if not match or (match[2] and match[1] != "bpd"):
        raise row.refusal(f"'{typed}' is no measure; use EFW, HC, BPD, BPD outer-inner, AC or FL.")
    return match[1].upper(), bool(match[2])


def _weeks(row: TableRow) -> float:
    typed = row.cells["weeks"]
    match = _WEEKS_AND_DAYS.fullmatch(typed.casefold().replace(" ", ""))
    weeks = int(match[1]) + int(match[2] or 0) / 7 if match else _number(typed)
    if not WEEKS[0] <= weeks <= WEEKS[1]:
        raise row.refusal(
            f"'{typed}' is no age of {WEEKS[0]} to {WEEKS[1]} weeks; write 32 or 32+3."
        )
    if re.fullmatch(r"\d+[.,][12346]", typed):
        raise row.refusal(f"'{typed}' could be weeks and days, or a fraction; write it as 32+3.")
    return weeks


def _values(row: TableRow) -> dict[float, float]:
    """Return its values by rising centile."""
    found: dict[float, float] = {}
    for heading, cell in row.others:
        percent = _percent(heading)
        if not (percent and cell):
            continue
        value = _number(_THOUSANDS.sub(r"\1", cell))
        if not 0 < value < math.inf:
            raise row.refusal(f"'{cell}' under '{heading}' is no size or weight.")
        if found.setdefault(percent, value) != value:
            raise row.refusal(f"two columns give a different centile {percent:g}; remove one.")
    if len(found) < MIN_CENTILES or not min(found) < 50 < max(found):
        raise row.refusal(
            "it needs three or more centiles, either side of the 50th, as p10,p50,p90."
        )
    in_order = dict(sorted(found.items()))
    for lower, higher in pairwise(in_order):
        if in_order[lower] >= in_order[higher]:
            raise row.refusal(f"its centiles cross, as p{lower:g} is not below p{higher:g}.")
    return in_order


def _percent(heading: str) -> float | None:
    plain = re.sub(r"\(.*\)|\s", "", heading.casefold())
    if plain == "median":
        return 50.0
    match = _CENTILE.fullmatch(plain)
    return _number(match[1].replace("_", ".")) if match else None


def _number(text: str) -> float:
    """NaN for what is no number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _check_units(measure: str, line: _Line) -> None:
    reference = CHART_SETS["hadlock"].charts[measure]
    # Before 14 weeks, published charts themselves differ by more.
    if line.weeks < 14:
        return
    percent = min(line.by_percent, key=lambda each: abs(each - 50))
    age_days = min(7 * line.weeks, reference.last_day)
    ratio = line.by_percent[percent] / reference.value(z_of_centile(percent), age_days=age_days)
    if not 1 / MAX_RATIO < ratio < MAX_RATIO:
        unit = "grams" if measure == WEIGHT else "millimetres"
        raise line.row.refusal(f"this is far from any {measure} at that age; give it in {unit}.")


def _table(lines: list[_Line]) -> CentileTable:
    first, *rest = in_order = sorted(lines, key=lambda line: line.weeks)
    if not rest:
        raise first.row.refusal("a chart needs two or more weeks of this measure.")
    for before, line in pairwise(in_order):
        other = f"row {before.row.number}"
        if round(7 * line.weeks) == round(7 * before.weeks):
            raise line.row.refusal(f"its weeks repeat those of {other}; keep one.")
        if line.by_percent.keys() != before.by_percent.keys():
            raise line.row.refusal(f"it has other centiles than {other}; fill in the same ones.")
        if line.is_outer_to_inner != before.is_outer_to_inner:
            raise line.row.refusal(f"its BPD is measured otherwise than in {other}; keep one.")
    return CentileTable(
        [line.weeks for line in in_order],
        list(first.by_percent),
        [list(line.by_percent.values()) for line in in_order],
        first.is_outer_to_inner,
    )
