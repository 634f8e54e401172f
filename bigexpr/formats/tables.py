"""Small tables as people save them: sample sheets, gene annotation and lists of names."""

import csv
import io
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat, zip_longest

import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError
from bigexpr.formats import limits
from bigexpr.formats.cells import find_delimiter
from bigexpr.formats.encoding import decode
from bigexpr.formats.formulas import restored
from bigexpr.formats.geo_samples import described_samples, with_characteristics
from bigexpr.formats.gtf import gtf_table, is_feature
from bigexpr.formats.other_tables import other_table
from bigexpr.formats.roles import heads_ids
from bigexpr.formats.streams import open_content
from bigexpr.formats.workbook import cell_text
from bigexpr.locations import Location

_PROBED_LINES, _LONGEST_PROBED = 200, 2**16
_PREAMBLE = ("#", "!", "^")
_SECTION = re.compile(r"\[(\w+)\]")
_SERIES_SAMPLES = re.compile(r'^"?!Sample_geo_accession', re.MULTILINE)
_SOFT_SAMPLE = re.compile(r"^\^SAMPLE = GSM", re.MULTILINE)
_SOFT_LINE = re.compile(r"^(\^SAMPLE|!Sample_\w+) = (.*?)\r?$", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_PADDING = " \t\r\n\xa0\u200b\ufeff"

Row = tuple[int, list[str]]


def read_table(source: Location | pd.DataFrame) -> pd.DataFrame:
    """Every cell as trimmed text, "" where it is empty, under distinct column names."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    name = locations.shown(source)
    if (other := other_table(source)) is not None:
        return _from_frame(other)
    with open_content(source) as content:
        top = _top_lines(content.stream)
        if is_feature(top[-1]):
            return gtf_table(chain(top[-1:], iter(partial(_line, content.stream), b"")), name)
        rows = _rows(b"".join(top) + content.stream.read(limits.TABLE_BYTES + 1), name)
    if (described := described_samples([cells for _, cells in rows])) is not None:
        return _from_frame(described)
    rows = _data_section(rows)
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
    table = table[used].set_axis(_distinct([header[at] for at in used]), axis="columns")
    return with_characteristics(table)


def read_names(source: Location | Sequence[str]) -> list[str]:
    """The names in a list: one a line, the first column of a table, or all on one line."""
    if not isinstance(source, str | os.PathLike):
        return [str(name).strip(_PADDING) for name in source]
    with open_content(source) as content:
        raw = content.stream.read(limits.TABLE_BYTES + 1)
    rows = [cells for _, cells in _rows(raw, locations.shown(source), "\t;,")]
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


def _line(stream: io.BufferedReader) -> bytes:
    return stream.readline(_LONGEST_PROBED)


def _top_lines(stream: io.BufferedReader) -> list[bytes]:
    """The comments at the top, and the line below them."""
    lines = [_line(stream)]
    while lines[-1].startswith(b"#") and len(lines) < limits.TABLE_BYTES // _LONGEST_PROBED:
        lines.append(_line(stream))
    return lines


def _rows(raw: bytes, name: str, delimiters: str = "\t;,| ") -> list[Row]:
    """The rows that are not blank, each with its line number."""
    if len(raw) > limits.TABLE_BYTES:
        raise InputError(f"{name} is over 1 GB, too large for a table of samples or genes.")
    text = decode(raw).replace("\xa0", " ")
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text):
        delimiters, text = declared[1], text[declared.end() :]
    if _SOFT_SAMPLE.search(text):
        return list(enumerate(map(list, _SOFT_LINE.findall(text))))
    if _SERIES_SAMPLES.search(text):  # The values below are of no use here.
        text, delimiters = text.partition("!series_matrix_table_begin")[0], "\t,;"
    probed = (re.sub('^("?)!Sample_', r"\1", line) for line in text[: 2**20].splitlines())
    probed = (line for line in probed if not line.startswith(_PREAMBLE))
    delimiter = find_delimiter(list(islice(probed, _PROBED_LINES)), delimiters)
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
        cells = list(map(str.strip, row, padding, strict=False))
        cells = list(map(restored, cells)) if is_marked else cells
        if any(cells):
            yield previous + 1, cells
        previous = reader.line_num


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "!")) and not any(cells[1:])


def _data_section(rows: list[Row]) -> list[Row]:
    """Of Illumina's files, which have sections, the one that holds the samples or probes."""
    if not _SECTION.fullmatch(rows[0][1][0]):
        return rows
    starts = [at for at, (_, cells) in enumerate(rows) if _SECTION.fullmatch(cells[0])]
    sections = [
        rows[start + 1 : end] for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]
    return max(sections, key=lambda own: sum(sum(map(bool, row)) ** 2 for _, row in own)) or rows


def _header_position(rows: list[Row]) -> int:
    """The first row that is about as full as the rows below: titles and comments are not."""
    plain = (at for at, (_, cells) in enumerate(rows) if not cells[0].startswith(_PREAMBLE))
    places = list(islice(plain, _PROBED_LINES)) or [0]
    filled = {at: sum(map(bool, rows[at][1])) for at in places}
    usual = sorted(filled.values())[len(filled) // 2]
    for at in places:
        unnamed_ids = not rows[at][1][0] and len(rows[at][1]) == usual
        if filled[at] >= max(usual - 1, min(usual, 2)) or unnamed_ids:
            break
    else:
        at = places[0]
    first = top = at
    while top and _may_head(rows[top - 1][1], len(rows[first][1])):
        top -= 1
    below = [rows[at][1] for at in places if at > first]
    if top == first or _is_header(rows[first][1], below, under_several=first - top > 1):
        return first
    headed = (at for at in range(top, first) if _heads_any_ids(rows[at][1]))
    at = next(headed, first - 1)
    rows[first - 1], rows[at] = rows[at], rows[first - 1]
    rows[first - 1][1][0] = rows[first - 1][1][0].lstrip("# ")
    return first - 1


def _may_head(cells: list[str], width: int) -> bool:
    """Whether this is a comment with a cell for each column, and not a sentence."""
    sentence = cells[0].startswith("# ") and " " in "".join(cells)[2:]
    return cells[0].startswith("#") and sum(map(bool, cells)) == width > 1 and not sentence


def _heads_any_ids(cells: list[str]) -> bool:
    return any(heads_ids(cell) for cell in cells if cell.strip("# "))


def _is_header(cells: list[str], below: list[list[str]], under_several: bool) -> bool:
    """Whether a row under comments that could be the header is the header itself."""
    columns = list(zip_longest(*below, fillvalue=""))
    pairs = list(zip(cells, columns, strict=False))
    if any(_NUMBER.fullmatch(cell) or cell in column for cell, column in pairs if cell):
        return False
    over_numbers = any(
        all(map(_NUMBER.fullmatch, column)) for cell, column in pairs if cell not in ("", "NA")
    )
    return _heads_any_ids(cells) or over_numbers or under_several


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
