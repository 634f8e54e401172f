"""The quantile filter, exact over chunks of samples with neither a sort nor a rechunk.

Whether a gene's interpolated quantile reaches a threshold depends only on how many of its values
lie below the threshold and on the nearest value to each side. Those add up over chunks.
"""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr import journal
from bigexpr.cohort.health import sample_health, usable_positions
from bigexpr.compiled import kernel
from bigexpr.errors import InputError
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import from_log, to_log
from bigexpr.store.unit import Unit

_TILE = 1024  # genes whose running totals stay in the first-level cache
_MARKED_SHARE = 0.75  # of a class, in which its markers are expressed
_FLOAT32_SLACK = 1 - 2.0**-23  # a value printed as the threshold may be stored just under it


@dataclass(frozen=True)
class Tally:
    """Each array is (gene,), but `health`, which has a row for each sample."""

    n_seen: np.ndarray
    n_below: np.ndarray
    nearest_below: np.ndarray
    nearest_above: np.ndarray
    health: np.ndarray

    @classmethod
    def empty(cls, n_genes: int) -> Tally:
        seen, count = np.zeros((2, n_genes), np.int32)
        below, above = (np.full(n_genes, end, np.float32) for end in (-np.inf, np.inf))
        return cls(seen, count, below, above, np.empty((0, 2), np.int64))

    def merge(self, other: Tally) -> Tally:
        return Tally(
            self.n_seen + other.n_seen,
            self.n_below + other.n_below,
            np.maximum(self.nearest_below, other.nearest_below),
            np.minimum(self.nearest_above, other.nearest_above),
            np.concatenate([self.health, other.health]),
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

    def kept(self, matrix: Matrix) -> np.ndarray:
        """(gene,) whether it passes, and is measured in at least half of the samples."""
        return self._passes(self._tally(matrix), matrix.unit)

    def sift(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the usable samples, found in the same pass, and `kept` of those."""
        tally = self._tally(matrix)
        usable = usable_positions(matrix, tally.health)
        if len(usable) < matrix.n_samples:
            tally = self._tally(matrix.take_samples(usable))
        journal.changed(
            "sample",
            matrix.samples.index[usable][tally.health[:, 0] > 0],
            "with missing values, which the filter and TMM pass over",
        )
        return usable, self._passes(tally, matrix.unit)

    def _tally(self, matrix: Matrix) -> Tally:
        require_sequencing(matrix.unit, "the gene filter")
        shared = from_log(self.min_expression, matrix.unit), matrix.unit
        return matrix.reduce_blocks(
            _tally_block, Tally.merge, *shared, adds_into=True, description="Filtering genes"
        )

    def _passes(self, tally: Tally, unit: Unit) -> np.ndarray:
        position = (tally.n_seen - 1) * self.quantile
        lower = np.floor(position)
        passes = tally.n_below <= lower
        straddles = (tally.n_below == lower + 1) & (tally.n_below < tally.n_seen)
        below = to_log(tally.nearest_below[straddles].astype(float), unit)
        above = to_log(tally.nearest_above[straddles].astype(float), unit)
        between = below + (position - lower)[straddles] * (above - below)
        passes[straddles] = between >= self.min_expression * _FLOAT32_SLACK
        return passes & (2 * tally.n_seen >= len(tally.health))

    def for_rarest_class(self, share: float) -> GeneFilter:
        """With the quantile raised so far that a class with this share keeps its markers."""
        return replace(self, quantile=max(self.quantile, 1 - round(_MARKED_SHARE * share, 4)))

    def require_some(self, kept: np.ndarray, unit: Unit) -> None:
        if not kept.any():
            raise InputError(
                f"No gene has a {self.quantile:g} quantile of log2(x + 1) as high as "
                f"{self.min_expression:g}. Check the unit ({unit}), or lower --min-expression."
            )


def require_sequencing(unit: Unit, step: str) -> None:
    if not unit.is_sequencing:
        raise InputError(
            f"The unit is '{unit}', so there is nothing for {step} to do. "
            "If these are sequencing values, say which with --unit."
        )


def _tally_block(block: np.ndarray, threshold: float, unit: Unit, into: Tally | None) -> Tally:
    tally = into or Tally.empty(block.shape[1])
    running = tally.n_seen, tally.n_below, tally.nearest_below, tally.nearest_above
    _add_samples(block.astype(np.float32, copy=False), np.float32(threshold), *running)
    return replace(tally, health=np.concatenate([tally.health, sample_health(block, unit)]))


@kernel
def _add_samples(
    block: np.ndarray,
    threshold: np.float32,
    n_seen: np.ndarray,
    n_below: np.ndarray,
    nearest_below: np.ndarray,
    nearest_above: np.ndarray,
) -> None:
    for start in range(0, block.shape[1], _TILE):
        tile = slice(start, start + _TILE)
        seen, count = n_seen[tile], n_below[tile]
        below, above = nearest_below[tile], nearest_above[tile]
        for sample in range(len(block)):
            values = block[sample, tile]
            for gene in range(len(values)):
                # Every comparison with NaN is false, so a missing value changes nothing.
                value = values[gene]
                is_below, is_above = value < threshold, value >= threshold
                seen[gene] += is_below | is_above
                count[gene] += is_below
                below[gene] = value if is_below & (value > below[gene]) else below[gene]
                above[gene] = value if is_above & (value < above[gene]) else above[gene]
