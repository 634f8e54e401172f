"""From whatever the user gave as data to one matrix with its unit, sheet and annotation."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError, counted, examples
from bigexpr.formats.annotated import anndata_grid
from bigexpr.formats.folders import files_of
from bigexpr.formats.frames import frame_grid
from bigexpr.formats.grid import Grid, id_frame
from bigexpr.formats.opening import Archs4, open_grid, wide
from bigexpr.formats.roles import NoValuesError
from bigexpr.formats.tables import read_names
from bigexpr.inputs import sample_files
from bigexpr.inputs.annotation import join_gene_tables
from bigexpr.inputs.compendium import compendium_part
from bigexpr.inputs.gene_matching import Links
from bigexpr.inputs.ingestion import Room, ingest, say_oddities
from bigexpr.inputs.joining import join_matrices, stacked
from bigexpr.inputs.meeting import measured_by_all, meet
from bigexpr.inputs.origins import Table, Tables, listed, read_tables, short_names
from bigexpr.inputs.selection import Conditions, chosen_samples, columns_in
from bigexpr.inputs.settling import settle
from bigexpr.inputs.sheet_fitting import fitted
from bigexpr.inputs.sheets import join_sheet, join_sheets
from bigexpr.inputs.trait_genes import without_traits
from bigexpr.inputs.transcripts import sum_transcripts
from bigexpr.inputs.units import common_unit, settle_units
from bigexpr.locations import Location
from bigexpr.store.dataset import from_dataset
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.reading import is_store, open_part
from bigexpr.store.unit import RANKS, Unit

Genes: TypeAlias = Literal["shared", "all", "stored"] | pd.DataFrame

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
class _Input:
    """A part, the places among the arguments that it came from, and whether it was one matrix."""

    part: Part
    places: frozenset[int]
    whole: bool


def load_matrix(
    data: Any,
    reading: Reading = Reading(),
    unit_in_doubt: Unit | None = None,
    room: Room | None = None,
    genes: Genes = "shared",
) -> Matrix:
    """Read paths, URLs, folders, globs, stores, Datasets, DataFrames or AnnData, and join them.

    Args:
        unit_in_doubt: assumed where the values are consistent with it but do not settle the unit.
        genes: which genes several inputs keep. "shared" is for analyses. "all" keeps every gene
            of inputs of one unit, and "stored" also refuses any others. A model's genes are looked
            for in each input by itself.
    """
    declared = listed(reading.unit)
    for text in declared:
        Unit.parse(text)
    sheets = read_tables(_other_sheets(data, reading.samples), "sample sheet")
    tables = read_tables(reading.genes, "gene table")
    links = read_tables(reading.transcripts, "transcript table")
    onto, mode = (genes, "shared") if isinstance(genes, pd.DataFrame) else (None, genes)
    room = room or Room.default()
    inputs = _read(_spelled_out(data, reading), reading, sheets, room)
    parts, paths = [own.part for own in inputs], [own.part.name for own in inputs]
    with _briefly(len(parts)):
        declared = _declared(declared, inputs)
        units = settle_units(parts, declared, unit_in_doubt, may_differ=mode != "stored")
        matrices = _annotated(parts, units, links, tables, reading.spare_genes)
    names, samples = short_names(paths), matrices[0].samples
    if len(parts) > 1:
        matrices = list(map(_with_source, matrices, names))
        samples = stacked([matrix.samples for matrix in matrices])
    owners = np.repeat(np.arange(len(parts)), [matrix.n_samples for matrix in matrices])
    if sheets:
        with _briefly(len(sheets)):
            sheets = [fitted(sheet, samples.index, matrices[0].genes.index) for sheet in sheets]
            samples = join_sheets(samples, owners, paths, sheets)
    if not room.direct:  # What went straight into a store is sorted out when the store is used.
        described = [samples[owners == at] for at in range(len(parts))]
        matrices = [
            without_traits(*pair, reading.named) for pair in zip(matrices, described, strict=True)
        ]
        samples = stacked([m.samples for m in matrices]) if len(parts) > 1 else matrices[0].samples
    # Samples are chosen first, so that an input that is left out costs the others no genes.
    chosen = chosen_samples(samples, reading.where, reading.keep)
    used = np.unique(owners[chosen]).tolist()
    unit = common_unit([parts[at] for at in used], [units[at] for at in used])
    matrices = [_taken(matrices[at], chosen[owners == at]) for at in used]
    if len(used) > 1:
        matrix = _joined(matrices, [names[at] for at in used], unit, mode, onto)
    else:
        shared = mode == "shared" and onto is None
        matrix = measured_by_all(matrices[0]) if shared else matrices[0]
    several = sum(inputs[at].whole for at in used) > 1
    origins = np.array(names, dtype=object)[owners[chosen]] if several else None
    matrix = replace(matrix, samples=samples[chosen], inputs=origins)
    if len(parts) > 1 or parts[0].findings is not None:
        say_oddities(matrix, sum(part.findings.n_missing for part in parts if part.findings))
    return matrix


def load_gene_ids(data: Any, reading: Reading) -> pd.DataFrame:
    """The genes that all of `data` has, as `Matrix.genes`; a file may also just list them."""
    with journal.muted():
        try:
            layout = Reading(transpose=reading.transpose)
            parts = [
                own.part for own in _read(_spelled_out(data, layout), layout, [], Room.default())
            ]
            lists, paths = [part.genes for part in parts], [part.name for part in parts]
        except NoValuesError:
            lists, paths = [id_frame(read_names(data))], [""]
        tables = read_tables(reading.genes, "gene table")
        genes, *others = join_gene_tables(lists, paths, tables, spare=True)
        for other in others:
            genes = genes[Links(genes, other).rows >= 0]
    return genes


def _other_sheets(data: Any, sheets: Tables) -> list[Any]:
    """Data that hold their own sheet columns need not be read again as a sheet."""

    def place(item: Any) -> object:
        return locations.absolute(item) if isinstance(item, str | os.PathLike) else id(item)

    # R's workspace may hold the matrix and the sheet as two objects.
    given = {
        at for at in map(place, listed(data)) if not str(at).lower().endswith((".rdata", ".rda"))
    }
    return [sheet for sheet in listed(sheets) if place(sheet) not in given]


def _briefly(n_inputs: int) -> AbstractContextManager[None]:
    return journal.condensed() if n_inputs > _MOST_TOLD_SINGLY else nullcontext()


def _declared(units: list[str], inputs: Sequence[_Input]) -> list[Any]:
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


def _annotated(
    parts: Sequence[Part],
    units: Sequence[Unit | None],
    links: Sequence[Table],
    tables: Sequence[Table],
    spare: bool,
) -> list[Matrix]:
    matrices = [
        part.with_unit(unit or Unit("normalized")) for part, unit in zip(parts, units, strict=True)
    ]
    for table in links:
        # A store that is being grown holds genes already.
        matrices = [
            matrix
            if len(parts) > 1 and part.findings is None
            else sum_transcripts(matrix, table.cells, table.name)
            for part, matrix in zip(parts, matrices, strict=True)
        ]
    if not tables:
        return matrices
    lists = join_gene_tables(
        [m.genes for m in matrices], [part.name for part in parts], tables, spare
    )
    return [replace(matrix, genes=own) for matrix, own in zip(matrices, lists, strict=True)]


def _with_source(matrix: Matrix, name: str) -> Matrix:
    samples = matrix.samples
    return matrix if "source" in samples else replace(matrix, samples=samples.assign(source=name))


def _taken(matrix: Matrix, chosen: np.ndarray) -> Matrix:
    return matrix if chosen.all() else matrix.take_samples(np.flatnonzero(chosen))


def _joined(
    matrices: Sequence[Matrix], names: list[str], unit: Unit, mode: str, onto: pd.DataFrame | None
) -> Matrix:
    with _briefly(len(matrices)):
        if mode != "shared" and all(matrix.unit == unit for matrix in matrices):
            joined = join_matrices(matrices, names)
        else:
            joined = meet(matrices, names, unit, onto)
    holders: dict[Unit, list[str]] = {}
    for matrix, name in zip(matrices, names, strict=True):
        holders.setdefault(matrix.unit, []).append(name)
    held = "; ".join(f"{unit} in {examples(own)}" for unit, own in holders.items())
    scale = "ranks within each sample" if joined.unit == RANKS else joined.unit
    journal.note(
        f"Joined {counted(len(names), 'input')} ({held}): {counted(joined.n_genes, 'gene')} by "
        f"{counted(joined.n_samples, 'sample')}, as {scale}."
    )
    return joined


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


def _read(
    given: list[tuple[int, Any]], reading: Reading, sheets: Sequence[Table], room: Room
) -> list[_Input]:
    """A part for each input, but one for all files of one sample, where the first of them was."""
    places, inputs = zip(*given, strict=True)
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
    with _briefly(len(placed) - len(singles)):
        for place, item in placed:
            if not isinstance(item, sample_files.SampleFile):
                part = item if isinstance(item, Part) else _parse(item, reading, sheet, room)
                parts.append(_Input(part, frozenset([place]), len(part.samples) > 1))
    if singles:
        part = sample_files.join_sample_files([item for _, item in singles])
        first = next(at for at, item in enumerate(opened) if item is singles[0][1])
        parts.insert(first, _Input(part, frozenset(place for place, _ in singles), whole=False))
    return parts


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


def _parse(opened: Grid | Archs4, reading: Reading, sheet: Table | None, room: Room) -> Part:
    if isinstance(opened, Archs4):
        narrowed = reading.where is not None or reading.keep is not None
        return compendium_part(opened.location, reading.named, narrowed)
    cells = sheet.cells if sheet else None
    grid, by_rows = settle(opened, reading.transpose, reading.column, cells, reading.named)
    if sheet and room.direct and not by_rows and grid.n_rows * len(grid.columns) > _SLOW_VALUES:
        with journal.muted():  # A wrong sheet should fail now, not after all the parsing.
            join_sheet(
                grid.columns, fitted(sheet, grid.columns.index, pd.Index([])).cells, sheet.name
            )
    return ingest(grid, by_rows, room)
