"""Opening HDF5, and telling what a file of it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats.streams import damage_reported

MAGIC = b"\x89HDF"
_AS_H5AD = "Save it as h5ad, as with scanpy, and give that."
_OTHERS = {
    "matrix/barcodes": f"10x Genomics' HDF5. Give the Matrix Market folder. Or: {_AS_H5AD}",
    "row_attrs": f"a loom file. {_AS_H5AD}",
    "assays": f"an h5Seurat file. {_AS_H5AD}",
    "0/DATA": "GCTX. Save it as GCT with cmapPy or cmapR, and give that.",
    "est_counts": "kallisto's HDF5. Give the abundance.tsv beside it.",
}


@contextmanager
def open_hdf5(location: str) -> Iterator[Any]:
    import h5py

    name = locations.shown(location)
    with locations.open_input(location) as file, damage_reported(name), h5py.File(file) as root:
        yield root


def kind_of_hdf5(location: str) -> str:
    """`AnnData` or `ARCHS4`."""
    with open_hdf5(location) as root:
        if "obs" in root and "var" in root:
            return "AnnData"
        if "data/expression" in root and "meta" in root:
            return "ARCHS4"
        other = next((what for key, what in _OTHERS.items() if key in root), None)
    what = other or f"HDF5, but neither AnnData nor ARCHS4. {_AS_H5AD}"
    raise InputError(f"{locations.shown(location)} is {what}")
