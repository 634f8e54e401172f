"""Each gene, each sample and all values summarised over chunks, on the scale of `to_log`."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from bigexpr.stats import distribution
from bigexpr.stats.distribution import Distribution, sorted_iqr, sorted_quantiles, sorted_rows
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import to_log
from bigexpr.store.unit import Unit

# Fixed, so that the same data give the same figures on any machine.
MOST_EXACT_VALUES = 50_000_000
_BINS = 8192


@dataclass(frozen=True)
class ValueSummary:
    """All values together, and those of each class.

    Attributes:
        error: the most by which a quartile can be off; 0 if they and the shorth are exact.
        edges, heights: a histogram of the values above the minimum.
        n_at_minimum: for sequencing data, these are the zeros.
        sample_quartiles: (sample, 3).
    """

    overall: Distribution
    by_class: tuple[Distribution, ...]
    error: float
    edges: np.ndarray
    heights: np.ndarray
    n_at_minimum: int
    sample_quartiles: np.ndarray

    def table(self, class_names: tuple[str, ...]) -> pd.DataFrame:
        table = pd.DataFrame(map(asdict, [self.overall, *self.by_class]))
        table.insert(0, "samples", ["all samples", *class_names])
        return table


def summary_bytes(matrix: Matrix) -> int:
    """Exact summaries hold the values, their logarithms, a sorted copy and the shorth's runs."""
    return 4 * matrix.values.nbytes if _is_exact(matrix) else 0


def _is_exact(matrix: Matrix) -> bool:
    return matrix.n_samples * matrix.n_genes <= MOST_EXACT_VALUES


def summarize_genes(matrix: Matrix, quantile: float = 0.75) -> pd.DataFrame:
    """Each gene's `minimum`, `median`, `quantile`, `maximum`, `iqr` and `variance`, exactly."""
    blocks = matrix.map_gene_blocks(
        _summarize_genes, matrix.unit, quantile, description="Summarising genes"
    )
    names = ["minimum", "median", "quantile", "maximum", "iqr", "variance"]
    return pd.DataFrame(np.concatenate(list(blocks)), columns=names)


def summarize_values(
    matrix: Matrix, least: float, most: float, codes: np.ndarray | None = None
) -> ValueSummary:
    """Values lie from `least` to `most`. `codes` number the samples' classes; none is empty."""
    groups = np.zeros(matrix.n_samples, int) if codes is None else codes
    edges = np.linspace(least, most, _BINS + 1)
    samples, at_most = matrix.reduce_blocks(
        _summarize_samples,
        _merge,
        int(groups.max()) + 1,
        edges,
        matrix.unit,
        per_sample=groups,
        description="Summarising samples",
    )
    classes = [] if codes is None else range(len(at_most))
    members = [np.arange(len(groups)), *(np.flatnonzero(groups == code) for code in classes)]
    counts = [at_most.sum(axis=0), *(at_most[code] for code in classes)]
    if exact := _is_exact(matrix):
        logs = to_log(matrix.load().values.T, matrix.unit)
        found = [distribution.describe(logs[rows]) for rows in members]
    else:
        lows, highs, sums = samples[:, 3:].T
        found = [
            distribution.describe_binned(
                edges, own, lows[rows].min(), highs[rows].max(), sums[rows].sum()
            )
            for rows, own in zip(members, counts, strict=True)
        ]
    error = 0.0 if exact else (most - least) / _BINS
    bars = distribution.coarsened(edges, counts[0])
    return ValueSummary(found[0], tuple(found[1:]), error, *bars, int(counts[0][0]), samples[:, :3])


def _sums(ordered: np.ndarray, n: np.ndarray) -> np.ndarray:
    sums = ordered.sum(axis=1, dtype=float)
    incomplete = n < ordered.shape[1]
    sums[incomplete] = np.nansum(ordered[incomplete], axis=1, dtype=float)
    return sums


def _summarize_genes(block: np.ndarray, unit: Unit, quantile: float) -> np.ndarray:
    ordered, n = sorted_rows(to_log(block, unit))
    quantiles = sorted_quantiles(ordered, n, [0, 0.5, quantile, 1])
    iqr = sorted_iqr(ordered, n)
    ordered -= (_sums(ordered, n) / np.maximum(n, 1)).astype(ordered.dtype)[:, None]
    variance = _sums(np.square(ordered, out=ordered), n) / np.maximum(n, 1)
    return np.column_stack([*quantiles, iqr, variance])


def _summarize_samples(
    block: np.ndarray, groups: np.ndarray, n_groups: int, edges: np.ndarray, unit: Unit
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's quartiles, minimum, maximum and sum; and (group, edge) values at most it."""
    ordered, n = sorted_rows(to_log(block, unit))
    at_most = np.zeros((n_groups, len(edges)), np.int64)
    edges = edges.astype(ordered.dtype)
    for values, group in zip(ordered, groups, strict=True):
        at_most[group] += np.searchsorted(values, edges, side="right")
    quantiles = sorted_quantiles(ordered, n, [0.25, 0.5, 0.75, 0, 1])
    return np.column_stack([*quantiles, _sums(ordered, n)]), at_most


def _merge(
    first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate([first[0], second[0]]), first[1] + second[1]
