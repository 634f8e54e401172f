"""What every learner offers, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.tuning import Tuning


class Predictor(Protocol):
    """A frozen dataclass of plain data. Its module must not import scikit-learn."""

    @property
    def gives_probabilities(self) -> bool:
        """False where the softmax of its scores is shares of a vote."""
        ...

    @property
    def names_genes(self) -> bool:
        """False where nothing is known of the genes that it leans on, and all weigh the same."""
        ...

    def scores(self, features: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """(sample, k), as `Outcome` describes. A row's result depends on that row alone."""
        ...

    def gene_weights(self, n_genes: int) -> np.ndarray:
        """(gene,) how much it leans on each gene; 0 for those that it ignores."""
        ...

    def training_values_held(self) -> str:
        """Which training samples' values it holds, for `info`; empty if none."""
        ...


@dataclass(frozen=True, eq=False)
class Linear:
    """A weighted sum of genes and covariates. With two classes, the first's rows are all zero.

    Attributes:
        genes: positions of the signature among the features.
        coefficients: (k, signature gene).
        deviations: (signature gene,) in training.
        covariate_coefficients: (k, covariate).
    """

    genes: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    deviations: np.ndarray
    covariate_coefficients: np.ndarray

    gives_probabilities = names_genes = True

    def scores(self, features: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        # Not BLAS, whose order of summing, and so its last bit, depends on the size of the batch.
        values = features.take(self.genes, axis=1).astype(float)
        scores = np.einsum("sg,kg->sk", values, self.coefficients) + self.intercepts
        return scores + np.einsum("sc,kc->sk", covariates, self.covariate_coefficients)

    def gene_weights(self, n_genes: int) -> np.ndarray:
        slopes = self.coefficients
        weights = np.zeros(n_genes)
        sizes = np.ptp(slopes, axis=0) if len(slopes) > 1 else np.abs(slopes[0])
        weights[self.genes] = sizes * self.deviations
        return weights

    def training_values_held(self) -> str:
        return ""


@dataclass(frozen=True)
class Fit:
    """A predictor, and the evidence on which it was chosen.

    Attributes:
        method: what was done, as sentences for a methods section.
        held_out: (sample, k) scores from the inner folds that left each sample out.
    """

    predictor: Predictor
    method: str
    tuning: Tuning | None = None
    held_out: np.ndarray | None = None


class Learner(ABC):
    """A frozen dataclass of settings. It is given a cohort whose matrix has been through the steps.

    That matrix is float32 with nothing missing, in memory or in chunks. Every class has a sample.
    """

    takes_covariates: ClassVar[bool] = True
    ranks_genes: ClassVar[bool] = True  # whether it has `best_genes`

    @abstractmethod
    def fit(self, cohort: Cohort, seed: int) -> Fit: ...

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        """For each row of the (fit, sample) mask, up to `most` genes, the best first.

        Each list rests on that row's samples alone. Panels and stability are built on this.
        """
        raise NotImplementedError
