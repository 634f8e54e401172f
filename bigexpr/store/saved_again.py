"""A store that xarray has saved again or changed, read through xarray."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.store import layout
from bigexpr.store.chunks import damaged
from bigexpr.store.dataset import from_dataset
from bigexpr.store.part import Part
from bigexpr.store.sources import MOST_BLOCK_VALUES, Source, as_slice


def open_saved_again(store: str, values: Source | None) -> Part:
    """`values` is a faster reader of them, if their array is still as bigexpr wrote it."""
    import xarray

    if locations.is_web(store):
        raise InputError(
            f"{locations.shown(store)} was saved by xarray, and a web server cannot list its "
            "arrays. Download it, or publish what convert makes of it."
        )
    with warnings.catch_warnings(action="ignore"):  # Of stray files in the folder.
        # The consolidated list of arrays may be out of date.
        dataset = xarray.open_zarr(store, chunks=None, consolidated=False, zarr_format=3)
    part = from_dataset(dataset[sorted(map(str, dataset.variables))], locations.shown(store))
    if values is None and dataset["sample"].ndim:
        values = _Decoded(store, dataset[layout.VALUES].variable, part.values.dtype)
    return replace(part, values=values or part.values)


class _Decoded(Source):
    """A variable on disk, in whatever order, type and encoding it has."""

    def __init__(self, store: str, variable: Any, dtype: Any) -> None:
        super().__init__(variable.sizes["gene"], variable.sizes["sample"], dtype)
        self._store, self._variable = store, variable
        self.chunk = [variable.encoding["preferred_chunks"][axis] for axis in layout.AXES]
        self.gene_chunk, widest = self.chunk[0], MOST_BLOCK_VALUES // self.shape[0]
        self.block_samples = max(self.block_samples, min(self.chunk[1], widest))

    def groups(self, samples: np.ndarray) -> np.ndarray:
        return samples // self.chunk[1]

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        chosen = {"sample": as_slice(samples), "gene": slice(None) if genes is None else genes}
        with locations.reaching(self._store):
            try:
                out[:] = self._variable.isel(chosen).load().transpose("sample", "gene").values
            except (RuntimeError, ValueError) as error:
                raise damaged(self._store, "a chunk of expression", f"damaged ({error})") from None
