"""The samples to learn from, with all that is known of them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.outcomes.outcome import Outcome
from bigexpr.stats.splits import donor_folds
from bigexpr.store.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Cohort:
    """Each field has a row for each of the matrix's samples.

    Attributes:
        studies: each sample's study, by name; all "" where there is one cohort.
        covariates: typed columns, numbers or text. A learner is given numbers, with no gaps.
        copies: how often a bootstrap draw holds each sample.
    """

    matrix: Matrix
    outcome: Outcome
    donors: np.ndarray
    studies: np.ndarray
    covariates: pd.DataFrame
    copies: np.ndarray
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        matrix: Matrix,
        outcome: Outcome,
        donors: np.ndarray | None = None,
        studies: np.ndarray | None = None,
        covariates: pd.DataFrame | None = None,
    ) -> Cohort:
        """By default one study of unrelated samples, with no covariates."""
        n = matrix.n_samples
        return cls(
            matrix,
            outcome,
            np.arange(n) if donors is None else donors,
            np.full(n, "", dtype=object) if studies is None else studies,
            pd.DataFrame(index=range(n)) if covariates is None else covariates,
            np.ones(n, dtype=np.int64),
        )

    def __len__(self) -> int:
        return self.matrix.n_samples

    @property
    def n_studies(self) -> int:
        return len(set(self.studies))

    @property
    def independent(self) -> np.ndarray:
        """(sample,) true for one of each donor's samples in each class."""
        return ~pd.MultiIndex.from_arrays([self.donors, self.outcome.groups]).duplicated()

    @property
    def features(self) -> np.ndarray:
        """(sample, gene) values, read into memory if they are not there."""
        return self.shared("features", lambda: self.matrix.load().values.T)

    def take(self, positions: np.ndarray) -> Cohort:
        if np.array_equal(positions, np.arange(len(self))):
            return self
        return Cohort(
            self.matrix.take_samples(positions),
            self.outcome.take(positions),
            self.donors[positions],
            self.studies[positions],
            self.covariates.iloc[positions],
            self.copies[positions],
        )

    def on(self, matrix: Matrix) -> Cohort:
        """The same samples with other values."""
        return replace(self, matrix=matrix)

    def folds(self, n_folds: int, seed: int) -> np.ndarray:
        """(sample,) fold numbers from 0: balanced by the outcome, and never parting a donor."""
        return donor_folds(self.outcome.strata, self.donors, n_folds, seed)

    def shared[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Work that several learners need, done once."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]
