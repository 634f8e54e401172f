"""How much of each fit goes into the model, by its held-out scores (Breiman, 1996)."""

import numpy as np

from bigexpr.learners.ridge_designs import reciprocals
from bigexpr.learners.spread_lists import PENALTIES

_LONGEST_SHARE = 0.75
_LEAST_SIGNAL = 0.1  # as a correlation. Below it the prior is no firmer.


def stack(held_out: np.ndarray, targets: np.ndarray, n_samples: float) -> np.ndarray:
    """(list, penalty) weights, none negative, from (sample, list, penalty) scores.

    The last list is the longest. It starts with most of the model and the others share the rest.
    They move from there as far as the evidence takes them, which on weak signal is not far.
    """
    targets = targets * reciprocals(np.linalg.norm(targets, axis=0, keepdims=True))
    factors = reciprocals(np.linalg.norm(held_out, axis=0))
    correlations = np.clip(np.tensordot(targets, held_out, 1) * factors, 0, 1 - 1e-9)
    # Each list's penalties are averaged by the square root of their likelihoods. Where those are
    # alike the heavier count for more, since what they leave out is the least likely to travel.
    logs = (np.log(PENALTIES) - n_samples * np.log1p(-(correlations**2))) / 4
    shares = np.exp(logs - logs.max(axis=1, keepdims=True)) * factors
    lists = np.einsum("slp,lp->sl", held_out, shares)
    sizes = reciprocals(np.linalg.norm(lists, axis=0))
    return shares * (sizes * _list_weights(lists * sizes, targets, n_samples))[:, None]


def _list_weights(lists: np.ndarray, targets: np.ndarray, n_samples: float) -> np.ndarray:
    """Least squares, drawn to the prior shares of one slope. A share's variance is its mean."""
    n_shorter = lists.shape[1] - 1
    if not n_shorter:
        return np.ones(1)
    prior = np.r_[np.full(n_shorter, (1 - _LONGEST_SHARE) / n_shorter), _LONGEST_SHARE]
    average = lists @ prior
    slope = max(average @ targets / (average @ average or 1.0), 1e-3)
    noise = max(np.sum((targets - slope * average) ** 2), 1e-6) / n_samples
    precisions = noise / (prior * max(slope, _LEAST_SIGNAL) ** 2)
    normal = lists.T @ lists + np.diag(precisions)
    right = targets @ lists + precisions * slope * prior
    used = np.ones(len(prior), dtype=bool)
    while used.any():
        weights = np.zeros(len(prior))
        weights[used] = np.linalg.solve(normal[np.ix_(used, used)], right[used])
        if weights.min() >= 0:
            return weights if weights.any() else prior
        used[weights.argmin()] = False
    return prior
