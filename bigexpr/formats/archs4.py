"""ARCHS4's HDF5: counts under data/expression, described by the arrays under meta."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import id_frame
from bigexpr.formats.hdf5 import open_hdf5

_VALUES = "data/expression"
_STEP, _CHUNK_BYTES, _CELL_BYTES = 2**14, 2**28, 2**16
# The names differ between releases. Each list has the best first.
_IDS = [
    "genes/ensembl_gene",
    "genes/ensembl_gene_id",
    "transcripts/ensembl_id",
    "transcripts/transcripts",
]
_SYMBOLS = ["genes/symbol", "genes/gene_symbol", "genes/genes", "genes"]
# Protocols and addresses run to gigabytes, so other fields are read only if a command names them.
_FIELDS = (
    "title",
    "series_id",
    "source_name_ch1",
    "characteristics_ch1",
    "platform_id",
    "library_source",
    "singlecellprobability",
)


@dataclass(frozen=True)
class Compendium:
    """`step` samples are stored together. The first releases had the samples as rows."""

    location: str
    samples_are_rows: bool
    step: int

    def read(self, samples: np.ndarray) -> np.ndarray:
        """(sample, gene) counts. Only the chunks that hold these samples are touched."""
        wanted, places = np.unique(samples, return_inverse=True)
        apart = (np.diff(wanted) > 1) & (np.diff(wanted // self.step) > 0)
        blocks = []
        with open_hdf5(self.location) as root:
            values = root[_VALUES]
            for run in np.split(wanted, np.flatnonzero(apart) + 1):
                index = slice(run[0], run[-1] + 1) if run[-1] - run[0] < 2 * len(run) else run
                block = values[index] if self.samples_are_rows else values[:, index].T
                blocks.append(block[run - run[0]] if len(block) > len(run) else block)
        return np.concatenate(blocks)[places]


def open_compendium(
    location: str, named: Collection[str]
) -> tuple[Compendium, pd.DataFrame, pd.DataFrame]:
    """The values, unread, with the genes and the samples."""
    name = locations.shown(location)
    with open_hdf5(location) as root:
        meta, values = root["meta"], _checked(root[_VALUES], name)
        prefix = "samples/" if "samples" in meta else "Sample_"
        ids, symbols = (
            next((_text(meta[key], name) for key in keys if hasattr(meta.get(key), "shape")), None)
            for keys in (_IDS, _SYMBOLS)
        )
        if (ids is None and symbols is None) or f"{prefix}geo_accession" not in meta:
            raise InputError(f"{name} lacks ARCHS4's lists of genes and samples under meta.")
        genes = id_frame(symbols) if ids is None else id_frame(ids)
        if ids is not None and symbols is not None:
            genes["symbol"] = symbols
        samples = id_frame(_text(meta[f"{prefix}geo_accession"], name))
        for field in dict.fromkeys([*_FIELDS, *(column.lower() for column in named)]):
            if field.isidentifier() and prefix + field in meta:
                samples[field] = pd.Series(_text(meta[prefix + field], name), samples.index, object)
        turned = values.shape != (len(genes), len(samples))
        if values.shape[:: -1 if turned else 1] != (len(genes), len(samples)) or not values.size:
            raise InputError(
                f"{name} lists {len(genes):,} genes and {len(samples):,} samples, and its values "
                f"have the shape {values.shape}. Download it again."
            )
        step = values.chunks[0 if turned else 1] if values.chunks else 1
    return Compendium(locations.absolute(location), turned, step), genes, samples


def _checked(array: Any, name: str) -> Any:
    limits.check_shape(name, max(array.shape), 1)
    too_large = np.prod(array.chunks or 1, dtype=float) * array.dtype.itemsize > _CHUNK_BYTES
    if array.external or array.is_virtual or too_large or array.dtype.itemsize > _CELL_BYTES:
        raise InputError(
            f"{name} keeps {array.name} in other files or in huge pieces, unlike ARCHS4."
        )
    return array


def _text(array: Any, name: str) -> np.ndarray:
    """Equal cells become one object, since a series says the same of all its samples."""
    known: dict[Any, str] = {}
    cells = np.empty(len(_checked(array, name)), object)
    step = min(_STEP, 2**24 // array.dtype.itemsize)
    for start in range(0, len(array), step):
        part = array[start : start + step]
        part = part.tolist() if part.dtype.kind in "OS" else part.astype(bytes).tolist()
        for cell in set(part).difference(known):
            known[cell] = decode(cell).strip()
        cells[start : start + step] = list(map(known.__getitem__, part))
    return cells
