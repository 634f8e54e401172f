"""The kinds of chart that several reports draw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bigexpr.report.charts import axes, text
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import FAINT, INK, MUTED, Boxes, Label, Lines, Mark, Panel, Points
from bigexpr.report.charts.colours import NEUTRAL, Palette, sequential


def rows_height(n_rows: int) -> float:
    """The height of a panel with a named row for each of `n_rows` things."""
    return n_rows * float(np.clip(230 / max(n_rows, 1), 16, 34))


def bars(values: ArrayLike, colour: ArrayLike = NEUTRAL) -> Boxes:
    """Horizontal bars from zero, for `axes.rows`."""
    at = np.arange(np.size(values))
    return Boxes(0, values, at - 0.34, at + 0.34, colour)


def counted_bars(
    names: Sequence[object], values: ArrayLike, label: str, colour: ArrayLike = NEUTRAL
) -> Panel:
    """A bar for each name, with its count at its end."""
    ends = [
        Label(value, row, f"{value:,}", MUTED, "left", (4, 0))
        for row, value in enumerate(np.ravel(values).tolist())
    ]
    x = axes.counts(label, values, room=1.3)
    return Panel(x, axes.rows(names), [bars(values, colour), *ends])


def ranges(low: ArrayLike, high: ArrayLike, colour: str = INK, width: float = 1.0) -> Lines:
    """A horizontal line in each row of `axes.rows`."""
    ends = np.column_stack([low, high])
    return Lines(ends, np.arange(len(ends))[:, None], colour, width)


def diagonal(start: float = 0, end: float = 1) -> Lines:
    return Lines([start, end], [start, end], FAINT, dashed=True)


def whiskers(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> Lines:
    """An upright line at each `x`."""
    return Lines(np.asarray(x)[:, None], np.column_stack([low, high]), colour)


def ringed(x: float, y: float) -> list[Mark]:
    """A diamond that stands out from what is under it."""
    return [Points(x, y, "#ffffff", "D", 13), Points(x, y, INK, "D", 9)]


def corner(lines: Sequence[str], x: Axis, y: Axis, top_left: bool = False) -> list[Mark]:
    """Lines of text in a panel's bottom right corner, or its top left."""
    if top_left:
        return [
            Label(x.start, y.end, line, INK, "left", (8, -14 - 15 * at), optional=True)
            for at, line in enumerate(lines)
        ]
    return [
        Label(x.end, y.start, line, INK, "right", (-8, 16 + 15 * at), optional=True)
        for at, line in enumerate(reversed(lines))
    ]


def box_plots(five_numbers: np.ndarray, colour: ArrayLike = NEUTRAL) -> list[Mark]:
    """A box in each row of `axes.rows`, from (row, 5): minimum, quartiles and maximum."""
    least, lower, median, upper, most = five_numbers.T
    at = np.arange(len(median))
    return [
        ranges(least, most, MUTED),
        Boxes(lower, upper, at - 0.3, at + 0.3, colour),
        Lines(median[:, None], at[:, None] + [-0.38, 0.38], INK, 2),
    ]


def histogram(
    edges: np.ndarray, heights: np.ndarray, x: Axis, counted: str, marked: dict[str, float]
) -> Panel:
    """Bars between `edges`, with a named line at each of the `marked` values."""
    y = axes.counts(counted, heights, room=1.1 + 0.08 * len(marked))
    marks = [Boxes(edges[:-1], edges[1:], 0, heights, NEUTRAL), *verticals(marked, x, y)]
    return Panel(x, y, marks)


def verticals(marked: dict[str, float], x: Axis, y: Axis) -> list[Mark]:
    """Dashed lines with names at their tops, in steps, so that no line crosses a name."""
    rightward = x.share(list(marked.values())).sum() < 0.55 * len(marked)
    steps = sorted(marked, key=lambda name: float(x.share(marked[name])), reverse=not rightward)
    marks: list[Mark] = []
    for step, name in enumerate(steps):
        at, top = marked[name], y.end - (y.end - y.start) * 0.062 * step
        label = Label(at, top, name, INK, "left", (4, -6), optional=True)
        marks.append(Lines(at, [y.start, top], INK, 0.8, dashed=True))
        marks.append(label if rightward else replace(label, align="right", shift=(-4, -6)))
    return marks


def beside(x: float, y: float, name: str, across: Axis, up: float = 0) -> Label:
    """A name beside a point, toward the middle of the panel, if it fits."""
    if across.share(x) < 0.55:
        return Label(x, y, name, INK, "left", (6, up), optional=True)
    return Label(x, y, name, INK, "right", (-6, up), optional=True)


def class_dots(values: np.ndarray, palette: Palette) -> list[Mark]:
    """(row, class) values as dots in each row of `axes.rows`; of many, the highest is numbered."""
    at, size = np.arange(len(values)), 6 if palette.numbered else 8
    marks: list[Mark] = [
        Points(own, at, palette.colour(code), palette.shape(code), size, 0.9, [name] * len(at))
        for code, (name, own) in enumerate(zip(palette.names, values.T, strict=True))
    ]
    for row, code in enumerate(np.nan_to_num(values, nan=-np.inf).argmax(axis=1)):
        if palette.numbered:
            marks.append(Label(values[row, code], row, str(code + 1), MUTED, "left", (6, 0)))
    return marks


def cells(colours: np.ndarray, gap: float = 0.0) -> Boxes:
    """A heat map of (row, column) colours, for `axes.rows` and `axes.columns`."""
    row, column = np.indices(colours.shape)
    half = 0.5 - gap
    return Boxes(column - half, column + half, row - half, row + half, colours)


def written_cells(shares: np.ndarray, words: np.ndarray) -> list[Mark]:
    """Cells shaded by `shares`, each with its text."""
    labels = [
        Label(column, row, str(word), "#ffffff" if shares[row, column] > 0.64 else INK)
        for (row, column), word in np.ndenumerate(words)
        if word
    ]
    return [cells(sequential(shares), gap=0.03), *labels]


def fitting_counts(counts: np.ndarray, width: float) -> np.ndarray:
    """Text for a table `width` pixels wide: none where too long, or for many zeros."""
    words = counts.astype(str)
    fits = np.char.str_len(words) * text.width("0") <= width / counts.shape[1]
    return np.where(((counts > 0) | (counts.size <= 25)) & fits, words, "")


def scattered(rows: ArrayLike) -> np.ndarray:
    """Row numbers spread evenly within their rows, so that equal values do not hide each other."""
    golden_ratio = (5**0.5 - 1) / 2
    return np.asarray(rows) + 0.6 * ((0.5 + np.arange(np.size(rows)) * golden_ratio) % 1 - 0.5)
