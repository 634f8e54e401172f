"""A matrix in delimited text, streamed in blocks of whole lines."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import cluster, journal, locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.buffers import Buffers
from bigexpr.formats.cells import COMMENT_MARKS
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import Findings, Grid, Piece, id_frame
from bigexpr.formats.layout import Layout
from bigexpr.formats.line_kernels import EMPTY, LABEL, SKIPPED
from bigexpr.formats.line_parser import BadLineError, LineParser
from bigexpr.formats.read_ahead import read_ahead
from bigexpr.formats.streams import open_content

BLOCK_BYTES = 2**22
_HEAD_LINES, _HEAD_BYTES, _LONG_LINES, _PREAMBLE_LINES = 100, 2**16, 5, 100_000


@dataclass(frozen=True)
class Head:
    """A file's first lines, where each (and the next) starts, and `Content`'s facts."""

    location: str
    lines: list[str]
    starts: list[int]
    size: int
    packing: tuple[str, ...]
    held: bytes | None

    @property
    def name(self) -> str:
        return locations.shown(self.location)


def read_head(location: str) -> Head:
    name = locations.shown(location)
    with open_content(location) as content:
        mark = content.stream.tell()
        lines: list[bytes] = []
        n_lines = n_bytes = n_long = total = 0
        while n_lines < _HEAD_LINES and n_long < _LONG_LINES and len(lines) < _PREAMBLE_LINES:
            if total > 2 * limits.LINE_BYTES or not (line := _rest_of_line(content.stream, name)):
                break
            lines.append(line)
            total += len(line)
            if line.strip(b' \t\r\n,;"') and not line[:2].decode("latin-1").startswith(
                COMMENT_MARKS
            ):
                n_lines, n_bytes = n_lines + 1, n_bytes + len(line)
                n_long += n_bytes > _HEAD_BYTES
                _check_width(line, name)
    if not lines:
        raise InputError(f"{name} is empty.")
    starts = list(accumulate(map(len, lines), initial=mark))
    text = decode(b"".join(lines)).split("\n")[: len(lines)]
    return Head(location, text, starts, content.size, content.packing, content.held)


def _check_width(line: bytes, name: str) -> None:
    if len(line) > limits.GENES and max(map(line.count, b"\t,;| ")) > limits.GENES + 100:
        raise InputError(f"{name} has more than {limits.GENES:,} columns, the most bigexpr reads.")


def _rest_of_line(stream: Any, name: str) -> bytes:
    line = stream.readline(limits.LINE_BYTES)
    if len(line) == limits.LINE_BYTES:
        raise InputError(f"{name} has a line of more than 256 MB, the most that bigexpr reads.")
    return line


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
        numbered = ["row numbers skipped"] * bool((slots[: roles.ids] == SKIPPED).any())
        facts = {
            "how": ", ".join([str(layout.dialect)] * (not head.held) + [*head.packing, *numbered]),
            "columns": id_frame([headings[at] for at in roles.values]),
            "labels": [headings[at] for at in labels],
            "annotation": [headings[at] or f"column {at + 1}" for at in roles.annotation],
        }
        return cls(
            name=head.name,
            rows=rows.rename_axis(headings[roles.ids]),
            n_rows=max(int((head.size - start) / line_bytes), len(first_rows), 1),
            location=locations.absolute(head.location),
            parser=LineParser(layout.dialect, slots, headings, labels.index(roles.ids)),
            body=Span(start, head.size),
            first_line=layout.first_line,
            is_plain=not head.packing,
            held=head.held,
            **facts | more,
        )

    def pieces(self) -> Generator[Piece, None, None]:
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
                _rest_of_line(file, self.name)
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
        while n_bytes > 0:
            block = buffers.empty(BLOCK_BYTES + spare, np.uint8)
            if not (filled := stream.readinto(block[: min(BLOCK_BYTES, n_bytes)].data)):
                return
            if block[filled - 1] != ord("\n"):
                rest = _rest_of_line(stream, self.name).removesuffix(b"\n") + b"\n"
                if len(rest) > spare:
                    block = np.concatenate([block[:filled], np.empty(len(rest), np.uint8)])
                block[filled : filled + len(rest)] = np.frombuffer(rest, np.uint8)
                filled += len(rest)
            n_bytes -= filled
            yield block[:filled]

    def all_rows(self, findings: Findings) -> pd.DataFrame:
        n_found = findings.n_rows + len(findings.left_out)
        if self.declared_rows not in (None, n_found):
            raise InputError(
                f"{self.name} declares {self.declared_rows:,} rows and has {n_found:,}. It may be "
                "cut short: copy it again, or correct the declared number."
            )
        cells = decode(findings.labels).split("\n")[:-1]
        if not findings.labels.isascii():
            cells = [cell.strip() for cell in cells]
        columns = [cells[at :: len(self.labels)] for at in range(len(self.labels))]
        ids = columns.pop(self.parser.id_label)
        headings = [h for at, h in enumerate(self.labels) if at != self.parser.id_label]
        return id_frame(ids, dict(zip(headings, columns, strict=True)))
