"""The matrix that every analysis starts from, in memory or in chunks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import cluster, journal
from bigexpr.store.layout import AXES
from bigexpr.store.reduction import Reduction, apply, batched, blocks_of, fold_leaf, leaves_of
from bigexpr.store.sources import BLOCK_VALUES, Mapped, Selected, Source, as_slice, source_of
from bigexpr.store.unit import Unit

_BAND_BYTES = 320 * 2**20
# Values within both of these are held in memory, not read again for each pass.
_MOST_LOADED_BYTES, _MOST_LOADED_SHARE_OF_MEMORY = 650_000_000, 1 / 8


@dataclass(frozen=True, eq=False)
class Matrix:
    """Expression values with their ids, annotation and unit.

    Small inputs stay in NumPy, so that they never pay for importing Dask, xarray or Zarr. Over
    any other, Dask schedules each pass, on threads or on the run's cluster.

    Attributes:
        values: (gene, sample), float32 or float64: a NumPy or Dask array, or a `Source` that
            reads them. Missing is NaN.
        genes: indexed by gene id (text, perhaps repeated); may have `symbol` and `entrez_id`.
        samples: indexed by sample name (text, perhaps repeated), with the sheet's columns as
            text; an empty cell is "".
        inputs: (sample,) the name of each one's input, if several whole matrices were just joined.
    """

    values: Any
    genes: pd.DataFrame
    samples: pd.DataFrame
    unit: Unit
    inputs: np.ndarray | None = None

    @property
    def n_genes(self) -> int:
        return len(self.genes)

    @property
    def n_samples(self) -> int:
        return len(self.samples)

    @property
    def in_memory(self) -> bool:
        return isinstance(self.values, np.ndarray)

    @property
    def source(self) -> Source:
        return source_of(self.values)

    def take_samples(self, positions: np.ndarray) -> Matrix:
        """The samples at these positions, in that order. Chunked values stay unread."""
        positions = np.arange(self.n_samples)[positions]
        if np.array_equal(positions, np.arange(self.n_samples)):
            return self
        if self.in_memory:
            values = self.values.T[as_slice(positions)].T
        else:
            values = Selected(self.source, positions, None)
        inputs = None if self.inputs is None else self.inputs[positions]
        return replace(self, values=values, samples=self.samples.iloc[positions], inputs=inputs)

    def take_genes(self, positions: np.ndarray) -> Matrix:
        """The genes at these positions, in that order. Only their chunks will be read."""
        positions = np.arange(self.n_genes)[positions]
        selected = Selected(self.source, np.arange(self.n_samples), positions)
        return replace(self, values=self._like(selected), genes=self.genes.iloc[positions])

    def map_values(
        self,
        kernel: Callable[..., np.ndarray],
        *shared: Any,
        per_sample: Any = None,
        columns: np.ndarray | None = None,
        genes: pd.DataFrame,
        unit: Unit,
        dtype: Any,
        overwrite: bool = False,
    ) -> Matrix:
        """New values, lazy if these are. `kernel` is called as in `map_blocks`, and returns a
        (sample, new gene) block in which each row depends on that sample alone.

        With `columns`, the new genes are those at these positions, and the kernel must work value
        by value: it is given only the columns that are asked for, so a few genes cost little.
        With `overwrite`, values in memory make way for new ones of the same shape and dtype.
        """
        mapped = Mapped(self.source, kernel, shared, per_sample, columns, len(genes), dtype)
        if overwrite and self.in_memory:
            values = read_all(mapped, on_workers=False, into=self.values)
        else:
            values = self._like(mapped)
        return Matrix(values, genes, self.samples, unit, self.inputs)

    def map_blocks[T](
        self, kernel: Callable[..., T], *shared: Any, per_sample: Any = None, description: str
    ) -> Iterator[T]:
        """Yield `kernel(block, *shared)` for each run of samples, in order.

        A block is (sample, gene), C-contiguous, holds every gene, and must not be written to.
        With `per_sample`, an array with a row for each sample, the call is
        `kernel(block, its rows of per_sample, *shared)`. Only a few results are held at once.
        """
        source = self.source
        # On a cluster a task costs about as much as a block, so each takes several.
        remote = not self.in_memory and cluster.resources().client is not None
        batches = batched(blocks_of(source, per_sample), 4 if remote else 1)
        for results in self._run(apply, batches, description, source, kernel, shared):
            yield from results

    def reduce_blocks[T](
        self,
        kernel: Callable[..., T],
        combine: Callable[[T, T], T],
        *shared: Any,
        per_sample: Any = None,
        adds_into: bool = False,
        description: str,
    ) -> T:
        """As `map_blocks`, with the results merged by `combine`, which must be associative.

        With `adds_into`, for results as large as a block, the kernel is also given `into=`: an
        earlier result, or None, to update in place and return.
        """
        fold = Reduction(self.source, kernel, combine, shared, adds_into)
        if self.in_memory:
            leaves = leaves_of(fold.source, per_sample)
            return reduce(combine, self._run(fold_leaf, leaves, description, fold))
        return cluster.compute([fold.graph(per_sample)], description)[0]

    def map_samples(
        self, kernel: Callable[..., np.ndarray], *shared: Any, description: str
    ) -> np.ndarray:
        """(sample,) float64: the number that `kernel(block, *shared)` gives for each sample."""
        if self.in_memory:
            return np.concatenate(list(self.map_blocks(kernel, *shared, description=description)))
        import xarray

        numbers = xarray.apply_ufunc(
            partial(_on_block, kernel, shared),
            xarray.DataArray(self.source.to_dask(), dims=AXES),
            input_core_dims=[["gene"]],
            dask="parallelized",
            output_dtypes=[float],
        )
        return cluster.compute([numbers.data], description)[0]

    def map_gene_blocks[T](
        self, kernel: Callable[..., T], *shared: Any, description: str
    ) -> Iterator[T]:
        """Yield `kernel(block, *shared)` for each run of genes, in order.

        A block is (gene, sample), C-contiguous, holds every sample, and is the kernel's to change.
        """
        source = self.source
        most = band_bytes() // (source.dtype.itemsize * self.n_samples)
        height = max(min(max(source.gene_chunk, BLOCK_VALUES // self.n_samples), most), 1)
        bands = batched(range(self.n_genes), height)
        for results in self._run(_apply_to_band, bands, description, source, kernel, shared):
            yield from results

    def load(self) -> Matrix:
        """The same matrix with its values in memory, each sample's contiguous."""
        if self.in_memory and self.values.T.flags.c_contiguous:
            return self
        return replace(self, values=read_all(self.source, on_workers=not self.in_memory))

    def loaded_if_small(self) -> Matrix:
        most = loadable_bytes(cluster.resources().memory)
        return self.load() if self.in_memory or self.values.nbytes <= most else self

    def _like(self, source: Source) -> Any:
        return values_of(source, self.in_memory)

    def _run(self, task: Callable, items: list, description: str, *shared: Any) -> Iterator[Any]:
        run = cluster.map_threads if self.in_memory else cluster.map_dask
        return with_progress(run(task, items, *shared), len(items), description)


