"""The usual ways in which training samples vary, so that another kind of sample shows beside them.

A class may be a mixture, such as the lining and the muscle of the oesophagus, and then its own
samples lie as far from its mean as another tissue does. But they lie along a few directions. This
is a factor model of those: what is left of a sample once they are allowed for is what counts.
"""

from dataclasses import dataclass

import numpy as np

from bigexpr.stats.anova import ClassMoments, class_moments

FEWEST_KINDS = 3
_MOST_FACTORS = 20
_SAMPLES_A_FACTOR = 4
_SPARE_DIRECTIONS, _POWER_ITERATIONS = 8, 2
_LONGEST = 1.5  # times the median residual, so that a failed sample does not get its own factor
_EXTREME_SHARE, _FEWEST_EXTREME = 0.003, 10
_FEWEST_GENES = 50


@dataclass(frozen=True, eq=False)
class Variation:
    """All is on the scale of weighted genes.

    Attributes:
        genes: positions among the model's genes.
        weights: (gene,) high where kinds of sample differ by more than the gene's own noise.
        centres: (group, gene).
        factors: (factor, gene) unit vectors. The first is a sample's overall level.
        penalties: (factor,) the noise's variance over each factor's; 0 leaves a factor free.
    """

    genes: np.ndarray
    weights: np.ndarray
    centres: np.ndarray
    factors: np.ndarray
    penalties: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, groups: np.ndarray, genes: np.ndarray) -> Variation | None:
        """From `less_level` of the levels of `genes`. None if they are too few to show factors."""
        n_factors = min(_MOST_FACTORS, min(values.shape) // _SAMPLES_A_FACTOR)
        if len(genes) < _FEWEST_GENES or n_factors < 2:
            return None
        groups = np.unique(groups, return_inverse=True)[1]
        means = group_means(class_moments(values, groups, int(groups.max()) + 1))
        residuals = values - means[groups]
        residuals[np.isnan(residuals)] = 0
        lengths = np.sqrt(np.einsum("sg,sg->s", residuals, residuals))[:, None]
        if not (longest := _LONGEST * np.median(lengths)) > 0:
            return None
        residuals *= longest / np.maximum(lengths, longest)

        weights = _weights(means, residuals, n_factors)
        if not weights.any():
            return None
        residuals *= weights
        variances, directions = _leading(residuals, n_factors + 1)
        noise = variances[-1]
        penalties = noise / np.maximum(variances[:-1] - noise, 1e-6 * variances[0])
        factors = np.vstack([weights / np.linalg.norm(weights), directions[:-1]])
        return cls(genes, weights, means * weights, factors, np.append(0, penalties + 1e-4))

    def distances(self, values: np.ndarray) -> np.ndarray:
        """(sample,) from the levels of `genes`: the size of the most extreme that is left.

        It is 0 for a sample with too few of them.
        """
        distances, missing = np.zeros(len(values)), np.isnan(values)
        alike: dict[bytes, list[int]] = {}
        for sample, gaps in enumerate(np.packbits(missing, axis=1)):
            alike.setdefault(gaps.tobytes(), []).append(sample)
        for samples in alike.values():
            seen = np.flatnonzero(~missing[samples[0]] & (self.weights > 0))
            if len(seen) >= _FEWEST_GENES:
                distances[samples] = self._distances(values[samples].take(seen, axis=1), seen)
        return distances

    def _distances(self, values: np.ndarray, seen: np.ndarray) -> np.ndarray:
        factors = self.factors.take(seen, axis=1)
        inverse = np.linalg.inv(factors @ factors.T + np.diag(self.penalties)).astype(np.float32)

        def left(rows: np.ndarray) -> np.ndarray:
            # A product for each row, so that a sample's last bits do not depend on the others.
            return rows - (rows[:, None] @ factors.T @ inverse @ factors)[:, 0]

        own, centres = left(values * self.weights[seen]), left(self.centres.take(seen, axis=1))
        squares = np.square(centres).sum(axis=1) - 2 * (own[:, None] @ centres.T)[:, 0]
        own -= centres[squares.argmin(axis=1)]
        own.sort(axis=1)
        extreme = max(_FEWEST_EXTREME, int(_EXTREME_SHARE * len(seen)))
        return (own[:, -extreme:].mean(axis=1) - own[:, :extreme].mean(axis=1)) / 2


def group_means(moments: ClassMoments) -> np.ndarray:
    """(group, gene), with the mean of all where a group never had a gene."""
    return np.where(moments.counts > 0, moments.means, moments.pooled_means()).astype(np.float32)


def less_level(values: np.ndarray) -> np.ndarray:
    """Each (sample, gene) row less its overall level, which its missing genes do not move."""
    seen = ~np.isnan(values)
    usual = np.sum(values, axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1).astype(np.float32)
    levels = np.sum(values - usual, axis=1, where=seen) / np.maximum(seen.sum(axis=1), 1)
    return values - levels[:, None].astype(np.float32)


def _weights(means: np.ndarray, residuals: np.ndarray, n_factors: int) -> np.ndarray:
    """Each gene's share of variance that is not its own noise."""
    between, within = means.var(axis=0), np.square(residuals).mean(axis=0)
    floor = np.median(within[within > 0])
    if len(means) < FEWEST_KINDS:  # then the factors must show which genes tell kinds apart
        variances, directions = _leading(residuals, n_factors)
        shared = variances @ np.square(directions) / len(residuals)
        between, within = between + shared, np.maximum(within - shared, 0)
    shares = between / (between + within + floor)
    return (shares / np.sqrt(np.square(shares).mean() or 1)).astype(np.float32)


def _leading(rows: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares along the first principal axes, and those (axis, gene) axes."""
    random = np.random.default_rng(0)
    span = random.standard_normal((n + _SPARE_DIRECTIONS, len(rows)), np.float32) @ rows
    for _ in range(_POWER_ITERATIONS):
        span = np.linalg.qr(rows @ span.T)[0].T @ rows
    squares, turns = np.linalg.eigh(span @ span.T)
    axes = turns.T[::-1][:n] @ span
    lengths = np.linalg.norm(axes, axis=1, keepdims=True)
    return squares[::-1][:n].clip(0), axes / np.where(lengths > 0, lengths, 1)
