"""A DataFrame, and what a Parquet file shares with one: typed columns under names."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import InputError
from bigexpr.formats import cells
from bigexpr.formats.grid import Grid, Piece, id_frame
from bigexpr.formats.roles import Roles, find_roles
from bigexpr.formats.tables import text_cells

_PROBED_ROWS = 100


@dataclass(kw_only=True)
class ArrayGrid(Grid):
    """Rows of anything that NumPy can slice, sparse matrices too."""

    values: Any

    def pieces(self) -> Generator[Piece, None, None]:
        return self._pieces_of(self.values)

    def _pieces_of(self, values: Any) -> Generator[Piece, None, None]:
        for span in self._row_spans():
            rows = values[span]
            yield self._piece(
                rows.toarray() if hasattr(rows, "toarray") else np.asarray(rows), span
            )


def frame_grid(frame: pd.DataFrame | pd.Series) -> Grid:
    name = "the DataFrame"
    is_series = isinstance(frame, pd.Series)
    if is_series:
        frame = frame.to_frame("sample" if frame.name is None else frame.name)
    if frame.empty:
        raise InputError("The DataFrame is empty.")
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    index = [pd.Series(level, name=level.name) for level in levels]
    headings = ["" if level.name is None else str(level.name) for level in levels]
    headings += text_cells(pd.Series(frame.columns.tolist(), dtype=object))

    def column(at: int) -> pd.Series:
        return index[at] if at < len(index) else frame.iloc[:, at - len(index)]

    numeric = [dtype.kind in "iuf" for dtype in [*(level.dtype for level in levels), *frame.dtypes]]
    roles = Roles(0, [], [1]) if is_series else typed_roles(headings, numeric, column, name)
    values = frame.iloc[:, [at - len(index) for at in roles.values if at >= len(index)]]
    if not all(numeric[at] for at in roles.values):
        values = values.apply(as_numbers, name=name)
    single = all(dtype == np.float32 for dtype in values.dtypes)
    columns = id_frame([headings[at] for at in roles.values if at >= len(index)])
    return ArrayGrid(
        name=name,
        how="in memory",
        columns=columns.rename_axis(frame.columns.name),
        rows=labels_of(roles, headings, column),
        n_rows=len(frame),
        annotation=[headings[at] for at in roles.annotation],
        samples_are_rows=False if is_series else None,
        values=values.to_numpy(np.float32 if single else np.float64, na_value=np.nan),
    )


def typed_roles(headings: list[str], numeric: list[bool], column: Any, name: str) -> Roles:
    """`column(at)` gives a column as a Series; it is asked only for the first and for text."""

    def first_cells(at: int) -> list[str]:
        return text_cells(column(at).head(_PROBED_ROWS))

    kinds = [
        cells.NUMBER if is_numeric else cells.kinds(first_cells(at))
        for at, is_numeric in enumerate(numeric)
    ]
    return find_roles(headings, kinds, first_cells(0), name)


def labels_of(roles: Roles, headings: list[str], column: Any) -> pd.DataFrame:
    annotation = {headings[at]: text_cells(column(at)) for at in roles.annotation}
    return id_frame(text_cells(column(roles.ids)), annotation).rename_axis(headings[roles.ids])


def as_numbers(column: pd.Series, name: str) -> pd.Series:
    """A column of numbers that may be written as text."""
    if column.dtype.kind in "iuf":
        return column
    texts, dialect = text_cells(column), cells.Dialect("\t")
    numbers = list(map(dialect.number, texts))
    if None in numbers:
        row = numbers.index(None)
        raise InputError(
            f"In {name}, row {row + 1:,} of column {column.name!r}: {texts[row][:40]!r} is not a "
            "number. Correct it, or make it missing."
        )
    return pd.Series(numbers, index=column.index, dtype=float)
