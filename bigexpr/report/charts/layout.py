"""Where a chart's panels, legend and optional labels go, so that no text meets other text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bigexpr.report.charts import text
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import MUTED, Chart, Key, Label, Mark, Panel, Points

LINE = 18  # the height of a line of text with its spacing
TICK_GAP = 6
ALIGNED = {"left": 0.0, "center": 0.5, "right": 1.0}
_GUTTER = 18


@dataclass(frozen=True)
class Frame:
    """A panel's plotting area, in pixels from the chart's top left corner."""

    panel: Panel
    left: float
    top: float
    width: float
    height: float

    def x(self, values: ArrayLike) -> np.ndarray:
        return self.left + self.width * self.panel.x.share(values)

    def y(self, values: ArrayLike) -> np.ndarray:
        return self.top + self.height * (1 - self.panel.y.share(values))

    @property
    def title_left(self) -> float:
        """A title too long for the panel ends at its right edge, over the names of its rows."""
        overhang = 1.12 * text.width(self.panel.title, text.TITLE_SIZE) - self.width  # in bold
        return self.left - min(max(overhang, 0), _left_margin(self.panel))


def arrange(chart: Chart) -> tuple[list[Frame], float]:
    """The frames, with the legends last, and the chart's height."""
    across = chart.columns or len(chart.panels)
    columns = [chart.panels[first::across] for first in range(across)]
    margins = [max(map(_left_margin, column), default=0) for column in columns]
    weights = [column[0].weight if column else 1 for column in columns]
    unit = (chart.width - sum(margins) - _GUTTER * across) / sum(weights)

    frames, top = [], 0.0
    for first in range(0, len(chart.panels), across):
        row, left = chart.panels[first : first + across], 0.0
        top += 8 + LINE * max(bool(panel.title) + _lines(panel.top) for panel in row)
        height = row[0].height or chart.height
        for panel, margin, weight in zip(row, margins, weights, strict=False):
            frames.append(_decluttered(Frame(panel, left + margin, top, unit * weight, height)))
            left += margin + unit * weight + _GUTTER
        top += height + 4 + LINE * max(_lines(panel.x) for panel in row)
    for keys in filter(None, (chart.scale, chart.legend)):
        frames.append(_legend(keys, top + 4, chart.width))
        top += 4 + frames[-1].height
    return frames, math.ceil(top + 2)


def names_width(axis: Axis) -> float:
    return max((text.width(name) for _, name in axis.ticks), default=0)


def _left_margin(panel: Panel) -> float:
    return 2 + TICK_GAP + names_width(panel.y) + (LINE + 2) * bool(panel.y.label)


def _lines(axis: Axis | None) -> int:
    return 0 if axis is None else bool(axis.label) + any(name for _, name in axis.ticks)


def _decluttered(frame: Frame) -> Frame:
    """The frame without the tick names and optional labels that do not fit. Earlier ones win."""
    panel = frame.panel
    taken: list[tuple[float, float, float]] = []
    marks: list[Mark] = []
    for mark in panel.marks:
        if isinstance(mark, Label):
            width = text.width(mark.text)
            left = float(frame.x(mark.x)) + mark.shift[0] - ALIGNED[mark.align] * width
            right, y = left + width, float(frame.y(mark.y)) - mark.shift[1]
            if not math.isfinite(left + y):
                continue
            if mark.optional and (
                not frame.left <= left <= right <= frame.left + frame.width
                or any(left < b + 2 and right > a - 2 and abs(y - at) < 13 for a, b, at in taken)
            ):
                continue
            taken.append((left, right, y))
        marks.append(mark)
    top = panel.top and _spaced(panel.top, frame)
    return replace(frame, panel=replace(panel, marks=marks, x=_spaced(panel.x, frame), top=top))


def _spaced(axis: Axis, frame: Frame) -> Axis:
    """A horizontal axis without the names that would touch the one before, or the next panel."""
    free_from, free_to, ticks = -math.inf, frame.left + frame.width + _GUTTER, []
    for middle, at, name in sorted((float(frame.x(at)), at, name) for at, name in axis.ticks):
        half = text.width(name) / 2
        fits = free_from <= middle - half and middle + half <= free_to
        ticks.append((at, name if fits else ""))
        free_from = middle + half + 4 if fits else free_from
    return replace(axis, ticks=ticks)


def _legend(keys: Sequence[Key], top: float, width: float) -> Frame:
    """A panel whose units are pixels: one line if the keys fit on it, else even columns."""
    widths = np.array([text.width(key.name) + (28 if key.colour else 10) for key in keys])
    if widths.sum() <= width - 8:
        lefts, lines = np.cumsum(widths) - widths + (width - widths.sum()) / 2, np.zeros(len(keys))
    else:
        down = math.ceil(len(keys) / max((width - 8) // widths.max(), 1))
        column, lines = np.divmod(np.arange(len(keys)), down)
        lefts = 8 + column * ((width - 8) / (column.max() + 1))
    marks: list[Mark] = []
    for key, x, y in zip(keys, lefts, (lines + 0.5) * LINE, strict=True):
        if key.colour:
            marks.append(Points(x + 5, y, key.colour, key.shape, size=9))
            marks.append(Label(x + 15, y, key.name, align="left"))
        else:
            marks.append(Label(x, y, key.name, MUTED, align="left"))
    height = (lines.max() + 1) * LINE
    return Frame(Panel(Axis("", 0, width), Axis("", height, 0), marks), 0, top, width, height)
