"""A DataFrame, and what a Parquet file shares with one: typed columns under names."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import InputError
from bigexpr.formats import cells
from bigexpr.formats.grid import JUDGED_ROWS, ArrayGrid, Columns, Grid, id_frame
from bigexpr.formats.roles import Roles, find_roles
from bigexpr.formats.tables import text_cells

_PROBED_ROWS = 100


def frame_grid(frame: pd.DataFrame | pd.Series, file: str = "", how: str = "in memory") -> Grid:
    """`file` is where the frame came from, if it was not given in Python."""
    name = file or "the DataFrame"
    is_series = isinstance(frame, pd.Series)
    if is_series:
        frame = frame.to_frame("sample" if frame.name is None else frame.name)
    if frame.empty:
        raise InputError(f"{file or 'The DataFrame'} is empty.")
    typed = _Frame(frame, name, how, not file)
    if is_series:
        return replace(typed.grid(Roles(0, [], [1])), samples_are_rows=False)
    roles = typed_roles(typed.headings, typed.numeric, typed.column, name)
    table = Columns(typed.headings, roles, partial(first_numbers, typed.column), typed.grid)
    return replace(typed.grid(roles), table=table)


class _Frame:
    """A DataFrame's columns by position, with its index before them."""

    def __init__(self, frame: pd.DataFrame, name: str, how: str, is_object: bool) -> None:
        self.frame, self.name, self.how, self.is_object = frame, name, how, is_object
        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        self.index = [pd.Series(level, name=level.name) for level in levels]
        self.headings = ["" if level.name is None else str(level.name) for level in levels]
        self.headings += text_cells(pd.Series(frame.columns.tolist(), dtype=object))
        self.numeric = [kind.kind in "iuf" for kind in [*(i.dtype for i in levels), *frame.dtypes]]

    def column(self, at: int) -> pd.Series:
        return self.index[at] if at < len(self.index) else self.frame.iloc[:, at - len(self.index)]

    def grid(self, roles: Roles) -> Grid:
        positions = [at for at in roles.values if at >= len(self.index)]
        values = self.frame.iloc[:, [at - len(self.index) for at in positions]]
        if not all(self.numeric[at] for at in positions):
            values = values.apply(as_numbers, name=self.name)
        single = all(dtype == np.float32 for dtype in values.dtypes)
        columns = id_frame([self.headings[at] for at in positions])
        return ArrayGrid(
            name=self.name,
            how=self.how,
            is_object=self.is_object,
            columns=columns.rename_axis(self.frame.columns.name),
            rows=labels_of(roles, self.headings, self.column),
            n_rows=len(self.frame),
            annotation=[self.headings[at] for at in sorted(roles.annotation + roles.skipped)],
            values=values.to_numpy(np.float32 if single else np.float64, na_value=np.nan),
        )


def first_numbers(column: Any, positions: list[int]) -> np.ndarray:
    columns = (pd.to_numeric(column(at).head(JUDGED_ROWS), errors="coerce") for at in positions)
    return np.column_stack([each.to_numpy(float, na_value=np.nan) for each in columns])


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


def text_frame(frame: pd.DataFrame) -> pd.DataFrame:
    return id_frame(text_cells(frame.index), {str(c): text_cells(frame[c]) for c in frame})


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
