"""The inner folds of `auto`: whole studies where there are enough, and otherwise donors."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.gene_sums import Cells
from bigexpr.stats.splits import donor_folds

_N_FOLDS = 5
_FEWEST_STUDIES = 3  # so that each fold still learns how studies differ
_LEAST_SHARE = 0.1  # of each class, that a fold must keep to learn from


@dataclass(frozen=True)
class InnerFolds:
    """Each array has a column for each sample.

    Attributes:
        numbers: the fold that scores it.
        trainings: (fold, sample) true for those that the fold learns from.
        units: numbers from 0 for what errs independently: its study, or else itself.
        weights: how much its loss counts; they average 1.
    """

    numbers: np.ndarray
    trainings: np.ndarray
    units: np.ndarray
    weights: np.ndarray
    by_study: bool

    @classmethod
    def of(cls, cohort: Cohort, seed: int) -> InnerFolds:
        codes, cells = cohort.outcome.groups, Cells.of(cohort)
        weights = _balancing_weights(cells) if cells.studies.any() else np.ones(len(codes))
        if cohort.n_studies >= _FEWEST_STUDIES:
            studies = np.unique(cohort.studies, return_inverse=True)[1]
            donors = np.unique(cohort.donors, return_inverse=True)[1]
            numbers = donor_folds(codes, studies, _N_FOLDS, seed)
            trainings = np.array([~np.isin(donors, donors[rows]) for rows in _members(numbers)])
            kept = trainings @ cells.classes[cells.of_sample]
            if (kept >= np.maximum(_LEAST_SHARE * np.bincount(codes), 2)).all():
                return cls(numbers, trainings, studies, weights, by_study=True)
        numbers = cohort.folds(_N_FOLDS, seed)
        return cls(numbers, ~_members(numbers), np.arange(len(codes)), weights, by_study=False)

    def by_unit(self, losses: np.ndarray) -> np.ndarray:
        """(unit,) from (sample,) losses, with the same weighted mean."""
        return np.bincount(self.units, self.weights * losses) * (self.units.max() + 1) / len(losses)


def _members(numbers: np.ndarray) -> np.ndarray:
    return numbers == np.arange(numbers.max() + 1)[:, None]


def _balancing_weights(cells: Cells) -> np.ndarray:
    """Classes weigh the same in each study, so that a study's mix cannot pass for signal.

    A study counts by its power to compare classes; one of a single class counts as one sample.
    """
    sizes = np.bincount(cells.of_sample)
    n_classes = np.bincount(cells.studies)
    harmonic = np.where(n_classes > 1, n_classes / np.bincount(cells.studies, 1 / sizes), 1)
    weights = harmonic[cells.studies]
    weights /= cells.classes @ (weights @ cells.classes)
    weights = (weights / sizes)[cells.of_sample]
    return weights / weights.mean()
