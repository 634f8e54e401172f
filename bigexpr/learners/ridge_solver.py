"""Many ridge fits at once, by preconditioned conjugate gradients.

An iteration multiplies by the design twice, for all fits together. The line search needs only
the scores, so it costs no pass over the genes.
"""

from dataclasses import dataclass

import numpy as np

from bigexpr import journal
from bigexpr.learners.ridge_designs import Design
from bigexpr.learners.ridge_loss import Loss

MOST_ITERATIONS = 500
_TOLERANCE = 1e-6  # the objective left to gain, as a share of the penalty
_LEAST_GAIN = 1e-12  # or of the loss
_FREE_PENALTY = 1e-6  # keeps a covariate finite that separates the samples by itself
_MOST_TRIALS = 30
_FLAT_ENOUGH = 0.2  # a line search ends when the slope is down to this share


@dataclass(frozen=True)
class Solutions:
    """`parameters` is (fit, k, unpenalised then penalised), and `scores` (fit, k, sample)."""

    parameters: np.ndarray
    scores: np.ndarray

    @classmethod
    def at(cls, offsets: np.ndarray, design: Design, n_fits: int) -> "Solutions":
        """With every parameter zero, so that the scores are the (k, sample) offsets."""
        width = len(design.free) + design.n_penalised
        return cls(np.zeros((n_fits, len(offsets), width)), np.tile(offsets, (n_fits, 1, 1)))

    def take(self, fits: np.ndarray) -> "Solutions":
        return Solutions(self.parameters[fits], self.scores[fits])


def solve(
    loss: Loss, design: Design, weights: np.ndarray, penalties: np.ndarray, start: Solutions
) -> Solutions:
    """Minimise each fit's mean loss plus half its penalty times its squared parameters.

    `weights` is (fit, sample), and 0 for the samples that a fit leaves out.
    """
    found = Solutions(start.parameters.copy(), start.scores.copy())
    n_free, n_samples = design.free.shape
    weights = weights / weights.sum(axis=1, keepdims=True)
    ridges = np.repeat(penalties[:, None, None], start.parameters.shape[2], axis=2)
    ridges[..., :n_free] = _FREE_PENALTY / n_samples
    fits, parameters, scores = np.arange(len(weights)), start.parameters, start.scores
    values, residuals, curvatures = loss.evaluate(scores, weights)
    least = _LEAST_GAIN * np.abs(values)
    direction, last, last_gain = np.zeros_like(parameters), np.zeros_like(parameters), np.inf

    for _ in range(MOST_ITERATIONS):
        gradient = ridges * parameters
        gradient[..., :n_free] += residuals @ design.free.T
        gradient[..., n_free:] += _unstacked(design.gradient(_stacked(residuals)), scores)
        step = _newton_step(design, gradient, curvatures, penalties[fits])
        gain = _dot(gradient, step)
        momentum = np.maximum((gain - _dot(gradient, last)) / last_gain, 0)  # Polak and Ribière
        momentum[momentum * _dot(gradient, direction) >= gain / 2] = 0
        direction = momentum[:, None, None] * direction - step

        found.parameters[fits], found.scores[fits] = parameters, scores
        penalised = parameters[..., n_free:]
        going = gain > _TOLERANCE * penalties[fits] * _dot(penalised, penalised) + least[fits]
        if not going.any():
            return found
        last, last_gain = step[going], gain[going]
        fits, weights, ridges = fits[going], weights[going], ridges[going]
        parameters, scores, direction = parameters[going], scores[going], direction[going]

        change = _unstacked(design.scores(_stacked(direction[..., n_free:])), scores)
        change += direction[..., :n_free] @ design.free
        pull, stiffness = _dot(ridges * direction, parameters), _dot(ridges * direction, direction)
        line = _Line(loss, weights, scores, change, pull, stiffness)
        lengths, residuals, curvatures = line.search(residuals[going], curvatures[going])
        parameters, scores = parameters + lengths * direction, scores + lengths * change

    journal.warn(
        f"The ridge solver stopped after {MOST_ITERATIONS} iterations, before {len(fits)} of its "
        "fits had converged. Their coefficients are approximate."
    )
    return found


def _newton_step(
    design: Design, gradient: np.ndarray, curvatures: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    n_free, n_samples = design.free.shape
    hessians = (curvatures[:, :, None] * design.free) @ design.free.T
    hessians += np.eye(n_free) * _FREE_PENALTY / n_samples
    free = np.linalg.solve(hessians, gradient[..., :n_free, None])[..., 0]
    penalised = design.precondition(
        _stacked(gradient[..., n_free:]),
        _stacked(curvatures.mean(axis=2, keepdims=True)),
        penalties.repeat(gradient.shape[1])[:, None],
    )
    return np.concatenate([free, _unstacked(penalised, gradient)], axis=2)


@dataclass(frozen=True)
class _Line:
    """Each fit's objective along its direction, where the penalty's slope is linear."""

    loss: Loss
    weights: np.ndarray
    scores: np.ndarray
    change: np.ndarray
    pull: np.ndarray
    stiffness: np.ndarray

    def search(
        self, residuals: np.ndarray, curvatures: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Step lengths, with the derivatives there: a Newton step, then secants in a bracket."""
        n_fits = len(self.scores)
        lengths, low, high = np.zeros(n_fits), np.zeros(n_fits), np.full(n_fits, np.inf)
        first = slopes = _dot(residuals, self.change) + self.pull
        bends = _dot(curvatures * self.change, self.change) + self.stiffness
        going = np.ones(n_fits, dtype=bool)
        for _ in range(_MOST_TRIALS):
            tried = lengths - slopes / bends
            tried = np.where((low <= tried) & (tried < high), tried, (low + high) / 2)
            moves, before = np.where(going, tried - lengths, 0), slopes
            lengths = lengths + moves
            scores = self.scores[going] + lengths[going, None, None] * self.change[going]
            _, residuals[going], curvatures[going] = self.loss.evaluate(scores, self.weights[going])
            slopes = _dot(residuals, self.change) + self.pull + lengths * self.stiffness
            going &= (np.abs(slopes) > _FLAT_ENOUGH * np.abs(first)) & (moves != 0)
            if not going.any():
                break
            low, high = np.where(slopes < 0, lengths, low), np.where(slopes < 0, high, lengths)
            bends[going] = np.maximum((slopes - before)[going] / moves[going], bends[going] / 100)
        return lengths[:, None, None], residuals, curvatures


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("fki,fki->f", left, right)


def _stacked(values: np.ndarray) -> np.ndarray:
    return values.reshape(values.shape[0] * values.shape[1], values.shape[2])


def _unstacked(rows: np.ndarray, like: np.ndarray) -> np.ndarray:
    return rows.reshape(*like.shape[:2], rows.shape[1])
