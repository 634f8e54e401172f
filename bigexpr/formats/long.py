"""A long table, with a row for each gene and sample, as the matrix that it is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bigexpr.errors import InputError, examples, suggest
from bigexpr.formats import limits
from bigexpr.formats.delimited import TextGrid
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import ArrayGrid, Columns, Grid, id_frame
from bigexpr.formats.measures import is_measure, main_measure, unit_of
from bigexpr.formats.roles import (
    Roles,
    describes_genes,
    gene_field,
    heads_genes,
    heads_ids,
    heads_samples,
)

_MOST_COLUMNS = 60
_LEAST_FILLED = 0.1
_SPREAD_BYTES = 28  # For each row while it is put in its place, beside its labels' codes.


@dataclass
class _Labels:
    """A column of text, as a number for each distinct cell."""

    heading: str
    known: dict[str, int] = field(default_factory=dict)
    parts: list[np.ndarray] = field(default_factory=list)

    def add(self, codes: np.ndarray, distinct: Iterable[str]) -> None:
        numbers = [self.known.setdefault(cell, len(self.known)) for cell in distinct]
        self.parts.append(np.array(numbers, np.int32)[codes])

    @property
    def codes(self) -> np.ndarray:
        if len(self.parts) > 1:
            self.parts = [np.concatenate(self.parts)]
        return self.parts[0]

    def cells_by(self, key: _Labels) -> np.ndarray | None:
        """The one cell that goes with each of the key's, if there is only one."""
        codes = np.zeros(len(key.known), np.int32)
        codes[key.codes] = self.codes
        agree = np.array_equal(codes[key.codes], self.codes)
        return np.array(list(self.known), object)[codes] if agree else None


def long_grid(table: Columns, column: str | None) -> Grid | None:
    """The matrix, or None if the table is not long."""
    headings, roles = table.headings, table.roles
    measured = {headings[at]: at for at in roles.values[:_MOST_COLUMNS] if is_measure(headings[at])}
    labels = [roles.ids, *roles.annotation]
    keyed = all(any(heads(headings[at]) for at in labels) for heads in (heads_genes, heads_samples))
    if len(roles.values) == 1:
        measured = {headings[roles.values[0]]: roles.values[0]}
    elif keyed and not measured and len(headings) <= _MOST_COLUMNS:
        # What describes a gene or a sample repeats, and the values seldom do.
        variety = pd.DataFrame(table.numbers(roles.values), columns=roles.values).nunique()
        asked = [at for at in roles.values if headings[at] == column]
        measured = {headings[at]: at for at in asked or [variety.idxmax()]}
    if not measured or len(headings) > _MOST_COLUMNS:
        return None
    # Most files of one sample show by their headings that no column names samples.
    named = [headings[at] for at in labels if headings[at] and not is_measure(headings[at])]
    others = [heading for heading in named if not describes_genes(heading)]
    if not others or len(others) + sum(map(heads_genes, named)) < 2:
        return None
    measure = next((m for m in measured if m.casefold() == (column or "").casefold()), None)
    chosen = measured[measure or main_measure(measured)]
    labels += [at for at in roles.values if headings[at] not in measured]
    if len({headings[at] for at in labels}) < len(labels):
        return None
    genes = [at for at in labels if heads_genes(headings[at])]
    ids = (genes or labels)[0]
    grid = table.grid(Roles(ids, sorted(set(labels) - {ids}), [chosen]))
    columns, values = _read(grid, headings[ids])
    if (keys := _keys(columns, len(values), grid.name)) is None:
        return None
    if column and not measure:
        raise InputError(f"{grid.name} has no values named {column!r}. {suggest(column, measured)}")
    gene, sample = keys
    by_gene, by_sample = (_described(key, columns, keys) for key in keys)
    used = {gene.heading, sample.heading, headings[chosen], *by_gene, *by_sample}
    n_rows = np.bincount(sample.codes)
    scant = by_sample.index[2 * n_rows < n_rows.max()]
    doubt = f"In {grid.name}, {examples(scant)} lack most genes. Look for a misspelt name."
    return ArrayGrid(
        name=grid.name,
        how=f"{grid.how}, a row for each {gene.heading!r} and {sample.heading!r}, "
        f"column {headings[chosen]!r}",
        columns=by_sample.drop(columns=[name for name in by_sample if describes_genes(name)]),
        rows=by_gene,
        n_rows=len(by_gene),
        annotation=[name for name in headings if name and name not in used],
        samples_are_rows=False,
        doubt=doubt if len(scant) else "",
        unit=unit_of(headings[chosen]),
        values=_spread(values, gene, sample, grid.name),
    )


