"""What the classic learners' fitted classifiers offer, and how one serves as a predictor."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Classifier(Protocol):
    """As `Predictor`, but for shares of a vote in place of scores."""

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(sample, class), each row summing to 1. The call is the first largest."""
        ...

    def gene_weights(self, n_genes: int) -> np.ndarray: ...

    def training_values_held(self) -> str: ...


@dataclass(frozen=True, eq=False)
class Votes:
    classifier: Classifier

    gives_probabilities = False
    names_genes = True

    def scores(self, features: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return log_shares(self.classifier.probabilities(features))

    def gene_weights(self, n_genes: int) -> np.ndarray:
        return self.classifier.gene_weights(n_genes)

    def training_values_held(self) -> str:
        return self.classifier.training_values_held()


def log_shares(shares: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(shares)
