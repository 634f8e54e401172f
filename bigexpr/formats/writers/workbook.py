"""An Excel workbook with one tab, genes as rows. Ids are always text, never formulas or dates.

XlsxWriter makes the empty workbook. The rows are printed into it in bulk, because
writing cell by cell takes ten times as long.
"""

import io
import re
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name, xl_range

from bigexpr.errors import InputError
from bigexpr.formats.writers.delimited import value_lines
from bigexpr.formats.writers.source import Source

_MOST_ROWS, _MOST_COLUMNS = 1_048_576, 16_384
_TAB = "xl/worksheets/sheet1.xml"
_LONGEST_CELL_BYTES = 60
# What XML cannot hold is written as _xHHHH_, and so is the underscore of text that looks like that.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write(source: Source, path: Path, name: str) -> None:
    n_rows, n_columns = len(source.genes) + 1, len(source.header)
    if n_rows > _MOST_ROWS or n_columns > _MOST_COLUMNS:
        raise InputError(
            f"{name} would have {n_rows:,} rows and {n_columns:,} columns, and Excel holds "
            f"{_MOST_ROWS:,} and {_MOST_COLUMNS:,}. Choose fewer samples, or another format."
        )
    with (
        zipfile.ZipFile(_empty_workbook(len(source.labels))) as empty,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for part in empty.namelist():
            if part != _TAB:
                book.writestr(part, empty.read(part))
        extent = xl_range(0, 0, n_rows - 1, n_columns - 1).encode()
        before, after = empty.read(_TAB).split(b"<sheetData/>")
        huge = n_rows * n_columns * _LONGEST_CELL_BYTES > zipfile.ZIP64_LIMIT
        with book.open(_TAB, "w", force_zip64=huge) as tab:
            tab.write(before.replace(b'<dimension ref="A1"', b'<dimension ref="%b"' % extent))
            tab.write(b'<sheetData><row r="1">%b</row>' % _text_cells(source.header, 1))
            tab.writelines(source.formatted(_RowPrinter(source, name)))
            tab.write(b"</sheetData>" + after)


def _empty_workbook(n_labels: int) -> io.BytesIO:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        tab = book.add_worksheet("expression")
        tab.freeze_panes(1, n_labels)
        tab.set_column(0, n_labels - 1, width=22)
    return content


def _text_cells(texts: list[str], row: int) -> bytes:
    cell = '<c r="{}{}" t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>'
    safe = (_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text) for text in texts)
    cells = (cell.format(xl_col_to_name(at), row, escape(text)) for at, text in enumerate(safe))
    return "".join(cells).encode()


class _RowPrinter:
    def __init__(self, source: Source, name: str) -> None:
        self._labels, self._name = list(source.labels.values()), name
        columns = map(xl_col_to_name, range(len(source.labels), len(source.header)))
        self._numbers = "".join(f'<c r="{column}#"><v>%b</v></c>' for column in columns).encode()

    def __call__(self, start: int, values: np.ndarray) -> bytes:
        if np.isinf(values).any():
            raise InputError(f"{self._name} cannot hold infinite values. Choose another format.")
        rows = []
        lines = bytes(value_lines([""] * len(values), values, "\t")).splitlines()
        for gene, line in enumerate(lines, start):
            row = gene + 2
            numbers = self._numbers.replace(b"#", b"%d" % row) % tuple(line[1:].split(b"\t"))
            if b"NA" in line:
                numbers = numbers.replace(b"<v>NA</v>", b"")
            labels = _text_cells([column[gene] for column in self._labels], row)
            rows.append(b'<row r="%d">%b%b</row>' % (row, labels, numbers))
        return b"".join(rows)
