"""Genes by samples, under a strip that gives each sample's group."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.report.charts import axes, colours, common
from bigexpr.report.charts.chart import FULL_WIDTH, MUTED, Boxes, Chart, Label, Mark, Panel
from bigexpr.report.charts.colours import Palette
from bigexpr.report.page import Figure

_Z_LIMIT = 2


def heat_map(
    heat: pd.DataFrame, symbols: Sequence[str], codes: np.ndarray, palette: Palette, caption: str
) -> Figure:
    """`heat` is (sample, gene) z-scores, with each group's samples together."""
    marks: list[Mark] = [common.cells(colours.diverging(heat.to_numpy().T, _Z_LIMIT))]
    for code in np.unique(codes):
        first, last = np.flatnonzero(codes == code)[[0, -1]]
        marks.append(Boxes(first - 0.5, last + 0.5, -0.8, -1.5, palette.colour(code)))
        if palette.numbered:
            marks.append(Label((first + last) / 2, -2.1, str(code + 1), MUTED, optional=True))
    rows = replace(axes.rows(symbols), end=-1.5 - palette.numbered)
    panel = Panel(axes.Axis("", -0.5, len(codes) - 0.5), rows, marks)
    strip = [replace(key, shape="s") for key in palette.legend()]
    scale = colours.diverging_keys("Standard deviations from the mean", _Z_LIMIT)
    return Figure(
        "heat_map",
        "Those genes in each sample",
        caption,
        Chart([panel], strip, FULL_WIDTH, 14 * (len(symbols) + 2), scale=scale),
        heat.round(3).reset_index(names="sample", allow_duplicates=True),
    )
