"""Joining sample sheets to the samples of one input or several."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.inputs.origins import Table, neighbour, short_names, stem
from bigexpr.inputs.sample_matching import is_accession
from bigexpr.inputs.sheet_rows import sheet_cells
from bigexpr.inputs.table_rows import NoMatchError
from bigexpr.store.cells import folded, is_missing

# Where the inputs' names go if a sheet has a column `source` of its own.
FIRST_SOURCE = "source_file"
# A sheet, and which samples it may speak of.
Scoped = tuple[Table, np.ndarray]


class _DisputeError(InputError):
    """Two sheets give one sample different cells."""


def join_sheet(samples: pd.DataFrame, sheet: pd.DataFrame, source: str) -> pd.DataFrame:
    """`samples` with the sheet's columns, which take the place of any of the same name."""
    return join_sheets(samples, np.zeros(len(samples), dtype=int), [""], [Table(sheet, source)])


def join_sheets(
    samples: pd.DataFrame, owners: np.ndarray, paths: Sequence[str], sheets: Sequence[Table]
) -> pd.DataFrame:
    """As `join_sheet`; each sheet serves the ids that it has.

    `owners` gives each sample's input, as a position in `paths`. Where inputs use one name for
    different samples, each sheet is first given to its input.
    """
    scoped = [(sheet, np.ones(len(samples), dtype=bool)) for sheet in sheets]
    if len(paths) > 1 and (doubt := _doubt(samples, owners, paths, scoped)):
        scoped = _divided(samples.index, owners, paths, sheets, doubt)
    cells, matched = _gathered(samples, scoped)
    source = sheets[0].name if len(sheets) == 1 else "the sample sheets"
    journal.changed("sample", samples.index[~matched], f"without a row in {source}")
    stored = {name: samples[name].to_numpy(dtype=object) for name in samples}
    if replaced := [name for name in cells if name in stored]:
        verb = "replaces" if len(sheets) == 1 else "replace"
        journal.note(f"{source} {verb} the stored {examples(replaced)}.")
    if "source" in stored:  # A sheet for the samples that join a store leaves the old ones alone.
        untouched = ~samples["source"].isin(set(stored["source"][matched])).to_numpy()
        for name in replaced:
            cells[name][untouched] = stored[name][untouched]
        if "source" in cells and (cells["source"] != stored["source"]).any():
            stored.setdefault(FIRST_SOURCE, stored["source"])
    return pd.DataFrame(stored | cells, index=samples.index)


