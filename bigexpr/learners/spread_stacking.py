"""How much of each fit goes into the model, by its held-out scores (Breiman, 1996)."""

import numpy as np

from bigexpr.learners.ridge_designs import reciprocals

_PRIOR_STRENGTH = 4.0  # a list's share has about the variance of a Dirichlet's of this total
_LEAST_SIGNAL = 0.1  # as a correlation. Below it the prior is no firmer.


def stack(held_out: np.ndarray, targets: np.ndarray, n_samples: float) -> np.ndarray:
    """(list, penalty) weights, none negative, from (sample, list, penalty) scores.

    The last list is the longest. It starts with half of the model and the others share the rest.
    They move from there as far as the evidence takes them, which on weak signal is not far.
    """
    targets = targets * reciprocals(np.linalg.norm(targets, keepdims=True))
    factors = reciprocals(np.linalg.norm(held_out, axis=0))
    correlations = np.clip(np.tensordot(targets, held_out, 1) * factors, 0, 1 - 1e-9)
    # Each list's penalties are averaged by the square root of their likelihoods.
    logs = -n_samples / 4 * np.log1p(-(correlations**2))
    shares = np.exp(logs - logs.max(axis=1, keepdims=True)) * factors
    lists = np.einsum("slp,lp->sl", held_out, shares)
    sizes = reciprocals(np.linalg.norm(lists, axis=0))
    return shares * (sizes * _list_weights(lists * sizes, targets, n_samples))[:, None]


def _list_weights(lists: np.ndarray, targets: np.ndarray, n_samples: float) -> np.ndarray:
    prior = np.r_[np.ones(lists.shape[1] - 1), max(lists.shape[1] - 1, 1)]
    prior /= prior.sum()
    average = lists @ prior
    slope = max(average @ targets / (average @ average or 1.0), 1e-3)
    noise = max(np.sum((targets - slope * average) ** 2), 1e-6) / n_samples
    precisions = _PRIOR_STRENGTH * noise / (prior * max(slope, _LEAST_SIGNAL) ** 2)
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
