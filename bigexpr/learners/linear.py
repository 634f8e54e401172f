"""The classifier that every recipe ends in: a weighted sum of genes, or of their ranks."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bigexpr.store.scales import within_sample_ranks


@dataclass(frozen=True)
class LinearClassifier:
    """Softmax of `coefficients @ inputs + intercepts`.

    Attributes:
        genes: positions of the signature among the features.
        coefficients: (class, signature gene). With two classes the first row is zero.
        deviations: (signature gene,) of the inputs in training.
        ranked_among: if not empty, the inputs are the genes' ranks among these, from 0 to 1.
    """

    gives_probabilities: ClassVar[bool] = True

    genes: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    deviations: np.ndarray
    ranked_among: np.ndarray

    def inputs(self, features: np.ndarray) -> np.ndarray:
        if not len(self.ranked_among):
            return features.take(self.genes, axis=1).astype(float)
        ranks = within_sample_ranks(features.take(self.ranked_among, axis=1))
        return ranks.take(np.searchsorted(self.ranked_among, self.genes), axis=1).astype(float)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        # Not BLAS, whose order of summing, and so its last bit, depends on the size of the batch.
        scores = np.einsum("sg,cg->sc", self.inputs(features), self.coefficients)
        return softmax(scores + self.intercepts)

    def gene_weights(self, n_genes: int) -> np.ndarray:
        weights = np.zeros(n_genes)
        weights[self.genes] = np.ptp(self.coefficients, axis=0) * self.deviations
        return weights

    def training_values_held(self) -> str:
        return ""


def softmax(scores: np.ndarray) -> np.ndarray:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)
