"""Which columns of numbers are samples, in a table with genes as rows."""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, examples, suggest
from bigexpr.formats.delimited import TextGrid
from bigexpr.formats.grid import Columns, Grid
from bigexpr.formats.measures import unit_of
from bigexpr.formats.roles import NoValuesError, heads_ids
from bigexpr.formats.statistics import has_test, sounds_like_statistic, sounds_like_summary
from bigexpr.inputs.column_families import choose_family
from bigexpr.inputs.resemblance import Verdict, judge
from bigexpr.inputs.sample_matching import match_samples

_JUDGED, _PEERS = 60, 24
_RUNS = re.compile(r"([^\W\d_]+)|\d+")


def choose_samples(grid: Grid, column: str | None, sheet: pd.DataFrame | None) -> Grid:
    """The grid with only its samples as values, and one column for each."""
    if (table := grid.table) is None:
        return grid
    headings, roles = table.headings, table.roles
    cells = (
        [] if sheet is None else [c for name in sheet.columns[:20] for c in sheet[name].unique()]
    )
    values = sorted([*roles.values, *_named_by_sheet(table, sheet)])
    names, measure = choose_family(table, values, column, cells, grid.name)
    if column is not None and not measure and isinstance(grid, TextGrid):
        offered = suggest(column, names.values())
        raise InputError(f"{grid.name} has no column of values named {column!r}. {offered}")
    for at in _not_samples(table, names, cells, grid.name):
        del names[at]
    if not names:
        raise NoValuesError(
            f"{grid.name} holds statistics ({examples(headings[at] for at in values)}) and no "
            "samples. Give the expression matrix that they were computed from."
        )
    if list(names) == roles.values and not measure:
        return grid
    annotation = [at for at in roles.annotation if at not in names]
    skipped = [at for at in roles.values if at not in names]
    chosen = table.grid(replace(roles, annotation=annotation, values=list(names), skipped=skipped))
    samples = chosen.rows if chosen.flipped else chosen.columns
    samples.index = pd.Index(names.values(), dtype=object)
    chosen.how += f", columns of {measure!r}" * bool(measure)
    chosen.unit = grid.unit or unit_of(measure)
    return chosen


def _named_by_sheet(table: Columns, sheet: pd.DataFrame | None) -> list[int]:
    """Samples with a name such as Total. Only the sheet's column of ids counts."""
    headings, roles = table.headings, table.roles
    numeric = [at for at in roles.numeric if not heads_ids(headings[at])]
    if sheet is None or not numeric:
        return []
    samples = {headings[at] for at in roles.values}
    ids = max((set(sheet[name]) for name in sheet), key=lambda cells: len(cells & samples))
    return [at for at in numeric if headings[at] in ids]


def _not_samples(table: Columns, names: dict[int, str], cells: list[str], source: str) -> list[int]:
    # Annotation stands before or after the samples, and there may be a million of those.
    positions = list(names)
    if len(positions) > 2 * _JUDGED:
        positions = positions[:_JUDGED] + positions[-_JUDGED:]
    own = [names[at] for at in positions]
    tested = has_test(table.headings)
    suspect = np.array([sounds_like_statistic(name, tested) for name in own])
    forms = list(map(_form, own))
    in_series = Counter(compress(forms, ~suspect))
    sure = np.array(["0" in form and in_series[form] > 1 for form in forms]) & ~suspect
    if not sure.all():
        listed = match_samples([n for n in compress(own, ~sure) if not n.isdigit()], cells)
        sure |= [name in listed for name in own]
        suspect &= ~sure
    if sure.all():
        return []
    if suspect.all():
        return positions if tested and not _are_numbered(own) else []
    used = ~sure | (np.cumsum(sure) <= _PEERS)
    positions = list(compress(positions, used))
    verdicts = dict(
        zip(positions, judge(table.numbers(positions), sure[used], suspect[used]), strict=True)
    )
    summaries = [at for at in compress(positions, suspect[used]) if sounds_like_summary(names[at])]
    apart = [at for at in positions if verdicts[at] is Verdict.APART or at in summaries]
    doubtful = [names[at] for at in positions if verdicts[at] is Verdict.DOUBTFUL]
    if unlike := [names[at] for at in apart]:
        journal.note(
            f"In {source}, the numbers under {examples(unlike, most=8)} are not like a sample's. "
            "To keep such a column, name it in the --samples sheet."
        )
    if doubtful:
        journal.warn(
            f"In {source}, {examples(doubtful, most=8)} may be annotation: the numbers are unlike "
            "the other samples'. They were kept. If they are no samples, leave them out by --keep."
        )
    return apart


def _form(name: str) -> str:
    """What the names of a series share: `a_0` for WT_1 and KO_12, and `0-0-0` for barcodes."""
    form = _RUNS.sub(lambda run: "a" if run[1] else "0", name)
    return (
        re.sub("[a0]+", "0", form) if "0" in form and len(re.findall("[a0]+", form)) > 3 else form
    )


def _are_numbered(names: list[str]) -> bool:
    return all(name[-1:].isdigit() for name in names)
