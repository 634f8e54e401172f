"""Several inputs as one matrix to analyse: on the genes that they share, and on one scale."""

import operator
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, examples
from bigexpr.inputs.gene_ids import GeneIds
from bigexpr.inputs.gene_matching import Links, ids_agree
from bigexpr.inputs.gene_names import ALIASES, annotated
from bigexpr.inputs.joining import require_shared, side_by_side
from bigexpr.inputs.probes import (
    ONE_PLATFORM,
    by_gene,
    for_each_list,
    gene_runs,
    joined_aliases,
    linked,
    one_platform,
)
from bigexpr.inputs.sheets import FIRST_SOURCE
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import to_linear, within_sample_ranks
from bigexpr.store.sources import split_by
from bigexpr.store.unit import RANKS, Unit

_MANY_SAMPLES = 8


def whole_inputs(matrix: Matrix) -> np.ndarray | None:
    """Each sample's input, where several whole matrices were given to this command."""
    return matrix.inputs


def meet(
    matrices: Sequence[Matrix], names: Sequence[str], unit: Unit, onto: pd.DataFrame | None = None
) -> Matrix:
    """The inputs on the genes that all of them have, in `unit`: theirs, its base, or ranks.

    An input of one sample has no say in the genes, and is missing those that it lacks. With
    `onto`, the genes are those of its that any input has, so that no input costs another a gene.
    """
    if onto is None:
        matrices = [measured_by_all(matrix) for matrix in matrices]
    deciding = [at for at, m in enumerate(matrices) if m.n_samples > 1] or range(len(matrices))
    first = matrices[deciding[0]].genes
    if onto is None and all(_same_genes(first, matrix.genes) for matrix in matrices):
        genes, rows = first, [np.arange(len(first))] * len(matrices)
    else:
        if onto is None:
            matrices = _comparable(matrices)
        genes = matrices[deciding[0]].genes if onto is None else onto
        wanted, lined = GeneIds(annotated(genes) if onto is None else onto), []

        def link(own: pd.DataFrame) -> Links | None:
            return None if onto is None and _same_genes(genes, own) else Links(wanted, own)

        for at, links in enumerate(for_each_list(link, matrices)):
            matrix = matrices[at]
            lined.append(linked(matrix, links) if links else (matrix, np.arange(len(genes))))
            pair = names[at], names[deciding[0]] if onto is None else "the model"
            require_shared(int((lined[-1][1] >= 0).sum()), (matrix.genes, genes), pair)
        matrices, rows = [matrix for matrix, _ in lined], [own for _, own in lined]
        found = np.array(rows) >= 0
        kept = found[deciding].all(axis=0) if onto is None else found.any(axis=0)
        if not kept.any():
            raise InputError(
                f"No gene is in all of {examples(names, most=12)}. Leave out the input with the "
                "fewest genes, or give --genes a table that links their ids."
            )
        if onto is None:
            journal.changed("gene", genes.index[~kept], "not used, as not every input has them")
            short = [name for name, own in zip(names, found, strict=True) if not own[kept].all()]
            journal.changed("input", short, "of one sample without some genes, which it is missing")
        rows = [own[kept] for own in rows]
        genes = genes[kept] if onto is not None else _with_all_names(genes[kept], matrices, rows)
    if unit == RANKS:
        return _ranked(side_by_side(matrices, genes, _unless_same(rows, matrices)))
    matrices = [matrix if matrix.unit == unit else _linear(matrix) for matrix in matrices]
    return side_by_side(matrices, genes, _unless_same(rows, matrices))