def loadable_bytes(memory: int) -> int:
    return min(_MOST_LOADED_BYTES, int(_MOST_LOADED_SHARE_OF_MEMORY * memory))


def band_bytes() -> int:
    """How large a band of genes, across all samples, each task may hold."""
    where = cluster.resources()
    return min(_BAND_BYTES, where.memory // (4 * where.threads))


def with_progress[T](results: Iterable[T], total: int, description: str) -> Iterator[T]:
    with journal.progress(description, total) as advance:
        for result in results:
            advance(1)
            yield result


def values_of(source: Source, in_memory: bool) -> Any:
    return read_all(source, on_workers=False) if in_memory else source


def read_all(source: Source, on_workers: bool, into: np.ndarray | None = None) -> np.ndarray:
    """(gene, sample) values, each sample's contiguous, read in the order they are stored in."""
    values = np.empty(source.shape[::-1], source.dtype) if into is None else into.T
    order = np.argsort(source.groups(np.arange(len(values))), kind="stable")
    blocks = [order[span] for span in source.spans(order)]
    if on_workers and cluster.resources().client is not None:
        read = with_progress(cluster.map_tasks(_read, blocks, source), len(blocks), "Reading")
        for samples, block in zip(blocks, read, strict=True):
            values[samples] = block
    else:
        run = cluster.map_dask if on_workers else cluster.map_threads
        list(with_progress(run(_fill, blocks, source, values), len(blocks), "Reading"))
    return values.T


def _on_block[T](kernel: Callable[..., T], shared: tuple, block: np.ndarray) -> T:
    return kernel(np.ascontiguousarray(block), *shared)


def _read(samples: np.ndarray, source: Source) -> np.ndarray:
    return source.read(samples)


def _fill(samples: np.ndarray, source: Source, values: np.ndarray) -> None:
    if isinstance(span := as_slice(samples), slice):
        source.fill(values[span], samples, None)
    else:
        values[samples] = source.read(samples)


def _apply_to_band[T](
    genes: range, source: Source, kernel: Callable[..., T], shared: tuple
) -> list[T]:
    n_samples = source.shape[1]
    band = np.empty((len(genes), n_samples), source.dtype)
    source.fill(band.T, np.arange(n_samples), np.asarray(genes))
    return [kernel(block, *shared) for block in batched(band, max(BLOCK_VALUES // n_samples, 1))]  # type: ignore[arg-type]
