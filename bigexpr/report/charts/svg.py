"""A chart as SVG, with its text as text."""

from collections.abc import Iterator
from html import escape

import numpy as np

from bigexpr.report.charts import text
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
from bigexpr.report.charts.layout import LINE, TICK_GAP, Frame, arrange, names_width

_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_CORNERS = {
    "^": [(0, -0.6), (0.58, 0.45), (-0.58, 0.45)],
    "v": [(0, 0.6), (0.58, -0.45), (-0.58, -0.45)],
    "s": [(-0.45, -0.45), (0.45, -0.45), (0.45, 0.45), (-0.45, 0.45)],
    "D": [(0, -0.62), (0.62, 0), (0, 0.62), (-0.62, 0)],
}
_MOST_NAMED_POINTS = 2000
_LAYERS = 6


def to_svg(chart: Chart, title: str) -> str:
    frames, height = arrange(chart)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{escape(title)}" '
        f'width="{chart.width}" height="{height}" viewBox="0 0 {chart.width} {height}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="{text.SIZE}" '
        'stroke-linejoin="round">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for frame in frames:
        parts += _axes(frame)
        for mark in frame.panel.marks:
            parts += _mark(mark, frame)
    return "\n".join([*parts, "</svg>\n"])


def _axes(frame: Frame) -> Iterator[str]:
    panel, x, y = frame.panel, frame.panel.x, frame.panel.y
    if x.grid:
        yield _lines(Lines([[at] for at, _ in x.ticks] or np.nan, [y.start, y.end], GRID), frame)
    if y.grid:
        yield _lines(Lines([x.start, x.end], [[at] for at, _ in y.ticks] or np.nan, GRID), frame)

    middle, bottom = frame.left + frame.width / 2, frame.top + frame.height
    for at, name in y.ticks:
        yield from _text(name, frame.left - TICK_GAP, frame.y(at), MUTED if y.grid else INK, "end")
    beside = frame.left - TICK_GAP - names_width(y) - 12
    turned = f' transform="translate({beside:.1f} {frame.top + frame.height / 2:.1f}) rotate(-90)"'
    yield from _text(y.label, 0, 0, style=turned)
    for axis, edge, outward in ((x, bottom, 1), (panel.top, frame.top, -1)):
        if axis is not None:
            for at, name in axis.ticks:
                yield from _text(name, frame.x(at), edge + 11 * outward, MUTED if x.grid else INK)
            yield from _text(axis.label, middle, edge + (11 + LINE * bool(axis.ticks)) * outward)
    above = frame.top - 12 - (2 * LINE if panel.top else 0)
    bold = f' font-weight="bold" font-size="{text.TITLE_SIZE}"'
    yield from _text(panel.title, frame.title_left, above, anchor="start", style=bold)


def _mark(mark: Mark, frame: Frame) -> Iterator[str]:
    match mark:
        case Lines():
            yield _lines(mark, frame)
        case Band():
            x, y = mark.outline()
            path = _path(np.column_stack([frame.x(x), frame.y(y)]))
            yield f'<path fill="{mark.colour}" fill-opacity="{mark.opacity:g}" d="{path}"/>'
        case Points():
            yield from _points(mark, frame)
        case Boxes():
            yield from _boxes(mark, frame)
        case Label():
            x, y = frame.x(mark.x) + mark.shift[0], frame.y(mark.y) - mark.shift[1]
            halo = ' stroke="#fff" stroke-width="3" paint-order="stroke"' if mark.optional else ""
            yield from _text(mark.text, x, y, mark.colour, _ANCHORS[mark.align], halo)


def _text(
    words: str,
    x: float | np.ndarray,
    y: float | np.ndarray,
    colour: str = INK,
    anchor: str = "middle",
    style: str = "",
) -> Iterator[str]:
    """Text centred on the height `y`. Drawing programs ignore `dominant-baseline`."""
    if words:
        yield (
            f'<text x="{x:.1f}" y="{y + 0.35 * text.SIZE:.1f}" fill="{colour}" '
            f'text-anchor="{anchor}"{style}>{escape(words)}</text>'
        )


def _lines(lines: Lines, frame: Frame) -> str:
    x, y = lines.positions()
    vertices = np.stack([frame.x(x), frame.y(y)], axis=-1)
    path = "".join(map(_path, vertices))
    dashes = ' stroke-dasharray="4 3"' if lines.dashed else ""
    stroke = f'stroke="{lines.colour}" stroke-width="{lines.width:g}"{dashes}'
    return f'<path fill="none" {stroke} d="{path}"/>'


def _path(vertices: np.ndarray) -> str:
    known = vertices[np.isfinite(vertices).all(axis=1)]
    return "M" + _repeated("%.1f %.1f ", known) if len(known) else ""


def _points(points: Points, frame: Frame) -> Iterator[str]:
    x, y = points.positions()
    places = np.column_stack([frame.x(x), frame.y(y)])
    known = np.isfinite(places).all(axis=1)
    if points.shape == "o":
        # A stroke of no length with round ends is the shortest way to write a disc.
        paint = f'stroke="{points.colour}" stroke-width="{points.size:g}" stroke-linecap="round"'
        pattern = "M%.1f %.1fh.01"
    else:
        corners = points.size * np.array(_CORNERS[points.shape])
        paint, places = f'fill="{points.colour}"', places + corners[0]
        pattern = "M%.1f %.1fl" + _repeated("%.1f %.1f ", np.diff(corners, axis=0)) + "z"
    yield f'<g {paint} fill-opacity="{points.opacity:g}" stroke-opacity="{points.opacity:g}">'
    if points.names is not None and len(places) <= _MOST_NAMED_POINTS:
        for place, name in zip(places[known], np.ravel(points.names)[known], strict=True):
            tip = escape(text.shortened(name, 80))
            yield f'<path d="{_repeated(pattern, place[None])}"><title>{tip}</title></path>'
    else:
        # Opacity adds up between paths but not within one, where a pixel's repeats add nothing.
        for first in range(min(_LAYERS, int(known.sum()))):
            layer = places[known][first::_LAYERS]
            _, distinct = np.unique(layer.round() @ [1e4, 1], return_index=True)
            yield f'<path d="{_repeated(pattern, layer[distinct])}"/>'
    yield "</g>"


def _boxes(boxes: Boxes, frame: Frame) -> Iterator[str]:
    left, right, bottom, top, colours = boxes.columns()
    x = frame.x(left)
    sides = np.column_stack([x, frame.y(bottom), frame.x(right), frame.y(top), x])
    known = np.isfinite(sides).all(axis=1)
    for colour in dict.fromkeys(colours.tolist()):
        path = _repeated("M%.1f %.1fH%.1fV%.1fH%.1fz", sides[known & (colours == colour)])
        yield f'<path fill="{colour}" shape-rendering="crispEdges" d="{path}"/>'


def _repeated(pattern: str, rows: np.ndarray) -> str:
    return (pattern * len(rows)) % tuple(rows.ravel().tolist())
