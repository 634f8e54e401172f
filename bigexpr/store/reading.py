"""Opening a store."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import cluster, locations
from bigexpr.errors import InputError
from bigexpr.formats.grid import id_frame
from bigexpr.locations import Location
from bigexpr.store import layout
from bigexpr.store.chunks import Chunks, damaged, read_chunk, read_part
from bigexpr.store.dataset import from_dataset
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.sources import MOST_BLOCK_VALUES
from bigexpr.store.unit import Unit

_MOST_LISTED = 12
_DTYPES = ("float32", "float64")
_OUR_CODECS = ["bytes", "blosc", "crc32c"]


def is_store(location: Location) -> bool:
    """Whether this is a store, whole or not."""
    unfinished = () if locations.is_web(location) else (f"{layout.VALUES}/c",)
    return locations.holds(location, f"{layout.VALUES}/{layout.METADATA}", *unfinished)


def open_store(location: Location) -> Matrix:
    """The store's matrix. Ids and annotation are read now, values when they are needed."""
    store = locations.absolute(location)
    attributes = _attributes(store)
    cluster.require_shared(store)
    try:
        return _open(store, attributes)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise damaged(store, "the metadata", f"not as bigexpr wrote it ({error!r})") from None


def describe_store(location: Location) -> dict[str, Any]:
    """What `info` shows, as plain JSON values."""
    matrix, attributes = open_store(location), _attributes(locations.absolute(location))
    return {
        "format_version": attributes["format_version"],
        "n_genes": matrix.n_genes,
        "n_samples": matrix.n_samples,
        "unit": matrix.unit.name,
        "pseudocount": matrix.unit.pseudocount if matrix.unit.is_log else None,
        "dtype": str(matrix.values.dtype),
        "chunks": list(getattr(matrix.values, "chunk", None) or matrix.values.chunksize),
        "gene_columns": list(matrix.genes),
        "sample_columns": {name: _commonest(matrix.samples[name]) for name in matrix.samples},
        "made_from": attributes.get("run", {}).get("inputs"),
    }


def _commonest(cells: pd.Series) -> dict[str, Any]:
    """How many samples have each value; the rarest are counted together."""
    counts = cells.replace("", "(empty)").value_counts()
    listed = _MOST_LISTED if len(counts) <= _MOST_LISTED else 10 if counts.iloc[0] > 2 else 3
    rest = {f"({len(counts) - listed:,} other values)": int(counts.iloc[listed:].sum())}
    commonest = {value: int(count) for value, count in counts.head(listed).items()}
    return commonest | rest if len(counts) > listed else commonest


def _attributes(store: str) -> dict[str, Any]:
    name = locations.shown(store)
    if not is_store(store):
        raise InputError(f"{name} is not a bigexpr store. Check the path, or run convert first.")
    attributes = _metadata(store, layout.METADATA).get("attributes")
    version = attributes.get("format_version") if isinstance(attributes, dict) else None
    if attributes is None or not isinstance(version, int):
        raise InputError(f"{name} has no format_version, so bigexpr did not write it.")
    if version > layout.FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, and this bigexpr reads up to version "
            f"{layout.FORMAT_VERSION}. Upgrade bigexpr."
        )
    return attributes


def _metadata(store: str, key: str) -> dict[str, Any]:
    content = read_part(store, key)
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError):
        raise damaged(store, key, "damaged") from None


def _open(store: str, attributes: dict[str, Any]) -> Matrix:
    unit = Unit(attributes["unit"], float(attributes.get("pseudocount", 1)))
    about = _metadata(store, f"{layout.VALUES}/{layout.METADATA}")
    if "columns" not in attributes or [codec["name"] for codec in about["codecs"]] != _OUR_CODECS:
        return _open_rewritten(store).with_unit(unit)
    columns: dict[str, dict[str, Any]] = {axis: {} for axis in layout.AXES}
    for array, axis, column in attributes["columns"]:
        if "/" in array or array.startswith("."):
            raise ValueError(array)
        columns[axis][column] = _read_text(store, array)
    genes, samples = (id_frame(_read_text(store, axis), columns[axis]) for axis in layout.AXES)
    return Matrix(_values(store, about, (len(genes), len(samples))), genes, samples, unit)


def _values(store: str, about: dict[str, Any], shape: tuple[int, int]) -> Any:
    height, width = map(int, about["chunk_grid"]["configuration"]["chunk_shape"])
    sensible = min(height, width) > 0 and height * width <= MOST_BLOCK_VALUES
    if not sensible or tuple(about["shape"]) != shape or about["data_type"] not in _DTYPES:
        raise ValueError(about["shape"], height, width, about["data_type"])
    return Chunks(store, shape, (height, width), about["data_type"])


def _read_text(store: str, array: str) -> np.ndarray:
    from numcodecs import VLenUTF8, blosc

    return VLenUTF8().decode(blosc.decompress(read_chunk(store, f"{array}/c/0")[:-4]))


def _open_rewritten(store: str) -> Part:
    """A Dataset from `bigexpr.open` that the user saved with xarray."""
    import xarray

    return from_dataset(xarray.open_zarr(store, consolidated=False, chunks={}))
