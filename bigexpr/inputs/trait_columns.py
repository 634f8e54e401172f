"""Which columns of numbers describe the samples, in a table with samples as rows."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr.errors import InputError
from bigexpr.formats.grid import Columns, Grid
from bigexpr.formats.roles import heading_key, mentions_trait
from bigexpr.inputs.orientation import GENE_ID

_EDGE, _PEERS, _LEAST_ROWS = 50, 40, 8
# How genes are spelled: TP53 or C1orf2, Trp53, and an accession with its number.
_STYLES = {
    "accession": re.compile(rf".*\d{{3}}.*|[VXFvxf]\d+|{GENE_ID.pattern}"),
    "upper": re.compile(r"[^a-z\s_]+|C\w+orf\d+\w*"),
    "title": re.compile(r"[A-Z][a-z\d.-]+"),
    "lower": re.compile(r"[a-z][a-z\d.-]*"),
}


def choose_genes(grid: Grid, named: Collection[str], sheet: pd.DataFrame | None) -> Grid:
    """The grid with only its genes as values. Its other columns go to the sample sheet."""
    if (table := grid.table) is None:
        return grid
    headings, roles = table.headings, table.roles
    keys = {heading_key(name) for name in named if sheet is None or name not in sheet}
    values = sorted([*roles.values, roles.ids]) if roles.keyless else roles.values
    traits = _by_name(headings, values, keys, sheet)
    traits |= _by_values(table, [at for at in values if at not in traits])
    if not traits and not roles.keyless and heading_key(headings[roles.ids]) not in keys:
        return replace(grid, ids_are_a_trait=_is_trait(headings[roles.ids], grid))
    ids, annotation = roles.ids, sorted({*roles.annotation, *traits})
    if roles.keyless:
        if not annotation:
            raise no_ids(grid.name, headings[ids])
        ids = annotation.pop(0)
    genes = [at for at in values if at not in traits]
    if not genes:
        raise InputError(f"{grid.name} describes samples, but has no columns of genes.")
    chosen = table.grid(replace(roles, ids=ids, annotation=annotation, values=genes))
    chosen.ids_are_a_trait = roles.keyless or _is_trait(headings[ids], chosen, keys)
    return chosen


def no_ids(source: str, first: str) -> InputError:
    return InputError(
        f"{source} has no column of ids: the first, {first!r}, holds values. "
        "Save it with its row names, or if those are the ids, head them 'gene'."
    )


def _is_trait(heading: str, grid: Grid, keys: Collection[str] = ()) -> bool:
    """Whether the first column is needed in the sheet, and may not be the samples' names at all."""
    ids = (grid.columns if grid.flipped else grid.rows).index
    return heading_key(heading) in keys or (mentions_trait(heading) and not ids.is_unique)


def _by_name(
    headings: list[str], values: list[int], keys: set[str], sheet: pd.DataFrame | None
) -> set[int]:
    spread = values[:: len(values) // 200 + 1]
    styles = Counter(_style(headings[at]) for at in spread)
    usual = {style for style, number in styles.items() if number > 0.3 * len(spread)}
    usual |= {"accession"} if styles["accession"] < 0.95 * len(spread) else set()
    traits = {at for at in values if keys and heading_key(headings[at]) in keys}
    # The sheet may be this very table. A gene's name may head its mutations: values will tell.
    listed = set() if sheet is None else set(sheet.columns)
    shared = [at for at in values if headings[at] in listed]
    if 2 * len(shared) < len(values):
        traits.update(at for at in shared if _style(headings[at]) not in usual)
    for at in _edges(values):
        name = headings[at]
        foreign = _style(name) not in usual and not re.search(r"\d{3}|[a-z]{3}[A-Z]", name)
        # Among symbols, a word in capitals is more likely one of them.
        wordy = bool(re.search(r"[a-z]{3}|^[a-z]$", name)) or usual == {"accession"}
        if foreign and wordy and len(values) > 3 and not re.search(r"RNA|_SRP|^(sno|hsa)", name):
            traits.add(at)
    plain = [*_edges(values), *(at for at in values if not headings[at][-1:].isdigit())]
    return traits | {at for at in plain if mentions_trait(headings[at])}


def _style(name: str) -> str:
    return next((style for style, form in _STYLES.items() if form.fullmatch(name)), "other")


def _edges(values: list[int]) -> list[int]:
    return values[:_EDGE] + values[_EDGE:][-_EDGE:]


def _by_values(table: Columns, values: list[int]) -> set[int]:
    """Columns at either end that hold codes or whole years, where genes hold fractions."""
    edges, peers = _edges(values), values[:: len(values) // _PEERS + 1]
    numbers = table.numbers([*edges, *peers]) if len(values) > 3 else np.empty(0)
    if len(numbers) < _LEAST_ROWS:
        return set()
    numbers = np.nan_to_num(numbers, nan=-1, posinf=-1, neginf=-1)
    whole, high = (numbers == np.rint(numbers)).all(axis=0), np.median(numbers, axis=0)
    varies = np.ptp(numbers, axis=0) > 0
    theirs = slice(len(edges), None)
    if whole[theirs][varies[theirs]].sum() >= 0.2 * varies[theirs].sum():
        return set()
    logs = np.quantile(high[theirs], 0.8) < 20 and np.mean(numbers[:, theirs] > 32) < 0.1
    # In sequencing, a gene with no more than one read has the logarithms 0 and 1.
    floor = np.mean(numbers[:, theirs] == 0) > 0.05
    return {
        at
        for place, at in enumerate(edges)
        if varies[place]
        and (whole[place] or (logs and not floor and high[place] > 40 and high[theirs].max() < 20))
        and not (
            floor and (re.search(r"\d", table.headings[at]) or np.mean(numbers[:, place] > 0) < 0.2)
        )
    }
