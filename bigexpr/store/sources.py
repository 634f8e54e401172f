"""Where the values of a lazy matrix come from. A source reads only what it is asked for."""

import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np

from bigexpr import cluster

BLOCK_VALUES = 2**21
MOST_BLOCK_VALUES = 2**23
_WIDEST_COLUMN_VALUES = 2**25


class Source:
    """Values by position. It can be sent to a worker, and Dask can slice it as (gene, sample)."""

    ndim = 2
    gene_chunk = 1

    def __init__(self, n_genes: int, n_samples: int, dtype: Any) -> None:
        self.shape, self.dtype = (n_genes, n_samples), np.dtype(dtype)
        self.block_samples = max(BLOCK_VALUES // max(n_genes, 1), 1)

    @property
    def nbytes(self) -> int:
        return self.shape[0] * self.shape[1] * self.dtype.itemsize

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

    def own_array(self) -> Any:
        """A Dask array of these values, with a chunk for each span, if one is there already."""
        return None

    def to_dask(self) -> Any:
        """A (gene, sample) Dask array with a chunk for each span."""
        import dask.array as da

        if (own := self.own_array()) is not None:
            return own
        name, meta = f"expression-{uuid.uuid4().hex}", np.empty((0, 0), self.dtype)
        return da.from_array(self, self._chunks(), name, fancy=False, meta=meta)

    def _chunks(self) -> tuple[tuple[int, ...], ...]:
        return (self.shape[0],), tuple(span.stop - span.start for span in self.spans()) or (0,)


def source_of(values: Any) -> Source:
    """The source of a (gene, sample) NumPy or Dask array."""
    if isinstance(values, Source):
        return values
    if isinstance(values, np.ndarray):
        return InMemory(values)
    # An array from `to_dask` keeps its name until it is changed, and this layer until persisted.
    key = f"original-{values.name}"
    made_from = getattr(values.dask, "layers", {}).get(key, {}).get(key)
    return made_from if isinstance(made_from, Source) else Computed(values)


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
        if genes is None or np.array_equal(genes, np.arange(self.shape[0])):
            return np.ascontiguousarray(block)
        return block.take(genes, axis=1)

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

    def own_array(self) -> Any:
        # Rechunking holds whole columns of chunks, so wide ones are read again for each block.
        too_wide = self._values.chunksize[1] * self.shape[0] > _WIDEST_COLUMN_VALUES
        out_of_reach = _is_persisted(self._values) and cluster.resources().client is None
        return None if too_wide or out_of_reach else self._values.rechunk(self._chunks())

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        block = self._values[:, as_slice(samples)]
        if genes is not None:
            block = block[as_slice(genes)]
        out[:] = _compute(block).T


def _is_persisted(values: Any) -> bool:
    # Imported again, to wait for any other thread that is halfway through importing it.
    return "distributed" in sys.modules and bool(import_module("distributed").futures_of(values))


def _compute(block: Any) -> np.ndarray:
    """In this task, unless the user has persisted the values on a cluster."""
    if not _is_persisted(block):
        return block.compute(scheduler="synchronous")
    import distributed

    try:
        distributed.get_worker()
    except ValueError:
        return block.compute(scheduler=cluster.resources().client)
    with distributed.worker_client() as client:
        return client.compute(block).result()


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
        columns: np.ndarray | None,
        n_genes: int,
        dtype: Any,
    ) -> None:
        super().__init__(n_genes, source.shape[1], dtype)
        self._source, self._kernel = source, kernel
        self._shared, self._per_sample, self._columns = shared, per_sample, columns
        self.block_samples = source.block_samples
        # Where any gene costs as much as all, bands of genes should be few.
        self.gene_chunk = n_genes if columns is None else source.gene_chunk

    def groups(self, samples: np.ndarray) -> np.ndarray:
        return self._source.groups(samples)

    def read(self, samples: np.ndarray, genes: np.ndarray | None = None) -> np.ndarray:
        if not 0 < len(samples) <= self.block_samples:
            return super().read(samples, genes)
        if self._columns is None:
            block = self._apply(self._source.read(samples), samples)
            return block if genes is None else block.take(genes, axis=1)
        columns = self._columns if genes is None else self._columns[genes]
        return self._apply(self._source.read(samples, columns), samples)

    def _apply(self, block: np.ndarray, samples: np.ndarray) -> np.ndarray:
        rows = () if self._per_sample is None else (self._per_sample[samples],)
        return np.ascontiguousarray(self._kernel(block, *rows, *self._shared), self.dtype)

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
