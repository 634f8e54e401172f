"""Each sample's nearest neighbours, and the outliers and near-duplicates that they reveal."""

from dataclasses import dataclass

import numpy as np

from bigexpr import cluster

N_NEIGHBOURS = 3
DUPLICATE_RATIO = 0.5
_CANDIDATES = 6
_BLOCK = 256


@dataclass(frozen=True)
class Neighbours:
    """(sample, neighbour), nearest first. Distances are root-mean-square, in standardised genes."""

    positions: np.ndarray
    distances: np.ndarray

    @property
    def isolation(self) -> np.ndarray:
        """The distance to the last neighbour, so that two odd samples do not hide each other."""
        return self.distances[:, -1]

    @property
    def outlier_limit(self) -> float:
        """Tukey's far fence, or half as far again as is usual, whichever is more."""
        lower, median, upper = np.quantile(self.isolation, [0.25, 0.5, 0.75])
        return float(max(upper + 3 * (upper - lower), 1.5 * median))

    def near_duplicates(self) -> tuple[np.ndarray, np.ndarray]:
        """(pair, 2) samples, closest first, and their distances.

        A pair is much closer than is usual both in the cohort and around either of the two.
        """
        usual = np.minimum(self.isolation, np.median(self.isolation))
        limits = DUPLICATE_RATIO * np.minimum(usual[:, None], usual[self.positions])
        samples, ranks = np.nonzero((self.distances < limits) | (self.distances == 0))
        pairs = np.sort(np.column_stack([samples, self.positions[samples, ranks]]))
        pairs, firsts = np.unique(pairs, axis=0, return_index=True)
        distances = self.distances[samples, ranks][firsts]
        order = np.argsort(distances, kind="stable")
        return pairs[order], distances[order]


def product_neighbours(products: np.ndarray, n_genes: int) -> Neighbours:
    """From the (sample, sample) inner products of standardised genes."""
    lengths = np.diag(products)
    squares = (lengths[:, None] + lengths - 2 * products) / n_genes
    return _nearest(squares, np.broadcast_to(np.arange(len(squares)), squares.shape))


def blockwise_neighbours(standard: np.ndarray) -> Neighbours:
    """From standardised values, for samples too many to hold all their products at once."""
    rough = standard.astype(np.float32)  # twice as fast, and close enough to find candidates
    candidates = nearest_rows(rough, rough, _CANDIDATES)[0]
    blocks = cluster.map_threads(_squares, range(0, len(rough), _BLOCK), standard, candidates)
    return _nearest(np.concatenate(list(blocks)), candidates)


def nearest_rows(known: np.ndarray, asked: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """(asked, n) positions in `known`, nearest first, and their squared distances."""
    lengths = np.einsum("ij,ij->i", known, known)

    def search(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        squares = -2 * rows @ known.T
        squares += lengths
        near = np.argpartition(squares, n - 1, axis=1)[:, :n]
        squares = np.take_along_axis(squares, near, 1) + np.square(rows).sum(axis=1)[:, None]
        order = np.lexsort([near, squares])
        return np.take_along_axis(near, order, 1), np.take_along_axis(squares, order, 1)

    blocks = cluster.map_threads(search, np.split(asked, range(_BLOCK, len(asked), _BLOCK)))
    positions, squares = map(np.concatenate, zip(*blocks, strict=True))
    return positions, squares


def _squares(start: int, standard: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    rows = slice(start, start + _BLOCK)
    gaps = standard[candidates[rows]] - standard[rows, None]
    return np.einsum("scg,scg->sc", gaps, gaps) / standard.shape[1]


def _nearest(squares: np.ndarray, candidates: np.ndarray) -> Neighbours:
    """Of each sample's `candidates`, at these squared distances, the nearest other than itself."""
    squares = squares.round(10).clip(0)  # so that a copy is at exactly zero
    squares[candidates == np.arange(len(candidates))[:, None]] = np.inf
    order = np.argsort(squares, axis=1)[:, : min(N_NEIGHBOURS, len(squares) - 1)]
    positions, nearest = (np.take_along_axis(part, order, axis=1) for part in (candidates, squares))
    return Neighbours(positions, np.sqrt(nearest))
