"""An AnnData file: samples as rows, the sheet in `obs` and the annotation in `var`."""

import io
from pathlib import Path

import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.formats.writers.source import Source

try:
    import h5py
    from anndata.io import write_elem
except ImportError:
    raise InputError("Writing .h5ad needs anndata. Install bigexpr[anndata].") from None


def write(source: Source, path: Path, name: str) -> None:
    # HDF5 crashes when a write fails, so it only describes the file, in memory.
    described = io.BytesIO()
    with h5py.File(described, "w") as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        write_elem(file, "obs", _as_annotation(source.samples))
        write_elem(file, "var", _as_annotation(source.genes))
        write_elem(file, "uns", {"unit": source.unit})
        values = file.create_dataset("X", (len(source.samples), len(source.genes)), source.dtype)
        values.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        values[0, 0] = 0  # This gives them their place, at the end.
        offset = values.id.get_offset()
    with path.open("wb") as raw:
        raw.write(described.getbuffer())
        raw.seek(offset)
        raw.writelines(block.data.cast("B") for block in source.sample_blocks())


def _as_annotation(table: pd.DataFrame) -> pd.DataFrame:
    """Plain strings, which every version of anndata reads, under names that HDF5 allows."""
    columns: dict[str, object] = {}
    for name in table:
        allowed = name.replace("/", "_")
        while allowed in ("", ".", "_index", *columns) or (allowed != name and allowed in table):
            allowed += "_"
        columns[allowed] = table[name].to_numpy(dtype=object)
    renamed = [name for name in table if name not in columns]
    journal.changed("column", renamed, "renamed with '_', as HDF5 does not allow the name")
    index = pd.Index(table.index.to_numpy(dtype=object), dtype=object)
    return pd.DataFrame(columns, index=index, dtype=object)
