"""Many files of one sample each, as one input."""

import hashlib
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from bigexpr import cluster, journal, locations
from bigexpr.errors import InputError, counted
from bigexpr.formats import limits
from bigexpr.formats.grid import Findings, Grid, id_frame, whole_of
from bigexpr.formats.opening import Archs4, open_grid
from bigexpr.formats.quantifiers import sample_name
from bigexpr.inputs.ingestion import Room, say_left_out, tidy_genes
from bigexpr.inputs.joining import join_ids
from bigexpr.inputs.unit_inference import HIGHEST_LOG
from bigexpr.inputs.unit_mixtures import sketch
from bigexpr.inputs.units import one_unit
from bigexpr.store.banding import checked_pieces
from bigexpr.store.matrix import values_of, with_progress
from bigexpr.store.part import Part
from bigexpr.store.sources import InMemory, Joined, Mapped, Source
from bigexpr.store.unit import Unit


@dataclass(frozen=True)
class SampleFile:
    """`genes` is a digest of the ids, which most files share; `values` is None if not kept."""

    location: str
    grid: Grid
    findings: Findings
    genes: bytes
    values: np.ndarray | None
    sketch: np.ndarray


def survey(
    files: Sequence[str], column: str | None, room: Room
) -> Generator[SampleFile | Grid | Archs4]:
    """Each file of one sample, parsed; any other, only opened."""
    first = _survey((files[0], True), column, b"")
    yield first
    known, n_genes = (
        (first.genes, first.findings.n_rows) if isinstance(first, SampleFile) else (b"", 0)
    )
    keep = 8 * n_genes * len(files) <= room.memory
    run = cluster.map_threads if keep else cluster.map_tasks
    if not keep:
        cluster.require_shared(files[-1])
        files = list(map(locations.absolute, files))
    surveys = run(_survey, ((file, keep) for file in files[1:]), column, known)
    seen = {known}
    for result in with_progress(surveys, len(files) - 1, "Reading"):
        if isinstance(result, SampleFile):
            if result.genes in seen:
                result = replace(result, findings=replace(result.findings, labels=b""))
            seen.add(result.genes)
        yield result


def _survey(item: tuple[str, bool], column: str | None, known: bytes) -> SampleFile | Grid | Archs4:
    location, keep = item
    grid = open_grid(location, column)
    if isinstance(grid, Archs4) or not grid.one_sample:
        return grid
    values, findings = _parse(grid)
    grid.check_points(findings)
    genes = hashlib.sha256(findings.labels).digest()
    findings = replace(findings, labels=b"") if genes == known else findings
    return SampleFile(location, grid, findings, genes, values if keep else None, sketch(values.T))


def _parse(grid: Grid) -> tuple[np.ndarray, Findings]:
    return whole_of(checked_pieces(grid, samples_are_rows=False))


class _ParsedAgain(Source):
    def __init__(self, file: SampleFile) -> None:
        super().__init__(file.findings.n_rows, 1, np.float64)
        self._grid, self.gene_chunk = file.grid, file.findings.n_rows

    def fill(self, out: np.ndarray, samples: np.ndarray, genes: np.ndarray | None) -> None:
        values = _parse(self._grid)[0][:, 0]
        if len(values) != self.shape[0]:
            raise InputError(f"{self._grid.name} changed while it was read. Run again.")
        out[:] = values if genes is None else values[genes]


def join_sample_files(files: Sequence[SampleFile]) -> Part:
    lists = {}
    for file in files:
        if file.genes not in lists:
            lists[file.genes] = tidy_genes(file.grid.all_rows(file.findings))
    parts: list[Source] = [
        _ParsedAgain(f) if f.values is None else InMemory(f.values) for f in files
    ]
    # Where the files list their genes differently, nothing says which rows of an id go together.
    if len(lists) > 1 and not all(own.index.is_unique for own in lists.values()):
        parts = _merge_repeats(files, lists, parts)
    genes, rows = join_ids([lists[file.genes] for file in files], [f.grid.name for f in files])
    name = files[0].grid.name + f" and {counted(len(files) - 1, 'more file')}" * (len(files) > 1)
    limits.check_shape(name, len(genes), len(files))
    findings = Findings.total([replace(file.findings, labels=b"") for file in files])
    joined = Joined(
        parts,
        rows,
        len(genes),
        np.result_type(findings.dtype, *(p.dtype for p in parts if isinstance(p, Mapped))),
    )
    ways = Counter(file.grid.how for file in files)
    for how, number in ways.items():
        journal.note(f"Read {counted(number, 'file')} of one sample ({how}).")
    if len(ways) > 1 and all(how.startswith("STAR") for how in ways):
        journal.warn("The files differ in strand. Pass --column to read the same one from all.")
    say_left_out(findings)
    values = values_of(joined, in_memory=all(file.values is not None for file in files))
    sketches = np.concatenate([file.sketch for file in files])
    samples = id_frame(_names(files))
    return Part(name, values, genes, samples, _unit(files), findings, sketches=sketches)


def _merge_repeats(
    files: Sequence[SampleFile], lists: dict[bytes, pd.DataFrame], parts: list[Source]
) -> list[Source]:
    """Each file with one row for each id. `lists` is changed to match."""
    # Logarithms cannot be added up, and no other values stay so low.
    add = any(file.grid.unit or file.findings.highest > HIGHEST_LOG for file in files)
    repeated = [gene for own in lists.values() for gene in own.index[own.index.duplicated()]]
    what = "summed" if add else "averaged"
    journal.changed("gene", dict.fromkeys(repeated), f"{what} over several rows of a file")
    groups = {key: pd.factorize(own.index)[0] for key, own in lists.items()}
    lists.update({key: own[~own.index.duplicated()] for key, own in lists.items()})
    return [
        Mapped(part, _merged, (groups[f.genes], add), None, None, len(lists[f.genes]), np.float64)
        for f, part in zip(files, parts, strict=True)
    ]


def _merged(block: np.ndarray, groups: np.ndarray, add: bool) -> np.ndarray:
    sums = np.array([np.bincount(groups, sample) for sample in block])
    return sums if add else sums / np.bincount(groups)


def _names(files: Sequence[SampleFile]) -> list[str]:
    """What the files call their samples, or failing that the first thing to tell them apart."""
    paths = [PurePosixPath(locations.shown(locations.absolute(file.location))) for file in files]
    own = [file.grid.columns.index[0] for file in files]
    choices = [own, [sample_name(file.location) for file in files]]
    choices += [[path.parts[max(-up, -len(path.parts))] for path in paths] for up in (2, 3, 4)]
    return max(choices, key=lambda names: len(set(names)))


def _unit(files: Sequence[SampleFile]) -> Unit | None:
    holders = {Unit(file.grid.unit): file.grid.name for file in files if file.grid.unit}
    unit = one_unit(holders) if holders else None
    return unit if all(file.grid.unit for file in files) else None
