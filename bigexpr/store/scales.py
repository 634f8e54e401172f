"""Values moved between a unit's own scale, the linear scale and log2(x + 1)."""

import numpy as np

from bigexpr.compiled import kernel
from bigexpr.store.unit import Unit

# log2(0 + 0.001) is rounded in print, so undoing it misses zero: by under 0.4% at two decimals.
_ROUNDED_ZERO = 0.004


def to_linear(values: np.ndarray, unit: Unit) -> np.ndarray:
    """Undo any logarithm, keeping the dtype. Zeros come back as exact zeros, and NaN as NaN."""
    if not unit.is_log:
        return values
    linear = np.exp2(values)
    linear -= unit.pseudocount
    largest_zero = 0.0 if unit.pseudocount == 1 else _ROUNDED_ZERO * unit.pseudocount
    if largest_zero or not linear.min(initial=0) >= 0:
        linear[linear <= largest_zero] = 0
    return linear


def to_log(values: np.ndarray, unit: Unit) -> np.ndarray:
    """log2(x + 1) of sequencing values; `normalized` values as they are."""
    if not unit.is_sequencing or (unit.is_log and unit.pseudocount == 1):
        return values
    return np.log2(to_linear(values, unit) + 1)


def from_log(value: float, unit: Unit) -> float:
    """The value in a sequencing unit whose log2(x + 1) is `value`."""
    linear = 2.0**value - 1
    if not unit.is_log:
        return linear
    return float(np.log2(linear + unit.pseudocount)) if linear > 0 else -np.inf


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
