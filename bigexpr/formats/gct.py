"""GCT 1.2 and 1.3, as GTEx and the Broad Institute's tools write them."""

import re

from bigexpr.errors import InputError
from bigexpr.formats import cells
from bigexpr.formats.delimited import TextGrid
from bigexpr.formats.grid import Grid, id_frame
from bigexpr.formats.head import Head, read_head
from bigexpr.formats.layout import Layout
from bigexpr.formats.roles import Roles, gene_field, heads_ids


def is_gct(head: Head) -> bool:
    return head.lines[0].strip('\t\r ,;"') in ("#1.2", "#1.3") and len(head.lines) > 3


def gct_grid(head: Head) -> Grid:
    if len(sizes := re.findall(r"\d{1,9}", head.lines[1])) == 4 and int(sizes[3]):
        head = read_head(head.location, head.held, n_more=int(sizes[3]))
    delimiter = cells.find_delimiter(head.lines[2:])
    filled = [at for at, line in enumerate(head.lines) if line.strip(f" \r{delimiter}")]
    table = [cells.split(head.lines[at], delimiter) for at in filled]
    try:
        n_genes, n_samples, *more = (int(cell) for cell in table[1] if cell)
        n_labels, n_described = more or (1, 0)
        first_line, width = filled[3 + n_described], 1 + n_labels + n_samples
        if min(n_samples - 1, n_labels, n_described) < 0:
            raise ValueError
    except ValueError, IndexError:
        raise InputError(f"{head.name}, line 2: not the sizes of this GCT file.") from None
    headings, rows = table[2], table[3 + n_described :]
    if len(headings) < width or any(headings[width:]):
        raise InputError(
            f"{head.name}, line 2 declares {n_samples:,} samples, and line 3 names "
            f"{len(headings) - 1 - n_labels:,}. Correct the one that is wrong."
        )
    headings = headings[:width]
    # GTEx's file of one tissue numbers its rows under `id`, and has the genes under `Name`.
    named = n_labels > 0 and heads_ids(headings[1]) and not gene_field(headings[1])
    ids = int(named and all(row[0].isdecimal() for row in rows) and _count_up(rows))
    roles = Roles(ids, list(range(ids + 1, 1 + n_labels)), list(range(1 + n_labels, width)))
    numbers = (cell for row in rows for cell in row[1 + n_labels :] if not cells.is_missing(cell))
    layout = Layout(cells.find_dialect(delimiter, numbers, head.name), headings, roles, first_line)
    described = {
        row[0]: (row + [""] * width)[1 + n_labels : width] for row in table[3 : 3 + n_described]
    }
    grid = TextGrid.of(head, layout, rows, declared_rows=n_genes, samples_are_rows=False)
    grid.how, grid.columns = f"GCT, {grid.how}", id_frame(headings[1 + n_labels :], described)
    # GTEx puts the symbol under Description; others put a sentence.
    words = all(len(row[ids + 1].split()) < 2 for row in rows if len(row) > ids + 1)
    if roles.annotation and words and not any(map(gene_field, grid.labels[1:])):
        grid.labels[1] = "symbol" if grid.labels[1].lower() == "description" else grid.labels[1]
    return grid


def _count_up(rows: list[list[str]]) -> bool:
    """Whether the first column numbers the rows, perhaps with gaps where some were dropped."""
    numbers = [int(row[0][:18]) for row in rows]
    ensembl = all("".join(row[1:2]).startswith("ENS") for row in rows)
    return ensembl or numbers == list(range(numbers[0], numbers[0] + len(numbers)))
