"""Compiled passes over the (sample, gene) matrix, each serving every fit at once.

Each gene's result is summed in sample order, so it does not depend on how genes are shared out.
"""

import numpy as np

from bigexpr.compiled import kernel, vector_kernel

TILE = 1024  # genes handled together, so that their sums stay in the processor's cache
SAMPLE_BLOCK = 8
ROW_BLOCK = 3


@vector_kernel
def add_moments(
    start: int,
    stop: int,
    features: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    bounds: np.ndarray,
    shares: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Add to `moments` (power, fit, gene) the weighted powers 1 and 2 of value minus first value.

    `order[bounds[g]:bounds[g + 1]]` are the samples of group g, which counts `shares[fit, g]`.
    """
    sums = np.empty((2, TILE), np.float64)
    for left in range(start, stop, TILE):
        width = min(TILE, stop - left)
        origin = features[0, left:]
        for group in range(len(bounds) - 1):
            for j in range(width):
                sums[0, j] = sums[1, j] = 0.0
            for position in range(bounds[group], bounds[group + 1]):
                values, weight = features[order[position], left:], weights[order[position]]
                for j in range(width):
                    difference = np.float64(values[j]) - np.float64(origin[j])
                    sums[0, j] += weight * difference
                    sums[1, j] += weight * difference * difference
            for power in range(2):
                for fit in range(len(shares)):
                    totals, share = moments[power, fit, left:], shares[fit, group]
                    for j in range(width):
                        totals[j] += share * sums[power, j]


@kernel
def copy_columns(
    features: np.ndarray, genes: np.ndarray, centres: np.ndarray, units: np.ndarray, out: np.ndarray
) -> None:
    """Write these genes, centred and divided by their units, as the rows of `out`."""
    for top in range(0, len(features), 16):
        for row in range(len(genes)):
            gene = genes[row]
            centre, factor = centres[gene], 1 / units[gene]
            for i in range(top, min(top + 16, len(features))):
                out[row, i] = (features[i, gene] - centre) * factor


@vector_kernel
def measure_pulls(
    start: int,
    stop: int,
    features: np.ndarray,
    centres: np.ndarray,
    residuals: np.ndarray,
    rows: np.ndarray,
    inverse_scales: np.ndarray,
    pulls: np.ndarray,
) -> None:
    """Set `pulls[row, gene]` to |residuals[row] · centred gene| over the gene's scale in that fit.

    A row is one class of one fit. This is a matrix product, but BLAS cannot centre as it goes,
    without which float32 loses a gene of large mean; nor can its threads be limited per call.
    """
    n_samples, n_classes = len(features), len(pulls) // len(inverse_scales)
    centred = np.empty((SAMPLE_BLOCK, TILE), np.float32)
    sums = np.empty((len(rows) + ROW_BLOCK, TILE), np.float32)
    last = len(rows) - 1
    for left in range(start, stop, TILE):
        width = min(TILE, stop - left)
        centre = centres[left:]
        for row in range(len(sums)):
            for j in range(width):
                sums[row, j] = 0
        for top in range(0, n_samples, SAMPLE_BLOCK):
            for i in range(SAMPLE_BLOCK):
                # Residuals are padded with zeros, so any sample can stand in past the last.
                values = features[min(top + i, n_samples - 1), left:]
                for j in range(width):
                    centred[i, j] = values[j] - centre[j]
            for row in range(0, len(rows), ROW_BLOCK):
                a = _eight(residuals, rows[row], top)
                b = _eight(residuals, rows[min(row + 1, last)], top)
                c = _eight(residuals, rows[min(row + 2, last)], top)
                for j in range(width):
                    sum_a, sum_b, sum_c = sums[row, j], sums[row + 1, j], sums[row + 2, j]
                    for i in range(SAMPLE_BLOCK):
                        sum_a += a[i] * centred[i, j]
                        sum_b += b[i] * centred[i, j]
                        sum_c += c[i] * centred[i, j]
                    sums[row, j], sums[row + 1, j], sums[row + 2, j] = sum_a, sum_b, sum_c
        for row in range(len(rows)):
            out, factors = pulls[rows[row], left:], inverse_scales[rows[row] // n_classes, left:]
            for j in range(width):
                out[j] = abs(sums[row, j]) * factors[j]


@kernel
def _eight(values: np.ndarray, row: int, at: int) -> tuple[float, ...]:
    """A tuple, unlike a slice, is kept in registers."""
    v = values[row, at:]
    return v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]
