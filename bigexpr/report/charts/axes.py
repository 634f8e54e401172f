"""Axes: their limits, ticks and tick names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bigexpr.report.charts.text import LONGEST, shortened


@dataclass(frozen=True)
class Axis:
    """Runs from `start`, at the left or the bottom, to `end`. `ticks` are (position, name)."""

    label: str
    start: float
    end: float
    ticks: Sequence[tuple[float, str]] = ()
    grid: bool = False

    def share(self, values: ArrayLike) -> np.ndarray:
        """How far along the axis each value lies."""
        return (np.asarray(values, float) - self.start) / (self.end - self.start)


def numbers(label: str, *values: ArrayLike, most: int = 7, whole: bool = False) -> Axis:
    """An axis that holds all of `values`, with at most about `most` round ticks."""
    low, high = _padded_range(values)
    rough = max((high - low) / most, 1 if whole else 0)
    power = 10.0 ** math.floor(math.log10(rough))
    factors = (1, 2, 2.5, 5, 10) if power > 1 or not whole else (1, 2, 5, 10)
    step = next(power * factor for factor in factors if power * factor >= rough)
    positions = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(label, low, high, [(at, _tick_name(at)) for at in positions], grid=True)


def counts(label: str, *values: ArrayLike, room: float = 1.0) -> Axis:
    """An axis that bars stand on. `room` above 1 leaves space for text at their ends."""
    highest = max(_padded_range(values)[1] * room, 1)
    axis = numbers(label, 0, highest, most=6, whole=True)
    return Axis(label, 0, axis.end, axis.ticks, grid=True)


def shares(label: str, *values: ArrayLike, most: int = 7) -> Axis:
    """An axis of fractions, named as percentages; without `values`, from none to all."""
    axis = numbers(label, *(values or (0, 1)), most=most)
    ticks = [(at, f"{100 * at:.4g}%") for at, _ in axis.ticks if 0 <= at <= 1 + 1e-9]
    return Axis(label, axis.start, axis.end, ticks, grid=True)


def logarithms(label: str, *values: ArrayLike) -> Axis:
    """An axis for `values` that are base-10 logarithms, named by the numbers themselves."""
    low, high = _padded_range(values)
    if high - low < 1:
        positions = [math.log10(at) for at, _ in numbers("", 10**low, 10**high).ticks if at > 0]
    else:
        factors = (1, 2, 5) if high - low < 2.5 else (1,)
        powers = range(math.floor(low), math.ceil(high), math.ceil((high - low) / 7))
        positions = [power + math.log10(factor) for power in powers for factor in factors]
    ticks = [(at, _tick_name(10.0**at)) for at in positions if low <= at <= high]
    return Axis(label, low, high, ticks, grid=True)


def rows(names: Sequence[object], longest: int = LONGEST, label: str = "") -> Axis:
    """Names from the top down, at 0, 1, 2 and so on."""
    ticks = [(row, shortened(name, longest)) for row, name in enumerate(names)]
    return Axis(label, len(names) - 0.5, -0.5, ticks)


def columns(names: Sequence[object], label: str = "") -> Axis:
    """Names from left to right, at 0, 1, 2 and so on."""
    return Axis(label, -0.5, len(names) - 0.5, list(enumerate(map(shortened, names))))


def unnamed(axis: Axis) -> Axis:
    """The same axis without text, for a panel beside one that has it."""
    return Axis("", axis.start, axis.end, [(at, "") for at, _ in axis.ticks], axis.grid)


def _padded_range(values: Sequence[ArrayLike]) -> tuple[float, float]:
    flat = np.concatenate([np.ravel(part) for part in values], dtype=float)
    finite = flat[np.isfinite(flat)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    size = max(abs(low), abs(high))
    pad = 0.04 * (high - low) if high - low > 1e-4 * size else 0.05 * size or 0.5
    return low - pad, high + pad


def _tick_name(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M")):
        if abs(value) >= size:
            return _tick_name(value / size) + suffix
    return f"{value + 0.0:,.6g}".replace("-", "−")