def _batches(grid: Grid, id_heading: str) -> Iterator[tuple[dict[str, tuple], np.ndarray]]:
    """Some rows' values, and for each column of labels its codes and distinct cells."""
    if isinstance(grid, TextGrid):
        for piece in grid.pieces():
            grid.check_points(piece.findings)
            yield _coded(piece.findings.labels, grid.labels), piece.values[:, 0].copy()
    else:
        labels = grid.columns if grid.flipped else grid.rows
        columns = [(id_heading, labels.index), *labels.items()]
        values = np.concatenate([piece.values.ravel() for piece in grid.pieces()])
        yield {heading: pd.factorize(cells.to_numpy()) for heading, cells in columns}, values


def _coded(labels: bytes, headings: list[str]) -> dict[str, tuple]:
    """Arrow does this without making a Python string of each of many millions of cells."""
    import pyarrow.compute as arrow
    from pyarrow import array, large_binary

    cells = arrow.split_pattern(array([labels], large_binary()), b"\n").values[:-1]
    coded = {}
    for at, heading in enumerate(headings):
        column = cells.take(np.arange(at, len(cells), len(headings))).dictionary_encode()
        distinct = decode(b"\n".join([*column.dictionary.to_pylist(), b""])).split("\n")[:-1]
        coded[heading] = column.indices.to_numpy(), map(str.strip, distinct)
    return coded


def _read(grid: Grid, id_heading: str) -> tuple[list[_Labels], np.ndarray]:
    columns: dict[str, _Labels] = {}
    values, n_rows = [], 0
    for labels, numbers in _batches(grid, id_heading):
        for heading, coded in labels.items():
            columns.setdefault(heading, _Labels(heading)).add(*coded)
        values.append(numbers)
        n_rows += len(numbers)
        limits.check_shape(grid.name, max(len(each.known) for each in columns.values()), 1)
        limits.check_memory(grid.name, n_rows * (_SPREAD_BYTES + 4 * len(columns)))
    return list(columns.values()), np.concatenate(values or [np.empty(0)])


def _keys(columns: list[_Labels], n_rows: int, name: str) -> tuple[_Labels, _Labels] | None:
    """The columns of genes and of samples: both repeat, and together they name each row."""
    repeating = [each for each in columns if 1 < len(each.known) <= n_rows / 1.5]
    by_size = sorted(repeating, key=lambda each: -len(each.known))
    named = [each for each in by_size if heads_genes(each.heading)]
    if any(heads_ids(c.heading) and c.heading and len(c.known) > n_rows / 1.5 for c in columns):
        return None
    genes = named or [each for each in by_size if not heads_samples(each.heading)]
    if not genes:
        return None
    gene = min(genes, key=lambda each: (-len(each.known), gene_field(each.heading) is not None))
    samples = [each for each in repeating if each is not gene and not describes_genes(each.heading)]
    samples.sort(key=lambda each: (not heads_samples(each.heading), len(each.known)))
    clash = None
    for sample in samples:
        if len(gene.known) * len(sample.known) * _LEAST_FILLED > n_rows:
            continue
        pairs = np.sort(gene.codes.astype(np.int64) * len(sample.known) + sample.codes)
        if not len(twice := pairs[1:][pairs[1:] == pairs[:-1]]):
            return gene, sample
        if sample.cells_by(gene) is None and (named or heads_samples(sample.heading)):
            clash = clash or (sample, *divmod(int(twice[0]), len(sample.known)))
    if clash:
        sample, row, column = clash
        pair = examples([list(gene.known)[row], list(sample.known)[column]])
        raise InputError(
            f"{name} has a row for each gene and sample, but more than one for {pair}. "
            "Keep one, or add a column 'sample' that tells them apart."
        )
    return None


def _described(key: _Labels, columns: list[_Labels], keys: tuple[_Labels, ...]) -> pd.DataFrame:
    found = {c.heading: c.cells_by(key) for c in columns if all(c is not k for k in keys)}
    return id_frame(list(key.known), {h: cells for h, cells in found.items() if cells is not None})


def _spread(values: np.ndarray, gene: _Labels, sample: _Labels, name: str) -> np.ndarray:
    shape = len(gene.known), len(sample.known)
    limits.check_shape(name, *shape)
    limits.check_memory(name, 8 * shape[0] * shape[1])
    matrix = np.full(shape, np.nan, values.dtype)
    matrix[gene.codes, sample.codes] = values
    return matrix
