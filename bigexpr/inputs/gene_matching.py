"""Finding one list of genes in another that may name them differently."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import counted

_COPY = "_PAR_Y"
_ACCESSION = re.compile(r"(ENS[A-Z]*\d{10,11}|[NX][MR]_\d+)(?:\.\d+(?:_\d+)?)?(?![0-9A-Za-z])")


def match_genes(wanted: pd.DataFrame, offered: pd.DataFrame) -> np.ndarray:
    """For each wanted gene, its row in `offered`, or -1. Both are like `Matrix.genes`.

    Genes pair by id, then by id without its version, then by Entrez id, then by symbol. A key
    counts only if it names one gene on each side, so the order of the rows changes nothing, and a
    repeated id stays unmatched unless its annotation tells the rows apart.
    """
    rows = np.full(len(wanted), -1)
    taken = np.zeros(len(offered), dtype=bool)
    for keys, route in _ROUTES:
        if taken.all() or (rows >= 0).all():
            break
        theirs = keys(offered)
        if not any(theirs):
            continue
        found = _pair(keys(wanted), theirs)
        new = np.flatnonzero((rows < 0) & (found >= 0))
        new = new[~taken[found[new]]]
        rows[new], taken[found[new]] = found[new], True
        if route and len(new):
            journal.note(
                f"{counted(len(new), 'gene')} matched {route}, "
                f"as {offered.index[rows[new[0]]]!r} to {wanted.index[new[0]]!r}."
            )
    return rows


def stable_id(gene: str) -> str:
    """An Ensembl or RefSeq id without its version, else "". Copies on Y end in `_PAR_Y`.

    >>> stable_id("ENSG00000182378.12"), stable_id("ENSGR0000182378.12")
    ('ENSG00000182378', 'ENSG00000182378_PAR_Y')
    """
    found = _ACCESSION.match(gene)
    if not found:
        return ""
    return found[1].replace("ENSGR", "ENSG0") + _COPY if is_copy(gene) else found[1]


def is_copy(gene: str) -> bool:
    """Whether this is the Y chromosome's copy of a gene that is counted on X."""
    return gene.startswith("ENSGR0") or gene.endswith(_COPY)


def entrez_id(cell: str) -> str:
    """The number, else "". Tables write 0 for none, and spreadsheets add '.0'."""
    number = cell.removesuffix(".0")
    return number.lstrip("0") if number.isdigit() else ""


def _pair(wanted: Sequence[Hashable], offered: Sequence[Hashable]) -> np.ndarray:
    rows = {key: row for row, key in enumerate(offered)}
    rows.pop("", None)
    if rows.keys().isdisjoint(wanted):
        return np.full(len(wanted), -1)
    for keys in (wanted, offered):
        if len(set(keys)) < len(keys):
            for key in [key for key, count in Counter(keys).items() if count > 1]:
                rows.pop(key, None)
    return np.array([rows.get(key, -1) for key in wanted], dtype=int)


def _ids(genes: pd.DataFrame) -> list[str]:
    return genes.index.tolist()


def _column(genes: pd.DataFrame, name: str) -> list[str]:
    return genes[name].tolist() if name in genes else [""] * len(genes)


def _stable_ids(genes: pd.DataFrame) -> list[str]:
    pairs = zip(_ids(genes), _column(genes, "ensembl_id"), strict=True)
    return [stable_id(gene) or (given and stable_id(given)) for gene, given in pairs]


def _annotated_ids(genes: pd.DataFrame) -> Sequence[Hashable]:
    if genes.columns.empty:
        return [""] * len(genes)
    columns = _ids(genes), _column(genes, "symbol"), _column(genes, "entrez_id")
    return list(zip(*columns, strict=True))


def _entrez_ids(genes: pd.DataFrame) -> list[str]:
    """From the annotation, or from ids such as '7157' and 'TP53|7157'."""
    return [
        entrez_id(given or gene.rpartition("|")[2])
        if (given or gene[:1].isdigit() or "|" in gene) and not is_copy(gene)
        else ""
        for gene, given in zip(_ids(genes), _column(genes, "entrez_id"), strict=True)
    ]


def _symbols(genes: pd.DataFrame) -> list[str]:
    """From the annotation, or from ids such as 'TP53' and 'TP53|7157'. R writes HLA-A as HLA.A."""
    return [
        "" if is_copy(gene) else (given or gene.partition("|")[0]).replace(".", "-")
        for gene, given in zip(_ids(genes), _column(genes, "symbol"), strict=True)
    ]


_ROUTES: tuple[tuple[Callable[[pd.DataFrame], Sequence[Hashable]], str], ...] = (
    (_ids, ""),
    (_stable_ids, "by id without its version"),
    (_annotated_ids, ""),
    (_entrez_ids, "by Entrez id"),
    (_symbols, "by symbol"),
)
