"""A sample sheet's row for each sample."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, examples
from bigexpr.inputs.barcodes import barcode_donor, barcode_tissue
from bigexpr.inputs.sample_matching import Match, Route, match_loosely, match_samples, say_routes
from bigexpr.inputs.table_rows import NoMatchError, agreed_cells, positions_of
from bigexpr.store.cells import column_key, plain_cell, sounds_normal

_SAMPLE_COLUMN = re.compile(r"(samples?|samp)(id|name|barcode)?|id|barcode")
_MOST_FIELDS = 200
_ID_HEADING = re.compile(r"id|name|code|patient|donor|subject|sample|accession|line|title|run")


def sheet_cells(
    samples: pd.DataFrame, sheet: pd.DataFrame, source: str
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The sheet's columns in the order of `samples`, and which samples have a row."""
    names, sheet = samples.index.tolist(), _upright(sheet, samples.index)
    sheet = pd.DataFrame({c: _plain(sheet[c]) for c in sheet}, dtype=object)
    shared = _shared_column(samples, sheet)
    try:
        column, matches = _sample_column(names, sheet, source, loosely=shared is None)
    except NoMatchError:
        if shared is None:
            raise
        column, names = shared[1], samples[shared[0]].tolist()
        matches = match_samples(names, sheet[column])
        journal.note(f"{source} is joined by the samples' own column {shared[0]!r}.")
    ids = sheet[column].tolist()
    if ids == names:  # Which also tells apart the rows of a repeated name.
        rows: list[Sequence[int]] = [(row,) for row in range(len(ids))]
    else:
        rows = _rows_of_samples(names, ids, matches, sheet, source)
    say_routes(matches, source)
    used = {id_ for match in matches.values() for id_ in match.ids}
    unused = [id_ for id_ in ids if id_ not in used]
    journal.changed("sheet row", unused, f"of {source} left out, not in the matrix")
    if column in ("", "sample"):
        sheet = sheet.drop(columns=column)
    cells, disputed = agreed_cells(sheet, rows)
    what = f"left blank in the columns where several rows of {source} disagree"
    journal.changed("sample", samples.index[disputed], what)
    return cells, np.array([name in matches for name in names], dtype=bool)


def _upright(sheet: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """A sheet with a column for each sample, turned to have a row for each."""
    headings = sheet.columns[1:]
    if 2 * headings.isin(names).sum() <= max(len(headings), 2) or len(sheet) > _MOST_FIELDS:
        return sheet
    fields = dict(zip(sheet.iloc[:, 0], sheet[headings].to_numpy(), strict=True))
    return pd.DataFrame(fields | {"sample": headings}, dtype=object)


def _plain(cells: pd.Series) -> list[str]:
    plain = {cell: plain_cell(cell) for cell in cells.unique()}
    return [plain[cell] for cell in cells.tolist()]


def _shared_column(samples: pd.DataFrame, sheet: pd.DataFrame) -> tuple[str, str] | None:
    """A column of the samples and one of the sheet's ids, named alike, that share most values."""
    keys = {column_key(column): column for column in sheet}
    counts = {}
    for own in samples:
        if (theirs := keys.get(column_key(own))) is not None:
            ids = sheet[theirs][sheet[theirs] != ""]
            # A column such as sex is shared too, but does not tell the sheet's rows apart.
            if 2 * ids.nunique() > len(sheet) and _ID_HEADING.search(column_key(own)):
                counts[own, theirs] = len(set(samples[own]) & set(ids))
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _sample_column(
    names: list[str], sheet: pd.DataFrame, source: str, loosely: bool
) -> tuple[str, dict[str, Match]]:
    """The sheet's column of sample ids, and how it matches the names."""
    named = [column for column in sheet if _SAMPLE_COLUMN.fullmatch(column_key(column))]
    named = [column for column in named if column_key(column) == "sample"] or named
    ids = set(sheet[named[0]].tolist()) if len(named) == 1 else set()
    if ids and (ids.issuperset(names) or ids.issubset(names)):
        return named[0], match_samples(names, ids)
    found = {column: match_samples(names, sheet[column].unique()) for column in sheet}
    if loosely and 2 * max(map(len, found.values()), default=0) < min(len(names), len(sheet)):
        for column in sheet:
            # Ages and row numbers turn up in names too.
            ids = {id_ for id_ in sheet[column] if column in named or not id_.isdigit()}
            # A label that one name happens to hold is no id.
            if 2 * sheet[column].nunique() > len(sheet):
                found[column] = match_loosely(names, ids, found[column])
    scores = {column: _score(matches) for column, matches in found.items() if matches}
    if not scores:
        theirs = sheet[named[0]] if named else sheet.iloc[:, :1].to_numpy().ravel()
        raise NoMatchError(
            f"No id in {source} matches a sample. The matrix has {examples(names)}; the sheet has "
            f"{examples(theirs) or 'no rows'}. Give the sheet a column with the matrix's names."
        )
    # Row numbers or ages can match numeric names by chance, so a column's name counts too.
    most = max(scores.values())[0]
    enough = min(most, len(sheet)) / 2
    likely = [c for c in named if c in scores and scores[c][0] >= enough] or list(scores)
    best = max(likely, key=scores.__getitem__)
    for rival in likely:
        if scores[rival] == scores[best] and _disagree(sheet, best, rival, found):
            raise InputError(
                f"In {source}, both {best!r} and {rival!r} could hold the sample ids, and they "
                "disagree. Name the right column 'sample'."
            )
    if best in names and best not in found[best]:
        raise InputError(f"{source} starts with the sample {best!r}. Add a line of column names.")
    return best, found[best]


def _score(matches: dict[str, Match]) -> tuple[int, int]:
    """Ids that name samples count before those that name patients."""
    own = {match.ids for match in matches.values() if match.route is not Route.DONOR}
    return len(own), len(matches)


def _disagree(
    sheet: pd.DataFrame, one: str, other: str, found: dict[str, dict[str, Match]]
) -> bool:
    pairs = set(zip(sheet[one], sheet[other], strict=True))
    return any(
        (match.ids[0], found[other][name].ids[0]) not in pairs
        for name, match in found[one].items()
        if name in found[other]
    )


def _rows_of_samples(
    names: list[str], ids: list[str], matches: dict[str, Match], sheet: pd.DataFrame, source: str
) -> list[Sequence[int]]:
    positions = positions_of(ids)
    rows = {name: [r for id_ in m.ids for r in positions[id_]] for name, m in matches.items()}
    by_patient = [name for name, match in matches.items() if match.route is Route.DONOR]
    tissues = {(barcode_donor(name), barcode_tissue(name)) for name in names if by_patient}
    # A patient's row describes the tumour; if it speaks of normal tissue, there is no telling.
    withheld = [
        name
        for name in by_patient
        if {(barcode_donor(name), "tumor"), (barcode_donor(name), "normal")} <= tissues
        and (
            barcode_tissue(name) == "normal"
            or any(map(sounds_normal, sheet.iloc[rows[name]].to_numpy().ravel()))
        )
    ]
    what = f"left blank, as {source} is keyed by patient and theirs has both tumour and normal"
    journal.changed("sample", withheld, what)
    rows |= {name: [] for name in withheld}
    return [rows.get(name, ()) for name in names]
