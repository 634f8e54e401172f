"""Rows that arrive in order, gathered into bands one chunk high and written as chunks."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr import cluster, locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.delimited import Span, TextGrid
from bigexpr.formats.grid import Findings, Grid, Piece
from bigexpr.formats.streams import split_part
from bigexpr.store import layout
from bigexpr.store.chunks import Chunks, chunk_shape, remove_folder
from bigexpr.store.matrix import band_bytes, with_progress

SPAN_BYTES = 16 * 2**20
_LEAST_BYTES = 50_000_000
_SPANS_A_TASK = 16
_CHUNKS_A_TASK = 4


@dataclass(frozen=True)
class Target:
    """Where a grid goes, which way round, and the memory that a band may take."""

    folder: str
    samples_are_rows: bool
    band_bytes: int

    def chunks(self, n_rows: int, n_columns: int, dtype: Any) -> Chunks:
        shape = self.shape(n_rows, n_columns)
        row_bytes = n_columns * np.dtype(dtype).itemsize
        most = shape[0] if self.samples_are_rows else self.band_bytes // row_bytes
        return Chunks(self.folder, shape, chunk_shape(*shape, most), dtype)

    def shape(self, n_rows: int, n_columns: int) -> tuple[int, int]:
        """(genes, samples) from (rows, columns), and the other way too."""
        return (n_columns, n_rows) if self.samples_are_rows else (n_rows, n_columns)


def write_grid(grid: Grid, samples_are_rows: bool, folder: str) -> tuple[Chunks, Findings]:
    """Parse a grid into the chunks of a store, in memory that follows the band."""
    target = Target(folder, samples_are_rows, band_bytes())
    if grid.n_rows * len(grid.columns) * 4 > target.band_bytes:
        cluster.require_memory(_LEAST_BYTES, f"Converting {grid.name}", "leave that option out")
    cluster.require_shared(folder)
    cluster.require_shared(split_part(grid.location)[0])
    if cluster.resources().client is None:
        return _stream(grid, target)
    if isinstance(grid, TextGrid) and grid.is_plain and not grid.one_sample:
        return _spread(grid, target)
    # Compressed text can only be read from its start, so one worker reads it all.
    return next(cluster.map_tasks(_stream, [grid], target))


def checked_pieces(grid: Grid, samples_are_rows: bool) -> Generator[Piece]:
    """The grid's pieces, refused as soon as they pass the limits."""
    n_rows = 0
    with closing(grid.pieces()) as pieces:
        for piece in pieces:
            n_rows += len(piece.values)
            _check_shape(grid, n_rows, samples_are_rows)
            yield piece
    _require_rows(grid, n_rows)


def _check_shape(grid: Grid, n_rows: int, samples_are_rows: bool) -> None:
    shape = n_rows, len(grid.columns)
    limits.check_shape(grid.name, *(shape[::-1] if samples_are_rows else shape))


def _require_rows(grid: Grid, n_rows: int) -> None:
    if not n_rows:
        raise InputError(f"{grid.name} has no rows of values.")


class _TooNarrowError(Exception):
    """A value turned up that float32 would round."""


def _stream(grid: Grid, target: Target) -> tuple[Chunks, Findings]:
    try:
        return _stream_as(np.float32, grid, target)
    except _TooNarrowError:
        remove_folder(locations.join(target.folder, layout.VALUES))
        return _stream_as(np.float64, grid, target)


def _stream_as(dtype: Any, grid: Grid, target: Target) -> tuple[Chunks, Findings]:
    found = []

    def rows(pieces: Iterable[Piece]) -> Iterator[np.ndarray]:
        for piece in pieces:
            if dtype is np.float32 and not piece.findings.narrow:
                raise _TooNarrowError
            found.append(piece.findings)
            yield piece.values

    # The number of rows is an estimate, and one too low would make the chunks needlessly small.
    planned = target.chunks(grid.n_rows * 5 // 4, len(grid.columns), dtype)
    with closing(checked_pieces(grid, target.samples_are_rows)) as pieces:
        _write_bands(rows(pieces), 0, planned, target, threaded=True)
    findings = Findings.total(found)
    shape = target.shape(findings.n_rows, len(grid.columns))
    return Chunks(target.folder, shape, planned.chunk, dtype), findings


def _write_bands(
    pieces: Iterable[np.ndarray], row: int, chunks: Chunks, target: Target, threaded: bool
) -> None:
    """Write consecutive rows, of which the first is number `row` and starts a chunk."""
    height, width = target.shape(*chunks.chunk)
    band = np.empty((height, target.shape(*chunks.shape)[1]), chunks.dtype)
    step = width * _CHUNKS_A_TASK

    def write(left: int, rows: np.ndarray, top: int) -> None:
        part = rows[:, left : left + step]
        chunks.write(part.T if target.samples_are_rows else part, *target.shape(top, left))

    for rows in _refilled(band, pieces):
        lefts = range(0, band.shape[1], step)
        if threaded and len(lefts) > 1:
            list(cluster.map_threads(write, lefts, rows, row))
        else:
            for left in lefts:
                write(left, rows, row)
        row += len(rows)


def _refilled(band: np.ndarray, pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """`band` each time that the pieces fill it, and at the end the part that they did."""
    filled = 0
    for piece in pieces:
        while len(piece):
            taken = min(len(piece), len(band) - filled)
            band[filled : filled + taken] = piece[:taken]
            piece, filled = piece[taken:], (filled + taken) % len(band)
            if not filled:
                yield band
    if filled:
        yield band[:filled]


def _spread(grid: TextGrid, target: Target) -> tuple[Chunks, Findings]:
    """On a cluster: find out which rows each span of bytes holds, then write bands at once.

    No two tasks share a chunk, and a task that is run again writes the same bytes.
    """
    spans = grid.spans(SPAN_BYTES)
    surveys = with_progress(cluster.map_tasks(_survey, spans, grid), len(spans), "Surveying")
    found = list(grid.numbered(surveys))
    findings = Findings.total(found)
    _require_rows(grid, findings.n_rows)
    _check_shape(grid, findings.n_rows, target.samples_are_rows)
    chunks = target.chunks(findings.n_rows, len(grid.columns), findings.dtype)
    height = target.shape(*chunks.chunk)[0]
    step = height * max(findings.n_rows * _SPANS_A_TASK // len(spans) // height, 1)
    starts = np.cumsum([0, *(part.n_rows for part in found)])
    tasks = []
    for top in range(0, findings.n_rows, step):
        bottom = min(top + step, findings.n_rows)
        first, last = np.searchsorted(starts, [top, bottom - 1], "right") - 1
        tasks.append((Span(spans[first].start, spans[last].stop), int(starts[first]), top, bottom))
    list(
        with_progress(
            cluster.map_tasks(_write_rows, tasks, grid, chunks, target), len(tasks), "Writing"
        )
    )
    return chunks, findings


def _survey(span: Span, grid: TextGrid) -> tuple[Any, int]:
    return grid.survey(span)


def _write_rows(
    task: tuple[Span, int, int, int], grid: TextGrid, chunks: Chunks, target: Target
) -> None:
    span, first_row, top, bottom = task

    def rows() -> Iterator[np.ndarray]:
        row = first_row
        for piece, _ in grid.parse_span(span):
            yield piece.values[max(top - row, 0) : max(bottom - row, 0)]
            row += len(piece.values)
        if row < bottom:
            raise InputError(f"{grid.name} changed while it was read. Run again.")

    _write_bands(rows(), top, chunks, target, threaded=False)
