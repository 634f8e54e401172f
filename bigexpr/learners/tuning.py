"""The evidence on which a learner chose its number of genes, or its penalty."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tuning:
    """Cross-validation along a path from few genes to many. Arrays have a row for each step.

    Attributes:
        parameter: what `values` are; "λ" for the penalised logistic recipes.
        cv_mean: the deviance out of fold, with its standard error in `cv_se`.
        index_best: the step of least deviance (λ min).
        index_chosen: the step used (λ 1se).
        genes: positions of the genes that any step uses.
        coefficients: (step, class, those genes). With two classes the first is all zero.
    """

    parameter: str
    values: np.ndarray
    n_genes: np.ndarray
    cv_mean: np.ndarray
    cv_se: np.ndarray
    index_best: int
    index_chosen: int
    n_folds: int
    genes: np.ndarray
    coefficients: np.ndarray
