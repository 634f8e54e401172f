"""Whether a table's samples are its rows or its columns."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from bigexpr.errors import InputError, examples
from bigexpr.formats.grid import Grid
from bigexpr.formats.roles import heading_key, heads_genes
from bigexpr.inputs.sample_matching import match_samples

_PROBED = 200
_MANY = 1000
GENE_ID = re.compile(
    r"ENS[A-Z]*\d{10,11}\b.*|[NX][MR]_\d+.*|.+_(at|st)|AFFX.+|ILMN_\d+|A_\d\d_P\d+|FBgn\d+"
    r"|WBGene\d+|AT[1-5]G\d{5}|\w+\|\d+|\S+ \(\d+\)|(?i:(g|gene|feat|feature|probe)[ _-]?\d+)"
)
# Large families of human and mouse symbols, of which any list of genes has some.
_SYMBOL = re.compile(
    r"(ZNF|SLC|TMEM|FAM|LINC|RP[LS]|CCDC|ABC[A-G]|COL|KRT|CYP|ADAM|USP|MIR|LOC|ATP|IL|CD|RAB)\d\w*"
    r"|C\d+orf\d+|A1BG|A1CF|A2M|TP53|GAPDH|ACTB|BRCA1|EGFR|MYC|TSPAN6|DDX11L1",
    re.IGNORECASE,
)
_SAMPLE = re.compile(
    r"(TCGA|GTEX|TARGET)[-._].+|GSM\d+.*|[SED]R[RXS]\d+.*|.+\.[bs]am"
    r"|(?i:(s|sample|patient|donor|cell)[ _-]?\d+)"
)


def samples_are_rows(
    grid: Grid, transpose: bool | None, sheet: pd.DataFrame | None, named: Collection[str] = ()
) -> bool:
    """Of the grid's own rows. `transpose` speaks of the rows that the user sees.

    `named` are the sample columns that the command uses.
    """
    if grid.samples_are_rows is not None:
        return grid.samples_are_rows
    if transpose is not None:
        return transpose != grid.flipped
    rows, columns = _spread(grid.rows.index), _spread(grid.columns.index)
    if sheet is not None:
        cells = [cell for name in sheet.columns[:20] for cell in sheet[name].unique()]
        if len(columns) > 20 and set(cells).issuperset(columns):
            return False
        in_rows, in_columns = (_share_listed(side, cells) for side in (grid.rows, grid.columns))
        if abs(in_rows - in_columns) > 0.25:
            return in_rows > in_columns
    leaning = _gene_likeness(columns) - _gene_likeness(rows)
    leaning += _headed_as_genes(grid.columns) - _headed_as_genes(grid.rows)
    if grid.table and _has_named_column(grid.table.headings, named, sheet):
        return ((-leaning if grid.flipped else leaning) > -2) != grid.flipped
    if leaning:
        return leaning > 0
    return _by_shape(grid)


def _spread(ids: pd.Index) -> list[str]:
    return ids[:: len(ids) // _PROBED + 1].tolist()


def _has_named_column(
    headings: list[str], named: Collection[str], sheet: pd.DataFrame | None
) -> bool:
    keys = set(map(heading_key, named))
    if sheet is not None:
        keys -= set(map(heading_key, sheet.columns))
    return bool(keys) and not keys.isdisjoint(map(heading_key, headings))


def _share_listed(side: pd.DataFrame, cells: list[str]) -> float:
    """By the ids, or by another column that tells the rows apart."""
    others = [side.iloc[:, at] for at in range(min(side.shape[1], 20))]
    keys = [side.index, *(pd.Index(other) for other in others if other.nunique() * 2 > len(side))]
    return max(_share_in_sheet(_spread(ids), cells) for ids in keys)


def _share_in_sheet(ids: Sequence[str], cells: list[str]) -> float:
    # Bare numbers match ages and row numbers by chance.
    named = [name for name in ids if not name.isdigit() or name.startswith("0")]
    return len(match_samples(named, cells)) / max(len(ids), 1)


def _gene_likeness(ids: Sequence[str]) -> int:
    def share(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.fullmatch(name)) for name in ids) / max(len(ids), 1)

    # Samples are named CD4_1 or IL2_rep1 too, but seldom after many different genes.
    families = {found[1] or found[0] for name in ids if (found := _SYMBOL.fullmatch(name))}
    return 2 * (share(GENE_ID) > 0.5 or len(families) > 2) - (share(_SAMPLE) > 0.5)


def _headed_as_genes(ids: pd.DataFrame) -> bool:
    return heads_genes(str(ids.index.name or ""))


def _by_shape(grid: Grid) -> bool:
    """A file has genes as rows by custom. For a DataFrame, the shape must tell."""
    n_rows, n_columns = grid.n_rows, len(grid.columns)
    seen_rows, seen_columns = (n_columns, n_rows) if grid.flipped else (n_rows, n_columns)
    if not grid.is_object and seen_columns < max(seen_rows, _MANY):
        return grid.flipped
    if max(n_rows, n_columns) >= _MANY > min(n_rows, n_columns) * 2 and grid.is_object:
        return n_columns > n_rows
    rows, columns = (grid.columns, grid.rows) if grid.flipped else (grid.rows, grid.columns)
    raise InputError(
        f"In {grid.name}, the samples may be the rows ({examples(rows.index[:3])}) or the columns "
        f"({examples(columns.index[:3])}). Pass --transpose (transpose=True) if they are the rows, "
        "or --no-transpose (transpose=False)."
    )
