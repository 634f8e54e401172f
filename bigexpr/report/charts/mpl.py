"""A chart as a matplotlib figure, with real axes in the data's units, and as PNG or PDF."""

import io
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from bigexpr.report.charts import text
from bigexpr.report.charts.axes import Axis
from bigexpr.report.charts.chart import (
    GRID,
    INK,
    MUTED,
    Band,
    Boxes,
    Chart,
    Label,
    Lines,
    Mark,
    Points,
)
from bigexpr.report.charts.layout import TICK_GAP, arrange

_PIXELS_PER_INCH = 96
_POINT = 72 / _PIXELS_PER_INCH
_UNDATED = {"pdf": {"CreationDate": None}}


def _house_style() -> AbstractContextManager[Any]:
    """Our settings in place of the user's, which come back afterwards."""
    settings = {
        "font.size": text.SIZE * _POINT,
        "text.parse_math": False,  # a class named $\frac$ is not TeX
        "text.color": INK,
        "axes.labelcolor": INK,
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "axes.titlesize": text.TITLE_SIZE * _POINT,
        "grid.color": GRID,
        "pdf.fonttype": 42,  # text that can be edited, as journals ask
    }
    return style.context(settings, after_reset=True)


def to_figure(chart: Chart) -> Figure:
    frames, height = arrange(chart)
    size = np.array([chart.width, height])
    with _house_style():
        figure = Figure(figsize=tuple(size / _PIXELS_PER_INCH))
        for frame in frames:
            panel = frame.panel
            place = [frame.left, height - frame.top - frame.height, frame.width, frame.height]
            axes = figure.add_axes(tuple(place / np.tile(size, 2)), frame_on=False)
            for mark in panel.marks:
                _draw(mark, axes)
            axes.set(xlim=(panel.x.start, panel.x.end), ylim=(panel.y.start, panel.y.end))
            axes.set_title(panel.title, x=(frame.title_left - frame.left) / frame.width)
            _name(axes.xaxis, panel.x)
            _name(axes.yaxis, panel.y)
            if panel.top:
                _name(axes.secondary_xaxis("top", frame_on=False).xaxis, panel.top)
    return figure


def to_file(chart: Chart, file_format: str) -> bytes:
    content = io.BytesIO()
    with _house_style():
        metadata = _UNDATED.get(file_format)
        to_figure(chart).savefig(content, format=file_format, dpi=300, metadata=metadata)
    return content.getvalue()


def _name(drawn: Any, axis: Axis) -> None:
    colour = MUTED if axis.grid else INK
    drawn.set_tick_params(length=0, pad=TICK_GAP * _POINT, labelcolor=colour, gridOn=axis.grid)
    drawn.set_ticks([at for at, _ in axis.ticks], [name for _, name in axis.ticks])
    drawn.set_label_text(axis.label)


def _draw(mark: Mark, axes: Axes) -> None:
    layer: dict[str, Any] = {"zorder": 2, "clip_on": False}  # so marks stack in the order given
    match mark:
        case Lines():
            lines = LineCollection(
                list(np.stack(mark.positions(), axis=-1)),
                colors=mark.colour,
                linewidths=mark.width * _POINT,
                linestyles="dashed" if mark.dashed else "solid",
                **layer,
            )
            axes.add_collection(lines)
        case Band():
            axes.fill(*mark.outline(), color=mark.colour, alpha=mark.opacity, lw=0, **layer)
        case Points():
            x, y = mark.positions()
            area = (mark.size * _POINT) ** 2
            axes.scatter(
                x, y, area, mark.colour, marker=mark.shape, alpha=mark.opacity, lw=0, **layer
            )
        case Boxes():
            left, right, bottom, top, colours = mark.columns()
            corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
            boxes = list(corners.transpose(2, 0, 1))
            axes.add_collection(
                PolyCollection(boxes, facecolors=colours, antialiased=False, **layer)
            )
        case Label():
            axes.annotate(
                mark.text,
                (mark.x, mark.y),
                (mark.shift[0] * _POINT, mark.shift[1] * _POINT),
                textcoords="offset points",
                color=mark.colour,
                ha=mark.align,
                va="center_baseline",
                annotation_clip=False,
                bbox={"fc": "white", "alpha": 0.7, "lw": 0, "pad": 0.5} if mark.optional else None,
            )
