"""The compiled pass over a (sample, gene) matrix in memory, which serves every fit at once.

Each gene's result is summed in sample order, so it does not depend on how genes are shared out.
"""

import numpy as np

from bigexpr.compiled import inner_kernel, vector_kernel

TILE = 1024  # genes handled together, so that their sums stay in the processor's cache
SAMPLE_BLOCK = 8
ROW_BLOCK = 3


@vector_kernel
def measure_gradients(
    start: int,
    stop: int,
    features: np.ndarray,
    centres: np.ndarray,
    residuals: np.ndarray,
    rows: np.ndarray,
    factors: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """Set `gradients[row, gene]` to |residuals[row] · centred gene| times its factor in that fit.

    A row is one class of one fit. This is a matrix product, but BLAS cannot centre as it goes,
    without which float32 loses a gene of large mean; nor can its threads be limited per call.
    """
    n_samples, n_classes = len(features), len(gradients) // len(factors)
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
            out, factor = gradients[rows[row], left:], factors[rows[row] // n_classes, left:]
            for j in range(width):
                out[j] = abs(sums[row, j]) * factor[j]


@inner_kernel
def _eight(values: np.ndarray, row: int, at: int) -> tuple[float, ...]:
    """A tuple, unlike a slice, is kept in registers."""
    v = values[row, at:]
    return v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]
