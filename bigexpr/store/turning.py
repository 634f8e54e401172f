"""From a chunk, where a gene's samples lie side by side, to a block, where a sample's genes do."""

import numpy as np

from bigexpr.compiled import scanning_kernel

_TILE = 1024  # genes whose values stay in the second-level cache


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
    last = len(samples) - 1
    for start in range(0, len(genes), _TILE):
        # Four samples share each look-up of a gene. The last sample makes up the last four.
        for a in range(0, len(samples), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            into = rows[a], rows[b], rows[c], rows[d]
            wanted = samples[a], samples[b], samples[c], samples[d]
            for at in range(np.uint64(start), np.uint64(min(start + _TILE, len(genes)))):
                gene, column = genes[at], columns[at]
                out[into[0], column] = chunk[gene, wanted[0]]
                out[into[1], column] = chunk[gene, wanted[1]]
                out[into[2], column] = chunk[gene, wanted[2]]
                out[into[3], column] = chunk[gene, wanted[3]]
