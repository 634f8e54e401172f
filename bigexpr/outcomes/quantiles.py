"""Limits that a new sample keeps to."""

from statistics import NormalDist

import numpy as np


def predictive_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The limit that a new value falls below with the chance `share`. Weights count donors.

    A new value is as likely to fall in any of the n + 1 gaps between n others. Beyond the outermost
    value, where small cohorts need to go, the tail is taken to be normal.
    """
    order = np.argsort(values, kind="stable")
    values, weights, n = values[order], weights[order], weights.sum()
    chances = (weights.cumsum() + (1 - weights) / 2) / (n + 1)
    inside = float(np.clip(share, chances[0], chances[-1]))
    limit = float(np.interp(inside, chances, values))
    if inside == share or n < 1.5:
        return limit
    deviation = np.sqrt(weights @ np.square(values - weights @ values / n) / (n - 1))
    normal = NormalDist()
    return float(limit + deviation * (normal.inv_cdf(share) - normal.inv_cdf(inside)))
