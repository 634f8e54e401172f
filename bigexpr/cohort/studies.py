"""Which study each sample comes from, so that whole studies can be left out."""

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import InputError, counted, examples
from bigexpr.stats.groupings import Grouping
from bigexpr.store.cells import column_cells, column_key, folded, known_cells

UNNAMED = "(no study)"
_USUAL_NAMES = ("study", "series", "dataset", "batch")


def resolve_studies(
    samples: pd.DataFrame, study: str | None, inputs: np.ndarray | None
) -> np.ndarray:
    """Each sample's study, as text; all "" where there is one cohort.

    Args:
        study: a column, "none", or None for a column with a usual name, or failing that `inputs`.
        inputs: each sample's input, where several whole matrices were given.
    """
    one_cohort = np.full(len(samples), "", dtype=object)
    if study is not None and folded(study) == "none":
        return one_cohort
    if inputs is not None and len(set(inputs)) < 2:
        inputs = None
    column = _usual_column(samples, inputs) if study is None else study
    if column is not None:
        source, studies = f"the column {column!r}", _from_column(samples, column, inputs)
    elif inputs is not None:
        source, studies = "the inputs", inputs.astype(str).astype(object)
    else:
        return one_cohort

    names = sorted(set(studies))
    if len(names) < 2:
        journal.note(f"Every sample has {names[0]!r} in {source}, so there is one cohort.")
        return one_cohort
    journal.note(
        f"{counted(len(names), 'study', 'studies')}, from {source}: {examples(names)}."
        + (" To treat them as one cohort, use --study none." if study is None else "")
    )
    return studies


def _usual_column(samples: pd.DataFrame, inputs: np.ndarray | None) -> str | None:
    for name in _USUAL_NAMES:
        alike = (each for each in samples.columns if column_key(each) == name)
        for column in sorted(alike, key=len):  # `study` is the user's own, and `_study` a portal's.
            found = Grouping.of(column, known_cells(samples[column].to_numpy(dtype=object)))
            places_most = inputs is not None or 2 * found.sizes.sum() > len(samples)
            if len(found.names) >= 2 and not found.is_id and places_most:
                return column
    return None


def _from_column(samples: pd.DataFrame, column: str, inputs: np.ndarray | None) -> np.ndarray:
    studies = known_cells(column_cells(samples, column, "--study"))
    empty = studies == ""
    if empty.all() or len(set(studies)) == len(studies) > 2:
        fault = "is empty" if empty.all() else "has another value for every sample"
        raise InputError(
            f"--study: the column {column!r} {fault}. Name the column that says which study or "
            "batch a sample is from, or use --study none."
        )
    if inputs is None:
        studies[empty], what = UNNAMED, "taken together as one more study"
    else:
        # An empty cell must not part a sample from the only study that its input has.
        for name in set(inputs[empty]):
            own = inputs == name
            named = set(studies[own]) - {""}
            studies[own & empty] = named.pop() if len(named) == 1 else str(name)
        what = "placed by their input"
    journal.changed("sample", samples.index[empty], f"with no {column!r}, {what}")
    return studies
