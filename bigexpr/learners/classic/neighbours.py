"""k nearest neighbours by Euclidean distance; all that tie with the k-th vote too."""

from dataclasses import dataclass

import numpy as np

from bigexpr.errors import counted
from bigexpr.learners.classic.scaling import ScaledSamples, scaled_samples
from bigexpr.learners.classic.training import TrainingSet

# Squared distances this close, relative to the data's size, differ only by rounding.
_TIED = 1e-12


@dataclass(frozen=True, eq=False)
class Voters:
    """`ballots` is (sample, class): a sample casts one vote for its class with each copy."""

    samples: ScaledSamples
    owners: np.ndarray
    ballots: np.ndarray
    k: int

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        distances = self.samples.squared_distances(features)
        ordered = distances.take(self.owners, axis=1)
        ordered.sort(axis=1)
        reach = ordered[:, self.k - 1, None]
        votes = (distances <= reach + _TIED * (reach + self.samples.norms)) @ self.ballots
        return votes / votes.sum(axis=1, keepdims=True)

    def gene_weights(self, n_genes: int) -> np.ndarray:
        return np.ones(n_genes)

    def training_values_held(self) -> str:
        return f"the chosen genes of all {counted(len(self.ballots), 'training sample')}"


@dataclass(frozen=True)
class Knn:
    k: int = 5
    scaling: str = "standardised"

    def fit(self, training: TrainingSet) -> Voters:
        ballots = training.shared(
            "ballots", lambda: np.eye(training.n_classes)[training.codes] * training.copies[:, None]
        )
        samples, owners = scaled_samples(training, self.scaling), training.owners
        return Voters(samples, owners, ballots, min(self.k, len(owners)))
