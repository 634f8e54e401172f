"""GEO's series matrix: a table below `!` lines that describe its samples."""

from bigexpr.errors import InputError
from bigexpr.formats import cells
from bigexpr.formats.delimited import TextGrid
from bigexpr.formats.geo_samples import characteristics
from bigexpr.formats.grid import Grid, id_frame
from bigexpr.formats.head import Head
from bigexpr.formats.layout import find_layout

_END = b"!series_matrix_table_end"


def is_series_matrix(head: Head) -> bool:
    return any(line.lstrip('"').startswith("!series_matrix_table_begin") for line in head.lines)


def series_grid(head: Head) -> Grid:
    if (
        sum(bool(line.strip()) and not line.startswith(cells.COMMENT_MARKS) for line in head.lines)
        < 2
    ):
        raise InputError(
            f"{head.name} describes its samples but holds no values, as is usual for sequencing. "
            "Download the series' supplementary counts from GEO, and give those."
        )
    layout, rows = find_layout(head.lines, head.name)
    grid = TextGrid.of(head, layout, rows, samples_are_rows=False, end_mark=_END)
    described = [
        cells.split(line, layout.dialect.delimiter)
        for line in head.lines
        if line.lstrip('"').startswith("!Sample_")
    ]
    grid.how = f"GEO series matrix, {grid.how}"
    grid.columns = id_frame(grid.columns.index, characteristics(described, len(grid.columns)))
    return grid
