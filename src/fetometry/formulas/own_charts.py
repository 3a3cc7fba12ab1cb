"""A department's own charts, as the numbers of its table."""

from dataclasses import dataclass
from typing import Any

from fetometry.formulas.charts import WEIGHT, Centiles, Chart, ChartSet
from fetometry.formulas.citations import Formula
from fetometry.formulas.curves import Tabulated
from fetometry.formulas.published_charts import CHART_SETS, DEFAULT_CHARTS, HC_AC_FL


@dataclass(frozen=True)
class CentileTable:
    """One measure's values: a row for each of the rising `weeks`, a column for each of the `percents`."""

    weeks: list[float]
    percents: list[float]
    rows: list[list[float]]
    is_outer_to_inner: bool = False


# A published set's name, or a table's `title` and the fields of its `measures`. It is stored as JSON.
type ChartChoice = str | dict[str, Any]


def chart_set_of(choice: ChartChoice) -> ChartSet:
    """Return the charts. A measure that a table lacks has the default chart."""
    if isinstance(choice, str):
        return CHART_SETS[choice]
    title = choice["title"]
    own = {
        measure: _chart(measure, CentileTable(**fields), title)
        for measure, fields in choice["measures"].items()
    }
    return ChartSet(title, {**DEFAULT_CHARTS.charts, **own})


def _chart(measure: str, table: CentileTable, title: str) -> Chart:
    curves = tuple(Tabulated(tuple(table.weeks), each) for each in zip(*table.rows, strict=True))
    return Chart(
        Formula.OWN_CHART,
        (table.weeks[0], table.weeks[-1]),
        Centiles(tuple(table.percents), curves),
        weight_inputs=HC_AC_FL if measure == WEIGHT else (),
        is_outer_to_inner=table.is_outer_to_inner,
        title=title,
    )
