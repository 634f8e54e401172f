"""From whatever the user gave as data to one matrix with its unit, sheet and annotation."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError
from bigexpr.formats.annotated import anndata_grid
from bigexpr.formats.folders import files_of
from bigexpr.formats.frames import frame_grid
from bigexpr.formats.grid import Grid, id_frame
from bigexpr.formats.opening import open_grid
from bigexpr.formats.roles import NoValuesError
from bigexpr.formats.tables import read_names, read_table
from bigexpr.inputs import sample_files
from bigexpr.inputs.annotation import join_genes, join_sheet
from bigexpr.inputs.gene_matching import match_genes
from bigexpr.inputs.ingestion import Room, ingest, say_oddities
from bigexpr.inputs.joining import join_matrices
from bigexpr.inputs.orientation import samples_are_rows
from bigexpr.inputs.transcripts import sum_transcripts
from bigexpr.inputs.units import settle_unit
from bigexpr.locations import Location
from bigexpr.store.dataset import from_dataset
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.reading import is_store, open_store
from bigexpr.store.unit import Unit

_SLOW_VALUES = 10**8


@dataclass(frozen=True, eq=False)
class Reading:
    """How to read the data; each field is the command-line option of that name."""

    samples: Location | pd.DataFrame | None = None
    genes: Location | pd.DataFrame | None = None
    unit: str | None = None
    transpose: bool | None = None
    column: str | None = None
    transcripts: Location | pd.DataFrame | None = None
    named_columns: tuple[str, ...] = ()  # The sample columns that the command names: never genes.


@dataclass(frozen=True, eq=False)
class _Table:
    cells: pd.DataFrame
    name: str

    @classmethod
    def read(cls, source: Location | pd.DataFrame | None, otherwise: str) -> "_Table | None":
        if source is None:
            return None
        name = otherwise if isinstance(source, pd.DataFrame) else locations.shown(source)
        return cls(read_table(source), name)


def load_matrix(
    data: Any,
    reading: Reading = Reading(),
    unit_in_doubt: Unit | None = None,
    room: Room | None = None,
) -> Matrix:
    """Read paths, URLs, folders, globs, stores, Datasets, DataFrames or AnnData, and join them.

    `unit_in_doubt` is assumed where the values are consistent with it but do not settle the unit.
    """
    if reading.unit is not None:
        Unit.parse(reading.unit)
    sheet = _Table.read(reading.samples, "the sample sheet")
    annotation = _Table.read(reading.genes, "the gene table")
    transcripts = _Table.read(reading.transcripts, "the transcript table")
    parts = _read_parts(_inputs(data, reading), reading, sheet, room or Room.default())
    unit = settle_unit(parts, reading.unit, unit_in_doubt)
    matrices = [part.with_unit(unit) for part in parts]
    if transcripts is not None:
        # A store that is being grown holds genes already.
        matrices = [
            matrix
            if len(parts) > 1 and part.findings is None
            else sum_transcripts(matrix, transcripts.cells, transcripts.name)
            for part, matrix in zip(parts, matrices, strict=True)
        ]
    if annotation is not None:
        matrices = [
            replace(matrix, genes=join_genes(matrix.genes, annotation.cells, annotation.name))
            for matrix in matrices
        ]
    matrix = matrices[0] if len(parts) == 1 else join_matrices(matrices, _source_names(parts))
    if len(parts) > 1 or parts[0].findings is not None:
        say_oddities(matrix, sum(part.findings.n_missing for part in parts if part.findings))
    if sheet is not None:
        matrix = replace(matrix, samples=join_sheet(matrix.samples, sheet.cells, sheet.name))
    return matrix


def load_gene_ids(data: Any, reading: Reading) -> pd.DataFrame:
    """The genes that all of `data` has, as `Matrix.genes`; a file may also just list them."""
    with journal.muted():
        try:
            layout = Reading(transpose=reading.transpose)
            first, *others = _read_parts(_inputs(data, layout), layout, None, Room.default())
            genes = first.genes
            for part in others:
                genes = genes[match_genes(genes, part.genes) >= 0]
        except NoValuesError:
            genes = id_frame(read_names(data))
        if annotation := _Table.read(reading.genes, "the gene table"):
            with suppress(InputError):  # The table is meant for the other data, and need not fit.
                genes = join_genes(genes, annotation.cells, annotation.name)
    return genes


def _inputs(data: Any, reading: Reading) -> list[Any]:
    """The inputs one by one, with folders and globs spelled out."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not given or any(isinstance(item, str) and not item for item in given):
        raise InputError("No data were given, or a path is empty.")
    sides = (reading.samples, reading.genes, reading.transcripts)
    side_files = {locations.absolute(side) for side in sides if isinstance(side, str | os.PathLike)}
    inputs = []
    for item in given:
        if not isinstance(item, str | os.PathLike):
            inputs.append(item)
        elif is_store(item):
            inputs.append(_stored(item))
        else:
            files = files_of(os.fspath(item), side_files)
            inputs += [_stored(f) if f.endswith("/") and is_store(f) else f for f in files]
    return inputs


