"""Recognising a file's format by its content."""

from dataclasses import dataclass, replace

from bigexpr.errors import InputError
from bigexpr.formats import (
    annotated,
    gct,
    geo,
    hdf5,
    matrix_market,
    nanostring,
    parquet,
    quantifiers,
    res,
)
from bigexpr.formats.delimited import text_columns
from bigexpr.formats.folders import is_zarr, parquet_parts
from bigexpr.formats.grid import Grid
from bigexpr.formats.head import Head, read_head
from bigexpr.formats.layout import find_layout
from bigexpr.formats.long import long_grid
from bigexpr.formats.streams import R_MAGIC, open_unpacked, split_part


@dataclass(frozen=True)
class Archs4:
    """No grid, since it is read by sample and never whole."""

    location: str


def open_grid(location: str, column: str | None = None) -> Grid | Archs4:
    """`column` picks the column of a per-sample file, AnnData's layer or R's assay."""
    if is_zarr(location):
        return annotated.anndata_file_grid(location, column, is_zarr=True)
    if location.endswith("/"):
        return wide(parquet.parquet_grid(location, parquet_parts(location)), column)
    with open_unpacked(split_part(location)[0]) as stream:
        start = stream.read(16)
    if start.startswith(hdf5.MAGIC):
        if hdf5.kind_of_hdf5(location) == "ARCHS4":
            return Archs4(location)
        return annotated.anndata_file_grid(location, column, is_zarr=False)
    if start.startswith(parquet.MAGIC):
        return wide(parquet.parquet_grid(location), column)
    if start.startswith(matrix_market.MAGIC):
        return matrix_market.matrix_market_grid(location)
    if R_MAGIC.match(start):
        from bigexpr.formats.r_files import r_grid

        return wide(r_grid(location, column), column)
    return _text_grid(read_head(location), column)


def _text_grid(head: Head, column: str | None) -> Grid:
    if head.lines[0].startswith(("^DATABASE = ", "^SERIES = ", "^SAMPLE = ", "^PLATFORM = ")):
        raise InputError(
            f"{head.name} is GEO's SOFT, which bigexpr reads only as --samples or --genes. "
            "Give the series matrix instead."
        )
    if gct.is_gct(head):
        return gct.gct_grid(head)
    if geo.is_series_matrix(head):
        return geo.series_grid(head)
    if res.is_res(head):
        return res.res_grid(head)
    if nanostring.is_rcc(head):
        return nanostring.rcc_grid(head)
    layout, rows = find_layout(head.lines, head.name)
    table = text_columns(head, layout, rows)
    grid = long_grid(table, column) if layout.has_header else None
    if not grid and not layout.roles.keyless:
        grid = quantifiers.sample_grid(head, layout, rows, column)
    if not grid and (nameless := [at for at in layout.roles.values if not layout.headings[at]]):
        raise InputError(
            f"{head.name}, line {layout.first_line:,}: column {nameless[0] + 1:,} has values but "
            "no name. Name it, or remove it."
        )
    grid = grid or replace(table.grid(layout.roles), table=table)
    if head.lines[0].lstrip('"').startswith("# Program:featureCounts"):
        grid.how, grid.unit, grid.samples_are_rows = f"featureCounts, {grid.how}", "counts", False
        grid.table = None
    if head.lines[0].startswith("##annotation="):
        grid.how, grid.unit = f"recount3's base coverage, {grid.how}", "coverage"
    return grid


def wide(grid: Grid, column: str | None) -> Grid:
    """A table of typed columns as it is, or as a matrix if it is long."""
    return (grid.table and long_grid(grid.table, column)) or grid
