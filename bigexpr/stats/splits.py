"""Splits and folds that are stratified by class and never part a donor's samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bigexpr.errors import InputError


def donor_split(
    codes: np.ndarray, donors: np.ndarray, test_fraction: float, seed: int
) -> np.ndarray:
    """(sample,) true for the test side."""
    if not 0 <= test_fraction < 1:
        raise InputError(f"--test-fraction must be at least 0 and under 1, not {test_fraction}.")
    if test_fraction == 0:
        return np.zeros(len(codes), dtype=bool)
    return _deal(codes, donors, np.array([1 - test_fraction, test_fraction]), seed) == 1


def donor_folds(codes: np.ndarray, donors: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """(sample,) fold numbers from 0. There are fewer folds only where there are fewer donors."""
    folds = _deal(codes, donors, np.full(n_folds, 1 / n_folds), seed)
    return np.unique(folds, return_inverse=True)[1]


def _deal(codes: np.ndarray, donors: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """Give each donor, largest first, to the part that is furthest short of that donor's classes.

    For donors of one sample this is the Sainte-Laguë method, so each class is split as evenly as
    rounding allows. Donors are shuffled by name, so the order of the samples does not matter.
    """
    donor_of = np.unique(donors, return_inverse=True)[1]
    class_of = np.unique(codes, return_inverse=True)[1]
    holdings = np.zeros((donor_of.max() + 1, class_of.max() + 1))
    np.add.at(holdings, (donor_of, class_of), 1)
    sizes, weights = holdings.sum(axis=1), holdings / holdings.sum(axis=0)
    shuffled = np.random.default_rng(seed).permutation(len(holdings))

    dealt, totals = np.zeros((len(shares), holdings.shape[1])), np.zeros(len(shares))
    part_of = np.empty(len(holdings), dtype=np.int64)
    for donor in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        fullness = (dealt + holdings[donor] / 2) @ weights[donor] / shares
        part = part_of[donor] = np.lexsort([totals / shares, fullness.round(12)])[0]
        dealt[part] += holdings[donor]
        totals[part] += sizes[donor]
    return part_of[donor_of]


@dataclass(frozen=True)
class DonorKFold:
    """A scikit-learn splitter: stratified by class, with each donor (`groups`) in one fold.

    >>> folds = DonorKFold(2).split(None, ["a", "b", "a", "b"], groups=["x", "x", "y", "y"])
    >>> sorted(test.tolist() for train, test in folds)
    [[0, 1], [2, 3]]
    """

    n_splits: int = 10
    n_repeats: int = 1
    random_state: int = 0

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield training and test positions. Without `groups`, each sample is its own donor."""
        if self.n_splits < 2:
            raise InputError(f"n_splits is {self.n_splits}. Give two folds or more.")
        donors = np.arange(len(y)) if groups is None else np.asarray(groups)
        for seed in np.random.SeedSequence(self.random_state).generate_state(self.n_repeats):
            folds = donor_folds(np.asarray(y), donors, self.n_splits, int(seed))
            if folds.max() + 1 < self.n_splits:
                raise InputError(f"{folds.max() + 1} donors cannot fill {self.n_splits} folds.")
            for fold in range(self.n_splits):
                yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
