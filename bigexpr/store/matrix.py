"""The matrix that every analysis starts from, in memory or in chunks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.store.unit import Unit

T = TypeVar("T")
_BLOCK_VALUES = 2_000_000


@dataclass(frozen=True, eq=False)
class Matrix:
    """Expression values with their ids, annotation and unit.

    Small inputs stay in NumPy, so that they never pay for importing Dask, xarray or Zarr.

    Attributes:
        values: (gene, sample), a NumPy or Dask array of float32 or float64. Missing is NaN.
        genes: indexed by gene id (text, perhaps repeated); may have `symbol` and `entrez_id`.
        samples: indexed by sample name (text, perhaps repeated), with the sheet's columns as
            text; an empty cell is "".
    """

    values: Any
    genes: pd.DataFrame
    samples: pd.DataFrame
    unit: Unit

    @property
    def n_genes(self) -> int:
        return len(self.genes)

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    @property
    def in_memory(self) -> bool:
        return isinstance(self.values, np.ndarray)

    def take_samples(self, positions: np.ndarray) -> "Matrix":
        """The samples at these positions, in that order. Chunked values stay unread."""
        values = self.values.T[positions].T
        return replace(self, values=values, samples=self.samples.iloc[positions])

    def take_genes(self, positions: np.ndarray) -> "Matrix":
        return replace(self, values=self.values[positions], genes=self.genes.iloc[positions])

    def map_blocks(
        self, kernel: Callable[..., T], *shared: Any, per_sample: Any = None, description: str
    ) -> Iterator[T]:
        """Yield `kernel(block, *shared)` for each run of samples, in order.

        A block is (sample, gene), C-contiguous, holds every gene, and must not be written to.
        With `per_sample`, an array with a row for each sample, the call is
        `kernel(block, its rows of per_sample, *shared)`. Only a few results are held at once.
        """
        if self.in_memory:
            width = max(_BLOCK_VALUES // max(self.n_genes, 1), 1)
            spans = [slice(start, start + width) for start in range(0, self.n_samples, width)]
            blocks = [self.values[:, span] for span in spans]
        else:
            chunked = self.values.rechunk({0: -1})
            edges = np.cumsum([0, *chunked.chunks[1]])
            spans = [slice(*pair) for pair in pairwise(edges)]
            blocks = list(chunked.to_delayed().ravel())
        rows = [() if per_sample is None else (per_sample[span],) for span in spans]
        if self.in_memory:
            return cluster.map_threads(_apply, zip(blocks, rows, strict=True), kernel, shared)
        from dask import delayed

        held = delayed(shared, traverse=False)
        tasks = [delayed(_apply)(item, kernel, held) for item in zip(blocks, rows, strict=True)]
        return iter(cluster.compute(tasks, description))

    def reduce_blocks(
        self,
        kernel: Callable[..., T],
        combine: Callable[[T, T], T],
        *shared: Any,
        per_sample: Any = None,
        description: str,
    ) -> T:
        """As `map_blocks`, with the results merged by `combine`, which must be associative."""
        results = self.map_blocks(kernel, *shared, per_sample=per_sample, description=description)
        return reduce(combine, results)

    def load(self) -> "Matrix":
        """The same matrix with its values in memory, each sample's contiguous."""
        if self.in_memory and self.values.T.flags.c_contiguous:
            return self
        blocks = self.map_blocks(np.asarray, description="Reading")
        return replace(self, values=np.concatenate(list(blocks)).T)


def _apply(item: tuple[np.ndarray, tuple], kernel: Callable[..., T], shared: tuple) -> T:
    block, rows = item
    return kernel(np.ascontiguousarray(block.T), *rows, *shared)
