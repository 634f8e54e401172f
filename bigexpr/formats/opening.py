"""Recognising a file's format by its content."""

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats import annotated, gct, geo, parquet, quantifiers
from bigexpr.formats.delimited import Head, TextGrid, read_head
from bigexpr.formats.folders import is_zarr
from bigexpr.formats.grid import Grid
from bigexpr.formats.layout import find_layout
from bigexpr.formats.streams import split_part


def open_grid(location: str, column: str | None = None) -> Grid:
    """`column` picks the column of a per-sample file, or the layer of AnnData."""
    if is_zarr(location):
        return annotated.anndata_file_grid(location, column, is_zarr=True)
    with locations.open_input(split_part(location)[0]) as file:
        magic = file.read(4)
    if magic == annotated.HDF5_MAGIC:
        return annotated.anndata_file_grid(location, column, is_zarr=False)
    if magic == parquet.MAGIC:
        return parquet.parquet_grid(location)
    return _text_grid(read_head(location), column)


def _text_grid(head: Head, column: str | None) -> Grid:
    if head.lines[0].startswith("%%MatrixMarket"):
        raise InputError(f"{head.name} is Matrix Market, which has no ids. Save it as h5ad.")
    if gct.is_gct(head):
        return gct.gct_grid(head)
    if geo.is_series_matrix(head):
        return geo.series_grid(head)
    layout, rows = find_layout(head.lines, head.name)
    grid = quantifiers.sample_grid(head, layout, rows, column)
    if not grid and (nameless := [at for at in layout.roles.values if not layout.headings[at]]):
        raise InputError(
            f"{head.name}, line {layout.first_line:,}: column {nameless[0] + 1:,} has values but "
            "no name. Name it, or remove it."
        )
    grid = grid or TextGrid.of(head, layout, rows)
    if head.lines[0].lstrip('"').startswith("# Program:featureCounts"):
        grid.how, grid.unit, grid.samples_are_rows = f"featureCounts, {grid.how}", "counts", False
    return grid
