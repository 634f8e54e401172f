"""Filling in the other names of human genes from the table in the package."""

from collections import Counter

import numpy as np
import pandas as pd

from bigexpr.formats.grid import id_frame
from bigexpr.inputs import human
from bigexpr.inputs.gene_ids import GeneIds, filled

ALIASES = "aliases"
# Mice share a few symbols with us (C3, F2), and placeholders such as V1 are a few genes' aliases.
_HUMAN_SHARE = 0.2


def annotated(genes: pd.DataFrame) -> pd.DataFrame:
    """`genes` with `symbol`, `entrez_id`, `ensembl_id` and `aliases`, to be frozen in a model.

    What the ids and annotation say comes first, and the human gene table fills the gaps. `aliases`
    holds the gene's other ids, parted by spaces. A frame that has that column is never looked up
    again, so a later table changes no match.
    """
    if ALIASES in genes:
        return genes
    own = GeneIds(genes)
    entrez = own.entrez_or_numbers()
    rows = _table_rows(own, entrez)
    symbols, numbers, ensembl, old = (
        _cells(heading, rows) for heading in ("symbol", "entrez_id", "ensembl_ids", "old_symbols")
    )
    stated = zip(own.ids, own.symbols, own.column("symbol"), rows, strict=True)
    # A lone id is a symbol only if the table knows it: it may be a probe's.
    given = [name if column or name != id_ or row >= 0 else "" for id_, name, column, row in stated]
    names = {
        "symbol": filled(given, symbols),
        "entrez_id": filled(entrez, numbers),
        "ensembl_id": filled(own.ensembl, ["" if " " in ids else ids for ids in ensembl]),
    }
    # Most genes have their symbol and one Ensembl id, and so only the old symbols besides.
    aliases = old
    for at, (symbol, id_) in enumerate(zip(names["symbol"], names["ensembl_id"], strict=True)):
        if symbols[at] and (symbol != symbols[at] or not id_):
            others = [*([] if id_ else ensembl[at].split()), symbols[at], *old[at].split()]
            aliases[at] = " ".join(name for name in others if name != symbol)
    return id_frame(
        own.ids, {name: own.column(name) for name in genes} | names | {ALIASES: aliases}
    )


def human_symbols(own: GeneIds) -> list[str]:
    """Each gene's symbol, else "". The table is read only for ids that say nothing to a reader."""
    symbols = own.symbols
    for heading, keys in (("ensembl_ids", own.ensembl), ("entrez_id", own.entrez_or_numbers())):
        if any(key and not symbol for key, symbol in zip(keys, symbols, strict=True)):
            symbols = filled(symbols, _cells("symbol", _look_up(heading, keys)))
    return symbols


def _table_rows(own: GeneIds, entrez: list[str]) -> np.ndarray:
    """Each gene's row in the human table, or -1."""
    rows = _look_up("ensembl_ids", own.ensembl)
    rows = np.where(rows < 0, _look_up("entrez_id", entrez), rows)
    symbols = own.spellings
    current = _look_up("symbol", symbols)
    if (current >= 0).sum() <= _HUMAN_SHARE * sum(map(bool, symbols)):
        return rows
    # An id that the table lacks is another gene, or another species', whatever its symbol.
    open_ = (rows < 0) & ~np.array(own.is_ensembl_gene, dtype=bool)
    rows = np.where(open_, current, rows)
    old = np.where(open_ & (rows < 0), _look_up("old_symbols", symbols), -1)
    # Beside a row of the gene's own, or another old name for it, an old name is in doubt.
    claims = Counter(row for row, _ in set(zip(old.tolist(), symbols, strict=True)))
    sole = np.array([claims[row] == 1 for row in old.tolist()], dtype=bool) & ~np.isin(old, rows)
    return np.where(sole & (old >= 0), old, rows)


def _look_up(heading: str, keys: list[str]) -> np.ndarray:
    rows = human.rows(heading) if any(keys) else {}
    return np.array([rows.get(key, -1) for key in keys], dtype=int)


def _cells(heading: str, rows: np.ndarray) -> list[str]:
    cells = [*human.column(heading), ""] if (rows >= 0).any() else [""]
    return [cells[row] for row in rows.tolist()]
