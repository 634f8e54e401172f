"""`bigexpr.open`."""

import warnings
from typing import Any, Unpack

from bigexpr.api.run import Options, running
from bigexpr.store.dataset import to_dataset


def open(data: Any, **options: Unpack[Options]) -> Any:
    """Any data as an xarray Dataset: `expression(gene, sample)`, lazy for a store.

    The sheet's columns are coordinates on `sample`, and the annotation on `gene`. The attribute
    `notes` says how the data were read. Unlike `xarray.open_zarr`, a missing chunk is an error.

    Args:
        data: a store, anything that `convert` reads, a DataFrame or an AnnData.
    """
    with running("open", data, options) as run:
        dataset = to_dataset(run.load(genes="all"))
    told = run.record.journal
    for text in told.warnings:
        warnings.warn(text, stacklevel=2)
    return dataset.assign_attrs(notes=told.notes) if told.notes else dataset
