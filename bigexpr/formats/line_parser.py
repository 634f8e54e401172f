"""A block of text lines to values and labels: the kernel, and the routine for what it declines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from bigexpr.errors import counted
from bigexpr.formats import cells
from bigexpr.formats.buffers import Buffers
from bigexpr.formats.cells import Dialect
from bigexpr.formats.encoding import decode
from bigexpr.formats.grid import Findings, Piece
from bigexpr.formats.line_kernels import EMPTY, LABEL, SKIPPED, fits_float32, parse_lines

_SUMMARY_ROW = re.compile(
    rb"\n(__\w+|N_(?:unmapped|multimapping|noFeature|ambiguous)|no_feature|ambiguous"
    rb"|too_low_aQual|not_aligned|alignment_not_unique|(?:Grand )?Totals?|total|TOTAL|Sum)(?=\n)"
)
_DATE = re.compile(r"\d{1,4}[-/]\w{1,3}([-/]\d{1,4})?( ?[\d:.]+)?|\d\d:\d\d:\d\d")
_LINE_FEED = re.compile(rb"\n")


class BadLineError(Exception):
    """Its arguments are the line, counted from 0 within the block, and what is wrong there."""


@dataclass(frozen=True)
class LineParser:
    """`slots` says what becomes of each column, and `id_label` which LABEL column has the ids."""

    dialect: Dialect
    slots: np.ndarray
    headings: Sequence[str]
    id_label: int

    @cached_property
    def _runs(self) -> np.ndarray:
        columns = np.arange(len(self.slots))
        breaks = np.append(columns[self.slots < 0], len(columns))
        return breaks[np.searchsorted(breaks, columns, "right")] - columns - 1

    def parse(self, text: np.ndarray, buffers: Buffers) -> tuple[Piece, int]:
        """Whole lines, the last with its line feed, as a piece; and how many they were."""
        # A row takes at least a byte for each column. Pages that are never touched cost nothing.
        most_rows, width = len(text) // len(self.slots) + 1, int(self.slots.max()) + 1
        values = buffers.empty(most_rows * width, np.float64).reshape(most_rows, width)
        scratch = np.empty(len(text) + 1, np.uint8)
        marks = ord(self.dialect.delimiter), ord(self.dialect.decimal)
        labels: list[bytes] = []
        at, n_rows, n_lines, narrow = 0, 0, 0, True
        while at < len(text):
            at, taken, n_bytes, fits = parse_lines(
                text, at, self.slots, self._runs, marks, values[n_rows:], scratch
            )
            labels.append(scratch[:n_bytes].tobytes())
            n_rows, n_lines, narrow = n_rows + taken, n_lines + taken, narrow and fits
            if line_feed := _LINE_FEED.search(text.data, at):
                # Latin-1 maps bytes to characters one to one; labels are decoded later, together.
                line = text[at : line_feed.start()].tobytes().decode("latin-1")
                if (row := self._any_line(line, values[n_rows], n_lines)) is not None:
                    labels.append(row.encode("latin-1"))
                    narrow = narrow and fits_float32(values[n_rows])
                    n_rows += 1
                at, n_lines = line_feed.end(), n_lines + 1
        piece = self._piece(values[:n_rows], b"".join(labels), narrow)
        if self.dialect.points_in_doubt:
            piece = Piece(piece.values, replace(piece.findings, points=_points(piece, text)))
        return piece, n_lines

    def _piece(self, values: np.ndarray, labels: bytes, narrow: bool) -> Piece:
        n_labels = int(np.count_nonzero(self.slots == LABEL))
        labels, summaries, names = _without_summaries(labels, n_labels, self.id_label)
        if summaries:
            values = np.delete(values, summaries, axis=0)
            narrow = narrow or fits_float32(values.ravel())
        return Piece(values, Findings.of(values, narrow, labels, names))

    def _any_line(self, line: str, values: np.ndarray, number: int) -> str | None:
        """Fill `values` and return the labels; None for a blank line or a comment."""
        row = cells.split(line, self.dialect.delimiter)
        if not line.startswith(cells.COMMENT_MARKS):
            return self._row(line, row, values, number) if any(row) else None
        # A row of numbers is data even so: spreadsheets leave ids such as #N/A.
        try:
            labels = self._row(line, row, values, number)
        except BadLineError:
            return None
        return None if np.isnan(values).all() else labels

    def _row(self, line: str, row: list[str], values: np.ndarray, number: int) -> str:
        width = len(self.slots)
        if len(row) < width or any(row[width:]):
            unclosed = " A quote opens here and does not close." * (line.count('"') % 2)
            raise BadLineError(
                number,
                f": {counted(len(row), 'cell')} where the other rows have {width:,}, in the row "
                f"that starts {row[0][:40]!r}.{unclosed} Mend it; the file may be cut short.",
            )
        labels = []
        for column, (cell, slot) in enumerate(zip(row, self.slots.tolist(), strict=False)):
            if slot == LABEL:
                labels.append(cell + "\n")
                continue
            if not cell.isascii() and slot != SKIPPED:
                cell = decode(cell.encode("latin-1"))
            if slot >= 0 and (value := self.dialect.number(cell)) is not None:
                values[slot] = value
            elif slot >= 0 or (slot == EMPTY and cell):
                raise BadLineError(number, self._bad_cell(column, cell))
        return "".join(labels)

    def _bad_cell(self, column: int, cell: str) -> str:
        heading = f" ({self.headings[column][:80]!r})" if self.headings[column] else ""
        place = f", column {column + 1:,}{heading}: {cell[:40]!r}"
        if self.slots[column] == EMPTY:
            return f"{place} stands in a column without a name. Name the column, or remove it."
        if cells.kinds([cell]) == cells.NUMBER:
            return (
                f"{place} is not a number like those above it, whose decimal mark is "
                f"{self.dialect.decimal!r}. Write them all alike, with nothing between thousands."
            )
        if _DATE.fullmatch(cell):
            return f"{place} is a date. If a spreadsheet made it of a number, clear its format."
        return f"{place} is not a number. Correct it, or write NA for a missing value."


def _points(piece: Piece, text: np.ndarray) -> str | None:
    """A cell whose point may mark thousands, "" if none has a point, None if any is a decimal."""
    if piece.findings.highest >= 1000 or piece.findings.lowest <= -1000:
        return None
    fractions = abs(piece.values[piece.values > np.floor(piece.values)])
    if (fractions < 1).any() or (np.round(fractions, 3) != fractions).any():
        return None
    # Between thousands, 12.500 cannot be written 12.5.
    round_ones = fractions[np.round(fractions, 2) == fractions]
    cells = [f"{value:.3f}" for value in [*fractions[:1], *round_ones[:5]]]
    patterns = (re.escape(cell).encode() + rb"(?!\d)" for cell in cells)
    return [*cells, ""][0] if all(re.search(each, text.data) for each in patterns) else None


# Thousands of files of one sample have the same labels.
@lru_cache(maxsize=2)
def _without_summaries(
    labels: bytes, n_labels: int, id_label: int
) -> tuple[bytes, list[int], list[bytes]]:
    """The other rows' labels, and the summary rows' positions and ids."""
    rows, names, kept = [], [], []
    text, counted_to, cell, kept_to = b"\n" + labels, 0, 0, 1
    for found in _SUMMARY_ROW.finditer(text):
        cell += text.count(b"\n", counted_to, found.start())
        counted_to = start = end = found.start()
        for _ in range(cell % n_labels):
            start = text.rindex(b"\n", 0, start)
        for _ in range(n_labels - cell % n_labels):
            end = text.index(b"\n", end + 1)
        # People write Total in the first column, whichever has the ids.
        if end >= kept_to and text[start + 1 : end].split(b"\n")[id_label] in (found[1], b""):
            rows.append(cell // n_labels)
            names.append(found[1])
            kept.append(text[kept_to : start + 1])
            kept_to = end + 1
    return b"".join([*kept, text[kept_to:]]) if rows else labels, rows, names
