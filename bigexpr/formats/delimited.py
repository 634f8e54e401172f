"""A matrix in delimited text, streamed in blocks of whole lines."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import cluster, journal, locations
from bigexpr.errors import InputError
from bigexpr.formats.buffers import Buffers
from bigexpr.formats.cells import split
from bigexpr.formats.encoding import decode
from bigexpr.formats.formulas import restored
from bigexpr.formats.grid import JUDGED_ROWS, Columns, Findings, Grid, Piece, id_frame
from bigexpr.formats.head import Head, rest_of_line
from bigexpr.formats.layout import Layout
from bigexpr.formats.line_kernels import EMPTY, LABEL, SKIPPED
from bigexpr.formats.line_parser import BadLineError, LineParser
from bigexpr.formats.read_ahead import read_ahead
from bigexpr.formats.roles import Roles
from bigexpr.formats.streams import open_content

BLOCK_BYTES = 2**22
_JUDGED_CELLS, _JUDGED_BYTES = 10_000, 2**19


@dataclass(frozen=True)
class Span:
    """The lines whose first byte is at `start` or later, and before `stop`."""

    start: int
    stop: int


@dataclass(kw_only=True)
class TextGrid(Grid):
    parser: LineParser
    body: Span
    first_line: int
    is_plain: bool
    held: bytes | None
    labels: list[str]
    declared_rows: int | None = None
    end_mark: bytes = b""

    @classmethod
    def of(cls, head: Head, layout: Layout, first_rows: list[list[str]], **more: Any) -> Any:
        roles, headings = layout.roles, layout.headings
        slots = np.full(len(headings), EMPTY, np.int32)
        filled = {at for row in first_rows for at, cell in enumerate(row[: len(slots)]) if cell}
        slots[[at for at, heading in enumerate(headings) if heading or at in filled]] = SKIPPED
        labels = sorted([roles.ids, *roles.annotation])
        slots[labels] = LABEL
        slots[roles.values] = range(len(roles.values))
        start = head.starts[layout.first_line]
        line_bytes = (head.starts[-1] - start) / (len(head.lines) - layout.first_line)
        rows = id_frame([row[roles.ids] for row in first_rows])
        numbered = ["row numbers skipped"] * bool(
            SKIPPED in slots[: roles.ids] and not roles.skipped
        )
        traits = {name: [row[at] for at in roles.values] for name, row in layout.traits.items()}
        said = [f"{h} ({m})" for h, m in zip(headings, layout.measures, strict=False)] or headings
        # A workbook's numbers were never written with separators.
        dialect = replace(layout.dialect, points_in_doubt=False) if head.held else layout.dialect
        facts = {
            "how": ", ".join([str(layout.dialect)] * (not head.held) + [*head.packing, *numbered]),
            "columns": id_frame([headings[at] for at in roles.values], traits),
            "labels": [headings[at] for at in labels],
            "annotation": [
                said[at] or f"column {at + 1}" for at in sorted(roles.annotation + roles.skipped)
            ],
        }
        return cls(
            name=head.name,
            rows=rows.rename_axis(headings[roles.ids]),
            n_rows=max(int((head.size - start) / line_bytes), len(first_rows), 1),
            location=locations.absolute(head.location),
            parser=LineParser(dialect, slots, headings, labels.index(roles.ids)),
            body=Span(start, head.size),
            first_line=layout.first_line,
            is_plain=not head.packing,
            held=head.held,
            **facts | more,
        )

    def pieces(self) -> Generator[Piece]:
        with open_content(self.location, self.held) as content:
            content.stream.read(self.body.start - content.stream.tell())
            blocks, parse = self._blocks(content.stream), self._parsing()
            if self.body.stop < 4 * BLOCK_BYTES:
                yield from self.numbered(map(parse, blocks))
                return
            # With many cores inflating is the slowest step, and goes on while a band is written.
            depth = 2 if self.is_plain else min(cluster.resources().memory // 2**27, 46) + 2
            with (
                journal.progress(f"Reading {self.name}", 1.0) as advance,
                read_ahead(blocks, depth) as ready,
            ):
                parsed = cluster.map_threads(parse, ready)
                done = 0.0
                for piece in self.numbered(parsed):
                    before, done = done, content.share_read()
                    advance(done - before)
                    yield piece

    def parse_span(self, span: Span) -> Iterator[tuple[Piece, int]]:
        """Part of a plain file, block by block, with each block's number of lines."""
        with locations.open_input(self.location) as file:
            file.seek(span.start - (span.start > self.body.start))
            if span.start > self.body.start:
                rest_of_line(file, self.name)
            yield from map(self._parsing(), self._blocks(file, span.stop - file.tell()))

    def spans(self, n_bytes: int) -> list[Span]:
        starts = range(self.body.start, self.body.stop, n_bytes)
        return [Span(start, min(start + n_bytes, self.body.stop)) for start in starts]

    def survey(self, span: Span) -> tuple[Findings, int]:
        """What part of a plain file holds, and its number of lines."""
        found, n_lines = [], 0
        try:
            for piece, n_more in self.parse_span(span):
                found.append(piece.findings)
                n_lines += n_more
        except BadLineError as error:
            raise BadLineError(n_lines + error.args[0], error.args[1]) from None
        return Findings.total(found), n_lines

    def numbered(self, parsed: Iterable[tuple[Any, int]]) -> Iterator[Any]:
        """Pass results on, counting their lines so as to say where a bad one is."""
        line = self.first_line
        try:
            for result, n_lines in parsed:
                line += n_lines
                yield result
        except BadLineError as error:
            within, fault = error.args
            raise InputError(f"{self.name}, line {line + within + 1:,}{fault}") from None

    def _parsing(self) -> Callable[[np.ndarray], tuple[Piece, int]]:
        return partial(self.parser.parse, buffers=Buffers())

    def _blocks(self, stream: Any, n_bytes: int = 2**62) -> Iterator[np.ndarray]:
        # Room for the rest of the last line.
        buffers, spare = Buffers(), min(32 * len(self.parser.slots), BLOCK_BYTES) + 1024
        ended = False
        while n_bytes > 0:
            block = buffers.empty(BLOCK_BYTES + spare, np.uint8)
            if not (filled := stream.readinto(block[: min(BLOCK_BYTES, n_bytes)].data)):
                return
            if block[filled - 1] != ord("\n"):
                rest = rest_of_line(stream, self.name).removesuffix(b"\n") + b"\n"
                if len(rest) > spare:
                    block = np.concatenate([block[:filled], np.empty(len(rest), np.uint8)])
                block[filled : filled + len(rest)] = np.frombuffer(rest, np.uint8)
                filled += len(rest)
            n_bytes -= filled
            if self.end_mark and not ended:
                ended = self.end_mark in block[max(filled - 2**20, 0) : filled].tobytes()
                if not ended and not stream.peek(1):
                    raise InputError(
                        f"{self.name} is cut short: it lacks its last line, "
                        f"{self.end_mark.decode()}. Download it again."
                    )
            yield block[:filled]

    def all_rows(self, findings: Findings) -> pd.DataFrame:
        n_found = findings.n_rows + len(findings.left_out)
        if self.declared_rows not in (None, n_found):
            raise InputError(
                f"{self.name} declares {self.declared_rows:,} rows and has {n_found:,}. It may be "
                "cut short: copy it again, or correct the declared number."
            )
        return self.labels_in(findings)

    def labels_in(self, findings: Findings) -> pd.DataFrame:
        cells = decode(findings.labels).split("\n")[:-1]
        if not findings.labels.isascii():
            cells = [cell.strip() for cell in cells]
        cells = list(map(restored, cells)) if b"'" in findings.labels else cells
        columns = [cells[at :: len(self.labels)] for at in range(len(self.labels))]
        ids = columns.pop(self.parser.id_label)
        headings = [h for at, h in enumerate(self.labels) if at != self.parser.id_label]
        return id_frame(ids, dict(zip(headings, columns, strict=True)))


def text_columns(head: Head, layout: Layout, first_rows: list[list[str]]) -> Columns:
    grid = partial(_grid_under, head, layout, first_rows)
    return Columns(
        layout.headings, layout.roles, partial(_numbers, head, layout), grid, layout.measures
    )


def _grid_under(head: Head, layout: Layout, first_rows: list[list[str]], roles: Roles) -> Grid:
    return TextGrid.of(head, replace(layout, roles=roles), first_rows)


def _numbers(head: Head, layout: Layout, positions: list[int]) -> np.ndarray:
    with open_content(head.location, head.held) as content:
        content.stream.read(head.starts[layout.first_line] - content.stream.tell())
        text = content.stream.read(_JUDGED_BYTES).decode("latin-1")
    lines = text.split("\n", JUDGED_ROWS)[:-1]
    lines = max(lines, head.lines[layout.first_line :], key=len)[: _JUDGED_CELLS // len(positions)]
    rows = (split(line, layout.dialect.delimiter) for line in lines)
    cells = [row[at] for row in rows if len(row) >= len(layout.headings) for at in positions]
    numbers = {cell: layout.dialect.number(cell) for cell in set(cells)}
    return np.array([numbers[cell] for cell in cells], float).reshape(-1, len(positions))
