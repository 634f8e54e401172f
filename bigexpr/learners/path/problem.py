"""What is to be fitted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bigexpr.errors import InputError
from bigexpr.learners.path.family import Family
from bigexpr.store.matrix import Matrix


@dataclass(frozen=True, eq=False)
class Problem:
    """At each λ, minimise over free intercepts and the coefficients β of standardised columns

        half the weighted mean deviance + λ Σ factor × (l1_ratio |β| + (1 − l1_ratio) β² / 2).

    More than two classes have one vector of coefficients each (glmnet's ungrouped multinomial).
    Make one with `of`.

    Attributes:
        features: (sample, gene) values, of which C-contiguous float32 is read in place; or a
            matrix in chunks, of which only the genes in play are ever held.
        covariates: (sample, covariate) further columns, which are not penalised.
        weights: (sample,) relative weights, in the fit and in the deviance.
        factors: for the genes and then the covariates; 0 for no penalty, infinite to leave one out.
        l1_ratio: 1 for the lasso; less, down to 0.001, for the elastic net.
    """

    features: np.ndarray | Matrix
    family: Family
    covariates: np.ndarray
    weights: np.ndarray
    factors: np.ndarray
    l1_ratio: float

    @classmethod
    def of(
        cls,
        features: np.ndarray | Matrix,
        family: Family,
        *,
        l1_ratio: float = 1.0,
        weights: ArrayLike | None = None,
        covariates: np.ndarray | None = None,
        penalty_factor: ArrayLike | None = None,
    ) -> Problem:
        """`penalty_factor` is (gene,). As in glmnet, factors are rescaled to a mean of 1."""
        n = family.n_samples
        shape = (
            (features.n_samples, features.n_genes)
            if isinstance(features, Matrix)
            else features.shape
        )
        weights = np.ones(n) if weights is None else np.array(weights, np.float64)
        if not 0.001 <= l1_ratio <= 1:
            raise InputError(f"l1_ratio is {l1_ratio}. Give a number from 0.001 to 1 (the lasso).")
        if len(shape) != 2 or not all(shape) or not (shape[0],) == (n,) == weights.shape:
            raise InputError(
                f"The features have shape {shape}, with {n:,} outcomes and {weights.size:,} "
                "weights. Give one row, outcome and weight for each sample."
            )
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError(
                "A sample's weight is negative or not a number. Give weights of 0 or more."
            )
        if not weights.any():
            raise InputError("Every sample's weight is zero. Give some above 0.")
        covariates = np.empty((n, 0)) if covariates is None else np.asarray(covariates, np.float64)
        factors = np.pad(_checked_factors(penalty_factor, shape[1]), (0, covariates.shape[1]))
        factors /= np.where(np.isinf(factors), 1, factors).mean()
        return cls(features, family, covariates, weights, factors, l1_ratio)

    @property
    def n_genes(self) -> int:
        return len(self.factors) - self.covariates.shape[1]


def _checked_factors(given: ArrayLike | None, n_genes: int) -> np.ndarray:
    factors = np.ones(n_genes) if given is None else np.array(given, np.float64)
    if factors.shape != (n_genes,):
        raise InputError(
            f"penalty_factor has shape {factors.shape}. Give one for each of {n_genes:,} columns."
        )
    if not (factors >= 0).all() or not factors.any():
        raise InputError("Give a penalty_factor of 0 or more for each column, and not all 0.")
    return factors
