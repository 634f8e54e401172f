"""Several inputs side by side with every gene of any, joined by id. No value is lost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.formats import limits
from bigexpr.formats.grid import id_frame
from bigexpr.inputs.gene_ids import GeneIds
from bigexpr.inputs.gene_matching import Links, ids_agree, match_genes
from bigexpr.store.matrix import Matrix, values_of
from bigexpr.store.sources import Joined

_NAMED_INPUTS = 3
_LEAST_SHARED = 0.1


def join_matrices(matrices: Sequence[Matrix], names: Sequence[str]) -> Matrix:
    """Matrices of one unit. A gene that one lacks is missing for its samples."""
    return side_by_side(matrices, *join_ids([matrix.genes for matrix in matrices], names))


def side_by_side(
    matrices: Sequence[Matrix], genes: pd.DataFrame, rows: Sequence[np.ndarray | None]
) -> Matrix:
    """`rows` has, for each matrix, each gene's row there or -1; None if they are the same."""
    dtype = np.result_type(*(matrix.values.dtype for matrix in matrices))
    joined = Joined([matrix.source for matrix in matrices], rows, len(genes), dtype)
    limits.check_shape("The joined matrix", *joined.shape)
    values = values_of(joined, all(matrix.in_memory for matrix in matrices))
    return Matrix(values, genes, stacked([m.samples for m in matrices]), matrices[0].unit)


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    samples = pd.concat([frame.astype(object) for frame in frames])
    return samples.where(samples.notna(), "")


def require_shared(n_shared: int, lists: Sequence[pd.DataFrame], names: Sequence[str]) -> None:
    """Refuse two lists of genes that have next to nothing in common."""
    if n_shared < _LEAST_SHARED * min(map(len, lists)):
        raise InputError(
            f"{names[0]} and {names[1]} share {counted(n_shared, 'gene')}. The one has "
            f"{examples(lists[0].index[:3])}; the other has {examples(lists[1].index[:3])}. "
            "Give --genes a table that links the two kinds of id."
        )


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
    if not ids_agree(GeneIds(own), GeneIds(genes)):
        places[:] = -1
    new = np.flatnonzero(places < 0)
    if len(new) and len(own) - len(new) < len(genes):
        # Where most ids agree, a shared symbol does not make two other ids one gene.
        alike = 2 * len(new) < len(own)
        found = match_genes(*(frame[[]] if alike else frame for frame in (own, genes)))[new]
        places[new] = np.where(np.isin(found, places), -1, found)
    new = np.flatnonzero(places < 0)
    if len(own) - len(new) < _LEAST_SHARED * min(len(own), len(genes)):
        with journal.muted():  # Genes of several probes are shared too, though their rows are not.
            require_shared(int((Links(own, genes).rows >= 0).sum()), (own, genes), (name, first))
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
