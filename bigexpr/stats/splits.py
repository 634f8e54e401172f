"""Splits and folds that are stratified by the outcome and never part a donor's samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from bigexpr.errors import InputError
from bigexpr.stats.strata import target_strata

_TIE = 1e-12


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
    holdings = np.zeros((donor_of.max() + 1, class_of.max() + 1), dtype=np.int64)
    np.add.at(holdings, (donor_of, class_of), 1)
    sizes, class_sizes = holdings.sum(axis=1), holdings.sum(axis=0).tolist()
    shuffled = np.random.default_rng(seed).permutation(len(holdings))
    order = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    turns, classes = np.nonzero(holdings[order])
    held = list(zip(classes.tolist(), holdings[order[turns], classes].tolist(), strict=True))
    bounds = np.searchsorted(turns, np.arange(len(order) + 1)).tolist()

    # Plain lists, since a NumPy call on a few numbers costs ten times their arithmetic.
    parts = [(part, share, [0] * len(class_sizes)) for part, share in enumerate(shares.tolist())]
    totals, chosen = [0] * len(parts), []
    for start, stop in pairwise(bounds):
        own, best, least = held[start:stop], parts[0], math.inf
        for candidate in parts:
            part, share, dealt = candidate
            fullness = 0.0
            for code, count in own:
                fullness += (dealt[code] + count / 2) * count / class_sizes[code] / share
            if fullness < least - _TIE or (
                fullness < least + _TIE and totals[part] / share < totals[best[0]] / best[1]
            ):
                best, least = candidate, fullness
        for code, count in own:
            best[2][code] += count
            totals[best[0]] += count
        chosen.append(best[0])
    return np.array(chosen)[np.argsort(order)][donor_of]


@dataclass(frozen=True)
class DonorKFold:
    """A scikit-learn splitter: stratified, with each donor (`groups`) in one fold.

    `y` holds classes, a measurement, or survival as `CoxPathCV` takes it.

    >>> folds = DonorKFold(2).split(None, ["a", "b", "a", "b"], groups=["x", "x", "y", "y"])
    >>> sorted(test.tolist() for train, test in folds)
    [[0, 1], [2, 3]]
    """

    n_splits: int = 10
    n_repeats: int = 1
    random_state: int = 0

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def get_metadata_routing(self) -> Any:
        """Ask for `groups`, which scikit-learn's routing gives only to those who ask."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield training and test positions. Without `groups`, each sample is its own donor."""
        if self.n_splits < 2:
            raise InputError(f"n_splits is {self.n_splits}. Give two folds or more.")
        strata = target_strata(y)
        donors = np.arange(len(y)) if groups is None else np.asarray(groups)
        for seed in np.random.SeedSequence(self.random_state).generate_state(self.n_repeats):
            folds = donor_folds(strata, donors, self.n_splits, int(seed))
            if folds.max() + 1 < self.n_splits:
                raise InputError(f"{folds.max() + 1} donors cannot fill {self.n_splits} folds.")
            for fold in range(self.n_splits):
                yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
