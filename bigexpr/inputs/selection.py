"""Choosing samples with `--where` and `--keep`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bigexpr import journal, locations
from bigexpr.errors import InputError, counted, examples
from bigexpr.inputs.sample_matching import match_loosely, match_samples, say_routes
from bigexpr.locations import Location
from bigexpr.store.cells import Vocabulary, column_cells, folded, numbers

Conditions = str | Sequence[str] | Mapping[str, str | Sequence[str]]
_Condition = tuple[str, str, str | Sequence[str]]
_RELATION = re.compile(r"[<>!=]=|[<>=]")
_COMPARISONS = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}


def chosen_samples(
    samples: pd.DataFrame, where: Conditions | None, keep: Location | Iterable[str] | None
) -> np.ndarray:
    """(sample,) true for those that meet every condition and are on the list."""
    names = samples.index
    wanted = matches(samples, where or ())
    listed = np.ones(len(names), dtype=bool) if keep is None else _listed(names, keep)
    chosen = wanted & listed
    if chosen.all():
        return chosen
    if not chosen.any():
        options = "--where" if keep is None else "--where and --keep"
        raise InputError(
            f"No sample meets all of {options} at once. To accept either of two values, "
            "list them in one condition: --where COLUMN=A,B."
        )
    journal.changed("sample", names[~listed], "left out by --keep")
    journal.changed("sample", names[listed & ~wanted], "left out by --where")
    journal.note(f"Using {chosen.sum():,} of {counted(len(names), 'sample')}.")
    return chosen


def matches(samples: pd.DataFrame, conditions: Conditions, option: str = "--where") -> np.ndarray:
    """Which samples meet every condition: 'COLUMN=A,B', 'COLUMN!=A', 'age>40', or a mapping."""
    met = np.ones(len(samples), dtype=bool)
    for column, relation, listed in _parse(conditions, option, samples.columns):
        cells = column_cells(samples, column, option)
        if relation in _COMPARISONS:
            met &= _compared(cells, column, relation, str(listed), option)
            continue
        vocabulary = Vocabulary(cells)
        terms = vocabulary.terms(listed)
        values = {value for term in terms for value in vocabulary.require(term, column, option)}
        if not values <= set(terms):
            journal.note(f"{option} takes {examples(sorted(values), most=6)} in {column!r}.")
        met &= pd.Index(cells).isin(values) == (relation == "=")
    return met


def _compared(cells: np.ndarray, column: str, relation: str, text: str, option: str) -> np.ndarray:
    """An empty cell is neither above nor below anything."""
    try:
        (bound,) = numbers([text], column, option)
    except InputError:
        bound = np.nan
    if np.isnan(bound):
        raise InputError(
            f"{option}: {column}{relation} needs one plain number, such as 40.5, not {text!r}."
        )
    values = numbers(cells, column, option)
    met = _COMPARISONS[relation](values, bound)
    if not met.any():
        seen = values[~np.isnan(values)]
        held = f"runs from {seen.min():g} to {seen.max():g}" if len(seen) else "has no numbers"
        raise InputError(f"{option}: no sample has {column}{relation}{text}. The column {held}.")
    return met


def columns_in(conditions: Conditions) -> list[str]:
    return [column for column, _, _ in _parse(conditions, "--where", ())]


def _parse(conditions: Conditions, option: str, columns: Iterable[str]) -> list[_Condition]:
    if isinstance(conditions, Mapping):
        return [
            (column, "=", listed if isinstance(listed, Iterable) else str(listed))
            for column, listed in conditions.items()
        ]
    parsed: list[_Condition] = []
    known = set(map(folded, columns))
    for condition in [conditions] if isinstance(conditions, str) else conditions:
        signs = list(_RELATION.finditer(condition))
        if not signs:
            raise InputError(
                f"Cannot read {option} {condition!r}. Write COLUMN=A,B, COLUMN!=A or COLUMN>40. "
                "In a shell, put quotes around a condition with < or >."
            )
        # A column may itself be called 'age>60'.
        named = [sign for sign in signs if folded(condition[: sign.start()]) in known]
        sign = named[-1] if named else signs[0]
        relation = "=" if sign[0] == "==" else sign[0]
        parsed.append((condition[: sign.start()].strip(), relation, condition[sign.end() :]))
    return parsed


def _listed(names: pd.Index, keep: Location | Iterable[str]) -> np.ndarray:
    if isinstance(keep, str | os.PathLike):
        from bigexpr.formats.tables import read_names

        ids, source = read_names(keep), locations.shown(keep)
    else:
        ids, source = [str(id_) for id_ in keep], "the list"
    # Matched from both sides, so that every id of a sample counts as found, not only the closest.
    found = match_samples(names.tolist(), ids) or match_loosely(names, ids, {})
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
