"""A matrix as an xarray Dataset, and back."""

from typing import Any

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats.grid import id_frame
from bigexpr.formats.tables import text_cells
from bigexpr.store import layout
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.unit import Unit
from bigexpr.store.writing import name_arrays, unit_attributes

_NAME = "the Dataset"


def to_dataset(matrix: Matrix) -> Any:
    """`expression(gene, sample)` with the annotation as coordinates, named as in a store."""
    import xarray

    frames = {"gene": matrix.genes, "sample": matrix.samples}
    coordinates: dict[str, tuple] = {
        axis: (axis, frame.index.to_numpy(dtype=object)) for axis, frame in frames.items()
    }
    for name, (axis, column) in name_arrays(matrix).items():
        original = {} if name == column else {"column": column}
        coordinates[name] = axis, frames[axis][column].to_numpy(dtype=object), original
    values = {
        layout.VALUES: (layout.AXES, matrix.values if matrix.in_memory else matrix.source.to_dask())
    }
    return xarray.Dataset(values, coordinates, unit_attributes(matrix))


def from_dataset(dataset: Any, name: str = _NAME) -> Part:
    """A Dataset like `to_dataset`'s, or its DataArray; one sample of it will do."""
    if isinstance(opened := dataset.encoding.get("source"), str):
        locations.will_read(opened)
    if not hasattr(dataset, "data_vars"):
        dataset = dataset.to_dataset(name=layout.VALUES).assign_attrs(dataset.attrs)
    if "sample" in dataset.coords and "sample" not in dataset.dims:
        scalars = [key for key in dataset.coords if key != "sample" and not dataset[key].ndim]
        dataset = dataset.expand_dims("sample").assign_coords(
            {key: ("sample", [dataset[key].values[()]], dataset[key].attrs) for key in scalars}
        )
    values = expression_of(dataset, name).transpose(*layout.AXES).data
    if not set(layout.AXES) <= set(dataset.coords):
        raise InputError(f"{name} needs ids, as the coordinates 'gene' and 'sample'.")
    if not values.size:
        raise InputError(f"{name} has no samples, or no genes.")
    if values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float64)
    named = dataset.attrs.get("unit")
    unit = Unit(named, dataset.attrs.get("pseudocount", 1.0)) if named else None
    genes, samples = _frame(dataset, "gene"), _frame(dataset, "sample")
    # xarray keeps attributes through arithmetic, such as taking logarithms.
    return Part(name, values, genes, samples, unit, may_be_stale=True)


def expression_of(dataset: Any, name: str = _NAME) -> Any:
    """The DataArray. One that is still on disk comes in chunks, even if opened without any."""
    expression = dataset.get(layout.VALUES)
    if expression is None or set(expression.dims) != set(layout.AXES):
        raise InputError(f"{name} needs a variable 'expression' on 'gene' and 'sample'.")
    stored = expression.encoding.get("preferred_chunks", {})
    is_unread = not expression.chunks and set(stored) == set(layout.AXES)
    return expression.chunk(stored) if is_unread else expression


def _recorded(dataset: Any) -> list[list[str]]:
    """A store's list of (array, axis, the column's own name), which xarray carries along."""
    listed = dataset.attrs.get("columns") if "format_version" in dataset.attrs else None
    return listed or []


def _frame(dataset: Any, axis: str) -> pd.DataFrame:
    own_names = {array: column for array, _, column in _recorded(dataset)}
    arrays = [name for name in dict.fromkeys([*own_names, *dataset.variables]) if name != axis]
    columns = {
        str(variable.attrs.get("column", own_names.get(name, name))): text_cells(
            pd.Series(variable.values)
        )
        for name in arrays
        if (variable := dataset.variables.get(name)) is not None and variable.dims == (axis,)
    }
    return id_frame(text_cells(dataset.indexes[axis]), columns)
