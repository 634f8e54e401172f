"""From whatever the user gave as data to one matrix with its unit, sheet and annotation."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import counted, examples
from bigexpr.formats.grid import id_frame
from bigexpr.formats.roles import NoValuesError
from bigexpr.formats.tables import read_names
from bigexpr.inputs.annotation import join_gene_tables
from bigexpr.inputs.gathering import Reading, briefly, declared_units, read_inputs
from bigexpr.inputs.gene_matching import Links
from bigexpr.inputs.ingestion import Room, say_oddities
from bigexpr.inputs.joining import join_matrices, stacked
from bigexpr.inputs.meeting import measured_by_all, meet
from bigexpr.inputs.origins import Table, Tables, listed, read_tables, short_names
from bigexpr.inputs.selection import chosen_samples
from bigexpr.inputs.sheet_fitting import fitted
from bigexpr.inputs.sheets import join_sheets
from bigexpr.inputs.trait_genes import without_traits
from bigexpr.inputs.transcripts import sum_transcripts
from bigexpr.inputs.units import common_unit, settle_units
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.unit import RANKS, Unit

type Genes = Literal["shared", "all", "stored"] | pd.DataFrame

_NO_OPTIONS = Reading()


def load_matrix(
    data: Any,
    reading: Reading = _NO_OPTIONS,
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
    inputs = read_inputs(data, reading, sheets, room)
    parts, paths = [own.part for own in inputs], [own.part.name for own in inputs]
    with briefly(len(parts)):
        declared = declared_units(declared, inputs)
        units = settle_units(parts, declared, unit_in_doubt, may_differ=mode != "stored")
        matrices = _annotated(parts, units, links, tables, reading.spare_genes)
    names, samples = short_names(paths), matrices[0].samples
    if len(parts) > 1:
        matrices = list(map(_with_source, matrices, names, strict=True))
        samples = stacked([matrix.samples for matrix in matrices])
    owners = np.repeat(np.arange(len(parts)), [matrix.n_samples for matrix in matrices])
    if sheets:
        with briefly(len(sheets)):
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
            parts = [own.part for own in read_inputs(data, layout, [], Room.default())]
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
    with briefly(len(matrices)):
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