def _stored(location: Location) -> Part:
    return Part.of(open_store(location), locations.shown(location))


def _read_parts(
    inputs: list[Any], reading: Reading, sheet: _Table | None, room: Room
) -> list[Part]:
    """A part for each input, but one for all files of one sample, where the first of them was."""
    files = [item for item in inputs if isinstance(item, str)]
    room.direct = room.direct and len(inputs) == 1 and reading.transcripts is None
    surveyed = (
        sample_files.survey(files, reading.column, room) if len(inputs) > 1 and files else None
    )
    opened = [
        next(surveyed) if surveyed and isinstance(item, str) else _open(item, reading.column)
        for item in inputs
    ]
    if surveyed:
        surveyed.close()
    singles = [item for item in opened if isinstance(item, sample_files.SampleFile)]
    parts = []
    for item in opened:
        if isinstance(item, Grid):
            parts.append(_parse(item, reading.transpose, sheet, room))
        elif isinstance(item, Part):
            parts.append(item)
        elif item is singles[0]:
            parts.append(sample_files.join_sample_files(singles))
    return parts


def _open(item: Any, column: str | None) -> Any:
    if isinstance(item, str):
        return open_grid(item, column)
    if isinstance(item, Part):
        return item
    if isinstance(item, Matrix):
        return Part.of(item, "the matrix")
    if isinstance(item, pd.DataFrame | pd.Series):
        return frame_grid(item)
    if hasattr(item, "obs") and hasattr(item, "var"):
        return anndata_grid(item, column)
    if hasattr(item, "dims"):
        return from_dataset(item)
    raise InputError(
        f"Cannot read data of type {type(item).__name__}. Give a path, or a DataFrame, an xarray "
        "Dataset or an AnnData, which name their genes and samples."
    )


def _parse(grid: Grid, transpose: bool | None, sheet: _Table | None, room: Room) -> Part:
    by_rows = samples_are_rows(grid, transpose, sheet.cells if sheet else None)
    if sheet and room.direct and not by_rows and grid.n_rows * len(grid.columns) > _SLOW_VALUES:
        with journal.muted():  # A wrong sheet should fail now, not after all the parsing.
            join_sheet(grid.columns, sheet.cells, sheet.name)
    return ingest(grid, by_rows, room)


def _source_names(parts: list[Part]) -> list[str]:
    """Each input's file name; its whole path, or its number, where that is needed."""
    whole = [part.name for part in parts]
    numbered = [f"{name} {at}" for at, name in enumerate(whole, 1)]
    short = [PurePosixPath(name).name for name in whole]
    return next(names for names in (short, whole, numbered) if len(set(names)) == len(parts))