def measured_by_all(matrix: Matrix) -> Matrix:
    """A store joined from several matrices, on the genes that all of them measured.

    A gene without a value in any sample of a `source` was never measured there.
    """
    column = next((c for c in (FIRST_SOURCE, "source") if c in matrix.samples), None)
    cells = matrix.samples[column] if column else pd.Series([], dtype=object)
    sources = [own for _, own in split_by(pd.factorize(cells)[0]) if len(own) > 1]
    if not sources:
        return matrix
    firsts = matrix.take_samples(np.array([own[0] for own in sources]))
    gaps = np.concatenate(list(firsts.map_blocks(np.isnan, description="Checking genes")))
    measured = np.array([_measured(matrix, *pair) for pair in zip(sources, gaps, strict=True)])
    if (kept := measured.all(axis=0)).all():
        return matrix
    if kept.sum() < ONE_PLATFORM * measured.sum(axis=1).min():
        runs, _ = gene_runs(matrix.genes)
        kept = np.array([measured[:, run].any(axis=1).all() for run in runs])
        (matrix,) = by_gene(matrix)
    if not kept.any():
        raise InputError(
            f"No gene has values in all of {examples(cells.unique(), most=12)}."
            " Choose some of them with --where source=A,B."
        )
    journal.changed("gene", matrix.genes.index[~kept], "not used, as not every source has them")
    return matrix.take_genes(np.flatnonzero(kept))


def _measured(matrix: Matrix, samples: np.ndarray, first_gaps: np.ndarray) -> np.ndarray:
    """(gene,) whether any of these samples has a value, given where the first has none."""
    measured = ~first_gaps
    if first_gaps.any():
        rest = matrix.take_samples(samples).take_genes(np.flatnonzero(first_gaps))
        seen = rest.reduce_blocks(_seen, operator.or_, description="Checking genes")
        # In a few samples, scattered gaps fall on the same gene by chance.
        measured[first_gaps] = seen | (len(samples) < _MANY_SAMPLES and seen.mean() > 0.3)
    return measured


def _seen(block: np.ndarray) -> np.ndarray:
    return np.any(~np.isnan(block), axis=0)


def _same_genes(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    return one.index.equals(other.index) and ids_agree(GeneIds(one), GeneIds(other))


def _comparable(matrices: Sequence[Matrix]) -> list[Matrix]:
    """Across platforms, with a row for each gene; on one, only a repeated id is merged."""
    alike = one_platform([matrix.genes for matrix in matrices])
    if alike and all(matrix.genes.index.is_unique for matrix in matrices):
        return list(matrices)
    return list(by_gene(*matrices))


def _with_all_names(
    genes: pd.DataFrame, matrices: Sequence[Matrix], rows: Sequence[np.ndarray]
) -> pd.DataFrame:
    """The genes with what the other inputs know of them, so that a model finds them in each."""
    genes = genes.copy()
    others = [m.genes.iloc[own] for m, own in zip(matrices, rows, strict=True) if (own >= 0).all()]
    for other in others:
        for name in other.columns.difference([ALIASES], sort=False):
            known = genes[name].to_numpy() if name in genes else np.full(len(genes), "", object)
            genes[name] = np.where(known != "", known, other[name].to_numpy())
    for other in (other for other in others if ALIASES in other):
        genes = annotated(genes)
        cells = zip(genes[ALIASES], other[ALIASES], genes.index, strict=True)
        genes[ALIASES] = [joined_aliases(old, new.split(), id_) for old, new, id_ in cells]
    return genes


def _unless_same(rows: Sequence[np.ndarray], matrices: Sequence[Matrix]) -> list[np.ndarray | None]:
    pairs = zip(rows, matrices, strict=True)
    return [None if np.array_equal(own, np.arange(m.n_genes)) else own for own, m in pairs]


def _linear(matrix: Matrix) -> Matrix:
    unit, dtype = Unit(matrix.unit.base), matrix.values.dtype
    return matrix.map_values(to_linear, matrix.unit, genes=matrix.genes, unit=unit, dtype=dtype)


def _ranked(matrix: Matrix) -> Matrix:
    return matrix.map_values(_ranks, genes=matrix.genes, unit=RANKS, dtype=np.float32)


def _ranks(block: np.ndarray) -> np.ndarray:
    ranks = within_sample_ranks(block)
    # A failed library is all ties, and must not pass for a sample with every gene in the middle.
    ranks[np.fmax.reduce(block, axis=1) == np.fmin.reduce(block, axis=1)] = 0
    return ranks
