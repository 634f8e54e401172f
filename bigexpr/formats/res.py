"""GenePattern's RES: a signal and a call for each sample, under three lines of header."""

from bigexpr.errors import InputError
from bigexpr.formats import cells
from bigexpr.formats.delimited import TextGrid
from bigexpr.formats.grid import Grid
from bigexpr.formats.head import Head
from bigexpr.formats.layout import Layout
from bigexpr.formats.roles import Roles


def is_res(head: Head) -> bool:
    if len(head.lines) < 4 or not head.lines[0].lower().startswith("description\taccession\t"):
        return False
    return head.lines[2].strip().isdecimal()


def res_grid(head: Head) -> Grid:
    headings = [*cells.split(head.lines[0].rstrip(), "\t"), "call"]
    values = list(range(2, len(headings), 2))
    rows = [cells.split(line, "\t") for line in head.lines[3:]]
    rows = [row for row in rows if len(row) >= len(headings)]
    if len(headings) % 2 or not all(headings[at] for at in values) or not rows:
        raise InputError(
            f"{head.name} starts like a RES file, but lacks a name, a signal and a call for each "
            "sample. Mend it, or save it as GCT."
        )
    headings[3::2] = ["call"] * len(values)
    roles = Roles(1, [], values, skipped=[0, *range(3, len(headings), 2)])
    numbers = (row[at] for row in rows for at in values)
    layout = Layout(cells.find_dialect("\t", numbers, head.name), headings, roles, 3)
    declared = int(head.lines[2].strip()[:18])
    return TextGrid.of(
        head, layout, rows, how="RES", declared_rows=declared, samples_are_rows=False
    )
