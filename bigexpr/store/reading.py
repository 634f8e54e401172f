"""Opening a store."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import cluster, locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.grid import id_frame
from bigexpr.locations import Location
from bigexpr.store import layout
from bigexpr.store.chunks import Chunks, damaged, read_chunk, read_part
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.sources import MOST_BLOCK_VALUES
from bigexpr.store.unit import Unit

_MOST_LISTED = 12
_DTYPES = ("float32", "float64")


def is_store(location: Location) -> bool:
    """Whether this is a store, whole or not."""
    names = [layout.METADATA, ".zarray"] + ["c"] * (not locations.is_web(location))
    return locations.holds(location, *(f"{layout.VALUES}/{name}" for name in names))


def open_part(location: Location) -> Part:
    """What the store holds. Ids and annotation are read now, values when they are needed."""
    store = locations.absolute(location)
    root = _root(store)
    cluster.require_shared(store)
    try:
        with locations.reaching(store):
            return replace(_open(store, root), name=locations.shown(location))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
        raise damaged(store, "the metadata", f"damaged ({error!r})") from None


def open_store(location: Location) -> Matrix:
    part = open_part(location)
    if part.unit is None:
        raise InputError(f"{part.name} records no unit. Convert it to a new store, with --unit.")
    return part.with_unit(part.unit)


def describe_store(location: Location) -> dict[str, Any]:
    """What `info` shows, as plain JSON values."""
    part, attributes = open_part(location), _root(locations.absolute(location))["attributes"]
    return {
        "format_version": attributes.get("format_version"),
        "n_genes": len(part.genes),
        "n_samples": len(part.samples),
        "unit": part.unit and part.unit.name,
        "pseudocount": part.unit.pseudocount if part.unit and part.unit.is_log else None,
        "dtype": str(part.values.dtype),
        "chunks": list(getattr(part.values, "chunk", part.values.shape)),
        "gene_columns": list(part.genes),
        "sample_columns": {name: _commonest(part.samples[name]) for name in part.samples},
        "made_from": attributes.get("run", {}).get("inputs"),
    }


def _commonest(cells: pd.Series) -> dict[str, Any]:
    """How many samples have each value; the rarest are counted together."""
    counts = cells.replace("", "(empty)").value_counts()
    listed = _MOST_LISTED if len(counts) <= _MOST_LISTED else 10 if counts.iloc[0] > 2 else 3
    rest = {f"({len(counts) - listed:,} other values)": int(counts.iloc[listed:].sum())}
    commonest = {value: int(count) for value, count in counts.head(listed).items()}
    return commonest | rest if len(counts) > listed else commonest


def _root(store: str) -> dict[str, Any]:
    name = locations.shown(store)
    if not is_store(store):
        raise InputError(f"{name} is not a bigexpr store. Check the path, or run convert first.")
    if locations.holds(store, ".zgroup"):
        raise InputError(
            f"{name} is in Zarr's format 2, whose chunks may hold pickles. "
            "Save it with to_zarr(..., zarr_format=3)."
        )
    root: dict[str, Any] = {"attributes": {}} | _metadata(store, layout.METADATA)
    if not isinstance(root["attributes"], dict):
        raise damaged(store, layout.METADATA, "damaged")
    version = root["attributes"].get("format_version")
    if isinstance(version, int) and version > layout.FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, and this bigexpr reads up to version "
            f"{layout.FORMAT_VERSION}. Upgrade bigexpr."
        )
    return root


def _metadata(store: str, key: str) -> dict[str, Any]:
    content = read_part(store, key)
    try:
        return dict(json.loads(content))
    except ValueError, TypeError:
        raise damaged(store, key, "damaged") from None


def _open(store: str, root: dict[str, Any]) -> Part:
    attributes, values = root["attributes"], _our_values(store)
    if values is None or not _has_our_labels(store, root, values.shape):
        from bigexpr.store.saved_again import open_saved_again

        return open_saved_again(store, values)
    columns: dict[str, dict[str, Any]] = {axis: {} for axis in layout.AXES}
    for array, axis, column in attributes["columns"]:
        columns[axis][column] = _read_text(store, array)
    genes, samples = (id_frame(_read_text(store, axis), columns[axis]) for axis in layout.AXES)
    if (len(genes), len(samples)) != values.shape:
        raise ValueError("the ids are not as many as the values")
    unit = Unit(attributes["unit"], float(attributes.get("pseudocount", 1)))
    return Part(store, values, genes, samples, unit)


def _our_values(store: str) -> Chunks | None:
    """The fast reader, if every word of the array's metadata is as bigexpr writes it."""
    about = _array_metadata(store, layout.VALUES)
    sizes = dict(zip(about.get("dimension_names") or (), about["shape"], strict=False))
    limits.check_shape(locations.shown(store), sizes.get("gene", 0), sizes.get("sample", 0))
    shape, chunk = about["shape"], about["chunk_grid"]["configuration"]["chunk_shape"]
    about.get("attributes", {}).pop("coordinates", None)
    for dtype in _DTYPES:
        is_ours = about == layout.array_metadata(layout.AXES, shape, chunk, dtype)
        if is_ours and min(*chunk, *shape) > 0 and chunk[0] * chunk[1] <= MOST_BLOCK_VALUES:
            return Chunks(store, (shape[0], shape[1]), (chunk[0], chunk[1]), dtype)
    return None


def _has_our_labels(store: str, root: dict[str, Any], shape: tuple[int, int]) -> bool:
    """Whether the other arrays are those that the root lists, each as bigexpr writes it."""
    if root.get("consolidated_metadata") or not {"columns", "unit"} <= set(root["attributes"]):
        return False
    axes = {axis: axis for axis in layout.AXES}
    axes |= {array: axis for array, axis, _ in root["attributes"]["columns"]}
    for array, axis in axes.items():
        if "/" in array or array.startswith("."):
            raise ValueError(array)
        length = [shape[layout.AXES.index(axis)]]
        if _array_metadata(store, array) != layout.array_metadata([axis], length, length, "string"):
            return False
    others = _entries(store) - {*axes, layout.VALUES, layout.METADATA}
    return not any(locations.holds(store, f"{name}/{layout.METADATA}") for name in others)


def _array_metadata(store: str, array: str) -> dict[str, Any]:
    return _metadata(store, f"{array}/{layout.METADATA}")


def _entries(store: str) -> set[str]:
    """The names in the store's folder, where that may be listed."""
    if not locations.is_remote(store):
        return {entry.name for entry in Path(store).iterdir()}
    system, path = locations.filesystem(store)
    with suppress(PermissionError):
        listed = [] if locations.is_web(store) else system.ls(path, detail=False)
        return {PurePosixPath(key).name for key in listed}
    return set()


def _read_text(store: str, array: str) -> np.ndarray:
    from numcodecs import VLenUTF8, blosc

    return VLenUTF8().decode(blosc.decompress(read_chunk(store, f"{array}/c/0")[:-4]))
