"""Clinical columns that enter a model beside the genes: read, checked, and frozen as numbers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.cohort.recoding import recodes
from bigexpr.errors import InputError, counted, examples
from bigexpr.outcomes.outcome import Outcome
from bigexpr.stats.groupings import Grouping
from bigexpr.store.cells import Vocabulary, column_cells, folded, known_cells, numbers

_OPTION = "--covariates"
_MOST_NUMBERED_LEVELS = 8  # with a word among them, as in stages 1, 2, 3 and 3b
_COLLINEAR = 1e-7  # the share of a term's length that earlier terms must leave unexplained


def read_covariates(
    samples: pd.DataFrame, names: Sequence[str] | str, outcome: Outcome
) -> pd.DataFrame:
    """These columns, each as floats with NaN or as text with "", indexed as `samples` is."""
    columns = Vocabulary(samples.columns)
    typed = {}
    lists = [names] if isinstance(names, str) else names
    for name in filter(None, (term for listed in lists for term in columns.terms(listed))):
        for column in [name] if name in samples else columns.find(name) or [name]:
            typed[column] = _typed(column_cells(samples, column, _OPTION), column)
            _check(typed[column], column, outcome)
    return pd.DataFrame(typed, index=samples.index)


def _typed(cells: np.ndarray, column: str) -> np.ndarray:
    try:
        return numbers(cells, column, _OPTION)
    except InputError:
        text = known_cells(cells)
        levels = set(text) - {""}
        numbered = {level for level in levels if _is_number(level)}
        n_numbers, n_filled = sum(cell in numbered for cell in text), (text != "").sum()
        is_slip = len(numbered) > _MOST_NUMBERED_LEVELS or n_numbers >= 0.9 * n_filled
        if is_slip and 2 * n_numbers > n_filled:
            raise
        return text


def _is_number(cell: str) -> bool:
    with suppress(ValueError):
        return bool(np.isfinite(float(cell.replace(",", "."))))
    return False


def _check(values: np.ndarray, column: str, outcome: Outcome) -> None:
    used = outcome.known & _filled(values)
    distinct = set(values[used].tolist())
    if folded(column) in map(folded, outcome.columns):
        fault = "is the outcome itself"
    elif len(distinct) < 2:
        fault = f"is {distinct.pop()!r} for every sample" if distinct else "is empty"
    elif values.dtype == object and Grouping.of(column, values[used]).is_id:
        fault = (
            f"has {counted(len(distinct), 'different value')} for {counted(used.sum(), 'sample')}, "
            f"like an id or free text ({examples(sorted(distinct))})"
        )
    elif any(recodes(values[used], truth[used]) for truth in outcome.truth().values()):
        fault = f"gives the outcome away: it is {' or '.join(map(repr, outcome.columns))} recoded"
    else:
        return
    raise InputError(f"{_OPTION}: the column {column!r} {fault}. Leave it out.")


def _filled(values: np.ndarray) -> np.ndarray:
    return values != "" if values.dtype == object else ~np.isnan(values)


def _values(covariates: pd.DataFrame, column: str) -> np.ndarray:
    cells = covariates[column]
    return cells.to_numpy(float if pd.api.types.is_numeric_dtype(cells) else object)


@dataclass(frozen=True, eq=False)
class Terms:
    """Covariates as the numbers that a learner sees.

    Attributes:
        columns: the sheet's columns that gave a term.
        levels: for each of them, its sorted values in training; none if it holds numbers.
        sources: (term,) each term's position among `columns`.
        marks: for each term, the level that it indicates, or "" for a number.
        fills: (term,) what stands in for a gap: a number's median, or a level's share.
    """

    columns: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    sources: np.ndarray
    marks: tuple[str, ...]
    fills: np.ndarray

    @classmethod
    def fit(cls, covariates: pd.DataFrame) -> Terms:
        """Without the terms that are constant in these samples, or follow from earlier ones."""
        levels: dict[str, tuple[str, ...]] = {}
        terms: list[tuple[str, str, float]] = []
        basis = np.ones((1, len(covariates))) / np.sqrt(max(len(covariates), 1))
        for column in covariates.columns:
            values = _values(covariates, column)
            filled = _filled(values)
            own = tuple(sorted(set(values[filled]))) if values.dtype == object else ()
            # As in R, the first level is the one that the others are measured from.
            for mark in own[1:] if own or not filled.any() else [""]:
                term = (values == mark).astype(float) if mark else values
                fill = float((np.mean if mark else np.median)(term[filled]))
                term = np.where(filled, term, fill) - fill
                rest = term - basis.T @ (basis @ term)
                if np.linalg.norm(rest) > _COLLINEAR * np.linalg.norm(term):
                    basis = np.vstack([basis, rest / np.linalg.norm(rest)])
                    levels[column] = own
                    terms.append((column, mark, fill))
        columns = tuple(levels)
        return cls(
            columns,
            tuple(levels.values()),
            np.array([columns.index(column) for column, _, _ in terms], dtype=np.int64),
            tuple(mark for _, mark, _ in terms),
            np.array([fill for _, _, fill in terms], dtype=float),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """As in 'age' and 'stage=III'."""
        columns = (self.columns[source] for source in self.sources)
        return tuple(f"{c}={m}" if m else c for c, m in zip(columns, self.marks, strict=True))

    def read(self, samples: pd.DataFrame) -> pd.DataFrame:
        """New samples' columns, typed and spelled as in training."""
        typed = {}
        for column, levels in zip(self.columns, self.levels, strict=True):
            try:
                cells = column_cells(samples, column, "")
            except InputError:
                raise InputError(
                    f"The model needs its covariates, and the samples have no column {column!r}. "
                    "Give --samples a sheet that has it, or train again without it."
                ) from None
            if levels:
                spelled = {folded(level): level for level in levels}
                own = [spelled.get(folded(cell), cell) for cell in known_cells(cells)]
                typed[column] = np.array(own, dtype=object)
            else:
                typed[column] = numbers(cells, column, "The model's covariates")
        return pd.DataFrame(typed, index=samples.index)

    def encode(self, covariates: pd.DataFrame) -> np.ndarray:
        """(sample, term) with every gap filled in."""
        usable = self._usable(covariates)
        encoded = np.empty((len(covariates), len(self.marks)))
        for term, (source, mark) in enumerate(zip(self.sources, self.marks, strict=True)):
            values = _values(covariates, self.columns[source])
            own = values == mark if mark else values
            encoded[:, term] = np.where(usable[:, source], own, self.fills[term])
        return encoded

    def lacking(self, covariates: pd.DataFrame) -> np.ndarray:
        """(sample,) whether it has an empty cell, or a level that training did not have."""
        return self._usable(covariates).sum(axis=1) < len(self.columns)

    def method(self) -> str:
        """Sentences for a methods section, or "" if there are no terms."""
        if not self.columns:
            return ""
        described = (
            f"{column} (an indicator for each level against {levels[0]!r})" if levels else column
            for column, levels in zip(self.columns, self.levels, strict=True)
        )
        return (
            f"The covariates were {', '.join(described)}. A missing number was replaced by the "
            "training median, and a missing or new level by the levels' shares in training."
        )

    def _usable(self, covariates: pd.DataFrame) -> np.ndarray:
        usable = np.empty((len(covariates), len(self.columns)), dtype=bool)
        for at, (column, levels) in enumerate(zip(self.columns, self.levels, strict=True)):
            cells = covariates[column]
            usable[:, at] = cells.isin(levels) if levels else cells.notna()
        return usable
