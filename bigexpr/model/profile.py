"""What the training samples looked like, to tell when a new one does not."""

from dataclasses import dataclass

import numpy as np

_EXTREME_SHARE = 0.001
_LIMIT_QUANTILE = 0.99


@dataclass(frozen=True)
class Profile:
    """The training samples in summary.

    Attributes:
        class_means: (class, gene) in log2 CPM, or as given for `normalized` values.
        distance_percentiles: (101,) of the training samples, each left out of its class's mean.
        confidence_percentiles: (class, 101) of the probability of their own class, out of fold
            where the recipe has folds.
    """

    class_means: np.ndarray
    distance_percentiles: np.ndarray
    confidence_percentiles: np.ndarray

    @property
    def distance_limit(self) -> float:
        return float(self.distance_percentiles[round(100 * _LIMIT_QUANTILE)])

    def distances(self, levels: np.ndarray) -> np.ndarray:
        return np.array([_distance(row - self.class_means) for row in levels])


def left_out_distances(
    levels: np.ndarray, codes: np.ndarray, class_means: np.ndarray, class_sizes: np.ndarray
) -> np.ndarray:
    """The distances that training samples would have had, were each not in its class's mean."""
    distances = np.empty(len(levels))
    for sample, code in enumerate(codes):
        differences = levels[sample] - class_means
        differences[code] *= class_sizes[code] / max(class_sizes[code] - 1, 1)
        distances[sample] = _distance(differences)
    return distances


def _distance(differences: np.ndarray) -> float:
    """From (class, gene) differences, how far the most extreme genes are from the nearest class.

    Another tissue differs hugely in a few marker genes, where another laboratory differs a little
    in all. Losses count double, since protocols add stray RNA more often than they remove a gene.
    """
    seen = ~np.isnan(differences[0])
    if not seen.all():
        differences = differences.compress(seen, axis=1)
    if not seen.any():
        return np.inf
    nearest = differences[np.einsum("cg,cg->c", differences, differences).argmin()]
    extreme = int(len(nearest) * _EXTREME_SHARE)
    loss, gain = (np.partition(side, extreme)[extreme] for side in (nearest, -nearest))
    return float(2 * max(-loss, 0) + max(-gain, 0)) / 3
