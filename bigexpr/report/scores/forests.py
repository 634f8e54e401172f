"""Estimates with their intervals, a row for each."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from bigexpr.evaluate.validation import ByStudy
from bigexpr.outcomes.metrics import Estimate
from bigexpr.report import wording
from bigexpr.report.charts import axes
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import (
    FULL_WIDTH,
    INK,
    MUTED,
    Chart,
    Key,
    Label,
    Lines,
    Mark,
    Panel,
    Points,
)
from bigexpr.report.charts.colours import ACCENT, NEUTRAL
from bigexpr.report.charts.text import shortened
from bigexpr.report.page import Figure
from bigexpr.report.scores.scored import Scored

Column = Sequence[Estimate | None]

# Figures that can share an axis.
_SCALES = (
    wording.SHARES[:-1],
    ("auc", "c_index", "horizon_auc"),
    wording.RATIOS,
    ("r2", "r"),
    ("mae",),
    ("coverage",),
)
_BY_STUDY = ("balanced_accuracy", "auc", "c_index", "hazard_ratio", "r2", "r")
# A lone interval would otherwise always fill its axis.
_ANCHORS = {"mae": [0.0], "coverage": [0.5, 1.0]}
_COLOURS = (ACCENT, NEUTRAL, INK)
_MOST_STUDIES, _WIDEST_RATIO = 40, 1000


def estimates(all_scored: Sequence[Scored]) -> Figure | None:
    """Every figure of the headline, which is first, with the other checks' beside it."""
    headline, found = all_scored[0], [scored.estimates for scored in all_scored]
    panels: list[Panel] = []
    for scale in _SCALES:
        if not (names := [name for name in scale if name in found[0]]):
            continue
        rows = axes.rows([headline.named(name) for name in names])
        columns = [[own.get(name) for name in names] for own in found]
        blind = [headline.blind.get(name, np.nan) for name in names]
        block = [_intervals(names[0], rows, columns, blind)]
        for scored, column in zip(all_scored, columns, strict=True):
            block.append(_written(names[0], rows, column, "" if panels else scored.name))
        weight = 3.8 - 0.7 * len(columns)
        panels += [
            replace(block[0], height=(16 + 7 * len(columns)) * len(names), weight=weight),
            *block[1:],
        ]
    if not panels:
        return None
    checks = zip(all_scored, found, strict=True)
    numbers = [(s.name, name, *astuple(e)) for s, own in checks for name, e in own.items()]
    legend = [Key(s.samples, colour) for s, colour in zip(all_scored, _COLOURS, strict=False)]
    means = " For studies, each is a mean in which every study counts once." * bool(
        headline.by_study
    )
    return Figure(
        "estimates",
        "Every figure, with its 95% interval",
        f"An upright line marks what a model that knows nothing would reach.{means}",
        Chart(panels, legend, FULL_WIDTH, columns=1 + len(all_scored)),
        pd.DataFrame(numbers, columns=["check", "figure", "value", "low", "high"]),
    )


def studies(scored: Scored, found: ByStudy, title: str, caption: str) -> Figure | None:
    shown = dict(list(found.performances.items())[:_MOST_STUDIES])
    names = [f"{shortened(name, 28)} (n = {own.n_samples:,})" for name, own in shown.items()]
    columns = {
        name: [*(own.estimates[name] for own in shown.values()), found.means[name]]
        for name in _BY_STUDY
        if found.means.get(name)
    }
    if not columns:
        return None
    if len(shown) < len(found.performances):
        caption += f" The first {len(shown)} of {len(found.performances):,} are shown."
    return Figure("studies", title, caption, forest([*names, "mean"], columns, scored), found.table)


def forest(names: Sequence[str], columns: Mapping[str, Column], scored: Scored) -> Chart:
    """A column of estimates for each figure. The last row stands out."""
    rows, panels = axes.rows(names, 45), list[Panel]()
    for figure, column in columns.items():
        *others, last = column
        parts = [[*[None] * len(others), last], [*others, None]]
        blind = [scored.blind.get(figure, np.nan)] * len(names)
        plot = _intervals(figure, axes.unnamed(rows) if panels else rows, parts, blind, 0)
        title = figure if figure == "r" else wording.capital(scored.named(figure))
        panels.append(replace(plot, title=title, weight=2.6 / len(columns)))
        panels.append(_written(figure, rows, column))
    return Chart(panels, width=FULL_WIDTH, height=22 * len(names))


def _intervals(
    figure: str, rows: Axis, columns: Sequence[Column], blind: Sequence[float], apart: float = 0.25
) -> Panel:
    values = np.array([[astuple(e) if e else [np.nan] * 3 for e in own] for own in columns])
    chance, at = np.array(blind, float), np.arange(len(blind))
    if figure in wording.RATIOS:
        values = np.log10(values.clip(1 / _WIDEST_RATIO, _WIDEST_RATIO))
        chance = np.log10(chance)
        x = axes.logarithms("", values, chance)
    else:
        x = (axes.shares if figure in wording.SHARES else axes.numbers)(
            "", values, chance, _ANCHORS.get(figure, []), most=5
        )
    marks: list[Mark] = [Lines(chance[:, None], at[:, None] + [-0.5, 0.5], MUTED, 1.5)]
    for place, (own, colour) in enumerate(zip(values, _COLOURS, strict=False)):
        y = at + apart * (place - (len(columns) - 1) / 2)
        marks.append(Lines(own[:, 1:], y[:, None], colour, 1.5))
        marks.append(Points(own[:, 0], y, colour, size=7 if place else 8))
    return Panel(x, rows, marks)


def _written(figure: str, rows: Axis, column: Column, title: str = "") -> Panel:
    marks = [
        Label(
            0, row, f"{wording.written(figure, e.value)} ({wording.limits(figure, e)})", INK, "left"
        )
        for row, e in enumerate(column)
        if e
    ]
    return Panel(Axis("", 0, 1), axes.unnamed(rows), marks, title)
