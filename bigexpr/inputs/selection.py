"""Choosing samples with `--where` and `--keep`."""

import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError, counted, examples
from bigexpr.inputs.sample_matching import match_samples, say_routes
from bigexpr.locations import Location
from bigexpr.store.cells import Vocabulary, column_cells
from bigexpr.store.matrix import Matrix

Conditions = str | Sequence[str] | Mapping[str, str | Sequence[str]]


def select_samples(
    matrix: Matrix, where: Conditions | None = None, keep: Location | Iterable[str] | None = None
) -> Matrix:
    """The samples that meet every condition and are on the list, in the matrix's order."""
    names = matrix.samples.index
    wanted = matches(matrix.samples, where or ())
    listed = np.ones(len(names), dtype=bool) if keep is None else _listed(names, keep)
    chosen = wanted & listed
    if chosen.all():
        return matrix
    if not chosen.any():
        options = "--where" if keep is None else "--where and --keep"
        raise InputError(
            f"No sample meets all of {options} at once. To accept either of two values, "
            "list them in one condition: --where COLUMN=A,B."
        )
    journal.changed("sample", names[~listed], "left out by --keep")
    journal.changed("sample", names[listed & ~wanted], "left out by --where")
    journal.note(f"Using {chosen.sum():,} of {counted(len(names), 'sample')}.")
    return matrix.take_samples(np.flatnonzero(chosen))


def matches(samples: pd.DataFrame, conditions: Conditions, option: str = "--where") -> np.ndarray:
    """Which samples meet every condition: 'COLUMN=A,B', 'COLUMN!=A,B', or a mapping of columns."""
    met = np.ones(len(samples), dtype=bool)
    for column, negated, listed in _parse(conditions, option):
        cells = column_cells(samples, column, option)
        vocabulary = Vocabulary(cells)
        terms = vocabulary.terms(listed)
        values = {value for term in terms for value in vocabulary.require(term, column, option)}
        if not values <= set(terms):
            journal.note(f"{option} takes {examples(sorted(values), most=6)} in {column!r}.")
        met &= pd.Index(cells).isin(values) != negated
    return met


def _parse(conditions: Conditions, option: str) -> list[tuple[str, bool, str | Sequence[str]]]:
    if isinstance(conditions, Mapping):
        return [
            (column, False, listed if isinstance(listed, Iterable) else str(listed))
            for column, listed in conditions.items()
        ]
    parsed: list[tuple[str, bool, str | Sequence[str]]] = []
    for condition in [conditions] if isinstance(conditions, str) else conditions:
        column, equals, listed = condition.partition("=")
        if not equals:
            raise InputError(f"Cannot read {option} {condition!r}. Write COLUMN=A,B or COLUMN!=A.")
        negated = column.endswith("!")
        parsed.append((column.removesuffix("!").strip(), negated, listed.removeprefix("=")))
    return parsed


def _listed(names: pd.Index, keep: Location | Iterable[str]) -> np.ndarray:
    if isinstance(keep, str | os.PathLike):
        from bigexpr.formats.tables import read_names

        ids, source = read_names(keep), locations.shown(keep)
    else:
        ids, source = [str(id_) for id_ in keep], "the list"
    # Matched from both sides, so that every id of a sample counts as found, not only the closest.
    found = match_samples(names.tolist(), ids)
    used = {id_ for match in found.values() for id_ in match.ids}
    others = [id_ for id_ in dict.fromkeys(ids) if id_ not in used]
    used.update(match_samples(others, found))
    if not found:
        raise InputError(
            f"--keep: no id in {source} matches a sample. The matrix has {examples(names)}; "
            f"the list has {examples(ids) or 'none'}. List the matrix's names, one a line."
        )
    say_routes(found, source)
    journal.changed("id", [i for i in others if i not in used], f"of {source} not in the matrix")
    return names.isin(found)
