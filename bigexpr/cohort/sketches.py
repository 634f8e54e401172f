"""A few numbers for each sample, from which to tell whether two are one specimen.

A sketch holds the largest value in each of some fixed sets of genes. That picks the best-measured
genes without looking at other samples, and any rescaling, rounding or logarithm passes through it.
"""

import numpy as np

WIDTH = 256
_MOST_GENES_A_SET = 16


def sketch_genes(n_genes: int) -> np.ndarray:
    """(member, set) gene positions, drawn at random so that the genes' order does not matter."""
    width = min(WIDTH, n_genes)
    depth = min(n_genes // width, _MOST_GENES_A_SET)
    return np.random.default_rng(0).permutation(n_genes)[: depth * width].reshape(depth, width)


def sketch(block: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """(sample, set) from a (sample, gene) block. NaN where a whole set is missing."""
    return np.fmax.reduce(block.take(genes, axis=1), axis=1).astype(np.float32, copy=False)


def middle_ranks(sketches: np.ndarray) -> np.ndarray:
    """Each value's place in its row, from 0. Ties share their middle place, and NaN comes first."""
    filled = np.where(np.isnan(sketches), -np.inf, sketches)
    order = filled.argsort(axis=1)
    ordered = np.take_along_axis(filled, order, axis=1)
    places = np.arange(sketches.shape[1], dtype=np.int16)
    starts = np.ones((len(order), len(places) + 1), dtype=bool)
    starts[:, 1:-1] = ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(starts[:, :-1] * places, axis=1)
    last = places[-1] - np.maximum.accumulate(starts[:, :0:-1] * places, axis=1)[:, ::-1]
    ranks = np.empty(order.shape, dtype=np.uint8)
    np.put_along_axis(ranks, order, (first + last) // 2, axis=1)
    return ranks
