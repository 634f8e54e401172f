"""Opening whatever the user gave as data, and parsing each input into a part."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError, counted
from bigexpr.formats.annotated import anndata_grid
from bigexpr.formats.folders import files_of
from bigexpr.formats.frames import frame_grid
from bigexpr.formats.grid import Grid
from bigexpr.formats.opening import Archs4, open_grid, wide
from bigexpr.inputs import sample_files
from bigexpr.inputs.compendium import compendium_part
from bigexpr.inputs.ingestion import Room, ingest
from bigexpr.inputs.joining import stacked
from bigexpr.inputs.origins import Table, Tables, listed
from bigexpr.inputs.selection import Conditions, columns_in
from bigexpr.inputs.settling import settle
from bigexpr.inputs.sheet_fitting import fitted
from bigexpr.inputs.sheets import join_sheet
from bigexpr.locations import Location
from bigexpr.store.dataset import from_dataset
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.reading import is_store, open_part

_SLOW_VALUES = 10**8
_MOST_TOLD_SINGLY = 2


@dataclass(frozen=True, eq=False)
class Reading:
    """How to read the data; each field is the command-line option of that name."""

    samples: Tables = None
    genes: Tables = None
    unit: str | Sequence[str] | None = None
    transpose: bool | None = None
    column: str | None = None
    transcripts: Location | pd.DataFrame | None = None
    where: Conditions | None = None
    keep: Location | Sequence[str] | None = None
    named_columns: tuple[str, ...] = ()  # The sample columns that the command names: never genes.
    spare_genes: bool = False  # Whether a gene table may be meant for other data.

    @property
    def named(self) -> list[str]:
        return [*self.named_columns, *columns_in(self.where or ())]


@dataclass(frozen=True, eq=False)
class Input:
    """A part, the places among the arguments that it came from, and whether it was one matrix."""

    part: Part
    places: frozenset[int]
    whole: bool


def read_inputs(data: Any, reading: Reading, sheets: Sequence[Table], room: Room) -> list[Input]:
    """A part for each input, but one for all files of one sample, where the first of them was."""
    places, inputs = zip(*_spelled_out(data, reading), strict=True)
    files = [item for item in inputs if isinstance(item, str)]
    untouched = all(own is None for own in (reading.transcripts, reading.where, reading.keep))
    room.direct = room.direct and len(inputs) == 1 and untouched
    surveyed = (
        sample_files.survey(files, reading.column, room) if len(inputs) > 1 and files else None
    )
    opened = [
        next(surveyed) if surveyed and isinstance(item, str) else _open(item, reading.column)
        for item in inputs
    ]
    if surveyed:
        surveyed.close()
    placed = list(zip(places, opened, strict=True))
    singles = [(at, item) for at, item in placed if isinstance(item, sample_files.SampleFile)]
    sheet = _as_one(sheets)
    parts = []
    with briefly(len(placed) - len(singles)):
        grids = [_settled(item, reading, sheet, room) for item in opened if isinstance(item, Grid)]
        parsed = ingest(grids, room)
        for place, item in placed:
            if not isinstance(item, sample_files.SampleFile):
                part = parsed.pop(0) if isinstance(item, Grid) else _unparsed(item, reading)
                parts.append(Input(part, frozenset([place]), len(part.samples) > 1))
    if singles:
        part = sample_files.join_sample_files([item for _, item in singles])
        first = next(at for at, item in enumerate(opened) if item is singles[0][1])
        parts.insert(first, Input(part, frozenset(place for place, _ in singles), whole=False))
    return parts


def briefly(n_inputs: int) -> AbstractContextManager[None]:
    return journal.condensed() if n_inputs > _MOST_TOLD_SINGLY else nullcontext()


def declared_units(units: list[str], inputs: Sequence[Input]) -> list[Any]:
    """`--unit` for each input, from one for all or one for each argument."""
    if len(units) <= 1:
        return [next(iter(units), None)] * len(inputs)
    n_given = 1 + max(max(own.places) for own in inputs)
    if len(units) == n_given:
        chosen = [{units[place] for place in own.places} for own in inputs]
        if any(len(own) > 1 for own in chosen):
            raise InputError("Files of one sample are read as one input. Give them one --unit.")
        return [own.pop() for own in chosen]
    if len(units) != len(inputs):
        raise InputError(
            f"--unit is given {len(units)} times for {counted(len(inputs), 'input')}. "
            "Give it once for all of them, or once for each in their order."
        )
    return units


def _spelled_out(data: Any, reading: Reading) -> list[tuple[int, Any]]:
    """The inputs one by one, folders and globs too, each with its place among the arguments."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not given or any(isinstance(item, str) and not item for item in given):
        raise InputError("No data were given, or a path is empty.")
    sides = [*listed(reading.samples), *listed(reading.genes), reading.transcripts]
    side_files = {locations.absolute(side) for side in sides if isinstance(side, str | os.PathLike)}
    inputs: list[tuple[int, Any]] = []
    for place, item in enumerate(given):
        if not isinstance(item, str | os.PathLike):
            items = [item]
        elif is_store(item):
            items = [open_part(item)]
        else:
            files = files_of(os.fspath(item), side_files)
            items = [open_part(f) if f.endswith("/") and is_store(f) else f for f in files]
        inputs += [(place, own) for own in items]
    return inputs


def _as_one(sheets: Sequence[Table]) -> Table | None:
    """All the sheets' rows, for telling which names are samples."""
    if len(sheets) <= 1:
        return sheets[0] if sheets else None
    return Table(stacked([sheet.cells for sheet in sheets]).reset_index(drop=True), "the sheets")


def _open(item: Any, column: str | None) -> Any:
    if isinstance(item, str):
        return open_grid(item, column)
    if isinstance(item, Part):
        return item
    if isinstance(item, Matrix):
        return Part.of(item, "the matrix")
    if isinstance(item, pd.DataFrame | pd.Series):
        return wide(frame_grid(item), column)
    if hasattr(item, "obs") and hasattr(item, "var"):
        return anndata_grid(item, column)
    if hasattr(item, "dims"):
        return from_dataset(item)
    raise InputError(
        f"Cannot read data of type {type(item).__name__}. Give a path, or a DataFrame, an xarray "
        "Dataset or an AnnData, which name their genes and samples."
    )


def _unparsed(opened: Part | Archs4, reading: Reading) -> Part:
    if isinstance(opened, Part):
        return opened
    narrowed = reading.where is not None or reading.keep is not None
    return compendium_part(opened.location, reading.named, narrowed)


def _settled(opened: Grid, reading: Reading, sheet: Table | None, room: Room) -> tuple[Grid, bool]:
    """The grid with its columns decided, and whether its samples are rows."""
    cells = sheet.cells if sheet else None
    grid, by_rows = settle(opened, reading.transpose, reading.column, cells, reading.named)
    if sheet and room.direct and not by_rows and grid.n_rows * len(grid.columns) > _SLOW_VALUES:
        with journal.muted():  # A wrong sheet should fail now, not after all the parsing.
            join_sheet(
                grid.columns, fitted(sheet, grid.columns.index, pd.Index([])).cells, sheet.name
            )
    return grid, by_rows
