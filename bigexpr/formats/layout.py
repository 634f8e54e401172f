"""Where the header, the ids and the values of a text matrix are, judged by its first lines."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from bigexpr.errors import InputError
from bigexpr.formats import cells
from bigexpr.formats.cells import COMMENT_MARKS, MISSING, NUMBER, TEXT, Dialect
from bigexpr.formats.header_rows import Header
from bigexpr.formats.roles import NoValuesError, Roles, find_roles, heads_ids, names_trait


@dataclass(frozen=True)
class Layout:
    """`headings` are all empty without a header. `first_line` lines stand above the data."""

    dialect: Dialect
    headings: list[str]
    roles: Roles
    first_line: int
    measures: list[str] = field(default_factory=list)
    traits: dict[str, list[str]] = field(default_factory=dict)

    @property
    def has_header(self) -> bool:
        return any(self.headings)


@dataclass(frozen=True)
class _Line:
    number: int
    cells: list[str]
    kinds: str

    @property
    def n_filled(self) -> int:
        """The cells up to the last that is not empty."""
        return next((at + 1 for at in reversed(range(len(self.cells))) if self.cells[at]), 0)

    @property
    def has_values(self) -> bool:
        first = next(at for at, cell in enumerate(self.cells) if cell)
        return NUMBER in self.kinds[first + 1 :] or (NUMBER in self.kinds and TEXT in self.kinds)


def find_layout(head: list[str], name: str) -> tuple[Layout, list[list[str]]]:
    """The layout, and the cells of the first rows of data."""
    declared = re.match(r'"?sep=([\t;,| ])', head[0])
    delimiter = declared[1] if declared else cells.find_delimiter(head)
    lines = [
        _Line(number, row, cells.kinds(row))
        for number, line in enumerate(head)
        if not line.startswith(COMMENT_MARKS) and any(row := cells.split(line, delimiter))
    ][bool(declared) :]
    body = _body(lines, name)
    header, first_line = _header(head, lines, body, delimiter, name)
    headings = header.headings
    width = len(headings)
    rows = [
        line
        for line in lines
        if line.number >= first_line and line.n_filled <= width <= len(line.cells)
    ]
    if not any(line.number >= first_line for line in lines):
        raise InputError(f"{name} has a header but no rows of values.")
    kinds = _column_kinds(rows or body, width)
    first = next((at for at in range(width) if headings[at] or kinds[at].strip(MISSING)), 0)
    roles = find_roles(headings, kinds, [line.cells[first] for line in rows], name)
    # The name of a row of classes stands over the ids, unless it is one of those classes.
    if any(row.count(trait) == 1 for trait, row in header.traits.items()):
        roles = replace(roles, keyless=False)
    numbers = (row.cells[at] for row in rows for at in roles.values if row.kinds[at] == NUMBER)
    dialect = cells.find_dialect(delimiter, numbers, name)
    layout = Layout(dialect, headings, roles, first_line, header.measures, header.traits)
    return layout, [line.cells for line in rows]


def _body(lines: list[_Line], name: str) -> list[_Line]:
    """The lines that hold numbers and have the usual width."""
    if not lines:
        raise InputError(f"{name} is empty.")
    numeric = [line for line in lines if line.has_values]
    if not numeric:
        raise NoValuesError(
            f"{name} has no rows of an id and numbers, as far as line {lines[-1].number + 1:,}. "
            "Is it the expression matrix?"
        )
    widths = Counter(len(line.cells) for line in lines)
    votes = Counter(len(line.cells) for line in numeric)
    usual = max(votes, key=lambda width: (votes[width] + widths[width], width))
    return [line for line in numeric if len(line.cells) == usual]


def _column_kinds(rows: list[_Line], width: int) -> list[str]:
    letters = "".join(row.kinds[:width].ljust(width, MISSING) for row in rows)
    return [letters[at::width] for at in range(width)]


def _header(
    head: list[str], lines: list[_Line], body: list[_Line], delimiter: str, name: str
) -> tuple[Header, int]:
    """A heading for each column, and the line that the data start on."""
    top, data = body[0], body[1:] or body
    width = max(line.n_filled for line in data)
    kinds = _column_kinds(data, width)
    ids = next(at for at in range(width) if any(line.cells[at] for line in data))
    values = [at for at in range(ids + 1, width) if NUMBER in kinds[at]] or [ids]

    def covers(line: _Line, shift: int) -> bool:
        named = sum(any(line.cells[at - shift : at - shift + 1]) for at in values)
        return named * 2 > len(values) and values[-1] < line.n_filled + shift <= len(top.cells)

    def likelihood(line: _Line) -> tuple[bool, ...]:
        aligned = covers(line, 0)
        headed = aligned and heads_ids(line.cells[ids])
        distinct = len(set(line.cells[ids:width])) == width - ids
        return headed, headed and distinct, aligned, distinct and not names_trait(line.cells[0])

    above = [line for line in lines if line.number < top.number]
    candidates = [line for line in above if covers(line, 0) or covers(line, 1)]
    top_is_text = any(top.kinds[at] == TEXT or re.match(r"0\d", top.cells[at]) for at in values)
    labels = set(range(width)).difference(values)
    top_is_text |= any(
        top.cells[at] and heads_ids(top.cells[at]) and top.cells[at] != data[0].cells[at]
        for at in labels
    )
    if heads_ids(top.cells[ids]) or (top_is_text and not candidates):
        candidates.append(top)
    if not candidates and top.number and head[top.number - 1].startswith("#"):
        row = cells.split(head[top.number - 1].lstrip("# "), delimiter)
        commented = _Line(top.number - 1, row, cells.kinds(row))
        if covers(commented, 0) and (delimiter != " " or heads_ids(row[0])):
            candidates.append(commented)
    if not candidates:
        return Header([""] * width), top.number
    header = max(candidates, key=likelihood)
    headings = header.cells[: header.n_filled]
    if shifted := header is not top and not covers(header, 0):
        if headings[0] and heads_ids(headings[0]) and TEXT not in kinds[ids + 1]:
            raise InputError(
                f"{name}, line {header.number + 1:,}: the header has {len(headings):,} cells and "
                f"the rows have {width:,}. Add the missing name."
            )
        headings = ["", *headings]
    found, last = Header(headings + [""] * (width - len(headings))), header.number
    for line in lines:
        if line.number == header.number - 1 and not shifted:
            found.take_above(line.cells, ids, values)
        elif line.number > header.number:
            if line is lines[-1] or not found.take_below(line.cells, ids, values):
                break
            last = line.number
    return found, last + 1
