"""Matrix Market, with its genes and samples listed in files beside it."""

import re

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats import cells, limits
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import ArrayGrid, Grid, id_frame
from bigexpr.formats.streams import damage_reported, open_content, open_unpacked

MAGIC = b"%%MatrixMarket"
_ENTRY_BYTES = 28  # As a triple, and again by rows.
_GENES = ("features.tsv", "genes.tsv", "genes.txt", "features.txt")
_SAMPLES = ("barcodes.tsv", "samples.tsv", "barcodes.txt", "samples.txt", "cells.tsv")


def matrix_market_grid(location: str) -> Grid:
    from scipy.io import mmread

    name = locations.shown(location)
    shape = _declared_shape(location, name)
    genes = _listed(location, _GENES, "_rows", max(shape))
    samples = _listed(location, _SAMPLES, "_cols", max(shape))
    # kallisto's bustools writes the samples as rows.
    turned = (len(samples), len(genes)) == shape != (len(genes), len(samples))
    if not turned and (len(genes), len(samples)) != shape:
        raise InputError(
            f"{name} is {shape[0]:,} by {shape[1]:,}, and the files beside it list "
            f"{len(genes):,} genes and {len(samples):,} samples. Give it its own lists."
        )
    limits.check_shape(name, len(genes), len(samples))
    with open_unpacked(location) as stream, damage_reported(name):
        values = mmread(_Forward(stream), spmatrix=False)
    values = values.T if turned else values
    return ArrayGrid(
        name=name,
        how="Matrix Market",
        columns=samples[[]],
        rows=genes,
        n_rows=len(genes),
        samples_are_rows=False,
        location=locations.absolute(location),
        values=values if isinstance(values, np.ndarray) else values.tocsr(),
    )


class _Forward:
    """SciPy seeks in any stream that has `seek`, which an unpacking one cannot do."""

    def __init__(self, stream: object) -> None:
        self.read = stream.read  # type: ignore[attr-defined]


def _declared_shape(location: str, name: str) -> tuple[int, int]:
    with open_unpacked(location) as stream:
        start = stream.read(2**20)
    kind = re.match(
        rb"\S+ +matrix +(coordinate|array) +(integer|real|double) +general\s", start, re.I
    )
    sizes = re.search(rb"\n[ \t]*(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+(\d{1,18}))?\s", start)
    if not kind or not sizes:
        raise InputError(
            f"{name} is Matrix Market, but not a general matrix of numbers with sizes."
        )
    shape = int(sizes[1]), int(sizes[2])
    limits.check_shape(name, max(shape), min(shape))
    is_dense = kind[1].lower() == b"array"
    limits.check_memory(
        name, 8 * shape[0] * shape[1] if is_dense else _ENTRY_BYTES * int(sizes[3] or 0)
    )
    return shape


def _listed(location: str, names: tuple[str, ...], ending: str, most: int) -> pd.DataFrame:
    """The ids in the file beside the matrix that starts as its name does, with any symbols."""
    folder, _, file = locations.absolute(location).rpartition("/")
    stem = re.sub(r"(matrix)?\.mtx(\.\w+)?$", "", file, flags=re.IGNORECASE)
    whole = file.removesuffix(".gz")
    plain = [
        whole + ending,
        *(start + n for start in (stem, stem + ".", stem + "_", "") for n in names),
    ]
    found = next(
        (n + p for n in plain for p in ("", ".gz") if locations.holds(folder, n + p)), None
    )
    if found is None:
        raise InputError(
            f"{locations.shown(location)} is Matrix Market, which has no ids. Put features.tsv and "
            "barcodes.tsv beside it, with a line for each gene and sample."
        )
    with open_content(locations.join(folder, found)) as content:
        lines = decode(content.stream.read(min(1000 * (most + 1), limits.TABLE_BYTES))).splitlines()
    rows = [cells.split(line, "\t") for line in lines[: 2 * most + 2] if line.strip()]
    symbols = {"symbol": [row[1] for row in rows]} if all(len(row) > 1 for row in rows) else None
    return id_frame([row[0] for row in rows], symbols)
