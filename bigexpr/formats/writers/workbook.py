"""An Excel workbook with one tab, genes as rows. Ids are always text, never formulas or dates."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from bigexpr.errors import InputError
from bigexpr.formats.writers.delimited import value_lines
from bigexpr.formats.writers.source import Source

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384


def write(source: Source, path: Path, name: str) -> None:
    n_rows, n_columns = len(source.genes) + 1, len(source.header)
    if n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise InputError(
            f"{name} would have {n_rows:,} rows and {n_columns:,} columns, and Excel holds "
            f"{_MOST_ROWS:,} and {_MOST_COLUMNS:,}. Choose fewer samples, or another format."
        )

    def printed(start: int, values: np.ndarray) -> memoryview:
        """By way of their shortest text, so that a single-precision 0.1 is 0.1 in Excel too."""
        if np.isinf(values).any():
            raise InputError(f"{name} cannot hold infinite values. Choose another format.")
        return value_lines([""] * len(values), values, "\t")

    lines = (line for text in source.formatted(printed) for line in bytes(text).splitlines())
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    packed = io.BytesIO()  # XlsxWriter would leave a file open if the disk filled.
    try:
        with xlsxwriter.Workbook(packed, options) as book:
            _fill(book.add_worksheet("expression"), source, lines)
    except FileCreateError as error:
        raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def _fill(tab: Any, source: Source, lines: Iterable[bytes]) -> None:
    n_labels = len(source.labels)
    tab.freeze_panes(1, n_labels)
    tab.set_column(0, n_labels - 1, width=22)
    _write_texts(tab, 0, source.header)
    for row, (line, *labels) in enumerate(zip(lines, *source.labels.values(), strict=True), 1):
        _write_texts(tab, row, labels)
        for column, cell in enumerate(line.split(b"\t")[1:], n_labels):
            if cell != b"NA":
                tab.write_number(row, column, float(cell))


def _write_texts(tab: Any, row: int, texts: list[str]) -> None:
    for column, text in enumerate(texts):
        if text.startswith("<r>"):  # XlsxWriter would take it for its own markup.
            tab.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            tab.write_string(row, column, text)
