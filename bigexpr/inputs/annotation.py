"""Joining gene tables to a matrix's genes, by id."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.inputs.gene_ids import GeneIds, entrez_id, filled, is_copy, stable_id
from bigexpr.inputs.gene_names import ALIASES, human_symbols
from bigexpr.inputs.origins import Table, neighbour
from bigexpr.inputs.table_rows import NoMatchError, agreed_cells, positions_of
from bigexpr.store.cells import column_key

# For each annotation, the names that tables give its column, the most telling first.
_GENE_COLUMNS = {
    "symbol": (r"(gene|hugo|hgnc|mgi|approved)?symbol", r"(external)?genename", r"genes?|name"),
    "entrez_id": (r"entrez(gene)?(id)?|ncbigene(formerlyentrezgene)?(id)?",),
}


def gene_symbols(genes: pd.DataFrame) -> np.ndarray:
    """What to call each gene: its symbol, as given or from the human gene table, else its id."""
    own = GeneIds(genes)
    symbols = own.column("symbol")
    if ALIASES not in genes and not all(symbols):
        symbols = human_symbols(own)
    return np.array(filled(symbols, own.ids), dtype=object)


def join_gene_tables(
    lists: Sequence[pd.DataFrame],
    paths: Sequence[str],
    tables: Sequence[Table],
    spare: bool = False,
) -> list[pd.DataFrame]:
    """Each input's genes, with the annotation of every table that has them.

    The table that lies with the input speaks first, then the one that knows most of its genes.
    With `spare`, the tables may be meant for other data, and need not fit.
    """
    homes = [neighbour(table, paths) for table in tables]
    joined, used, refusals = [], set(), {}
    for at, genes in enumerate(lists):
        offers = []
        for number, table in enumerate(tables):
            try:
                key, rows = _gene_rows(genes, table.cells, table.name)
            except NoMatchError as error:
                refusals[number] = error
                continue
            used.add(number)
            in_order = number == at and len(tables) == len(lists)
            rank = homes[number] == at, homes[number] is None, sum(map(bool, rows)), in_order
            offers.append((rank, table, key, rows))
        offers.sort(key=lambda offer: offer[0], reverse=True)
        # Numbers name other probes on each platform, so only their own table may explain them.
        if GeneIds(genes).mostly_numbers:
            homeless = [offer for offer in offers if offer[0][1]]
            own = [offer for offer in offers if offer[0][0]]
            offers = own or (homeless[:1] if len(lists) > 1 else offers)
        joined.append(
            _annotate(genes, [offer[1:] for offer in offers], alone=len(lists) == 1 and not spare)
        )
    for number in () if spare else sorted(refusals.keys() - used):
        if not used:
            raise refusals[number]
        journal.warn(f"{tables[number].name} is not used: none of its ids is a gene of the data.")
    return joined


def _annotate(
    genes: pd.DataFrame, offers: list[tuple[Table, str, list[Sequence[int]]]], alone: bool
) -> pd.DataFrame:
    joined, found = genes.copy(), np.zeros(len(genes), dtype=bool)
    for table, key, rows in reversed(offers):
        cells, disputed = agreed_cells(_gene_annotation(table.cells, key, table.name), rows)
        found |= np.array(list(map(bool, rows)), dtype=bool)
        what = "left without the annotation on which several rows of a gene table disagree"
        journal.changed("gene", genes.index[disputed], what)
        for name, values in cells.items():
            joined[name] = np.where(values != "", values, joined.get(name, ""))
    if alone or 2 * found.sum() > len(genes):  # Else the tables are meant for the other inputs.
        source = offers[0][0].name if alone and len(offers) == 1 else "the gene tables"
        journal.changed("gene", genes.index[~found], f"without a row in {source}")
    return joined


def _gene_rows(
    genes: pd.DataFrame, table: pd.DataFrame, source: str
) -> tuple[str, list[Sequence[int]]]:
    """The table's column that names the most genes, and each gene's rows."""
    own, named = GeneIds(genes), _annotation_columns(table, key=None)
    ids, annotation = own.ids, named.values()
    ensembl = _ensembl_column(table)
    copies = [is_copy(gene) for gene in table[ensembl].tolist()] if ensembl is not None else []
    best: tuple[int, str, list[Sequence[int]]] = (0, "", [])
    for column in table:
        keys = table[column].tolist()
        # Spots are numbered too. A table that starts with its Entrez ids is keyed by them.
        beside_ids = column == named.get("entrez_id") and column != table.columns[0]
        if beside_ids and own.mostly_numbers and own.entrez_evidence(map(entrez_id, keys)) < 0:
            continue
        if column in annotation and column != ensembl and any(copies):
            keys = ["" if copy else key for key, copy in zip(keys, copies, strict=True)]
        rows = _look_up(ids, keys, versioned=any(map(stable_id, keys[:100])))
        if (n_found := sum(map(bool, rows))) > best[0]:
            best = n_found, column, rows
        if 2 * n_found > len(ids):
            break
    if not best[0]:
        raise NoMatchError(
            f"No id in {source} matches a gene. The matrix has {examples(ids)}; the table has "
            f"{examples(table.iloc[:, :1].to_numpy().ravel()) or 'no rows'}. Pass the annotation "
            "that belongs to this matrix as --genes."
        )
    return best[1:]


def _look_up(ids: list[str], keys: list[str], versioned: bool) -> list[Sequence[int]]:
    positions = positions_of(keys)
    rows: list[Sequence[int]] = [positions.get(gene, ()) if gene else () for gene in ids]
    if versioned and not all(rows):
        positions = positions_of([stable_id(key) for key in keys])
        positions.pop("", None)
        pairs = zip(ids, rows, strict=True)
        rows = [own or positions.get(stable_id(gene), ()) for gene, own in pairs]
    return rows


def _ensembl_column(table: pd.DataFrame) -> str | None:
    return next((c for c in table if any(map(stable_id, table[c].head(100)))), None)


def _annotation_columns(table: pd.DataFrame, key: str | None) -> dict[str, str]:
    ensembl = _ensembl_column(table)
    found = {} if ensembl in (None, key) else {"ensembl_id": str(ensembl)}
    for name, patterns in _GENE_COLUMNS.items():
        columns = [c for p in patterns for c in table if re.fullmatch(p, column_key(c))]
        # 'gene' is the symbol in a probemap, but the id in a table with nothing more telling.
        columns = [c for c in columns if c != ensembl and (c != key or ensembl or c != "gene")]
        if columns:
            found[name] = columns[0]
    return found


def _gene_annotation(table: pd.DataFrame, key: str, source: str) -> pd.DataFrame:
    columns = _annotation_columns(table, key)
    if not columns:
        raise InputError(
            f"{source} has {counted(table.shape[1], 'column')}, {examples(table, most=8)}, and "
            "none holds annotation. Name one 'symbol' or 'entrez_id'."
        )
    cleaners = {"entrez_id": entrez_id, "symbol": _name, "ensembl_id": _name}
    return pd.DataFrame(
        {name: list(map(cleaners[name], table[c].tolist())) for name, c in columns.items()},
        dtype=object,
    )


def _name(cell: str) -> str:
    return "" if cell in ("NA", "---", "#N/A") else cell
