"""Parquet, read a few columns at a time, which is how it is stored."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.frames import as_numbers, labels_of, typed_roles
from bigexpr.formats.grid import Grid, Piece, id_frame
from bigexpr.formats.streams import damage_reported

MAGIC = b"PAR1"


@dataclass(kw_only=True)
class ParquetGrid(Grid):
    positions: list[int]

    def pieces(self) -> Generator[Piece, None, None]:
        with _opened(self.location) as file:
            for span in self._row_spans():
                table = file.reader.read_all(self.positions[span], use_threads=False)
                columns = map(self._numbers, table.columns, table.column_names)
                yield self._piece(np.stack(list(columns)), span)

    def _numbers(self, column: Any, heading: str) -> np.ndarray:
        if _is_numeric(column.type):
            return column.to_numpy()
        return as_numbers(column.to_pandas().rename(heading), self.name).to_numpy()


def parquet_grid(location: str) -> Grid:
    name = locations.shown(location)
    with _opened(location) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
        if not n_rows or file.metadata.num_columns != len(schema):
            raise InputError(f"{name} is not a flat table with rows of values.")
        limits.check_shape(name, max(n_rows, len(schema)), min(n_rows, len(schema)))
        # pandas puts its index last.
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        fields = schema.names
        order = sorted(range(len(fields)), key=lambda at: fields[at] not in indexes)
        headings = ["" if fields[at].startswith("__index_level_") else fields[at] for at in order]

        def column(at: int) -> pd.Series:
            return file.reader.read_all([order[at]]).column(0).to_pandas()

        types = schema.types
        roles = typed_roles(headings, [_is_numeric(types[at]) for at in order], column, name)
        return ParquetGrid(
            name=name,
            how="Parquet",
            columns=labels_of(roles, headings, column),
            rows=id_frame([headings[at] for at in roles.values]),
            n_rows=len(roles.values),
            annotation=[headings[at] for at in roles.annotation],
            unit=(schema.metadata or {}).get(b"unit", b"").decode(errors="replace"),
            flipped=True,
            location=locations.absolute(location),
            positions=[order[at] for at in roles.values],
        )


def _is_numeric(kind: Any) -> bool:
    from pyarrow import types

    return types.is_integer(kind) or types.is_floating(kind)


@contextmanager
def _opened(location: str) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with locations.open_input(location) as file, damage_reported(locations.shown(location)):
        yield ParquetFile(file if locations.is_remote(location) else locations.absolute(location))
