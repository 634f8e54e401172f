"""Sheets that make sense only beside the data: a CLS file, and a copy of the data themselves."""

from dataclasses import replace

import pandas as pd

from bigexpr.errors import InputError, counted
from bigexpr.formats.genepattern import IN_ORDER
from bigexpr.inputs.origins import Table


def fitted(sheet: Table, samples: pd.Index, genes: pd.Index) -> Table:
    """The sheet with a column of sample names, and without the data's own genes."""
    cells = sheet.cells
    if IN_ORDER in cells:
        if len(cells) != len(samples):
            raise InputError(
                f"{sheet.name} labels {counted(len(cells), 'sample')} in order, and the data have "
                f"{len(samples):,}. Give the CLS file that belongs to them."
            )
        return replace(sheet, cells=cells.drop(columns=IN_ORDER).assign(sample=samples))
    if 2 * len(cells.columns) > len(genes) > 3:
        copied = cells.columns.isin(genes)
        if 2 * copied.sum() > len(genes):
            return replace(sheet, cells=cells.loc[:, ~copied])
    return sheet
