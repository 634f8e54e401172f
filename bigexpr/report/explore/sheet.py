"""The sample sheet: what is in each column, and how the classes fall across the others."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.commands.exploration import Exploration
from bigexpr.report.charts import axes, common
from bigexpr.report.charts.chart import FULL_WIDTH, Chart, Panel
from bigexpr.report.charts.colours import Palette
from bigexpr.report.charts.text import shortened
from bigexpr.report.explore import words
from bigexpr.report.page import Figure, Section, Table
from bigexpr.stats.groupings import EMPTY, Grouping

_MOST_COLUMNS, _MOST_VALUES = 9, 6


def section(found: Exploration) -> Section:
    return Section("The sheet", [_crosses(found), _columns(found)])


def _crosses(found: Exploration) -> Figure | None:
    by_name = {each.column: each for each in found.covariates if each.groups_samples}
    for column in found.asked.columns:
        by_name.pop(column, None)
    ordered = [by_name.pop(name) for name in found.followed.index if name in by_name]
    ordered += by_name.values()
    if not (found.label and ordered):
        return None
    palette, label = words.palette(found), found.label
    tables = {each.column: each.crossed(label) for each in ordered}
    numbers = pd.concat({name: table.stack() for name, table in tables.items()})
    numbers = numbers[numbers > 0].rename_axis(["column", "value", "class"])
    if palette.numbered:
        shown = [_shaded(each, tables[each.column], palette) for each in ordered[:3]]
        height = common.rows_height(max(len(panel.y.ticks) for panel in shown))
        chart = Chart(shown, palette.legend(), FULL_WIDTH, min(height, 150), columns=1)
    else:
        shown = [_stacked(each, tables[each.column], palette) for each in ordered[:_MOST_COLUMNS]]
        height = 20 * max(len(panel.y.ticks) for panel in shown)
        chart = Chart(shown, palette.legend(), FULL_WIDTH, height, columns=min(len(shown), 3))
    return Figure(
        "label_by_column",
        f"{shortened(label.column)} against the other columns",
        "Where one value holds only one outcome, a model can learn that column in place of "
        "the biology.",
        chart,
        numbers.reset_index(name="samples"),
    )


def _commonest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of most samples, in their own order, then the rest as one."""
    if len(table) <= _MOST_VALUES:
        return table
    order = np.argsort(-table.sum(axis=1).to_numpy(), kind="stable")
    rest = table.iloc[order[_MOST_VALUES - 1 :]]
    others = rest.sum().to_frame(f"{len(rest)} others").T
    return pd.concat([table.iloc[np.sort(order[: _MOST_VALUES - 1])], others])


def _stacked(covariate: Grouping, table: pd.DataFrame, palette: Palette) -> Panel:
    table = _commonest(table)
    ends = table.to_numpy().cumsum(axis=1)
    marks = [
        replace(common.bars(end, palette.colour(code)), left=end - table.iloc[:, code].to_numpy())
        for code, end in enumerate(ends.T)
    ]
    rows = axes.rows(table.index.tolist(), 20)
    return Panel(axes.counts("Samples", ends), rows, marks, shortened(covariate.column, 22))


def _shaded(covariate: Grouping, table: pd.DataFrame, palette: Palette) -> Panel:
    counts = _commonest(table)
    shares = counts.to_numpy() / counts.to_numpy().sum(axis=0)
    texts = common.fitting_counts(np.rint(100 * shares).astype(int), 720)
    return Panel(
        axes.columns(range(1, len(palette.names) + 1), "Class, and its percentage in each row"),
        axes.rows(counts.index.tolist(), 20),
        common.written_cells(shares, texts),
        shortened(covariate.column),
    )


def _columns(found: Exploration) -> Table | None:
    rows = []
    for column, counts in found.sheet_counts.groupby("column", sort=False):
        filled = counts[counts["value"] != EMPTY]
        listed = (f"{shortened(r.value, 30)} ({r.samples:,})" for r in filled.head(4).itertuples())
        empty = len(found.samples) - int(filled["samples"].sum())
        rows.append((column, len(filled), empty, ", ".join(listed) + " …" * (len(filled) > 4)))
    table = pd.DataFrame(rows, columns=["column", "values", "empty", "commonest"])
    caption = "Measurements are cut at their quartiles. Every count is in sheet_counts.tsv."
    return Table("Its columns", caption, table) if rows else None
