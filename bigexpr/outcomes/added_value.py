"""Whether the genes tell anything that the covariates do not."""

import numpy as np
import pandas as pd

from bigexpr.outcomes.blocks import members, numbered
from bigexpr.outcomes.evidence import CROSS_VALIDATION_INFLATION
from bigexpr.outcomes.metrics import normal_tail
from bigexpr.outcomes.outcome import Outcome

METHOD = (
    "Whether the genes add to the covariates was judged on held-out samples by a one-sided score "
    "test: within each fold and study, the part of the full model's score that the covariates do "
    "not explain was set against the residuals of the covariates' own model, with a variance "
    "summed over donors and doubled under cross-validation."
)
_LEAST_SCORE = -30.0  # stands in for the logarithm of no votes


def added_value_p(
    outcome: Outcome,
    with_genes: np.ndarray,
    covariates_only: np.ndarray,
    covariates: np.ndarray,
    donors: np.ndarray,
    studies: np.ndarray,
    folds: np.ndarray | None,
) -> float:
    """A one-sided p-value, from both models' held-out (sample, k) scores.

    Every argument has a row for each row of the scores, so repeats of cross-validation may be
    stacked. The covariates are regressed out of both the score and the residuals, so genes that
    only echo them gain nothing (the generalised covariance measure of Shah and Peters, 2020).
    """
    models = np.zeros(len(donors), dtype=np.int64) if folds is None else numbered(folds)
    with_genes, covariates_only = (
        np.nan_to_num(scores.astype(float), neginf=_LEAST_SCORE)
        for scores in (with_genes, covariates_only)
    )
    k, study = with_genes.shape[1], numbered(studies)
    if k > 1:
        with_genes -= with_genes.mean(axis=1, keepdims=True)
    residuals = outcome.residuals(covariates_only, numbered(models, study))
    columns = [with_genes, residuals, np.eye(study.max() + 1)[study], covariates]

    # A donor's samples with one outcome are one observation.
    unit = numbered(models, donors, *outcome.truth().values())
    table = pd.DataFrame(np.hstack(columns, dtype=float)).groupby(unit).mean().to_numpy()
    first = np.unique(unit, return_index=True)[1]
    total, terms = 0.0, np.zeros(len(table))
    for rows in members(models[first]):
        basis = _basis(table[rows, 2 * k :])
        both = table[rows, : 2 * k]
        scores, errors = np.hsplit(both - basis @ (basis.T @ both), 2)
        # Rounding is all that is left of a model that uses no gene.
        if np.abs(scores).max() <= 1e-6 * np.abs(both[:, :k]).max():
            continue
        products = (scores * errors).sum(axis=1)
        total += products.sum()
        terms[rows] = products / np.sqrt(np.maximum(1 - np.square(basis).sum(axis=1), 1e-6))
    variance = np.square(np.bincount(numbered(donors[first]), terms)).sum()
    variance *= 1 if folds is None else CROSS_VALIDATION_INFLATION
    return normal_tail(total / np.sqrt(variance)) if variance else 1.0


def _basis(design: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the same space."""
    lengths = np.linalg.norm(design, axis=0)
    vectors, sizes, _ = np.linalg.svd(design / np.where(lengths, lengths, 1), full_matrices=False)
    return vectors[:, sizes > 1e-9]
