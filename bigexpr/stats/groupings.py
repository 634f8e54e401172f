"""A sheet's columns as groups of samples: their counts, and how far components follow them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.store.cells import column_key, is_missing

MOST_GROUPS = 100
_MOST_DISTINCT_NUMBERS = 8
_BATCH_NAMES = ("batch", "study", "^source$", "plate", "cent(er|re)", "project|cohort|dataset")
EMPTY = "(empty)"


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column's sorted values, and each sample's position among them: -1 if its cell is empty."""

    column: str
    names: tuple[str, ...]
    codes: np.ndarray

    @classmethod
    def of(cls, column: str, cells: np.ndarray) -> Grouping:
        names = pd.Index(sorted(cell for cell in set(cells) if not is_missing(cell)), dtype=object)
        return cls(column, tuple(names), names.get_indexer(cells))

    @classmethod
    def quartered(cls, column: str, numbers: np.ndarray) -> Grouping:
        """Numbers in up to four groups, cut at their quartiles."""
        known = np.isfinite(numbers)
        quarters = np.searchsorted(np.quantile(numbers[known], [0.25, 0.5, 0.75]), numbers[known])
        codes = np.full(len(numbers), -1)
        codes[known] = np.unique(quarters, return_inverse=True)[1]
        groups = (numbers[codes == code] for code in range(codes.max() + 1))
        return cls(column, tuple(f"{own.min():.10g} to {own.max():.10g}" for own in groups), codes)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))

    @property
    def is_id(self) -> bool:
        """Whether its values are so many that each has under three samples on average."""
        return len(self.names) > max(self.sizes.sum() / 3, 2)

    @property
    def groups_samples(self) -> bool:
        """False for a column of one value, and for ids, dates and free text."""
        return 2 <= len(self.names) <= min(MOST_GROUPS, self.sizes.sum() / 3)

    def explained(self, scores: np.ndarray) -> np.ndarray:
        """The share of each column of `scores` that lies between groups, less chance's (ω²)."""
        known = self.codes >= 0
        centred = scores[known] - scores[known].mean(axis=0)
        sums = np.zeros((len(self.names), scores.shape[1]))
        np.add.at(sums, self.codes[known], centred)
        total, between = (centred**2).sum(axis=0), (sums**2 / self.sizes[:, None]).sum(axis=0)
        within = (total - between) / max(known.sum() - len(self.names), 1)
        beyond_chance = between - (len(self.names) - 1) * within
        return (beyond_chance / np.maximum(total + within, np.finfo(float).tiny)).clip(0, 1)

    def crossed(self, label: Grouping) -> pd.DataFrame:
        """Samples by value (rows) and class (columns). Empty cells, if any, are the last row."""
        counts = np.zeros((len(self.names) + 1, len(label.names)), int)
        np.add.at(counts, (self.codes, label.codes), 1)
        table = pd.DataFrame(counts, index=[*self.names, EMPTY], columns=list(label.names))
        return table[counts.any(axis=1)]


def read_groupings(samples: pd.DataFrame) -> list[Grouping]:
    """Every column. Measurements, such as age, are cut at their quartiles."""
    covariates = []
    for column, cells in samples.items():
        found = Grouping.of(str(column), cells.to_numpy(object))
        if len(found.names) > _MOST_DISTINCT_NUMBERS and _batch_rank(found) is None:
            numbers = pd.to_numeric(np.array(found.names, object), errors="coerce")
            if np.isfinite(numbers).all():
                found = Grouping.quartered(found.column, np.append(numbers, np.nan)[found.codes])
        covariates.append(found)
    return covariates


def named_like_batch(covariates: Sequence[Grouping]) -> Grouping | None:
    ranks = {found: rank for found in covariates if (rank := _batch_rank(found)) is not None}
    return min(ranks, key=ranks.__getitem__, default=None)


def _batch_rank(covariate: Grouping) -> int | None:
    key = column_key(covariate.column)
    return next((rank for rank, name in enumerate(_BATCH_NAMES) if re.search(name, key)), None)


def count_values(covariates: Sequence[Grouping]) -> pd.DataFrame:
    """`column`, `value` and `samples`, with each column's commonest value first."""
    rows = []
    for found in covariates:
        counts = sorted(zip(found.names, found.sizes, strict=True), key=lambda pair: -pair[1])
        counts.append((EMPTY, (found.codes < 0).sum()))
        rows += [(found.column, value, count) for value, count in counts if count]
    return pd.DataFrame(rows, columns=["column", "value", "samples"])
