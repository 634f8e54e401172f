"""Rows among the genes that are really the samples' label, or another of their columns."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.formats.roles import heading_key, mentions_trait, names_trait
from bigexpr.formats.tables import text_cells
from bigexpr.store.cells import is_missing
from bigexpr.store.matrix import Matrix

_PROBED = 200
# Among fewer samples, some gene with hardly any reads follows any label by chance.
_LEAST_SAMPLES = 30
_ENDS = 50


def without_traits(matrix: Matrix, samples: pd.DataFrame, named: Collection[str]) -> Matrix:
    """The matrix with `samples`, which has the sheets' columns too. The command uses `named`."""
    own_columns, matrix = list(matrix.samples), replace(matrix, samples=samples)
    columns = {heading_key(str(name)): name for name in matrix.samples}
    spellings = {
        spell(name)
        for name in [*named, *map(str, matrix.samples)]
        for spell in (str, str.upper, str.lower, str.capitalize)
    }
    ids = matrix.genes.index
    ends = [*range(len(ids))[:_ENDS], *range(len(ids))[_ENDS:][-_ENDS:]]
    rows = {*np.flatnonzero(ids.isin(spellings)), *(at for at in ends if names_trait(ids[at]))}
    traits = []
    if rows:
        probed = np.arange(matrix.n_samples)[:: matrix.n_samples // _PROBED + 1]
        values = matrix.source.read(probed, np.array(sorted(rows)))
        for at, numbers in zip(sorted(rows), values.T, strict=True):
            # A sheet may give a gene's mutations under its name, and that gene is still a gene.
            column = columns.get(heading_key(ids[at]))
            cells = None if column is None else matrix.samples[column].to_numpy()[probed]
            if cells is None or mentions_trait(ids[at]) or _codes(numbers[:, None], cells)[0]:
                traits.append(at)
    # A second coding of the label stands where the first did. A store is searched only then.
    found = {heading_key(ids[at]): at for at in traits}
    beside = set(map(heading_key, own_columns)) if matrix.in_memory else set()
    for key in set(map(heading_key, named)) & {*found, *beside}:
        cells = _row(matrix, found[key]) if key in found else samples[columns[key]].to_numpy()
        traits += _codings(matrix, cells)
    traits = sorted(set(traits))
    if not traits or len(traits) == len(ids):
        return matrix
    journal.changed("row", ids[traits], "taken for a column of the sample sheet, not a gene")
    new = {ids[at]: _row(matrix, at) for at in traits if heading_key(ids[at]) not in columns}
    genes = matrix.take_genes(np.delete(np.arange(len(ids)), traits))
    return replace(genes, samples=matrix.samples.assign(**new))


def _codings(matrix: Matrix, cells: np.ndarray) -> list[int]:
    """The genes that say what the cells say."""
    if len(few := _spread(cells, _LEAST_SAMPLES)) < _LEAST_SAMPLES:
        return []
    likely = np.flatnonzero(_codes(matrix.source.read(few), cells[few]))
    if not len(likely):
        return []
    return likely[_codes(matrix.source.read(np.arange(len(cells)), likely), cells)].tolist()


def _spread(cells: np.ndarray, number: int) -> np.ndarray:
    """Some samples with a cell, from the first of its values to the last."""
    known = np.flatnonzero([not is_missing(str(cell)) for cell in cells])
    order = known[np.argsort(cells[known].astype(str))]
    return np.unique(order[np.linspace(0, len(order) - 1, min(number, len(order))).astype(int)])


def _row(matrix: Matrix, gene: int) -> np.ndarray:
    numbers = matrix.source.read(np.arange(matrix.n_samples), np.array([gene]))[:, 0]
    return np.array(text_cells(pd.Series(numbers.astype(str).astype(float))), object)


def _codes(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Which columns of (sample, gene) values say what the cells say, in other numbers."""
    known = np.array([not is_missing(str(cell)) for cell in cells], bool)
    numbers = pd.to_numeric(cells[known], errors="coerce")
    ordered = not np.isnan(numbers).any()
    levels = pd.factorize(numbers if ordered else cells[known], sort=ordered)[0]
    order = np.argsort(levels)
    steps, changes = np.diff(values[known][order], axis=0), np.diff(levels[order]) > 0
    if not changes.any() or (changes.mean() > 0.5 and not ordered):
        return np.zeros(values.shape[1], bool)
    between = steps[changes]
    if changes.mean() > 0.5:  # A measurement, which rounding may have given ties.
        one_way = (between >= 0).all(axis=0) | (between <= 0).all(axis=0)
        return one_way & ((between != 0).mean(axis=0) > 0.5)
    return (steps[~changes] == 0).all(axis=0) & (np.abs(between) > 0).any(axis=0)