def _gathered(
    samples: pd.DataFrame, scoped: Sequence[Scoped]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns of all sheets, and which samples any of them has."""
    cells: dict[str, np.ndarray] = {}
    matched = np.zeros(len(samples), dtype=bool)
    waiting = list(scoped)
    # A sheet of patients may need the patient column that a later sheet brings.
    for last in (False, True):
        waiting, todo = [], waiting
        for sheet, scope in todo:
            known = pd.DataFrame(dict(samples.items()) | cells, index=samples.index)
            try:
                own, found = sheet_cells(known[scope], sheet.cells, sheet.name)
            except NoMatchError:
                if last and not matched.any():
                    raise
                waiting.append((sheet, scope))
                continue
            matched[scope] |= found
            _add(cells, own, samples.index, scope, sheet.name)
    for sheet, _ in waiting:
        journal.warn(f"{sheet.name} is not used: none of its ids is a sample of the data.")
    return cells, matched


def _add(
    cells: dict[str, np.ndarray],
    own: dict[str, np.ndarray],
    names: pd.Index,
    scope: np.ndarray,
    source: str,
) -> None:
    spellings = {folded(column): column for column in cells}
    places = np.flatnonzero(scope)
    for heading, new in own.items():
        heading = heading if heading in cells else spellings.get(folded(heading), heading)
        column = cells.setdefault(heading, np.full(len(names), "", dtype=object))
        old = column[places]
        for at in np.flatnonzero((old != "") & (new != old)):
            if not is_missing(old[at]):
                if not is_missing(new[at]) and folded(new[at]) != folded(old[at]):
                    raise _DisputeError(
                        f"{source} gives {names[places[at]]!r} the {heading} {new[at]!r}, and "
                        f"another sheet {old[at]!r}. Correct one of them, or rename its column."
                    )
                new[at] = old[at]
        column[places] = new


def _doubt(
    samples: pd.DataFrame, owners: np.ndarray, paths: Sequence[str], scoped: Sequence[Scoped]
) -> str:
    """Why the sheets cannot simply be laid over all the inputs, if they cannot."""
    pairs = pd.DataFrame({"name": samples.index, "owner": owners}).drop_duplicates()
    repeated = {n for n in pairs["name"][pairs["name"].duplicated()] if not is_accession(n)}
    if not repeated and len(scoped) == 1:
        return ""
    try:
        with journal.muted():
            served = samples.index[_gathered(samples, scoped)[1]]
    except _DisputeError as error:
        if not repeated:
            return str(error)
        served = samples.index
    if not (names := [name for name in served.unique() if name in repeated]):
        return ""
    inputs = np.array(short_names(paths))[np.unique(owners[samples.index == names[0]])]
    return (
        f"{examples(names)} may be different samples in {examples(inputs)}, and nothing says "
        "which rows are whose."
    )


def _divided(
    names: pd.Index, owners: np.ndarray, paths: Sequence[str], sheets: Sequence[Table], doubt: str
) -> list[Scoped]:
    """Each sheet, or each part of one, with the samples of its own input."""
    inputs = short_names(paths)
    if all(parts := [_rows_by_input(sheet, inputs) for sheet in sheets]):
        return [(rows, owners == at) for part in parts for at, rows in part.items()]
    homes = [neighbour(sheet, paths) for sheet in sheets]
    if None in homes:
        homes = _by_fit([set(names[owners == at]) for at in range(len(paths))], sheets)
    if None in homes:
        raise InputError(
            f"{doubt} Give --samples once for each of the {counted(len(paths), 'input')}, in "
            f"their order, or give the sheet a column that names the input: {examples(inputs)}."
        )
    pairs = [f"{sheet.name} for {inputs[at or 0]}" for sheet, at in zip(sheets, homes, strict=True)]
    journal.note(f"Sample names repeat, so each sheet serves one input: {examples(pairs)}.")
    return [(sheet, owners == at) for sheet, at in zip(sheets, homes, strict=True)]


def _rows_by_input(sheet: Table, inputs: Sequence[str]) -> dict[int, Table]:
    """The rows for each input, if a column names two inputs or more."""
    places = {stem(name): at for at, name in enumerate(inputs)}
    for _, cells in sheet.cells.items() if len(places) == len(inputs) else ():
        homes = cells.map({cell: places.get(stem(cell), -1) for cell in cells.unique()})
        if len(found := sorted(set(homes) - {-1})) > 1:
            return {at: Table(sheet.cells[homes == at], sheet.name) for at in found}
    return {}


def _by_fit(inputs: Sequence[set[str]], sheets: Sequence[Table]) -> list[int | None]:
    """Each sheet's input: the one in its place, or the one whose samples it lists."""
    found = np.zeros((len(sheets), len(inputs)), dtype=int)
    for number, at in np.ndindex(found.shape):
        with journal.muted(), suppress(InputError):
            samples = pd.DataFrame(index=pd.Index(sorted(inputs[at]), dtype=object))
            found[number, at] = sheet_cells(samples, sheets[number].cells, "")[1].sum()
    if len(sheets) == len(inputs) and (found.diagonal() == found.max(axis=0)).all():
        return list(range(len(sheets)))
    homes: list[int | None] = []
    for sheet, counts in zip(sheets, found, strict=True):
        exact = np.flatnonzero((counts == len(sheet.cells)) & (counts == list(map(len, inputs))))
        homes.append(int(exact[0]) if len(exact) == 1 else None)
    return homes
