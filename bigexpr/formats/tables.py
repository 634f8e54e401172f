"""Small tables as people save them: sample sheets, gene annotation and lists of names."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from itertools import repeat

import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.cells import find_delimiter
from bigexpr.formats.encoding import decode
from bigexpr.formats.formulas import restored
from bigexpr.formats.other_tables import other_table
from bigexpr.formats.roles import heads_ids
from bigexpr.formats.streams import open_content
from bigexpr.formats.workbook import cell_text
from bigexpr.locations import Location

_PROBED_LINES = 200
_PADDING = " \t\r\n\xa0\u200b\ufeff"

Row = tuple[int, list[str]]


def read_table(source: Location | pd.DataFrame) -> pd.DataFrame:
    """Every cell as trimmed text, "" where it is empty, under distinct column names."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    name = locations.shown(source)
    if (other := other_table(source)) is not None:
        return _from_frame(other)
    rows = _read_rows(source)
    start = _header_position(rows)
    header = rows[start][1]
    body = [row for row in rows[start + 1 :] if not _is_comment(row[1]) and row[1] != header]
    # R's write.table gives its row names no heading.
    short = body and all(len(cells) == len(header) + 1 for _, cells in body)
    if short and any(cells[-1] for _, cells in body):
        header = ["", *header]
    width = len(header)
    for line, cells in body:
        if len(cells) > width and any(cells[width:]):
            raise InputError(
                f"{name}, line {line:,}: {len(cells)} cells under a header of {width}. "
                "Put quotes around any cell that holds the separator."
            )
        if len(cells) != width:
            cells[:] = (cells + [""] * width)[:width]
    table = pd.DataFrame([cells for _, cells in body], columns=range(width), dtype=object)
    used = [at for at in range(width) if header[at] or (table[at] != "").any()]
    return table[used].set_axis(_distinct([header[at] for at in used]), axis="columns")


def read_names(source: Location | Sequence[str]) -> list[str]:
    """The names in a list: one a line, the first column of a table, or all on one line."""
    if not isinstance(source, str | os.PathLike):
        return [str(name).strip(_PADDING) for name in source]
    rows = [cells for _, cells in _read_rows(source, "\t;,")]
    rows = [cells for cells in rows if not cells[0].startswith("#")]
    if len(rows) == 1:
        return [cell for cell in rows[0] if cell]
    for at, cells in enumerate(rows[:10]):
        for column, cell in enumerate(cells):
            # R's write.csv heads a vector "x".
            if cell and (heads_ids(cell) or cells == ["", "x"]):
                return [row[column] for row in rows[at + 1 :] if any(row[column : column + 1])]
    return [next(filter(None, cells)) for cells in rows]


def text_cells(values: pd.Series | pd.Index) -> list[str]:
    """Any column as trimmed text, "" where it is missing."""
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return ["" if absent else cell_text(cell).strip(_PADDING) for cell, absent in cells]


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    names, columns = list(frame.columns), [frame.iloc[:, at] for at in range(frame.shape[1])]
    index = frame.index
    for level in reversed(range(index.nlevels)):
        ids = index.get_level_values(level)
        if not isinstance(ids, pd.RangeIndex) or ids.name is not None:
            names.insert(0, "" if ids.name is None else ids.name)
            columns.insert(0, ids)
    cells = dict(zip(_distinct(list(map(str, names))), map(text_cells, columns), strict=True))
    return pd.DataFrame(cells, dtype=object)


def _read_rows(source: Location, delimiters: str = "\t;,| ") -> list[Row]:
    """The rows that are not blank, each with its line number."""
    name = locations.shown(source)
    with open_content(source) as content:
        raw = content.stream.read(limits.TABLE_BYTES + 1)
    if len(raw) > limits.TABLE_BYTES:
        raise InputError(f"{name} is over 1 GB, too large for a table of samples or genes.")
    text = decode(raw).replace("\xa0", " ")
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text):
        delimiters, text = declared[1], text[declared.end() :]
    delimiter = find_delimiter(text[: 2**20].splitlines()[:_PROBED_LINES], delimiters)
    try:
        rows = list(_split(text, delimiter))
    except csv.Error as error:
        raise InputError(f"{name} is not a table ({error}). Look for an unclosed quote.") from None
    if not rows:
        raise InputError(f"{name} is empty.")
    return rows


def _split(text: str, delimiter: str) -> Iterator[Row]:
    # A comment's quotes need not pair up.
    lines = (
        line.replace('"', "") if line.startswith("#") else line
        for line in io.StringIO(text, newline=None)
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    previous, padding, is_marked = 0, repeat(_PADDING), "'" in text
    for row in reader:
        if row and reader.line_num > previous + 1 and row[-1].count(delimiter) > len(row):
            raise csv.Error(f"the quote on line {previous + 1:,} takes in the rows below it")
        cells = list(map(str.strip, row, padding))
        cells = list(map(restored, cells)) if is_marked else cells
        if any(cells):
            yield previous + 1, cells
        previous = reader.line_num


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _header_position(rows: list[Row]) -> int:
    """The first row that is about as full as the rows below: titles and comments are not."""
    probed = [cells for _, cells in rows[:_PROBED_LINES]]
    plain = [at for at, cells in enumerate(probed) if not cells[0].startswith("#")] or [0]
    filled = [sum(map(bool, cells)) for cells in probed]
    usual = sorted(filled[at] for at in plain)[len(plain) // 2]
    for at in plain:
        unnamed_ids = not probed[at][0] and len(probed[at]) == usual
        if filled[at] >= max(usual - 1, min(usual, 2)) or unnamed_ids:
            break
    else:
        at = plain[0]
    above = probed[at - 1] if at else []
    commented = above and above[0].startswith("#") and filled[at - 1] == len(probed[at]) > 1
    if commented and not (above[0].startswith("# ") and " " in "".join(above)[2:]):
        above[0] = above[0].lstrip("# ")
        return at - 1
    return at


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        new, copy = name or "unnamed", 1
        while new in taken or (copy > 1 and new in names):
            copy += 1
            new = f"{name or 'unnamed'}_{copy}"
        taken[new] = None
    renamed = [new for new, old in zip(taken, names, strict=True) if old and new != old]
    journal.changed("column", renamed, "numbered, as another has the same name")
    return list(taken)
