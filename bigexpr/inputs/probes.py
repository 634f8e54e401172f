"""One row for each gene, made from its probes, transcripts or repeated rows in that sample."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, examples
from bigexpr.formats.grid import id_frame
from bigexpr.inputs.gene_ids import GeneIds, filled
from bigexpr.inputs.gene_matching import Links, ids_agree
from bigexpr.inputs.gene_names import ALIASES, annotated
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import from_linear, to_linear
from bigexpr.store.unit import Unit

ONE_PLATFORM = 0.9


def line_up(wanted: pd.DataFrame, offered: Matrix) -> tuple[Matrix, np.ndarray]:
    """`offered`, and each wanted gene's row in it, or -1.

    Where a gene is found in several rows, a row that merges them is added at the end. Several
    wanted probes of one gene may get the same row.
    """
    return linked(offered, Links(wanted, offered.genes))


def linked(offered: Matrix, links: Links) -> tuple[Matrix, np.ndarray]:
    """As `line_up`, by links that were found for these genes."""
    groups = {rows: at for at, rows in enumerate(dict.fromkeys(links.groups.values()))}
    if not groups:
        return offered, links.rows
    places = links.rows.copy()
    for gene, rows in links.groups.items():
        places[gene] = offered.n_genes + groups[rows]
    ids = {rows: links.wanted_ids[gene] for gene, rows in links.groups.items()}
    journal.changed("gene", ids.values(), _how_merged(offered.unit))
    added = offered.genes.iloc[[rows[0] for rows in groups]].set_axis(list(ids.values()))
    runs = [*((row,) for row in range(offered.n_genes)), *groups]
    return merged(offered, runs, pd.concat([offered.genes, added])), places


def for_each_list[T](work: Callable[[pd.DataFrame], T], matrices: Sequence[Matrix]) -> Iterator[T]:
    """`work(genes)` for each matrix. Studies of one platform have one list, and share the work."""
    done: list[tuple[pd.DataFrame, T]] = []
    for genes in (matrix.genes for matrix in matrices):
        if not (known := [result for other, result in done if other.equals(genes)]):
            done.append((genes, work(genes)))
        yield known[0] if known else done[-1][1]


def shared_genes(matrix: Matrix, other_genes: pd.DataFrame) -> Matrix:
    """The genes of `matrix` that other data have too; probes stay only if it has the same ones."""
    if not one_platform([matrix.genes, other_genes], share=0.5):
        (matrix,) = by_gene(matrix)
    shared = Links(matrix.genes, other_genes).rows >= 0
    if not shared.any():
        raise InputError(
            f"--shared-with: no gene is shared. The data have {examples(matrix.genes.index)}, and "
            f"the other has {examples(other_genes.index)}. Link the two kinds of id with --genes."
        )
    journal.changed("gene", matrix.genes.index[~shared], "not used, absent from --shared-with")
    return matrix if shared.all() else matrix.take_genes(np.flatnonzero(shared))


def one_platform(lists: Sequence[pd.DataFrame], share: float = ONE_PLATFORM) -> bool:
    """Whether nearly all ids of the shortest list are in every other, and mean the same there."""
    first, *others = map(GeneIds, lists)
    keys = [set(filled(own.stable, own.ids)) for own in (first, *others)]
    enough = len(set.intersection(*keys)) >= share * min(map(len, keys))
    return enough and all(ids_agree(first, other) for other in others)


def by_gene(*matrices: Matrix) -> Iterator[Matrix]:
    """Each with the rows of each gene merged, under its symbol. Other rows stay as they are."""
    plans = for_each_list(lambda genes: _may_repeat(genes) and gene_runs(genes), matrices)
    for matrix, plan in zip(matrices, plans, strict=True):
        if not plan or len(plan[0]) == matrix.n_genes:
            yield matrix
            continue
        runs, genes = plan
        several = np.array([len(run) > 1 for run in runs])
        journal.changed("gene", genes.index[several], _how_merged(matrix.unit))
        yield merged(matrix, runs, genes)


def _may_repeat(genes: pd.DataFrame) -> bool:
    """Whether any key is in two rows. That is quicker to see than what the genes are."""
    if len(genes.columns) or not genes.index.is_unique:
        return True
    own = GeneIds(genes)
    keys = (own.symbols, own.entrez, own.ensembl) if own.are_compound else ()
    named = (list(filter(None, cells)) for cells in keys)
    return any(len(set(cells)) < len(cells) for cells in named)


def gene_runs(genes: pd.DataFrame) -> tuple[list[list[int]], pd.DataFrame]:
    """The rows of each gene, and the genes' frame, in which the probes' ids are aliases."""
    own, known = GeneIds(genes), annotated(genes)
    symbols, entrez, ensembl = (known[c].tolist() for c in ("symbol", "entrez_id", "ensembl_id"))
    whole = own.is_ensembl_gene
    # Two genes of Ensembl's stay two, even where Entrez has one.
    claims = Counter(
        number
        for number, _ in {(n, e) for n, e, w in zip(entrez, ensembl, whole, strict=True) if w}
    )
    runs: dict[str, list[int]] = {}
    for row, id_ in enumerate(own.ids):
        number = "" if whole[row] and claims[entrez[row]] > 1 else entrez[row]
        runs.setdefault(number or ensembl[row] or symbols[row] or f" {id_}", []).append(row)
    firsts = [run[0] for run in runs.values()]
    names = [
        own.ids[row] if whole[row] else symbols[row] or key.strip()
        for key, row in zip(runs, firsts, strict=True)
    ]
    repeats = Counter(names)
    names = [
        key.strip() if repeats[name] > 1 else name for name, key in zip(names, runs, strict=True)
    ]
    cells = {column: known[column].to_numpy()[firsts] for column in known}
    cells[ALIASES] = [
        joined_aliases(aliases, [own.ids[row] for row in run], name)
        for aliases, run, name in zip(cells[ALIASES], runs.values(), names, strict=True)
    ]
    return list(runs.values()), id_frame(names, cells)


def joined_aliases(aliases: str, ids: Sequence[str], name: str) -> str:
    """With these ids too, but for bare numbers, which mean something else on each platform."""
    new = [id_ for id_ in ids if id_ != name and not id_.isdigit() and " " not in id_]
    return " ".join(dict.fromkeys([*aliases.split(), *new])) if new else aliases


def merged(matrix: Matrix, runs: Sequence[Sequence[int]], genes: pd.DataFrame) -> Matrix:
    """A row for each run of rows: their sum for sequencing, else their mean. Lazy if they are."""
    several = np.flatnonzero([len(run) > 1 for run in runs])
    order = np.array([row for run in runs if len(run) > 1 for row in run], dtype=np.intp)
    starts = np.cumsum([0, *(len(run) for run in runs if len(run) > 1)])[:-1]
    plan = np.array([run[0] for run in runs]), several, order, starts
    unit, dtype = matrix.unit, matrix.values.dtype
    return matrix.map_values(_merge_block, *plan, unit, genes=genes, unit=unit, dtype=dtype)


def _merge_block(
    block: np.ndarray,
    firsts: np.ndarray,
    several: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    unit: Unit,
) -> np.ndarray:
    # Through float32, so that a sample gives the same bits whatever precision its file needed.
    values = to_linear(block.take(order, axis=1).astype(np.float32).astype(np.float64), unit)
    n_seen = np.add.reduceat(~np.isnan(values), starts, axis=1, dtype=np.int32)
    sums = np.where(n_seen, np.add.reduceat(np.nan_to_num(values), starts, axis=1), np.nan)
    genes = block.take(firsts, axis=1)
    genes[:, several] = from_linear(sums, unit) if unit.is_sequencing else sums / n_seen.clip(1)
    return genes


def _how_merged(unit: Unit) -> str:
    return "summed from several rows" if unit.is_sequencing else "averaged from several probes"
