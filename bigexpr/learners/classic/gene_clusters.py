"""Clusters of genes that rise and fall together: complete linkage on 1 − (Spearman's ρ)²."""

import threading
from contextlib import nullcontext

import numpy as np

from bigexpr import cluster
from bigexpr.compiled import kernel

MANY_GENES = 10_000
# Past that many genes their similarities take gigabytes, so threads take turns.
_one_at_a_time = threading.Lock()


def clustering_bytes(n_genes: int) -> int:
    return 4 * n_genes**2


def cluster_genes(features: np.ndarray, n_clusters: int = 30) -> np.ndarray:
    """The cluster of each gene of (sample, gene) values, numbered in order of first appearance.

    With fewer genes than clusters, each is its own. A constant gene is like no other.
    """
    n_genes = features.shape[1]
    if n_genes <= n_clusters:
        return np.arange(n_genes)
    cluster.require_memory(
        clustering_bytes(n_genes), f"Clustering {n_genes:,} genes", "keep fewer genes first"
    )
    with _one_at_a_time if n_genes > MANY_GENES else nullcontext():
        absorbed, into, heights = _link(_similarities(features))
    roots = np.arange(n_genes)
    closest = np.argsort(-heights, kind="stable")[: n_genes - n_clusters]
    roots[absorbed[closest]] = into[closest]
    while (roots[roots] != roots).any():
        roots = roots[roots]
    _, firsts, clusters = np.unique(roots, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[clusters]


def _similarities(features: np.ndarray) -> np.ndarray:
    """(gene, gene) squared rank correlations."""
    values = np.ascontiguousarray(features.T, np.float64)
    # Whole-number ranks make every product exact, however BLAS splits the work.
    exact = np.float32 if len(features) ** 3 < 3 * 2**24 else np.float64
    ranks: np.ndarray = _centred_ranks(values, values.argsort(axis=1)).astype(exact)
    scales = 1 / np.maximum(np.square(ranks, dtype=np.float64).sum(axis=1), 1)
    similarities = np.empty((len(ranks), len(ranks)), np.float32)
    for start in range(0, len(ranks), 256):
        band = slice(start, start + 256)
        _square_and_scale(ranks[band] @ ranks.T, scales[band], scales, similarities[band])
    return similarities


@kernel
def _centred_ranks(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Twice each value's distance from the middle rank of its row; ties share their mean."""
    n_rows, n = values.shape
    ranks = np.empty((n_rows, n))
    for row in range(n_rows):
        first = 0
        for end in range(1, n + 1):
            if end == n or values[row, order[row, end]] != values[row, order[row, first]]:
                for tied in range(first, end):
                    ranks[row, order[row, tied]] = first + end - n
                first = end
    return ranks


@kernel
def _square_and_scale(
    products: np.ndarray, row_scales: np.ndarray, scales: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(products)):
        for column in range(len(scales)):
            product = np.float64(products[row, column])
            out[row, column] = product * product * (row_scales[row] * scales[column])


@kernel
def _link(similarities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every merge, by the nearest-neighbour chain: who was absorbed, into whom, how alike.

    The matrix is overwritten. A row catches up with the merges only when it is read, which
    avoids writing down columns.
    """
    n = len(similarities)
    # As integers, floats that are not negative keep their order, and their maximum vectorises.
    alike = similarities.view(np.int32)
    absorbed, into = np.empty(n - 1, np.uint32), np.empty(n - 1, np.uint32)
    heights = np.empty(n - 1, np.int32)
    caught_up, alive = np.zeros(n, np.int64), np.ones(n, np.bool_)
    chain = np.empty(n, np.int64)
    length = merges = 0
    for gene in range(n):
        alike[gene, gene] = -1
    while merges < n - 1:
        if length == 0:
            chain[0], length = np.argmax(alive), 1
        tip, behind = chain[length - 1], chain[max(length - 2, 0)]
        row = _catch_up(alike[tip], absorbed, into, caught_up[tip], merges)
        caught_up[tip] = merges
        height = np.int32(-1)
        for other in range(n):
            height = max(height, row[other])
        if row[behind] < height:
            nearest = 0
            while row[nearest] != height:
                nearest += 1
            chain[length] = nearest
            length += 1
            continue
        other_row = _catch_up(alike[behind], absorbed, into, caught_up[behind], merges)
        for other in range(n):
            row[other] = min(row[other], other_row[other])
        absorbed[merges], into[merges], heights[merges] = behind, tip, height
        alive[behind] = False
        length -= 2
        merges += 1
    return absorbed, into, heights


@kernel
def _catch_up(
    row: np.ndarray, absorbed: np.ndarray, into: np.ndarray, first: int, end: int
) -> np.ndarray:
    for merge in range(np.uint64(first), np.uint64(end)):
        row[into[merge]] = min(row[into[merge]], row[absorbed[merge]])
        row[absorbed[merge]] = -1
    return row
