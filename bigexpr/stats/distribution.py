"""The distribution of a great many values: quartiles, shorth and histogram."""

from dataclasses import dataclass

import numpy as np

_BARS = 64
_STAND_INS = 200_000


@dataclass(frozen=True)
class Distribution:
    count: int
    minimum: float
    lower_quartile: float
    median: float
    mean: float
    upper_quartile: float
    maximum: float
    shorth: float


def shorth(ordered: np.ndarray) -> float:
    """The mean of the shortest run that holds half of sorted values; of tied runs, the middle."""
    half = (len(ordered) + 1) // 2
    widths = ordered[half - 1 :] - ordered[: len(ordered) - half + 1]
    shortest = np.flatnonzero(widths == widths.min())
    start = shortest[(len(shortest) - 1) // 2]
    return float(ordered[start : start + half].mean(dtype=float))


def sorted_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A copy with each row sorted, and how many of its values are not missing. Those come first."""
    ordered = np.array(values, order="C")
    ordered.sort(axis=1)
    n = np.full(len(ordered), ordered.shape[1])
    incomplete = np.isnan(ordered[:, -1])
    n[incomplete] -= np.isnan(ordered[incomplete]).sum(axis=1)
    return ordered, n


def sorted_quantiles(ordered: np.ndarray, n: np.ndarray, shares: list[float]) -> np.ndarray:
    """(share, row) interpolated quantiles of the first `n` values of each sorted row."""
    positions = np.outer(shares, np.maximum(n - 1, 0))
    rows = np.arange(len(ordered))
    below = ordered[rows, np.floor(positions).astype(int)].astype(float)
    above = ordered[rows, np.ceil(positions).astype(int)]
    return below + (above - below) * (positions % 1)


def describe(values: np.ndarray) -> Distribution:
    """Exactly. Missing values are passed over, and a contiguous `values` is sorted in place."""
    ordered = values.ravel()
    ordered.sort()
    ordered = ordered[: np.searchsorted(ordered, ordered.dtype.type(np.nan))]
    five = sorted_quantiles(ordered[None], np.array([len(ordered)]), [0, 0.25, 0.5, 0.75, 1])
    least, lower, median, upper, most = five.ravel().tolist()
    mean = float(ordered.mean(dtype=float))
    return Distribution(len(ordered), least, lower, median, mean, upper, most, shorth(ordered))


def describe_binned(
    edges: np.ndarray, at_most: np.ndarray, least: float, most: float, total: float
) -> Distribution:
    """From how many values are `at_most` each edge, taking them to be even between edges.

    The quartiles are right to within one bin. A pile of values on the first edge stays on it.
    """
    count = int(at_most[-1])

    def ranked(shares: np.ndarray) -> np.ndarray:
        return np.interp(0.5 + shares * (count - 1), at_most, edges).clip(least, most)

    lower, median, upper = ranked(np.array([0.25, 0.5, 0.75])).tolist()
    typical = shorth(ranked(np.linspace(0, 1, _STAND_INS)))
    return Distribution(count, least, lower, median, total / count, upper, most, typical)


def coarsened(edges: np.ndarray, at_most: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges and heights of a histogram to draw. It omits the values on the first edge."""
    every = (len(edges) - 1) // _BARS
    return edges[::every], np.diff(at_most[::every])


def sorted_iqr(ordered: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Value number ceil(0.75 n) minus number floor(0.25 n), of sorted rows with `n` values each."""
    genes = np.arange(len(ordered))
    upper, lower = ordered[genes, (3 * n + 3) // 4 - 1], ordered[genes, np.maximum(n // 4 - 1, 0)]
    return upper.astype(np.float64) - lower
