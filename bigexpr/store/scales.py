"""Values moved between a unit's own scale, the linear scale, log2(x + 1) and ranks."""

import numpy as np

from bigexpr.compiled import kernel
from bigexpr.store.unit import Unit

# log2(0 + 0.001) is rounded in print, so undoing it misses zero: by under 0.4% at two decimals.
_ROUNDED_ZERO = 0.004
_SORTED_AT_ONCE = 2**17
_NAN_KEY = 2**63 - 1


def to_linear(values: np.ndarray, unit: Unit) -> np.ndarray:
    """Undo any logarithm, keeping the dtype. Zeros come back as exact zeros, and NaN as NaN."""
    if not unit.is_log:
        return values
    linear = np.exp2(values if unit.bits == 1 else values * unit.bits)
    linear -= unit.pseudocount
    largest_zero = 0.0 if unit.pseudocount == 1 else _ROUNDED_ZERO * unit.bits * unit.pseudocount
    if largest_zero or not linear.min(initial=0) >= 0:
        linear[linear <= largest_zero] = 0
    return linear


def to_log(values: np.ndarray, unit: Unit) -> np.ndarray:
    """log2(x + 1) of sequencing values; `normalized` values as they are."""
    if not unit.is_sequencing or (unit.is_log and unit.pseudocount == unit.bits == 1):
        return values
    return np.log2(to_linear(values, unit) + 1)


def from_log(value: float, unit: Unit) -> float:
    """The value in a sequencing unit whose log2(x + 1) is `value`."""
    linear = 2.0**value - 1
    if not unit.is_log:
        return linear
    return float(from_linear(np.array(linear), unit)) if linear > 0 else -np.inf


def from_linear(linear: np.ndarray, unit: Unit) -> np.ndarray:
    """The reverse of `to_linear`."""
    return np.log2(linear + unit.pseudocount) / unit.bits if unit.is_log else linear


def linear_genes(block: np.ndarray, genes: np.ndarray, unit: Unit) -> np.ndarray:
    """These columns of a (sample, gene) block, on the linear scale."""
    return to_linear(take_columns(block, genes), unit)


def take_columns(block: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """These columns of a (sample, gene) block, with NaN for position -1.

    Always as float32, so that a sample gives the same bits whatever precision the rest of its
    file needed.
    """
    taken = np.empty((len(block), len(genes)), np.float32)
    _gather(block.astype(np.float32, copy=False), np.maximum(genes, 0).astype(np.uint32), taken)
    taken[:, genes < 0] = np.nan
    return taken


@kernel
def _gather(block: np.ndarray, genes: np.ndarray, taken: np.ndarray) -> None:
    for sample in range(len(block)):
        row, into = block[sample], taken[sample]
        for position in range(len(genes)):
            into[position] = row[genes[position]]


def within_sample_ranks(values: np.ndarray) -> np.ndarray:
    """(sample, gene) float32 ranks among a sample's values, over their number.

    Tied values share their mean rank, and NaN stays NaN.

    >>> within_sample_ranks(np.array([[7, np.nan, 0, 0, 3]])).tolist()
    [[1.0, nan, 0.375, 0.375, 0.75]]
    """
    ranks = np.full(values.shape, np.nan, np.float32)
    height = max(_SORTED_AT_ONCE // max(values.shape[1], 1), 1)
    for top in range(0, len(values), height):
        bits = np.array(values[top : top + height], np.float32, order="C").view(np.int32)
        # Sorting whole numbers that carry their position is several times faster than argsort.
        keys = np.empty(bits.shape, np.int64)
        _sort_keys(bits, keys)
        keys.sort()
        _spread_ranks(keys, ranks[top : top + height])
    return ranks


@kernel
def _sort_keys(bits: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(bits)):
        for gene in range(bits.shape[1]):
            size = np.int64(bits[row, gene]) & 0x7FFFFFFF
            key = ((-size if bits[row, gene] < 0 else size) << 32) | gene
            keys[row, gene] = key if size <= 0x7F800000 else _NAN_KEY  # Above infinity is NaN.


@kernel
def _spread_ranks(sorted_keys: np.ndarray, ranks: np.ndarray) -> None:
    for row in range(len(ranks)):
        keys, start, n_seen = sorted_keys[row], 0, ranks.shape[1]
        while n_seen and keys[n_seen - 1] == _NAN_KEY:
            n_seen -= 1
        for end in range(1, n_seen + 1):
            if end == n_seen or keys[end] >> 32 != keys[start] >> 32:
                rank = (start + 1 + end) / (2 * n_seen)
                for tied in range(start, end):
                    ranks[row, keys[tied] & 0xFFFFFFFF] = rank
                start = end
