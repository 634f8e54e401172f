"""Scores turned into probabilities: softmax(slope × score + intercept), fitted out of fold."""

from dataclasses import dataclass

import numpy as np

from bigexpr.learners.linear import softmax

_LEAST_SLOPE = 1e-3  # scores that did worse than chance out of fold are muted, never reversed
_INTERCEPT_PRECISION = 16.0  # a prior near zero: free intercepts chase noise in small cohorts


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercepts: np.ndarray
    losses: np.ndarray  # (sample,) log-loss

    def applied(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.intercepts


def calibrate(scores: np.ndarray, codes: np.ndarray) -> Calibration:
    """Fit to (sample, class) scores by Newton's method.

    As in Platt scaling, a class of n samples aims at (n + 1)/(n + 2), not 1. So perfect separation
    gives a finite slope, and no more confidence than that many samples can support.
    """
    n_samples, n_classes = scores.shape
    sizes = np.bincount(codes, minlength=n_classes)
    doubt = 1 / (sizes[codes, None] + 2)
    targets = np.where(np.eye(n_classes, dtype=bool)[codes], 1 - doubt, doubt / (n_classes - 1))

    def probabilities(parameters: np.ndarray) -> np.ndarray:
        return np.maximum(softmax(parameters[0] * scores + parameters[1:]), 1e-300)

    def loss(parameters: np.ndarray) -> float:
        return precision @ parameters**2 / 2 - np.sum(targets * np.log(probabilities(parameters)))

    precision = np.r_[1e-8, np.full(n_classes, _INTERCEPT_PRECISION)]
    parameters = np.zeros(1 + n_classes)
    for _ in range(50):
        fitted = probabilities(parameters)
        centred = scores - (fitted * scores).sum(axis=1, keepdims=True)
        gradient = np.r_[np.sum((fitted - targets) * scores), (fitted - targets).sum(axis=0)]
        gradient += precision * parameters
        hessian = np.diag(np.r_[np.sum(fitted * centred**2), fitted.sum(axis=0)] + precision)
        hessian[1:, 1:] -= fitted.T @ fitted
        hessian[0, 1:] = hessian[1:, 0] = (fitted * centred).sum(axis=0)
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-9 * n_samples:
            break
        before = loss(parameters)
        while loss(parameters - step) > before:
            step /= 2
        parameters -= step
    if parameters[0] < _LEAST_SLOPE:
        parameters = np.r_[_LEAST_SLOPE, np.log(targets.mean(axis=0))]
    losses = -np.log(probabilities(parameters)[np.arange(n_samples), codes])
    return Calibration(float(parameters[0]), parameters[1:], losses)
