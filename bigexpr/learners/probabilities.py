"""Scores turned into probabilities: softmax(slope × score + intercept), fitted out of fold."""

from dataclasses import dataclass

import numpy as np

from bigexpr.stats.softmax import softmax

_LEAST_SLOPE = 1e-3  # scores that did worse than chance out of fold are muted, never reversed
_INTERCEPT_PRECISION = 16.0  # a prior near zero: free intercepts chase noise in small cohorts


@dataclass(frozen=True)
class Calibration:
    slopes: np.ndarray  # (part,)
    intercepts: np.ndarray
    losses: np.ndarray  # (sample,) log-loss

    def applied(self, parts: np.ndarray) -> np.ndarray:
        return np.tensordot(self.slopes, parts, 1) + self.intercepts


def calibrate(parts: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> Calibration:
    """Fit to (part, sample, class) scores, with a slope for each part. `weights` average 1.

    As in Platt scaling, a class of n samples aims at (n + 1)/(n + 2), not 1. So perfect separation
    gives a finite slope, and no more confidence than that many samples can support.
    """
    n_parts, n_samples, n_classes = parts.shape
    sizes = np.bincount(codes, minlength=n_classes)
    doubt = 1 / (sizes[codes, None] + 2)
    targets = np.where(np.eye(n_classes, dtype=bool)[codes], 1 - doubt, doubt / (n_classes - 1))

    slopes, free = np.full(n_parts, _LEAST_SLOPE), np.arange(n_parts)
    intercepts = np.log(weights @ targets / n_samples)
    while len(free):
        found, offsets = np.split(_newton(parts[free], targets, weights), [len(free)])
        if found.min() >= _LEAST_SLOPE:
            slopes[free], intercepts = found, offsets
            break
        free = np.delete(free, found.argmin())
    fitted = softmax(np.tensordot(slopes, parts, 1) + intercepts)[np.arange(n_samples), codes]
    return Calibration(slopes, intercepts, -np.log(np.maximum(fitted, 1e-300)))


def _newton(parts: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slopes, and then the intercepts."""
    n_parts, n_samples, n_classes = parts.shape
    flat, targets = parts.reshape(n_parts, -1), weights[:, None] * targets
    precision = np.r_[np.full(n_parts, 1e-8), np.full(n_classes, _INTERCEPT_PRECISION)]

    def tried(parameters: np.ndarray) -> tuple[np.ndarray, float]:
        scores = (parameters[:n_parts] @ flat).reshape(targets.shape) + parameters[n_parts:]
        fitted = np.maximum(softmax(scores), 1e-300)
        return fitted, precision @ parameters**2 / 2 - np.vdot(targets, np.log(fitted))

    parameters = np.zeros(n_parts + n_classes)
    fitted, loss = tried(parameters)
    for _ in range(50):
        weighted = weights[:, None] * fitted
        errors = weighted - targets
        gradient = np.concatenate([flat @ errors.ravel(), errors.sum(axis=0)])
        gradient += precision * parameters
        centred = parts - np.einsum("psk,sk->ps", parts, fitted)[:, :, None]
        moved, hessian = weighted * centred, np.diag(precision)
        hessian[:n_parts, :n_parts] += moved.reshape(flat.shape) @ centred.reshape(flat.shape).T
        hessian[:n_parts, n_parts:] = moved.sum(axis=1)
        hessian[n_parts:, :n_parts] = hessian[:n_parts, n_parts:].T
        hessian[n_parts:, n_parts:] += np.diag(weighted.sum(axis=0)) - weighted.T @ fitted
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-9 * n_samples:
            break
        while (after := tried(parameters - step))[1] > loss:
            step /= 2
        parameters, (fitted, loss) = parameters - step, after
    return parameters
