"""Writing a store: the values, then ids and annotation, and last the file that makes it whole."""

from typing import Any

import numpy as np
import pandas as pd

from bigexpr import cluster, journal, locations, outputs
from bigexpr.locations import Location
from bigexpr.store import layout
from bigexpr.store.chunks import Chunks, chunk_shape
from bigexpr.store.matrix import Matrix, with_progress
from bigexpr.store.sources import Source


def write_store(matrix: Matrix, location: Location, overwrite: bool = False) -> None:
    """Stream a matrix into a store, which appears whole or not at all."""
    with outputs.staged_folder(location, overwrite) as staging:
        finish_store(matrix, write_values(matrix, staging))


def write_values(matrix: Matrix, folder: str) -> Chunks:
    """The matrix's values as chunks in `folder`, unless they were parsed straight into it."""
    source = matrix.source
    if isinstance(source, Chunks) and source.store == folder:
        return source
    chunk = chunk_shape(*source.shape, most_genes=matrix.n_genes)
    chunks = Chunks(folder, source.shape, chunk, source.dtype)
    if not matrix.in_memory:
        cluster.require_shared(folder)
    run = cluster.map_threads if matrix.in_memory else cluster.map_dask
    starts = range(0, matrix.n_samples, chunks.block_samples)
    list(with_progress(run(_copy_block, starts, source, chunks), len(starts), "Writing"))
    return chunks


def _copy_block(start: int, source: Source, chunks: Chunks) -> None:
    samples = np.arange(start, min(start + chunks.block_samples, source.shape[1]))
    chunks.write(source.read(samples).T, 0, start)


def name_arrays(matrix: Matrix) -> dict[str, tuple[str, str]]:
    """The array that holds each (axis, column)."""
    columns = [("gene", str(column)) for column in matrix.genes]
    columns += [("sample", str(column)) for column in matrix.samples]
    return dict(zip(layout.array_names(columns), columns, strict=True))


def say_renamed(matrix: Matrix) -> None:
    renamed = [
        f"{column} (as {array})"
        for array, (_, column) in name_arrays(matrix).items()
        if array != column
    ]
    journal.changed("column", renamed, "named otherwise for xarray (commands use your name)")


def finish_store(matrix: Matrix, chunks: Chunks, attributes: dict[str, Any] | None = None) -> None:
    """Describe the values that are in place. Only then does the folder open as a store."""
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    arrays = name_arrays(matrix)
    root = unit_attributes(matrix) | {"columns": [[name, *rest] for name, rest in arrays.items()]}
    files: dict[str, Any] = {}
    group = zarr.create_group(files, attributes=root | (attributes or {}))
    codecs = [BloscCodec(**layout.BLOSC), Crc32cCodec()]  # type: ignore[arg-type]
    # The CF convention separates coordinates by spaces, so such a name is a plain variable.
    coordinates = " ".join(name for name in arrays if len(name.split()) == 1)
    group.create_array(
        layout.VALUES,
        shape=chunks.shape,
        chunks=chunks.chunk,
        dtype=chunks.dtype,
        fill_value=np.nan,
        compressors=codecs,
        dimension_names=layout.AXES,
        attributes={"coordinates": coordinates} if coordinates else {},
    )
    frames = {"gene": matrix.genes, "sample": matrix.samples}
    texts: dict[str, tuple[str, pd.Index | pd.Series]] = {
        axis: (axis, frame.index) for axis, frame in frames.items()
    }
    texts |= {name: (axis, frames[axis][column]) for name, (axis, column) in arrays.items()}
    for name, (axis, cells) in texts.items():
        group.create_array(
            name,
            shape=cells.shape,
            chunks=cells.shape,
            dtype=str,
            compressors=codecs,
            dimension_names=[axis],
            config={"write_empty_chunks": True},
        )[:] = cells.to_numpy(dtype=object)
    for key in sorted(files, key=lambda key: key == layout.METADATA):
        locations.write_bytes(locations.join(chunks.store, key), files[key].to_bytes())


def unit_attributes(matrix: Matrix) -> dict[str, Any]:
    added = {"pseudocount": matrix.unit.pseudocount} if matrix.unit.is_log else {}
    return {"format_version": layout.FORMAT_VERSION, "unit": matrix.unit.name, **added}
