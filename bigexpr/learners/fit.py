"""What a recipe returns: the classifier, and the evidence on which it was chosen."""

from dataclasses import dataclass

import numpy as np

from bigexpr.learners.classic.classifier import Classifier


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


@dataclass(frozen=True)
class RecipeFit:
    """A fitted recipe.

    Attributes:
        method: what was done, as sentences for a methods section.
        stability: for each of a linear classifier's genes, the share of folds that chose it too.
        held_out: (sample, class) probabilities from the folds that left each sample out.
    """

    classifier: Classifier
    method: str
    tuning: Tuning | None = None
    stability: np.ndarray | None = None
    held_out: np.ndarray | None = None
