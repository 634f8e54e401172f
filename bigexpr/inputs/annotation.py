"""Joining a sample sheet and a gene table to a matrix, by id."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.inputs.barcodes import barcode_donor, barcode_tissue
from bigexpr.inputs.gene_matching import entrez_id, is_copy, stable_id
from bigexpr.inputs.sample_matching import Match, Route, match_samples, say_routes
from bigexpr.store.cells import column_key, sounds_normal

_SAMPLE_COLUMN = re.compile(r"(samples?|samp)(id|name|barcode)?|id|barcode")
# For each annotation, the names that tables give its column, the most telling first.
_GENE_COLUMNS = {
    "symbol": (r"(gene|hugo|hgnc|mgi|approved)?symbol", r"(external)?genename", r"genes?|name"),
    "entrez_id": (r"entrez(gene)?(id)?|ncbigene(formerlyentrezgene)?(id)?",),
}


def gene_symbols(genes: pd.DataFrame) -> np.ndarray:
    """What to call each gene: its symbol, else its id."""
    ids = genes.index.to_numpy(dtype=object)
    if "symbol" not in genes:
        return ids
    symbols = genes["symbol"].to_numpy(dtype=object)
    return np.where(symbols != "", symbols, ids)


def join_sheet(samples: pd.DataFrame, sheet: pd.DataFrame, source: str) -> pd.DataFrame:
    """`samples` with the sheet's columns, which take the place of any of the same name."""
    names = samples.index.tolist()
    column, matches = _sample_column(names, sheet, source)
    ids = sheet[column].tolist()
    if ids == names:  # Which also tells apart the rows of a repeated name.
        rows: list[Sequence[int]] = [(row,) for row in range(len(ids))]
    else:
        rows = _rows_of_samples(names, ids, matches, sheet, source)
    say_routes(matches, source)
    used = {id_ for match in matches.values() for id_ in match.ids}
    unused = [id_ for id_ in ids if id_ not in used]
    journal.changed("sheet row", unused, f"of {source} left out, not in the matrix")
    absent = [name for name in names if name not in matches]
    journal.changed("sample", absent, f"without a row in {source}")
    if column in ("", "sample"):
        sheet = sheet.drop(columns=column)
    cells, disputed = _agreed_cells(sheet, rows)
    what = f"left blank in the columns where several rows of {source} disagree"
    journal.changed("sample", samples.index[disputed], what)
    return _with_sheet_columns(samples, cells, samples.index.isin(matches), source)


def _sample_column(
    names: list[str], sheet: pd.DataFrame, source: str
) -> tuple[str, dict[str, Match]]:
    """The sheet's column of sample ids, and how it matches the names."""
    named = [column for column in sheet if _SAMPLE_COLUMN.fullmatch(column_key(column))]
    named = [column for column in named if column_key(column) == "sample"] or named
    if len(named) == 1 and set(names) <= set(sheet[named[0]].tolist()):
        return named[0], match_samples(names, names)
    found = {column: match_samples(names, sheet[column].unique()) for column in sheet}
    scores = {column: _score(matches) for column, matches in found.items() if matches}
    if not scores:
        theirs = sheet[named[0]] if named else sheet.iloc[:, :1].to_numpy().ravel()
        raise InputError(
            f"No id in {source} matches a sample. The matrix has {examples(names)}; the sheet has "
            f"{examples(theirs) or 'no rows'}. Give the sheet a column with the matrix's names."
        )
    # Row numbers or ages can match numeric names by chance, so a column's name counts too.
    most = max(scores.values())[0]
    likely = [c for c in named if c in scores and 2 * scores[c][0] >= most] or list(scores)
    best = max(likely, key=scores.__getitem__)
    for rival in likely:
        if scores[rival] == scores[best] and _disagree(sheet, best, rival, found):
            raise InputError(
                f"In {source}, both {best!r} and {rival!r} could hold the sample ids, and they "
                "disagree. Name the right column 'sample'."
            )
    if best in names and best not in found[best]:
        raise InputError(f"{source} starts with the sample {best!r}. Add a line of column names.")
    return best, found[best]


def _score(matches: dict[str, Match]) -> tuple[int, int]:
    """Ids that name samples count before those that name patients."""
    own = {match.ids for match in matches.values() if match.route is not Route.DONOR}
    return len(own), len(matches)


def _disagree(
    sheet: pd.DataFrame, one: str, other: str, found: dict[str, dict[str, Match]]
) -> bool:
    pairs = set(zip(sheet[one], sheet[other], strict=True))
    return any(
        (match.ids[0], found[other][name].ids[0]) not in pairs
        for name, match in found[one].items()
        if name in found[other]
    )


