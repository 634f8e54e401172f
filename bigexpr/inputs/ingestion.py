"""From an opened input to values with ids: in memory where they are few, else as chunks."""

import re
import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import cluster, journal, locations
from bigexpr.errors import InputError, counted
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import Findings, Grid, id_frame
from bigexpr.formats.roles import gene_field, heads_ids, heads_samples
from bigexpr.inputs.gene_ids import entrez_id
from bigexpr.store.banding import checked_pieces, write_grid
from bigexpr.store.chunks import remove_folder
from bigexpr.store.matrix import Matrix
from bigexpr.store.part import Part
from bigexpr.store.unit import Unit

IN_MEMORY_BYTES = 2**30
_SMALL_BYTES = 2**26
_MONTH = "(jan|feb|mar|apr|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[-./ ]{_MONTH}([-./ ]\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{4}}",
    re.IGNORECASE,
)


class _TemporaryFolder:
    """Removed once nothing refers to it, or at exit."""

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="bigexpr-")
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass
class Room:
    """Where parsed values may go.

    Attributes:
        memory: the bytes of values that may yet be held in memory.
        folder: where chunks go; by default, a temporary folder.
        direct: whether the input is the store that is being made in `folder`.
    """

    memory: int
    folder: str | None = None
    direct: bool = False
    scratch: list[str] = field(default_factory=list)

    @classmethod
    def default(cls, folder: str | None = None) -> Room:
        return cls(min(IN_MEMORY_BYTES, cluster.resources().memory // 6), folder)

    def next_folder(self) -> tuple[str, object]:
        """A folder for chunks, and what must be kept alive for it to stay."""
        if self.folder is None:
            temporary = _TemporaryFolder()
            try:
                cluster.require_shared(temporary.path)
            except InputError:
                raise InputError(
                    "The data are too large to hold in memory, and the workers do not see this "
                    "machine's temporary folder. Run convert first, to a place that they see."
                ) from None
            return temporary.path, temporary
        if self.direct:
            return self.folder, None
        self.scratch.append(locations.join(self.folder, f".scratch-{len(self.scratch)}"))
        return self.scratch[-1], None

    def clear(self) -> None:
        for folder in self.scratch:
            remove_folder(folder)


def ingest(grids: Sequence[tuple[Grid, bool]], room: Room) -> list[Part]:
    """Parse all of each grid, given whether its samples are rows, and say how it was read."""

    def read(item: tuple[Grid, bool]) -> tuple[np.ndarray, Findings] | None:
        grid, samples_are_rows = item
        most = np.inf if grid.in_memory else 0 if room.direct else room.memory
        fits = grid.n_rows * len(grid.columns) * 4 <= most
        return read_into_memory(grid, samples_are_rows, most) if fits else None

    # A small file is too short to share between threads, so several are parsed at once.
    sizes = [8 * grid.n_rows * len(grid.columns) for grid, _ in grids]
    together = len(grids) > 2 and max(sizes) <= _SMALL_BYTES and sum(sizes) <= room.memory
    results = list(cluster.map_threads(read, grids)) if together else map(read, grids)
    parts = []
    for (grid, samples_are_rows), held in zip(grids, results, strict=True):
        values: Any
        if held is not None:
            values, findings = held
            room.memory -= values.nbytes
        else:
            folder, owner = room.next_folder()
            values, findings = write_grid(grid, samples_are_rows, folder)
            values.owner = owner
        parts.append(_part(grid, samples_are_rows, values, findings))
    return parts


def _part(grid: Grid, samples_are_rows: bool, values: Any, findings: Findings) -> Part:
    grid.check_points(findings)
    rows = grid.all_rows(findings)
    genes, samples = (grid.columns, rows) if samples_are_rows else (rows, grid.columns)
    way = ", samples as rows" * (samples_are_rows != grid.flipped)
    journal.note(
        f"Read {grid.name} ({grid.how}{way}): {counted(len(genes), 'gene')} by "
        f"{counted(len(samples), 'sample')}."
    )
    if grid.ids_are_a_trait:
        heading = (grid.columns if grid.flipped else grid.rows).index.name
        samples = samples.assign(**{str(heading): samples.index})
        if not heads_ids(str(heading)) and not heads_samples(str(heading)):
            samples.index = pd.Index([f"row-{at + 1}" for at in range(len(samples))])
            journal.note(f"{grid.name} has no column of sample names, so they are named by row.")
    if grid.doubt:
        journal.warn(grid.doubt)
    journal.changed("column", dict.fromkeys(grid.annotation), "taken for annotation, not values")
    say_left_out(findings)
    samples = id_frame(samples.index, {name: samples[name].tolist() for name in samples})
    unit = None
    with suppress(InputError):  # Another program's note of the unit may be in other words.
        unit = Unit.parse(grid.unit or "")
    return Part(grid.name, values, tidy_genes(genes), _named(samples, "sample"), unit, findings)


def read_into_memory(
    grid: Grid, samples_are_rows: bool, most_bytes: float, narrow: bool = True
) -> tuple[np.ndarray, Findings] | None:
    """(gene, sample) values, each sample's contiguous; None if they turn out to be too many."""
    held: deque[np.ndarray] = deque()
    found, n_bytes = [], 0
    with closing(checked_pieces(grid, samples_are_rows)) as pieces:
        for piece in pieces:
            if narrow and not piece.findings.narrow:
                if held:
                    break
                narrow = False
            # A copy, since a piece is a corner of a far larger buffer.
            held.append(piece.values.astype(np.float32 if narrow else np.float64))
            found.append(piece.findings)
            if (n_bytes := n_bytes + held[-1].nbytes) > most_bytes * 1.25:
                return None
        else:
            return _assembled(held, samples_are_rows), Findings.total(found)
    held.clear()
    return read_into_memory(grid, samples_are_rows, most_bytes, narrow=False)


def _assembled(pieces: deque[np.ndarray], samples_are_rows: bool) -> np.ndarray:
    starts = np.cumsum([0, *map(len, pieces)])
    shape = starts[-1], pieces[0].shape[1]
    rows = np.empty(shape, pieces[0].dtype, order="C" if samples_are_rows else "F")

    def place(item: tuple[int, np.ndarray]) -> None:
        start, piece = item
        rows[start : start + len(piece)] = piece

    emptied = ((start, pieces.popleft()) for start in starts[:-1])
    list(cluster.map_threads(place, emptied) if len(pieces) > 2 else map(place, emptied))
    return rows.T if samples_are_rows else rows


def say_left_out(findings: Findings) -> None:
    summed = dict.fromkeys(map(decode, findings.summed))
    journal.changed("gene", summed, "summed over several rows of a file")
    names = dict.fromkeys(map(decode, findings.left_out))
    journal.changed("summary row", names, "left out of genes and library sizes")


def tidy_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """Of a file's annotation, what bigexpr uses: `symbol` and `entrez_id`."""
    columns = {}
    for heading in reversed(list(genes)):
        if (name := gene_field(heading)) is not None:
            cells = genes[heading].tolist()
            columns[name] = list(map(entrez_id, cells)) if name == "entrez_id" else cells
    tidy = id_frame(genes.index, dict(sorted(columns.items(), reverse=True)))
    return _named(tidy, "gene")


def _named(frame: pd.DataFrame, kind: str) -> pd.DataFrame:
    ids = frame.index.tolist()
    if all(ids):
        return frame.rename_axis(None)
    nameless = [at for at, name in enumerate(ids) if not name]
    for at in nameless:
        known = frame.iloc[at] if kind == "gene" else ()
        ids[at] = next(filter(None, known), f"unnamed-{kind}-{at + 1}")
    journal.changed(
        kind, [ids[at] for at in nameless], "without an id, named by annotation or position"
    )
    return frame.set_axis(pd.Index(ids, dtype=object))


def say_oddities(matrix: Matrix, n_missing: int) -> None:
    """Report what was kept as it is, but may surprise."""
    for kind, ids in (("gene id", matrix.genes.index), ("sample name", matrix.samples.index)):
        if not ids.is_unique:
            journal.changed(kind, ids[ids.duplicated()].unique(), "repeated, and kept each time")
    dates = [
        gene for gene in matrix.genes.index.tolist() if len(gene) <= 11 and _DATE.fullmatch(gene)
    ]
    journal.changed("gene id", dates, "turned into dates by a spreadsheet, and kept so")
    if n_missing:
        journal.note(f"{counted(n_missing, 'missing value')}, kept as missing.")
