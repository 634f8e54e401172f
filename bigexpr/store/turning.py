"""From a chunk, where a gene's samples lie side by side, to a block, where a sample's genes do."""

import numpy as np

from bigexpr.compiled import scanning_kernel

_TILE = 64  # genes whose values stay in the first-level cache


@scanning_kernel
def turn(
    chunk: np.ndarray,
    genes: np.ndarray,
    samples: np.ndarray,
    out: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
) -> None:
    """`out[rows, columns] = chunk[genes, samples].T`, for all pairs. Positions are unsigned."""
    for start in range(0, len(genes), _TILE):
        for at in range(len(samples)):
            row, sample = rows[at], samples[at]
            for gene in range(np.uint64(start), np.uint64(min(start + _TILE, len(genes)))):
                out[row, columns[gene]] = chunk[genes[gene], sample]