def _rows_of_samples(
    names: list[str], ids: list[str], matches: dict[str, Match], sheet: pd.DataFrame, source: str
) -> list[Sequence[int]]:
    positions = _positions(ids)
    rows = {name: [r for id_ in m.ids for r in positions[id_]] for name, m in matches.items()}
    by_patient = [name for name, match in matches.items() if match.route is Route.DONOR]
    tissues = {(barcode_donor(name), barcode_tissue(name)) for name in names if by_patient}
    # A patient's row describes the tumour; if it speaks of normal tissue, there is no telling.
    withheld = [
        name
        for name in by_patient
        if {(barcode_donor(name), "tumor"), (barcode_donor(name), "normal")} <= tissues
        and (
            barcode_tissue(name) == "normal"
            or any(map(sounds_normal, sheet.iloc[rows[name]].to_numpy().ravel()))
        )
    ]
    what = f"left blank, as {source} is keyed by patient and theirs has both tumour and normal"
    journal.changed("sample", withheld, what)
    rows |= {name: [] for name in withheld}
    return [rows.get(name, ()) for name in names]


def _positions(keys: Sequence[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        positions.setdefault(key, []).append(row)
    return positions


def _agreed_cells(
    table: pd.DataFrame, rows: Sequence[Sequence[int]]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Per column, the one value that each set of rows holds, else ""; and which sets disagree."""
    first = np.array([own[0] if own else -1 for own in rows], dtype=int)
    several = [at for at, own in enumerate(rows) if len(own) > 1]
    cells, disputed = {}, np.zeros(len(rows), dtype=bool)
    for name in table:
        column = np.append(table[name].to_numpy(dtype=object), "")
        cells[name] = column[first]
        for at in several:
            values = {column[row] for row in rows[at]} - {""}
            disputed[at] |= len(values) > 1
            cells[name][at] = values.pop() if len(values) == 1 else ""
    return cells, disputed


def _with_sheet_columns(
    samples: pd.DataFrame, cells: dict[str, np.ndarray], matched: np.ndarray, source: str
) -> pd.DataFrame:
    stored = {name: samples[name].to_numpy(dtype=object) for name in samples}
    if replaced := [name for name in cells if name in stored]:
        journal.note(f"{source} replaces the stored {examples(replaced)}.")
    if "source" in stored:  # A sheet for the samples that join a store leaves the old ones alone.
        untouched = ~samples["source"].isin(set(stored["source"][matched])).to_numpy()
        for name in replaced:
            cells[name][untouched] = stored[name][untouched]
    return pd.DataFrame(stored | cells, index=samples.index)


def join_genes(genes: pd.DataFrame, table: pd.DataFrame, source: str) -> pd.DataFrame:
    """`genes` with the table's `symbol` and `entrez_id`, and its `ensembl_id` if they lack one."""
    ids = genes.index.tolist()
    key, rows = _gene_rows(ids, table, source)
    cells, disputed = _agreed_cells(_gene_annotation(table, key, source), rows)
    absent = [gene for gene, own in zip(ids, rows, strict=True) if not own]
    journal.changed("gene", absent, f"without a row in {source}")
    what = f"left without the annotation on which several rows of {source} disagree"
    journal.changed("gene", genes.index[disputed], what)
    joined = genes.copy()
    for name, values in cells.items():
        joined[name] = np.where(values != "", values, genes.get(name, ""))
    return joined


def _gene_rows(ids: list[str], table: pd.DataFrame, source: str) -> tuple[str, list[Sequence[int]]]:
    """The table's column that names the most genes, and each gene's rows."""
    annotation = _annotation_columns(table, key=None).values()
    ensembl = _ensembl_column(table)
    copies = [is_copy(gene) for gene in table[ensembl].tolist()] if ensembl is not None else []
    best: tuple[int, str, list[Sequence[int]]] = (0, "", [])
    for column in table:
        keys = table[column].tolist()
        if column in annotation and column != ensembl and any(copies):
            keys = ["" if copy else key for key, copy in zip(keys, copies, strict=True)]
        rows = _look_up(ids, keys, versioned=column == ensembl)
        if (n_found := sum(map(bool, rows))) > best[0]:
            best = n_found, column, rows
        if 2 * n_found > len(ids):
            break
    if not best[0]:
        raise InputError(
            f"No id in {source} matches a gene. The matrix has {examples(ids)}; the table has "
            f"{examples(table.iloc[:, :1].to_numpy().ravel()) or 'no rows'}. Pass the annotation "
            "that belongs to this matrix as --genes."
        )
    return best[1:]


def _look_up(ids: list[str], keys: list[str], versioned: bool) -> list[Sequence[int]]:
    positions = _positions(keys)
    rows: list[Sequence[int]] = [positions.get(gene, ()) if gene else () for gene in ids]
    if versioned and not all(rows):
        positions = _positions([stable_id(key) for key in keys])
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
