"""The quantile filter, exact over chunks of samples with neither a sort nor a rechunk.

Whether a gene's interpolated quantile reaches a threshold depends only on how many of its values
lie below the threshold and on the nearest value to each side. Those add up over chunks.
"""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr.cohort.health import sample_health
from bigexpr.compiled import kernel
from bigexpr.errors import InputError
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import from_log, to_linear, to_log
from bigexpr.store.unit import Unit

_TILE = 1024  # genes whose running totals stay in the first-level cache
_FLOAT32_SLACK = 1 - 2.0**-23  # a value printed as the threshold may be stored just under it


@dataclass(frozen=True)
class Tally:
    """Each array is (group of samples, gene), but `health`, which has a row for each sample."""

    n_seen: np.ndarray
    n_below: np.ndarray
    nearest_below: np.ndarray
    nearest_above: np.ndarray
    largest: np.ndarray
    health: np.ndarray

    @classmethod
    def empty(cls, n_groups: int, n_genes: int) -> "Tally":
        seen, count = np.zeros((2, n_groups, n_genes), np.int32)
        below, above, top = (np.full(seen.shape, end * np.inf, np.float32) for end in (-1, 1, -1))
        return cls(seen, count, below, above, top, np.empty((0, 2), np.int64))

    def merge(self, other: "Tally") -> "Tally":
        return Tally(
            self.n_seen + other.n_seen,
            self.n_below + other.n_below,
            np.maximum(self.nearest_below, other.nearest_below),
            np.minimum(self.nearest_above, other.nearest_above),
            np.maximum(self.largest, other.largest),
            np.concatenate([self.health, other.health]),
        )

    def pooled(self) -> "Tally":
        """All groups as one."""
        return Tally(
            self.n_seen.sum(axis=0, keepdims=True),
            self.n_below.sum(axis=0, keepdims=True),
            self.nearest_below.max(axis=0, keepdims=True),
            self.nearest_above.min(axis=0, keepdims=True),
            self.largest.max(axis=0, keepdims=True),
            self.health,
        )


@dataclass(frozen=True)
class GeneFilter:
    """Keep a gene whose `quantile` of log2(x + 1) is at least `min_expression`."""

    quantile: float = 0.75
    min_expression: float = 0.2

    def __post_init__(self) -> None:
        if not 0 <= self.quantile <= 1:
            raise InputError(f"--quantile must be from 0 to 1, not {self.quantile}.")
        if not 0 <= self.min_expression < 100:
            raise InputError(f"--min-expression must be from 0 to 100, not {self.min_expression}.")

    def tally(self, matrix: Matrix, classes: np.ndarray | None = None) -> Tally:
        """Group 0 is the common classes; each class too rare to move the quantile is its own."""
        groups = np.zeros(matrix.n_samples, dtype=np.int64)
        if classes is not None:
            shares = np.bincount(classes) / len(classes)
            rare = (shares > 0) & (shares < (1 - self.quantile) * 4 / 3)
            groups = (np.cumsum(rare) * rare)[classes]
        return matrix.reduce_blocks(
            _tally_block,
            Tally.merge,
            int(groups.max()) + 1,
            from_log(self.min_expression, matrix.unit),
            matrix.unit,
            per_sample=groups,
            adds_into=True,
            description="Filtering genes",
        )

    def kept(self, tally: Tally, unit: Unit) -> np.ndarray:
        """(gene,) whether it passes over all samples, or within a rare class."""
        pooled = tally.pooled()
        passes = self._passes(pooled, unit)[0] | self._passes(tally, unit)[1:].any(axis=0)
        return passes & (2 * pooled.n_seen[0] >= len(tally.health))

    def _passes(self, tally: Tally, unit: Unit) -> np.ndarray:
        position = (tally.n_seen - 1) * self.quantile
        lower = np.floor(position)
        passes = (tally.n_seen > 0) & (tally.n_below <= lower)
        straddles = (tally.n_below == lower + 1) & (tally.n_below < tally.n_seen)
        below = to_log(tally.nearest_below[straddles].astype(float), unit)
        above = to_log(tally.nearest_above[straddles].astype(float), unit)
        between = below + (position - lower)[straddles] * (above - below)
        passes[straddles] = between >= self.min_expression * _FLOAT32_SLACK
        return passes


def ever_expressed(tally: Tally, unit: Unit) -> np.ndarray:
    """(gene,) whether any sample has it above zero."""
    return to_linear(tally.largest.max(axis=0), unit) > 0


def _tally_block(
    block: np.ndarray,
    groups: np.ndarray,
    n_groups: int,
    threshold: float,
    unit: Unit,
    into: Tally | None,
) -> Tally:
    tally = into or Tally.empty(n_groups, block.shape[1])
    counts = tally.n_seen, tally.n_below
    extremes = tally.nearest_below, tally.nearest_above, tally.largest
    values = block.astype(np.float32, copy=False)
    _add_samples(values, groups, np.float32(threshold), *counts, *extremes)
    return replace(tally, health=np.concatenate([tally.health, sample_health(block, unit)]))


@kernel
def _add_samples(
    block: np.ndarray,
    groups: np.ndarray,
    threshold: np.float32,
    n_seen: np.ndarray,
    n_below: np.ndarray,
    nearest_below: np.ndarray,
    nearest_above: np.ndarray,
    largest: np.ndarray,
) -> None:
    for start in range(0, block.shape[1], _TILE):
        tile = slice(start, start + _TILE)
        for sample, group in enumerate(groups):
            values, seen, count = block[sample, tile], n_seen[group, tile], n_below[group, tile]
            below, above = nearest_below[group, tile], nearest_above[group, tile]
            top = largest[group, tile]
            for gene in range(len(values)):
                # Every comparison with NaN is false, so a missing value changes nothing.
                value = values[gene]
                is_below, is_above = value < threshold, value >= threshold
                seen[gene] += is_below | is_above
                count[gene] += is_below
                below[gene] = value if is_below & (value > below[gene]) else below[gene]
                above[gene] = value if is_above & (value < above[gene]) else above[gene]
                top[gene] = value if value > top[gene] else top[gene]
