"""Limits that a new sample keeps to."""

import numpy as np

from bigexpr.outcomes.metrics import student


def predictive_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The limit that a new value falls below with the chance `share`. Weights count donors.

    A new value is as likely to fall in any of the n + 1 gaps between n others. Beyond the outermost
    value, where small cohorts need to go, the tail is that of a normal prediction interval.
    """
    order = np.argsort(values, kind="stable")
    values, weights, n = values[order], weights[order], weights.sum()
    chances = (weights.cumsum() + (1 - weights) / 2) / (n + 1)
    inside = float(np.clip(share, chances[0], chances[-1]))
    limit = float(np.interp(inside, chances, values))
    if inside == share or n < 1.5:
        return limit
    deviation = np.sqrt(weights @ np.square(values - weights @ values / n) / (n - 1))
    beyond = student(n - 1, share) - student(n - 1, inside)
    return float(limit + deviation * np.sqrt(1 + 1 / n) * beyond)
