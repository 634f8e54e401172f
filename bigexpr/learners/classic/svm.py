"""Support vector machines with a radial kernel on standardised genes, one class against another."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bigexpr.compiled import kernel
from bigexpr.errors import InputError, counted
from bigexpr.learners.classic.ensemble import vote_shares
from bigexpr.learners.classic.scaling import ScaledSamples, scaled_samples
from bigexpr.learners.classic.training import TrainingSet

_TOLERANCE = 1e-3  # as in LIBSVM, and so in e1071 and scikit-learn
MOST_STEPS = 10_000_000


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """`coefficients` is (vector, pair); a positive decision votes for a pair's first class."""

    vectors: ScaledSamples
    gamma: float
    pairs: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray
    n_classes: int

    def decisions(self, features: np.ndarray) -> np.ndarray:
        """(sample, pair)."""
        similarities = np.exp(-self.gamma * self.vectors.squared_distances(features))
        return similarities @ self.coefficients + self.intercepts

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """The class that wins most pairs gets the largest share.

        A plain count would give a clear winner and a narrow one the same share. So each pair's
        vote is split by its margin, and a class stands on its worst pair, unless all lose one.
        """
        first, second = self.pairs[:, 0], self.pairs[:, 1]
        won = ((self.decisions(features).clip(-1, 1) + 1) / 2).round(9)
        contests = np.ones((len(features), self.n_classes, self.n_classes))
        contests[:, first, second], contests[:, second, first] = won, 1 - won
        shares = contests.min(axis=2) * (np.bincount(self.pairs.ravel(), None, self.n_classes) > 0)
        if (open_contest := shares.max(axis=1) <= 0.5).any():
            winners = np.where(won[open_contest] >= 0.5, first, second)
            shares[open_contest] = vote_shares(winners.T, self.n_classes)
        return shares / shares.sum(axis=1, keepdims=True)

    def gene_weights(self, n_genes: int) -> np.ndarray:
        return np.ones(n_genes)

    def training_values_held(self) -> str:
        return f"the chosen genes of {counted(len(self.coefficients), 'support vector')}"


@dataclass(frozen=True)
class Svm:
    """The kernel is exp(−gamma × squared distance); a gamma of 0 means one over the genes."""

    cost: float = 1.0
    gamma: float = 0.0

    def fit(self, training: TrainingSet) -> SupportVectors:
        gamma = self.gamma or 1 / training.n_genes
        samples = scaled_samples(training, "standardised")
        distances = training.shared("distances", samples.own_squared_distances)
        similarities = training.shared(("kernel", gamma), lambda: np.exp(-gamma * distances))
        pairs = training.shared("pairs", lambda: _class_pairs(training.codes))
        # A sample drawn several times is one sample with that many times the cost.
        limits = training.copies * float(self.cost)
        coefficients, intercepts = _solve_pairs(
            similarities, training.codes, limits, pairs, MOST_STEPS
        )
        if np.isnan(intercepts).any():
            raise InputError(
                f"The SVM with cost {self.cost:g} and gamma {gamma:g} did not converge in "
                f"{MOST_STEPS:,} steps. Lower the cost, or raise gamma."
            )
        held = np.flatnonzero(coefficients.any(axis=1))
        return SupportVectors(
            samples.take(held), gamma, pairs, coefficients[held], intercepts, training.n_classes
        )


def _class_pairs(codes: np.ndarray) -> np.ndarray:
    """A lone class is paired with itself, so that it gets the only vote."""
    present = np.unique(codes).tolist()
    return np.array(list(combinations(present, 2)) or [present * 2])


@kernel
def _solve_pairs(
    similarities: np.ndarray,
    codes: np.ndarray,
    limits: np.ndarray,
    pairs: np.ndarray,
    most_steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    coefficients, intercepts = np.zeros((len(codes), len(pairs))), np.zeros(len(pairs))
    members = np.empty(len(codes), np.uint32)
    for pair in range(len(pairs)):
        n = 0
        for sample in range(len(codes)):
            members[n] = sample
            n += codes[sample] == pairs[pair, 0] or codes[sample] == pairs[pair, 1]
        among = np.empty((n, n))
        lows, highs, signs = np.zeros(n), np.zeros(n), np.empty(n)
        for row in range(n):
            sample = members[row]
            for column in range(n):
                among[row, column] = similarities[sample, members[column]]
            if codes[sample] == pairs[pair, 0]:
                signs[row], highs[row] = 1, limits[sample]
            else:
                signs[row], lows[row] = -1, -limits[sample]
        solved, intercepts[pair] = _solve(among, signs, lows, highs, most_steps)
        for row in range(n):
            coefficients[members[row], pair] = solved[row]
    return coefficients, intercepts


@kernel
def _solve(
    similarities: np.ndarray,
    signs: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    most_steps: int,
) -> tuple[np.ndarray, float]:
    """Maximise signs·c − c'Kc/2, with c between its limits and summing to 0.

    Sequential minimal optimisation: each step raises the coefficient of largest slope and lowers
    the one that then gains most (Fan, Chen and Lin, 2005). Out of steps, the intercept is NaN.
    """
    n = len(signs)
    coefficients, slopes = np.zeros(n), signs.copy()
    top = bottom = 0.0
    for _ in range(most_steps):
        top, up = -np.inf, 0
        for at in range(n):
            slope = slopes[at] if coefficients[at] < highs[at] else -np.inf
            if slope > top:
                top, up = slope, at
        bottom, down, most, step = np.inf, 0, 0.0, 0.0
        for at in range(n):
            slope = slopes[at] if coefficients[at] > lows[at] else np.inf
            bottom = min(bottom, slope)
            rise, curvature = max(top - slope, 0.0), max(2 - 2 * similarities[up, at], 1e-12)
            if rise * rise > most * curvature:
                down, most, step = at, rise * rise / curvature, rise / curvature
        if top - bottom < _TOLERANCE:
            break
        step = min(step, highs[up] - coefficients[up], coefficients[down] - lows[down])
        coefficients[up] += step
        coefficients[down] -= step
        # One that misses its limit only by rounding would pass for free, and set the intercept.
        if highs[up] - coefficients[up] < 1e-9 * step:
            coefficients[up] = highs[up]
        if coefficients[down] - lows[down] < 1e-9 * step:
            coefficients[down] = lows[down]
        for at in range(n):
            slopes[at] -= step * (similarities[up, at] - similarities[down, at])
    if top - bottom >= _TOLERANCE:
        return coefficients, np.nan
    total, free = 0.0, 0
    for at in range(n):
        if lows[at] < coefficients[at] < highs[at]:
            total, free = total + slopes[at], free + 1
    return coefficients, total / free if free else (top + bottom) / 2
