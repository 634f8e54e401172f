"""AnnData: an object in memory, an h5ad file or a Zarr folder, read some samples at a time."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from bigexpr import locations
from bigexpr.errors import InputError, suggest
from bigexpr.formats.frames import text_frame
from bigexpr.formats.grid import ArrayGrid, Grid, Piece
from bigexpr.formats.hdf5 import open_hdf5
from bigexpr.formats.streams import damage_reported


@dataclass(kw_only=True)
class AnnDataFileGrid(ArrayGrid):
    """`values` is the matrix's key in the file."""

    is_zarr: bool

    def pieces(self) -> Generator[Piece]:
        with _opened(self.location, self.is_zarr) as (root, io):
            stored = root[self.values]
            is_sparse = "matrix" in stored.attrs.get("encoding-type", "")
            yield from self._pieces_of(io.sparse_dataset(stored) if is_sparse else stored)


def anndata_grid(data: Any, layer: str | None) -> Grid:
    name = "the AnnData"
    _check_layer(layer, list(filter(None, data.layers)), data.X is not None, name)
    values = data.X if layer is None else data.layers[layer]
    values = values.tocsr() if hasattr(values, "tocsr") else values
    facts = _facts(data.obs, data.var, data.uns.get("unit"), layer, name)
    return ArrayGrid(values=values, **facts)


def anndata_file_grid(location: str, layer: str | None, is_zarr: bool) -> Grid:
    name = locations.shown(location)
    with _opened(location, is_zarr) as (root, io):
        if "obs" not in root or "var" not in root:
            raise InputError(f"{name} is not AnnData, nor a bigexpr store: it has no obs and var.")
        _check_layer(layer, list(root["layers"]) if "layers" in root else [], "X" in root, name)
        unit = io.read_elem(root["uns/unit"]) if "uns/unit" in root else None
        facts = _facts(io.read_elem(root["obs"]), io.read_elem(root["var"]), unit, layer, name)
    key = "X" if layer is None else f"layers/{layer}"
    return AnnDataFileGrid(
        values=key, location=locations.absolute(location), is_zarr=is_zarr, **facts
    )


def _check_layer(layer: str | None, layers: list[str], has_x: bool, name: str) -> None:
    if layer not in layers if layer is not None else not has_x:
        raise InputError(
            f"{name} has no {'X' if layer is None else f'layer {layer!r}'}. "
            f"--column picks a layer. {suggest(layer or '', layers)}"
        )


def _facts(obs: Any, var: Any, unit: Any, layer: str | None, name: str) -> dict[str, Any]:
    if not len(obs) or not len(var):
        raise InputError(f"{name} is empty.")
    return {
        "name": name,
        "how": "AnnData, " + ("X" if layer is None else f"layer {layer!r}"),
        "columns": text_frame(var),
        "rows": text_frame(obs),
        "n_rows": len(obs),
        "samples_are_rows": True,
        "unit": unit if isinstance(unit, str) and layer is None else None,
    }


@contextmanager
def _opened(location: str, is_zarr: bool) -> Iterator[tuple[Any, Any]]:
    name = locations.shown(location)
    try:
        from anndata import io
    except ImportError:
        raise InputError(f"Reading {name} needs anndata: pip install 'bigexpr[anndata]'") from None
    with ExitStack() as stack, damage_reported(name):
        if is_zarr:
            import zarr

            root = zarr.open_group(locations.absolute(location), mode="r")
        else:
            root = stack.enter_context(open_hdf5(location))
        yield root, io
