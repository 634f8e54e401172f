"""Samples that no analysis can use: all zero, or mostly missing."""

import numpy as np

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit

MOST_MISSING = 0.5


def sample_health(block: np.ndarray, unit: Unit) -> np.ndarray:
    """(sample, 2): how many of its values are missing, and whether the rest are all zero."""
    largest = block.max(axis=1)
    missing = np.zeros(len(block), dtype=np.int64)
    for row in np.flatnonzero(np.isnan(largest)):
        missing[row] = np.isnan(block[row]).sum()
        largest[row] = np.fmax.reduce(block[row])
    if unit.is_sequencing:
        empty = to_linear(largest, unit) <= 0
    else:
        empty = largest == 0
        empty[empty] = np.fmin.reduce(block[empty], axis=1) == 0
    return np.column_stack([missing, empty])


def usable_positions(matrix: Matrix, health: np.ndarray | None = None) -> np.ndarray:
    """The samples that can be used. The others are named in the journal."""
    if health is None:
        blocks = matrix.map_blocks(sample_health, matrix.unit, description="Checking samples")
        health = np.concatenate(list(blocks))
    sparse = health[:, 0] > MOST_MISSING * matrix.n_genes
    empty = (health[:, 1] > 0) & ~sparse
    if (sparse | empty).all():
        raise InputError("Every sample is all zero or mostly missing. Check the matrix.")
    journal.changed("sample", matrix.samples.index[empty], "left out, all zero")
    journal.changed("sample", matrix.samples.index[sparse], "left out, mostly missing")
    return np.flatnonzero(~(sparse | empty))


def usable_samples(matrix: Matrix) -> Matrix:
    positions = usable_positions(matrix)
    return matrix if len(positions) == matrix.n_samples else matrix.take_samples(positions)
