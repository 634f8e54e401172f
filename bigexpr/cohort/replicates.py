"""Samples of one specimen, which share a donor so that no split parts them."""

from collections.abc import Callable, Iterator

import numpy as np

from bigexpr import cluster, journal
from bigexpr.cohort.donors import join_donors
from bigexpr.cohort.health import sample_health, usable_positions
from bigexpr.cohort.sketches import middle_ranks, sketch, sketch_genes
from bigexpr.cohort.specimens import Sketches, are_copies, are_replicates
from bigexpr.errors import examples
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

Verdict = Callable[[Sketches, Sketches, Unit], np.ndarray]

_LEAF = 512
_N_TREES = 6
_CROWD, _CROWD_SHARE = 6, 1 / 6


def check_samples(matrix: Matrix, donors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In one pass: `donors` with each specimen under one, and (sample,) which are usable."""
    genes = sketch_genes(matrix.n_genes)
    health = np.empty((matrix.n_samples, 2), dtype=np.int64)
    shape = matrix.n_samples, genes.shape[1]
    sketches, start = Sketches(np.empty(shape, np.float32), np.empty(shape, np.uint8)), 0
    for found in matrix.map_blocks(_check, matrix.unit, genes, description="Checking samples"):
        rows = slice(start, start := start + len(found[0]))
        health[rows], sketches.values[rows], sketches.ranks[rows] = found
    usable = usable_positions(matrix, health)

    specimens = _specimens(sketches, usable, matrix.unit, are_replicates)
    sizes = np.bincount(specimens)[specimens]
    crowd = np.flatnonzero((sizes >= _CROWD) & (sizes > _CROWD_SHARE * len(usable)))
    if 2 * len(crowd) > len(usable):
        # A simulation with no variation between people looks so, and would be left no donors.
        copies = _specimens(sketches, crowd, matrix.unit, are_copies)[crowd]
        if len(set(copies)) > len(set(specimens[crowd])):
            journal.warn(
                f"{len(crowd):,} of the samples ({examples(matrix.samples.index[crowd])}) differ "
                "no more than repeated measurements of a few specimens do. They are taken for "
                "simulated people. If they are replicates, name the specimens with --group."
            )
        specimens[crowd] = copies

    sizes = np.bincount(specimens)[specimens]
    if sizes.max() > 1:
        joined = join_donors(donors, np.where(sizes > 1, specimens.astype(str), "").tolist())
        what = "put with another donor, since a sample of each has the same values, or nearly"
        journal.changed("sample", matrix.samples.index[joined != donors], what)
        donors = joined
    return donors, np.isin(np.arange(matrix.n_samples), usable)


def _check(block: np.ndarray, unit: Unit, genes: np.ndarray) -> tuple[np.ndarray, ...]:
    values = sketch(block, genes)
    return sample_health(block, unit), values, middle_ranks(values)


def _specimens(sketches: Sketches, among: np.ndarray, unit: Unit, verdict: Verdict) -> np.ndarray:
    """For each sample, the first of those that a chain of links joins it to.

    Each sample is tried against the nearest that it is not yet joined to, until that one fails.
    """
    specimens = np.arange(len(sketches.ranks))
    # The highest ranks are the best measured, so they count most in the search.
    points = np.rint(255 * np.linspace(0, 1, sketches.ranks.shape[1]) ** 4).astype(np.uint8)
    points = points[sketches.ranks]
    n_trees = 1 if len(among) <= _LEAF else _N_TREES
    trees = cluster.map_threads(_tree, range(n_trees), points, among)
    leaves = [leaf for tree in trees for leaf in tree]
    asking = np.isin(specimens, among)
    while asking.any():
        nearest, least = specimens.copy(), np.full(len(specimens), np.inf)
        asked = [leaf for leaf in leaves if asking[leaf].any()]
        for rows, others, gaps in cluster.map_threads(_nearest, asked, points, specimens, asking):
            closer = gaps < least[rows]
            nearest[rows[closer]], least[rows[closer]] = others[closer], gaps[closer]
        rows = np.flatnonzero(np.isfinite(least))
        pairs = np.column_stack([rows, nearest[rows]])
        batches = np.split(pairs, range(_LEAF, len(pairs), _LEAF))
        links = np.concatenate(list(cluster.map_threads(_links, batches, sketches, unit, verdict)))
        specimens = _joined(specimens, links)
        asking = np.isin(np.arange(len(specimens)), links)
    return specimens


def _tree(seed: int, points: np.ndarray, among: np.ndarray) -> list[np.ndarray]:
    return list(_leaves(points, among, np.random.default_rng(seed)))


def _leaves(
    points: np.ndarray, rows: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Halve the samples along the line between two of them, which seldom parts a close pair."""
    if len(rows) <= _LEAF:
        yield rows
        return
    ends = points[random.choice(rows, 2, replace=False)].astype(np.float32)
    parts = np.split(rows, range(_LEAF, len(rows), _LEAF))
    along = np.concatenate(
        [points[part].astype(np.float32) @ (ends[0] - ends[1]) for part in parts]
    )
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _leaves(points, half, random)


def _nearest(
    leaf: np.ndarray, points: np.ndarray, specimens: np.ndarray, asking: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A leaf's asking samples, the nearest of another specimen to each, and a score of how far."""
    # Whole numbers this small multiply exactly, so the answer is the same on any machine.
    own = points[leaf].astype(np.float32)
    rows = np.flatnonzero(asking[leaf])
    gaps = (own if len(rows) == len(leaf) else own[rows]) @ own.T
    np.subtract(np.einsum("ij,ij->i", own, own) / 2, gaps, out=gaps)
    gaps[specimens[leaf[rows], None] == specimens[leaf]] = np.inf
    nearest = gaps.argmin(axis=1)
    return leaf[rows], leaf[nearest], gaps[np.arange(len(rows)), nearest]


def _links(pairs: np.ndarray, sketches: Sketches, unit: Unit, verdict: Verdict) -> np.ndarray:
    return pairs[verdict(sketches.take(pairs[:, 0]), sketches.take(pairs[:, 1]), unit)]


def _joined(specimens: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Each sample's group, by its first member, once these pairs are joined too."""
    specimens = specimens.copy()
    while (ends := specimens[links]).size and (ends[:, 0] != ends[:, 1]).any():
        np.minimum.at(specimens, ends.max(axis=1), ends.min(axis=1))
        while (specimens != specimens[specimens]).any():
            specimens = specimens[specimens]
    return specimens
