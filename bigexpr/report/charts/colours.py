"""Colours that readers with colour blindness can tell apart, and that stay with their class."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from bigexpr.report.charts.chart import FAINT, Key, Points, Shape
from bigexpr.report.charts.text import shortened

# Okabe and Ito's scheme, less its yellow, is kept for classes; batches take Paul Tol's muted one.
CLASS_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
BATCH_COLOURS = ("#332288", "#ddcc77", "#44aa99", "#882255", "#88ccee", "#999933", "#cc6677")
ORDERED_COLOURS = ("#0072b2", "#7cbde6", "#f0a860", "#c44e00")  # for quarters, lowest first
NEUTRAL, ACCENT = "#7b93ab", "#882255"
# ColorBrewer's purple to orange, and its blues.
_DIVERGING = (
    "#542788",
    "#8073ac",
    "#b2abd2",
    "#d8daeb",
    "#f7f7f7",
    "#fee0b6",
    "#fdb863",
    "#e08214",
    "#b35806",
)
_SEQUENTIAL = (
    "#f4f7fa",
    "#deebf7",
    "#c6dbef",
    "#9ecae1",
    "#6baed6",
    "#2171b5",
    "#08519c",
    "#08306b",
)
_CROWD = 2000
_SHAPES: tuple[Shape, ...] = ("o", "^", "s", "D", "v")


@dataclass(frozen=True)
class Palette:
    """A colour and a shape for each name, by its position. Code -1, for no name, is grey.

    With more names than colours, the shapes differ and the names are numbered, so that a chart
    can put a short number where a colour would be ambiguous.
    """

    names: Sequence[str]
    colours: Sequence[str] = CLASS_COLOURS

    @property
    def numbered(self) -> bool:
        return len(self.names) > len(self.colours)

    def colour(self, code: int) -> str:
        return FAINT if code < 0 else self.colours[code % len(self.colours)]

    def shape(self, code: int) -> Shape:
        return _SHAPES[max(code, 0) // len(self.colours) % len(_SHAPES)]

    def titles(self, numbered: bool = False) -> list[str]:
        return [
            shortened(f"{code + 1} · {name}" if numbered or self.numbered else name)
            for code, name in enumerate(self.names)
        ]

    def legend(self) -> list[Key]:
        return [Key(name, self.colour(i), self.shape(i)) for i, name in enumerate(self.titles())]

    def points(
        self, x: ArrayLike, y: ArrayLike, codes: ArrayLike, names: ArrayLike | None = None
    ) -> list[Points]:
        """Points by class, smaller as they grow many, with the rarest classes on top."""
        x, y, codes = np.broadcast_arrays(x, y, codes)
        size = round(float(np.clip(22 / max(x.size, 1) ** 0.25, 2.5, 7)), 1)
        crowded = x.size > _CROWD
        tips = None if names is None or crowded else np.asarray(names, object)
        present, sizes = np.unique(codes, return_counts=True)
        # In a crowd the classes take turns, or the last one drawn would seem the largest.
        turns = 8 if crowded and 1 < len(present) <= len(self.colours) else 1
        marks = []
        for turn, code in product(range(turns), present[np.lexsort([-sizes, present >= 0])]):
            own = np.flatnonzero(codes == code)[turn::turns]
            look = self.colour(code), self.shape(code), size, 0.8
            marks.append(Points(x[own], y[own], *look, None if tips is None else tips[own]))
        return marks


def diverging(values: ArrayLike, limit: float) -> np.ndarray:
    """A colour for each value, from purple at −`limit` to orange at `limit`."""
    return _steps(_DIVERGING, (np.nan_to_num(values) / limit + 1) / 2)


def diverging_keys(title: str, limit: float) -> list[Key]:
    values = np.linspace(-limit, limit, 5)
    steps = zip(values, diverging(values, limit), strict=True)
    return [Key(title), *(Key(f"{at:g}".replace("-", "−"), fill, "s") for at, fill in steps)]


def sequential(shares: ArrayLike) -> np.ndarray:
    """A colour for each share, from nearly white at 0 to dark blue at 1."""
    return _steps(_SEQUENTIAL, np.nan_to_num(shares))


def _steps(colours: Sequence[str], shares: np.ndarray) -> np.ndarray:
    return np.array(colours)[np.rint(np.clip(shares, 0, 1) * (len(colours) - 1)).astype(int)]
