"""Several inputs side by side, their genes joined by id."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.formats import limits
from bigexpr.formats.grid import id_frame
from bigexpr.inputs.gene_matching import match_genes
from bigexpr.store.matrix import Matrix, read_all
from bigexpr.store.sources import Joined, Source

_NAMED_INPUTS = 10


def join_matrices(matrices: Sequence[Matrix], names: Sequence[str]) -> Matrix:
    """Matrices of one unit, with a `source` column that says where each sample came from."""
    genes, rows = join_ids([matrix.genes for matrix in matrices], names)
    dtype = np.result_type(*(matrix.values.dtype for matrix in matrices))
    joined = Joined([matrix.source for matrix in matrices], rows, len(genes), dtype)
    limits.check_shape("The joined matrix", *joined.shape)
    frames = [
        _with_source(matrix.samples, name) for matrix, name in zip(matrices, names, strict=True)
    ]
    samples = pd.concat([frame.astype(object) for frame in frames])
    in_memory = all(matrix.in_memory for matrix in matrices)
    samples = samples.where(samples.notna(), "")
    return Matrix(values_of(joined, in_memory), genes, samples, matrices[0].unit)


def values_of(source: Source, in_memory: bool) -> Any:
    return read_all(source, on_workers=False) if in_memory else source


def _with_source(samples: pd.DataFrame, name: str) -> pd.DataFrame:
    return samples if "source" in samples else samples.assign(source=name)


def join_ids(
    lists: Sequence[pd.DataFrame], names: Sequence[str]
) -> tuple[pd.DataFrame, list[np.ndarray | None]]:
    """Every gene of any list, and for each list each gene's row there, as `Joined` wants it.

    Lists that are one object are matched once, which spares thousands of files of one sample.
    """
    genes = lists[0]
    places: dict[int, np.ndarray] = {id(genes): np.arange(len(genes))}
    for own, name in zip(lists, names, strict=True):
        if id(own) not in places:
            genes, places[id(own)] = _extended(genes, own, name, names[0])
    rows: dict[int, np.ndarray | None] = dict.fromkeys(places)
    for key, place in places.items():
        if not np.array_equal(place, np.arange(len(genes))):
            rows[key] = inverse = np.full(len(genes), -1)
            inverse[place] = np.arange(len(place))
    short = [(own, name) for own, name in zip(lists, names, strict=True) if len(own) < len(genes)]
    for own, name in short[:_NAMED_INPUTS]:
        absent = genes.index.delete(places[id(own)])
        journal.warn(
            f"{name} has {len(own):,} of the {counted(len(genes), 'gene')}. It may be cut short, "
            "or made with other annotation."
        )
        journal.changed("gene", absent, f"not in {name}, and missing for its samples")
    others = [name for _, name in short[_NAMED_INPUTS:]]
    journal.changed("more file", others, "without some genes, which are missing for their samples")
    return genes, [rows[id(own)] for own in lists]


def _extended(
    genes: pd.DataFrame, own: pd.DataFrame, name: str, first: str
) -> tuple[pd.DataFrame, np.ndarray]:
    """`genes` with those of `own` that it lacks, and the place of each of `own`."""
    places = _by_occurrence(genes).get_indexer(_by_occurrence(own))
    free = np.setdiff1d(np.arange(len(genes)), places)
    if len(free) and len(new := np.flatnonzero(places < 0)):
        # Where most ids agree, a shared symbol does not make two other ids one gene.
        alike = 2 * len(new) < len(own)
        found = match_genes(*(f[[]] if alike else f for f in (own.iloc[new], genes.iloc[free])))
        places[new[found >= 0]] = free[found[found >= 0]]
    new = np.flatnonzero(places < 0)
    if (len(own) - len(new)) * 10 < min(len(own), len(genes)):
        raise InputError(
            f"{name} and {first} share {counted(len(own) - len(new), 'gene')}. The one has "
            f"{examples(own.index[:3])}; the other has {examples(genes.index[:3])}. "
            "Give --genes a table that links the two kinds of id."
        )
    places[new] = len(genes) + np.arange(len(new))
    columns = {}
    for column in dict.fromkeys([*genes, *own]):
        cells = np.full(len(genes) + len(new), "", dtype=object)
        cells[places] = own.get(column, "")
        if column in genes:
            given = np.flatnonzero(genes[column] != "")
            cells[given] = genes[column].to_numpy()[given]
        columns[column] = cells
    return id_frame([*genes.index, *own.index[new]], columns), places


def _by_occurrence(genes: pd.DataFrame) -> pd.Index:
    """Ids made distinct, so that the second row of a repeated id pairs with the second."""
    ids = genes.index.to_series().reset_index(drop=True)
    if genes.index.is_unique:
        return pd.Index(ids, dtype=object)
    copies = ids.groupby(ids).cumcount()
    return pd.Index(ids.where(copies == 0, ids + "\n" + copies.astype(str)), dtype=object)
