"""Values moved between a unit's own scale, the linear scale and log2(x + 1)."""

import numpy as np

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
    """These columns of a (sample, gene) block, on the linear scale.

    Always through float32, so that a sample gives the same bits whatever precision the rest of
    its file needed.
    """
    return to_linear(block.take(genes, axis=1).astype(np.float32, copy=False), unit)
