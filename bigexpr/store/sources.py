"""Where the values of a lazy matrix come from. A source reads only what it is asked for."""

import sys
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bigexpr import cluster

BLOCK_VALUES = 2**21
MOST_BLOCK_VALUES = 2**23

_behind_arrays: "weakref.WeakValueDictionary[str, Source]" = weakref.WeakValueDictionary()


class Source:
    """Values by position. It can be sent to a worker, and Dask can slice it as (gene, sample)."""

    ndim = 2
    gene_chunk = 1

    def __init__(self, n_genes: int, n_samples: int, dtype: Any) -> None:
        self.shape, self.dtype = (n_genes, n_samples), np.dtype(dtype)
        self.block_samples = max(BLOCK_VALUES // max(n_genes, 1), 1)

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        """Write these samples' values for these genes (None: all) into (sample, gene) `out`."""
        raise NotImplementedError

    def groups(self, samples: np.ndarray) -> np.ndarray:
        """A number for each sample, equal for those that are stored together."""
        return samples

    def read(self, samples: np.ndarray, genes: np.ndarray | None = None) -> np.ndarray:
        out = np.empty((len(samples), self.shape[0] if genes is None else len(genes)), self.dtype)
        self.fill(out, samples, genes)
        return out

    def spans(self, samples: np.ndarray | None = None) -> list[slice]:
        """Runs of these samples that each make a block, cut between groups where that can be."""
        groups = self.groups(np.arange(self.shape[1]) if samples is None else samples)
        cuts = np.append(np.flatnonzero(np.diff(groups)) + 1, len(groups))
        edges = [0]
        while edges[-1] < len(groups):
            reach = edges[-1] + self.block_samples
            nearest = cuts[max(int(np.searchsorted(cuts, reach, "right")) - 1, 0)]
            edges.append(int(nearest) if edges[-1] < nearest <= reach else reach)
        return [slice(*pair) for pair in pairwise(edges)]

    def __getitem__(self, key: tuple[Any, Any]) -> np.ndarray:
        genes, samples = (_positions(part, n) for part, n in zip(key, self.shape, strict=True))
        whole = np.array_equal(genes, np.arange(self.shape[0]))
        values = self.read(samples.ravel(), None if whole else genes.ravel()).T
        return values.reshape(genes.shape + samples.shape)

    def to_dask(self) -> Any:
        import dask.array as da

        widths = tuple(span.stop - span.start for span in self.spans()) or (0,)
        name = f"expression-{uuid.uuid4().hex}"
        _behind_arrays[name] = self
        meta = np.empty((0, 0), self.dtype)
        return da.from_array(self, ((self.shape[0],), widths), name, fancy=False, meta=meta)


def source_of(values: Any) -> Source:
    """The source of a (gene, sample) NumPy or Dask array."""
    if isinstance(values, Source):
        return values
    if isinstance(values, np.ndarray):
        return InMemory(values)
    return _behind_arrays.get(values.name) or Computed(values)


def _positions(key: Any, length: int) -> np.ndarray:
    return np.arange(*key.indices(length)) if isinstance(key, slice) else np.asarray(key) % length


def as_slice(positions: np.ndarray) -> Any:
    """A slice if the positions are consecutive, since NumPy then makes no copy."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions


def split_by(keys: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each distinct key, with the positions that hold it."""
    order = np.argsort(keys, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(positions):
            yield int(keys[positions[0]]), positions


class InMemory(Source):
    def __init__(self, values: np.ndarray) -> None:
        super().__init__(values.shape[0], values.shape[1], values.dtype)
        self._values = values

    def read(self, samples: np.ndarray, genes: np.ndarray | None = None) -> np.ndarray:
        block = self._values.T[as_slice(samples)]
        return np.ascontiguousarray(block) if genes is None else block.take(genes, axis=1)

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        out[:] = self.read(samples, genes)


class Computed(Source):
    """A Dask array that somebody else made."""

    def __init__(self, values: Any) -> None:
        super().__init__(values.shape[0], values.shape[1], values.dtype)
        self._values, self._edges = values, np.cumsum(values.chunks[1])
        self.block_samples = max(
            self.block_samples, min(values.chunksize[1], MOST_BLOCK_VALUES // values.shape[0])
        )

    def groups(self, samples: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._edges, samples, "right")

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        block = self._values[:, as_slice(samples)]
        if genes is not None:
            block = block[as_slice(genes)]
        out[:] = _compute(block).T


def _compute(block: Any) -> np.ndarray:
    """In this task, unless the user has persisted the values on a cluster."""
    if "distributed" in sys.modules:
        import distributed

        if distributed.futures_of(block):
            try:
                distributed.get_worker()
            except ValueError:
                return block.compute(scheduler=cluster.resources().client)
            with distributed.worker_client() as client:
                return client.compute(block).result()
    return block.compute(scheduler="synchronous")


class Selected(Source):
    """Some samples and genes (None: all) of another source."""

    def __init__(self, source: Source, samples: np.ndarray, genes: np.ndarray | None) -> None:
        super().__init__(
            source.shape[0] if genes is None else len(genes), len(samples), source.dtype
        )
        self._source, self._samples, self._genes = source, samples, genes
        self.block_samples = source.block_samples
        self.gene_chunk = source.gene_chunk

    def groups(self, samples: np.ndarray) -> np.ndarray:
        return self._source.groups(self._samples[samples])

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        if self._genes is not None:
            genes = self._genes if genes is None else self._genes[genes]
        self._source.fill(out, self._samples[samples], genes)


class Mapped(Source):
    """`kernel(block, its rows of per_sample if given, *shared)` of another source."""

    def __init__(
        self,
        source: Source,
        kernel: Callable[..., np.ndarray],
        shared: tuple,
        per_sample: Any,
        n_genes: int,
        dtype: Any,
    ) -> None:
        super().__init__(n_genes, source.shape[1], dtype)
        self._source, self._kernel = source, kernel
        self._shared, self._per_sample = shared, per_sample
        self.block_samples = source.block_samples
        # Any gene costs as much as all, so bands of genes should be few.
        self.gene_chunk = n_genes

    def groups(self, samples: np.ndarray) -> np.ndarray:
        return self._source.groups(samples)

    def read(self, samples: np.ndarray, genes: np.ndarray | None = None) -> np.ndarray:
        if not 0 < len(samples) <= self.block_samples:
            return super().read(samples, genes)
        rows = () if self._per_sample is None else (self._per_sample[samples],)
        block = self._kernel(self._source.read(samples), *rows, *self._shared)
        return np.ascontiguousarray(block if genes is None else block.take(genes, 1), self.dtype)

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        for span in self.spans(samples):
            out[span] = self.read(samples[span], genes)


class Joined(Source):
    """Sources side by side. `rows` gives each gene's row in each part, or -1; None if the same."""

    def __init__(
        self, parts: Sequence[Source], rows: Sequence[np.ndarray | None], n_genes: int, dtype: Any
    ) -> None:
        self._parts, self._rows = parts, rows
        self._starts = np.cumsum([0, *(part.shape[1] for part in parts)])
        super().__init__(n_genes, int(self._starts[-1]), dtype)
        self.gene_chunk = max(part.gene_chunk for part in parts)

    def _by_part(self, samples: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        for part, places in split_by(np.searchsorted(self._starts, samples, "right") - 1):
            yield part, places, samples[places] - self._starts[part]

    def groups(self, samples: np.ndarray) -> np.ndarray:
        groups = np.empty(len(samples), int)
        for part, places, own in self._by_part(samples):
            groups[places] = self._starts[part] + self._parts[part].groups(own)
        return groups

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        for part, places, own in self._by_part(samples):
            if (rows := self._rows[part]) is None:
                out[places] = self._parts[part].read(own, genes)
            else:
                rows = rows if genes is None else rows[genes]
                out[places] = np.where(rows < 0, np.nan, self._parts[part].read(own, rows.clip(0)))
