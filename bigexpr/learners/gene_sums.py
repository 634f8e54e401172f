"""Every gene's sums within classes and studies, for many sets of samples in one pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr import cluster
from bigexpr.cluster import blas
from bigexpr.cohort.cohort import Cohort
from bigexpr.store.matrix import Matrix, with_progress
from bigexpr.store.sources import Source, split_by

# Fixed, so that sums are taken in one order whatever the chunks, the workers and the memory.
_BATCH_VALUES = 2**24
_TILE_VALUES = 2**17
_MOST_STUDIES = 100
_MOST_BYTES_A_PASS = 200_000_000


@dataclass(frozen=True)
class Cells:
    """The samples of one class in one study make a cell.

    Studies of one sample, and the smallest of very many, count as one study together.

    Attributes:
        of_sample: (sample,) cell numbers.
        studies: (cell,) study numbers.
        classes: (cell, class) indicators.
    """

    of_sample: np.ndarray
    studies: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort) -> Cells:
        _, studies, sizes = np.unique(cohort.studies, return_inverse=True, return_counts=True)
        largest = np.argsort(-sizes, kind="stable")[:_MOST_STUDIES]
        apart = np.isin(studies, largest[sizes[largest] > 1])
        studies = np.unique(np.where(apart, studies, -1), return_inverse=True)[1]
        n_classes = cohort.outcome.groups.max() + 1
        keys, cells = np.unique(studies * n_classes + cohort.outcome.groups, return_inverse=True)
        return cls(cells, keys // n_classes, np.eye(n_classes)[keys % n_classes])

    @property
    def in_study(self) -> np.ndarray:
        """(study, cell) indicators."""
        return np.eye(self.studies.max() + 1)[:, self.studies]

    def means(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(cell, column) over the samples in the mask `rows`; 0 for an empty cell."""
        totals = np.zeros((len(self.studies), columns.shape[1]))
        np.add.at(totals, self.of_sample[rows], columns[rows])
        return totals / np.maximum(self.sizes(rows), 1)[:, None]

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_sample[rows], minlength=len(self.studies))


@dataclass(frozen=True)
class GeneSums:
    """Over one set of samples. The columns are whatever else the genes are to be set against.

    Attributes:
        rows: (sample,) true for those in the set.
        means: (cell, gene); 0 for an empty cell.
        squares: (study, gene) summed squared deviations from the cells' means.
        column_means: (cell, column).
        column_products: (column, column) summed products of such deviations.
        products: (column, gene) the same, with the genes.
    """

    cells: Cells
    rows: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    column_means: np.ndarray
    column_products: np.ndarray
    products: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return self.cells.sizes(self.rows)


def map_gene_sums[T](
    use: Callable[[GeneSums], T], cohort: Cohort, trainings: np.ndarray, columns: list[np.ndarray]
) -> list[T]:
    """`use` the sums of each row of the (fit, sample) mask, which has (sample, column) `columns`.

    One pass serves all the fits, unless their sums would take hundreds of megabytes.
    """
    cells, matrix = Cells.of(cohort), cohort.matrix
    each = 8 * matrix.n_genes * (sum(cells.in_study.shape) + columns[0].shape[1])
    at_once = max(min(_MOST_BYTES_A_PASS, cluster.resources().memory // 10) // each, 1)
    results: list[T] = []
    for start in range(0, len(trainings), at_once):
        fits = slice(start, start + at_once)
        results += _one_pass(use, matrix, cells, trainings[fits], columns[fits])
    return results


def map_batches[T](
    kernel: Callable[..., T], matrix: Matrix, *shared: Any, description: str
) -> Iterator[T]:
    """Yield `kernel(block, its samples' positions, *shared)` for batches of a fixed size."""
    size = max(_BATCH_VALUES // max(matrix.n_genes, 1), 1)
    batches = np.split(np.arange(matrix.n_samples), range(size, matrix.n_samples, size))
    if len(batches) == 1 and matrix.in_memory:
        with blas.single_threaded():
            return iter([_on_batch(batches[0], matrix.source, kernel, shared)])
    run = cluster.map_threads if matrix.in_memory else cluster.map_tasks
    results = run(_on_batch, batches, matrix.source, kernel, shared)
    return with_progress(results, len(batches), description)


def _on_batch[T](samples: np.ndarray, source: Source, kernel: Callable[..., T], shared: tuple) -> T:
    return kernel(source.read(samples), samples, *shared)


def _one_pass[T](
    use: Callable[[GeneSums], T],
    matrix: Matrix,
    cells: Cells,
    trainings: np.ndarray,
    columns: list[np.ndarray],
) -> Iterator[T]:
    column_means = [cells.means(*pair) for pair in zip(columns, trainings, strict=True)]
    centred = np.array(columns) - np.array(column_means)[:, cells.of_sample]
    centred *= trainings[:, :, None]
    heights = len(cells.studies), len(cells.in_study), centred.shape[2]
    totals, squares, products = (np.zeros((n, len(trainings), matrix.n_genes)) for n in heights)
    shared = cells, trainings, centred.transpose(2, 0, 1)
    for found in map_batches(_sum_batch, matrix, *shared, description="Finding markers"):
        for whole, parts in zip((totals, squares, products), found, strict=True):
            for place, part in parts.items():
                whole[place] += part

    def finish(fit: int) -> T:
        sizes = cells.sizes(trainings[fit])
        means = totals[:, fit] / np.maximum(sizes, 1)[:, None]
        within = squares[:, fit] - cells.in_study @ (means * totals[:, fit])
        within *= within > 1e-11 * squares[:, fit]  # or rounding would make a constant gene vary
        of_columns = column_means[fit], centred[fit].T @ centred[fit], products[:, fit]
        return use(GeneSums(cells, trainings[fit], means, within, *of_columns))

    return cluster.map_threads(finish, range(len(trainings)))


def _sum_batch(
    block: np.ndarray, samples: np.ndarray, cells: Cells, trainings: np.ndarray, columns: np.ndarray
) -> tuple[dict[int, np.ndarray], ...]:
    """(fit, gene) sums: of values by cell, of their squares by study, and of products by column."""
    shape = len(trainings), block.shape[1]
    totals: dict[int, np.ndarray] = {}
    squares = {study: np.zeros(shape) for study in set(cells.studies[cells.of_sample[samples]])}
    products = np.zeros((len(columns), *shape))
    for cell, rows in split_by(cells.of_sample[samples]):
        members, factors = trainings[:, samples[rows]].astype(float), columns[:, :, samples[rows]]
        totals[cell], width = np.empty(shape), max(_TILE_VALUES // len(rows), 1)
        for start in range(0, block.shape[1], width):
            genes = slice(start, start + width)
            values = block[rows, genes].astype(float)
            np.matmul(members, values, out=totals[cell][:, genes])
            products[:, :, genes] += factors @ values
            squares[cells.studies[cell]][:, genes] += members @ np.square(values, out=values)
    return totals, squares, dict(enumerate(products))
