"""Which way round an opened input is, and which of its columns hold values."""

from collections.abc import Collection

import pandas as pd

from bigexpr.formats.grid import Grid
from bigexpr.inputs.orientation import samples_are_rows
from bigexpr.inputs.sample_columns import choose_samples
from bigexpr.inputs.trait_columns import choose_genes, no_ids


def settle(
    grid: Grid,
    transpose: bool | None,
    column: str | None,
    sheet: pd.DataFrame | None,
    named: Collection[str],
) -> tuple[Grid, bool]:
    """The grid of expression values alone, and whether its rows are the samples."""
    by_rows = samples_are_rows(grid, transpose, sheet, named)
    if (table := grid.table) is not None:
        if by_rows != grid.flipped:
            grid = choose_genes(grid, named, sheet)
        elif table.roles.keyless:
            raise no_ids(grid.name, table.headings[table.roles.ids])
        else:
            grid = choose_samples(grid, column, sheet)
        grid.table = None  # It need not go to the workers.
    return grid, by_rows
