"""Many ridge fits at once, by preconditioned conjugate gradients.

An iteration multiplies by the design twice, for all fits together. The line search needs only
the scores, so it costs no pass over the genes.
"""

from dataclasses import dataclass

import numpy as np

from bigexpr import journal
from bigexpr.compiled import vector_kernel
from bigexpr.learners.path import Family
from bigexpr.learners.path.loss_kernels import Expansion, Response, expand
from bigexpr.learners.ridge_designs import Design

MOST_ITERATIONS = 500
_TOLERANCE = 1e-6  # the objective left to gain, as a share of the penalty
_LEAST_GAIN = 1e-11  # or in all, where the loss starts near 1
_FREE_PENALTY = 1e-5  # keeps a covariate finite that separates the samples by itself
_MOST_TRIALS = 30
_FLAT_ENOUGH = 0.2  # a line search ends when the slope is down to this share


@dataclass(frozen=True)
class Solutions:
    """`parameters` is (fit, k, unpenalised then penalised), and `scores` (fit, k, sample)."""

    parameters: np.ndarray
    scores: np.ndarray

    @classmethod
    def blind(
        cls, family: Family, design: Design, weights: np.ndarray, offsets: np.ndarray | float = 0.0
    ) -> Solutions:
        """With every parameter zero: each fit's scores are its intercepts plus the offsets."""
        intercepts = family.intercepts(weights / weights.sum(axis=1, keepdims=True))
        width = len(design.free) + design.n_penalised
        scores = intercepts[:, :, None] + np.zeros(family.n_samples) + offsets
        return cls(np.zeros((*intercepts.shape, width)), scores)

    def take(self, fits: np.ndarray) -> Solutions:
        return Solutions(self.parameters[fits], self.scores[fits])


def solve(
    family: Family, design: Design, weights: np.ndarray, penalties: np.ndarray, start: Solutions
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
    response = family.response(0)
    residuals, curvatures = derivatives(response, weights, scores)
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
        going = gain > _TOLERANCE * penalties[fits] * _dot(penalised, penalised) + _LEAST_GAIN
        if not going.any():
            return found
        last, last_gain = step[going], gain[going]
        fits, weights, ridges = fits[going], weights[going], ridges[going]
        parameters, scores, direction = parameters[going], scores[going], direction[going]

        change = _unstacked(design.scores(_stacked(direction[..., n_free:])), scores)
        change += direction[..., :n_free] @ design.free
        pull, stiffness = _dot(ridges * direction, parameters), _dot(ridges * direction, direction)
        line = _Line(response, weights, scores, change, pull, stiffness)
        lengths, residuals, curvatures = line.search(residuals[going], curvatures[going])
        parameters, scores = parameters + lengths * direction, scores + lengths * change

    journal.warn(
        f"The ridge solver stopped after {MOST_ITERATIONS} iterations, before {len(fits)} of its "
        "fits had converged. Their coefficients are approximate."
    )
    return found


def derivatives(
    response: Response, weights: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The loss's gradient in the (fit, k, sample) scores, and the diagonal of its curvature."""
    residuals, curvatures = np.empty((2, *scores.shape))
    shares, scratch = np.empty(scores.shape[1:]), np.empty((2, scores.shape[2]))
    _expand_each(response, weights, scores, residuals, curvatures, shares, scratch)
    return np.negative(residuals, out=residuals), curvatures


@vector_kernel
def _expand_each(
    response: Response,
    weights: np.ndarray,
    scores: np.ndarray,
    residuals: np.ndarray,
    curvatures: np.ndarray,
    shares: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for fit in range(len(weights)):
        at = Expansion(residuals[fit], curvatures[fit], shares, scratch)
        expand(response, weights[fit], scores[fit], at)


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

    response: Response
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
            residuals[going], curvatures[going] = derivatives(
                self.response, self.weights[going], scores
            )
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
