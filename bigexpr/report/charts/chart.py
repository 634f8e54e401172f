"""What a chart is made of. Positions are in the units of the panel's axes, and are broadcast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bigexpr.report.charts.axes import Axis

FULL_WIDTH, HALF_WIDTH = 920, 444
INK, MUTED, FAINT, GRID = "#1f2933", "#616e7c", "#b8c1cb", "#e9edf1"

Shape = Literal["o", "^", "s", "D", "v"]


@dataclass(frozen=True)
class Lines:
    """`x` and `y` are (point,) for one line or (line, point) for several."""

    x: ArrayLike
    y: ArrayLike
    colour: str = INK
    width: float = 1.0
    dashed: bool = False

    def positions(self) -> Sequence[np.ndarray]:
        return np.broadcast_arrays(*np.atleast_2d(self.x, self.y))


@dataclass(frozen=True)
class Band:
    """A translucent area from `low` to `high`, under other marks."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: str
    opacity: float = 0.15

    def outline(self) -> tuple[np.ndarray, np.ndarray]:
        x, low, high = _flat(self.x, self.low, self.high)
        known = np.isfinite(x + low + high)
        return np.r_[x[known], x[known][::-1]], np.r_[low[known], high[known][::-1]]


@dataclass(frozen=True)
class Points:
    """`names` are shown when the pointer rests on a point."""

    x: ArrayLike
    y: ArrayLike
    colour: str = INK
    shape: Shape = "o"
    size: float = 6.0
    opacity: float = 1.0
    names: ArrayLike | None = None

    def positions(self) -> Sequence[np.ndarray]:
        return _flat(self.x, self.y)


@dataclass(frozen=True)
class Boxes:
    left: ArrayLike
    right: ArrayLike
    bottom: ArrayLike
    top: ArrayLike
    colour: ArrayLike = FAINT

    def columns(self) -> Sequence[np.ndarray]:
        return _flat(self.left, self.right, self.bottom, self.top, self.colour)


@dataclass(frozen=True)
class Label:
    """Text, moved by `shift` pixels right and up. If `optional`, it is drawn only where it fits."""

    x: float
    y: float
    text: str
    colour: str = INK
    align: Literal["left", "center", "right"] = "center"
    shift: tuple[float, float] = (0, 0)
    optional: bool = False


Mark = Lines | Band | Points | Boxes | Label


@dataclass(frozen=True)
class Panel:
    """`top` names positions of `x` a second time, above the panel. `weight` is relative width.

    A row of panels takes the `height` of its first, if that has one.
    """

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    title: str = ""
    top: Axis | None = None
    weight: float = 1.0
    height: float | None = None


@dataclass(frozen=True)
class Key:
    """An entry of a legend. Without a colour, it is a heading."""

    name: str
    colour: str | None = None
    shape: Shape = "o"


@dataclass(frozen=True)
class Chart:
    """Panels in rows of `columns` (by default one row), each `height` high, above a legend."""

    panels: Sequence[Panel]
    legend: Sequence[Key] = ()
    width: int = HALF_WIDTH
    height: float = 230
    columns: int | None = None
    scale: Sequence[Key] = ()  # a second legend, for shades


def _flat(*parts: ArrayLike) -> list[np.ndarray]:
    return [part.ravel() for part in np.broadcast_arrays(*parts)]
