"""Putting genes on one scale, and distances on it, for the SVM and the nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from bigexpr.learners.classic.training import TrainingSet

SCALINGS = ("unscaled", "standardised", "robust")


@dataclass(frozen=True, eq=False)
class ScaledSamples:
    """Training samples as (sample, gene) `points`, with the scaling that made them."""

    centre: np.ndarray
    spread: np.ndarray
    points: np.ndarray
    norms: np.ndarray  # each point's squared length

    def take(self, samples: np.ndarray) -> ScaledSamples:
        return ScaledSamples(self.centre, self.spread, self.points[samples], self.norms[samples])

    def squared_distances(self, features: np.ndarray) -> np.ndarray:
        """(new sample, training sample)."""
        new = (features - self.centre) / self.spread
        return _squared_distances(new, _norms(new), self)

    def own_squared_distances(self) -> np.ndarray:
        return _squared_distances(self.points, self.norms, self)


def scaled_samples(training: TrainingSet, scaling: str) -> ScaledSamples:
    """Standardised is by mean and deviation (over n − 1), robust by median and IQR.

    Where a gene's IQR is 0 its deviation stands in, and a constant gene is only centred.
    """
    return training.shared(scaling, lambda: _scale(training, scaling))


def _scale(training: TrainingSet, scaling: str) -> ScaledSamples:
    features, copies = training.features, training.copies
    n_rows = len(training.owners)
    # Measured from the first sample, a constant gene's deviations are exactly zero.
    points = np.subtract(features, features[0], dtype=np.float64)
    offset = copies @ points / n_rows
    points -= offset
    centre, spread = features[0] + offset, np.ones(training.n_genes)
    if scaling != "unscaled":
        spread = np.sqrt(copies @ np.square(points) / max(n_rows - 1, 1))
        if scaling == "robust":
            low, centre, high = np.quantile(features[training.owners], [0.25, 0.5, 0.75], axis=0)
            points, spread = features - centre, np.where(high > low, high - low, spread)
        spread[spread == 0] = 1
        points /= spread
    return ScaledSamples(centre, spread, points, _norms(points))


def _norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def _squared_distances(points: np.ndarray, norms: np.ndarray, to: ScaledSamples) -> np.ndarray:
    distances = points @ to.points.T
    distances *= -2
    distances += norms[:, None]
    distances += to.norms
    return distances
