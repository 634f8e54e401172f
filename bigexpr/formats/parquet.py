"""Parquet, as a file or a folder of parts, read a few columns at a time as it is stored."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from bigexpr import locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.frames import as_numbers, first_numbers, labels_of, typed_roles
from bigexpr.formats.grid import Columns, Grid, Piece, id_frame
from bigexpr.formats.roles import Roles
from bigexpr.formats.streams import damage_reported

MAGIC = b"PAR1"
_OPEN_FILES = 200


class _Parts:
    """Files that each hold some rows of one table. Folders such as `tissue=liver` add columns."""

    def __init__(self, location: str, files: Sequence[str]) -> None:
        self.name, self.location = locations.shown(location), locations.absolute(location)
        self._files = list(map(locations.absolute, files))
        self._open: dict[str, Any] = {}
        self._stack = ExitStack()
        self._keys = [_partition(file[len(self.location) :]) for file in self._files]
        self._sizes = []
        with damage_reported(self.name):
            schema = self._file(self._files[0]).schema_arrow
            for file, keys in zip(self._files, self._keys, strict=True):
                part = self._file(file)
                if part.schema_arrow.names != schema.names or keys.keys() != self._keys[0].keys():
                    raise InputError(
                        f"The parts of {self.name} differ in their columns. If each is a matrix "
                        "of its own, give them one by one."
                    )
                self._sizes.append(part.metadata.num_rows)
            n_rows, self.n_stored = sum(self._sizes), len(schema)
            if not n_rows or part.metadata.num_columns != len(schema):
                raise InputError(f"{self.name} is not a flat table with rows of values.")
            limits.check_shape(self.name, max(n_rows, len(schema)), min(n_rows, len(schema)))
            indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        fields = schema.names + [key for key in self._keys[0] if key not in schema.names]
        self._fields, types = fields, schema.types
        # pandas puts its index last.
        self.order = sorted(range(len(fields)), key=lambda at: fields[at] not in indexes)
        unnamed = ("__index_level_", "__null_dask_index__")
        self.headings = ["" if fields[at].startswith(unnamed) else fields[at] for at in self.order]
        self.numeric = [at < len(types) and _is_numeric(types[at]) for at in self.order]
        self.unit = (schema.metadata or {}).get(b"unit", b"").decode(errors="replace")

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_open": {}, "_stack": ExitStack()}

    def __del__(self) -> None:
        self._stack.close()

    def _file(self, file: str) -> Any:
        from pyarrow.parquet import ParquetFile

        if (opened := self._open.get(file)) is None:
            opened = ParquetFile(
                self._stack.enter_context(locations.open_input(file))
                if locations.is_remote(file)
                else file
            )
            if len(self._open) < _OPEN_FILES:
                self._open[file] = opened
        return opened

    def read(self, positions: Sequence[int]) -> list[Any]:
        """For each part, a table of these stored columns."""
        stored = [self.order[at] for at in positions]
        with damage_reported(self.name):
            return [self._file(f).reader.read_all(stored, use_threads=False) for f in self._files]

    def column(self, at: int) -> pd.Series:
        if self.order[at] >= self.n_stored:
            cells = [keys[self._fields[self.order[at]]] for keys in self._keys]
            return pd.Series(np.repeat(np.array(cells, object), self._sizes))
        with damage_reported(self.name):
            return pd.concat([table.column(0).to_pandas() for table in self.read([at])])

    def grid(self, roles: Roles) -> Grid:
        return ParquetGrid(
            name=self.name,
            how="Parquet" + f" in {len(self._files):,} parts" * (len(self._files) > 1),
            columns=labels_of(roles, self.headings, self.column),
            rows=id_frame([self.headings[at] for at in roles.values]),
            n_rows=len(roles.values),
            annotation=[self.headings[at] for at in sorted(roles.annotation + roles.skipped)],
            unit=self.unit,
            flipped=True,
            location=self.location,
            parts=self,
            positions=roles.values,
        )


@dataclass(kw_only=True)
class ParquetGrid(Grid):
    parts: _Parts
    positions: list[int]

    def pieces(self) -> Generator[Piece]:
        for span in self._row_spans():
            blocks = [
                np.stack(list(map(self._numbers, table.columns, table.column_names, strict=True)))
                for table in self.parts.read(self.positions[span])
            ]
            yield self._piece(blocks[0] if len(blocks) == 1 else np.hstack(blocks), span)

    def _numbers(self, column: Any, heading: str) -> np.ndarray:
        if _is_numeric(column.type):
            return column.to_numpy()
        return as_numbers(column.to_pandas().rename(heading), self.name).to_numpy()


def parquet_grid(location: str, files: Sequence[str] = ()) -> Grid:
    """`files` are the parts, if the location is their folder."""
    parts = _Parts(location, files or [location])
    roles = typed_roles(parts.headings, parts.numeric, parts.column, parts.name)
    # A folder's name is text, even where it reads `batch=2`.
    folders = [at for at in roles.values if parts.order[at] >= parts.n_stored]
    values = [at for at in roles.values if at not in folders]
    roles = replace(roles, annotation=sorted(roles.annotation + folders), values=values)
    table = Columns(parts.headings, roles, partial(first_numbers, parts.column), parts.grid)
    return replace(parts.grid(roles), table=table)


def _partition(path: str) -> dict[str, str]:
    pairs = (unquote(folder).partition("=") for folder in path.split("/")[:-1])
    return {
        key: value.replace("__HIVE_DEFAULT_PARTITION__", "")
        for key, equals, value in pairs
        if equals
    }


def _is_numeric(kind: Any) -> bool:
    from pyarrow import types

    return types.is_integer(kind) or types.is_floating(kind)
