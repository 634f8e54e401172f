"""How much each study's samples count, and how its shift is told from its mix of classes."""

from dataclasses import dataclass

import numpy as np

from bigexpr.learners.gene_sums import GeneSums
from bigexpr.stats.two_way import class_and_study_effects

# Variances, where that among like samples of a typical study is 1.
_STUDY_SHIFT = 4.0
_CLASS_SHIFT = 0.02  # of one class in one study: past fifty samples, a cell tells little more
_NOISE_WORTH = 4  # samples: all studies' noise, against that seen in one


@dataclass(frozen=True)
class StudyDesign:
    """With one study, the levels are the classes' means and nothing is shifted.

    Attributes:
        to_levels: (class, cell) takes the cells' means to each class's level in an average study.
        to_shifts: (study, cell) takes them to each study's shift.
        cell_weights: (cell,) how much each counts within its class; a class's add up to 1.
        study_weights: (study,) how much each counts as a draw of a laboratory; they add up to 1.
        sample_weights: (study,) how much one sample counts; all the samples' add up to 1.
    """

    to_levels: np.ndarray
    to_shifts: np.ndarray
    cell_weights: np.ndarray
    study_weights: np.ndarray
    sample_weights: np.ndarray

    @classmethod
    def of(cls, sums: GeneSums) -> StudyDesign:
        cells, sizes = sums.cells, sums.sizes
        in_study = cells.in_study
        squares, degrees = sums.squares.sum(axis=1), in_study @ np.maximum(sizes - 1, 0)
        noise = np.ones(len(squares))
        if squares.any():
            relative = squares * degrees.sum() / squares.sum()
            noise = (relative + _NOISE_WORTH) / (degrees + _NOISE_WORTH)
        # A noisy platform's differences are larger too, so each counts in its own deviations.
        trust = noise**-0.5
        weights = trust[cells.studies] * sizes / (1 + _CLASS_SHIFT * sizes)
        priors = trust / _STUDY_SHIFT
        to_levels, to_shifts = class_and_study_effects(
            np.eye(len(sizes)), cells.classes, cells.studies, weights, priors
        )
        totals = in_study @ weights
        study_weights = priors * totals / (priors + totals)
        return cls(
            to_levels,
            to_shifts,
            weights / np.maximum(cells.classes @ (weights @ cells.classes), 1e-300),
            study_weights / study_weights.sum(),
            totals / np.maximum(in_study @ sizes, 1) / totals.sum(),
        )
