"""Each family's loss to second order: all that the solver knows of an outcome.

Arrays over samples are (class, sample), with one row but for the multinomial. They end in padding:
samples of weight 0 whose genes are all 0, so that the score of the last one is the intercept.

A Hessian is a diagonal of `variances` less a coupling that only lowers it. So a coefficient may be
moved by the diagonal alone, towards a target that `aim` corrects for the coupling now and then.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import overload

from bigexpr.compiled import INNER_OPTIONS

LOWEST_LOG = -30.0  # of a probability; products of smaller ones underflow float32, which is slow
DAMPING = 1e-9  # added to each variance, which vanishes where the outcome is certain


class Expansion(NamedTuple):
    """The loss about the present scores."""

    residuals: np.ndarray  # minus its gradient
    variances: np.ndarray
    shares: np.ndarray  # of a class in its sample's probability, or of a sample in its risk set
    scratch: np.ndarray  # (2, sample) float64

    @classmethod
    def around(cls, residuals: np.ndarray) -> Expansion:
        variances, shares = np.empty_like(residuals), np.empty_like(residuals)
        return cls(residuals, variances, shares, np.empty((2, residuals.shape[1])))


class Codes(NamedTuple):
    rows: np.ndarray  # each sample's class; with two, -1 is the first, whose score is 0


class Values(NamedTuple):
    values: np.ndarray


class RiskSets(NamedTuple):
    """Samples by stratum and falling time, so that each risk set is a run from a stratum's start.

    The other arrays are in that order too.
    """

    order: np.ndarray
    events: np.ndarray
    opens_stratum: np.ndarray
    closes_tie: np.ndarray


Response = Codes | Values | RiskSets


def expand(response: Response, weights: np.ndarray, scores: np.ndarray, at: Expansion) -> float:
    """Fill in `at`, and return the loss: half the deviance, for weights that add up to 1."""
    raise NotImplementedError("Only kernels can call this.")


def aim(
    response: Response,
    weights: np.ndarray,
    at: Expansion,
    change: np.ndarray,
    k: int,
    out: np.ndarray,
) -> None:
    """Write class k's residuals plus the coupling times `change`. Classes are taken in turn."""
    raise NotImplementedError("Only kernels can call this.")


def _expand_softmax(
    response: Codes, weights: np.ndarray, scores: np.ndarray, at: Expansion
) -> float:
    n_classes, n_samples = scores.shape
    probabilities, rows = at.shares, response.rows
    loss = 0.0
    for i in range(n_samples):
        top = 0.0 if n_classes == 1 else scores[0, i]
        for k in range(n_classes):
            top = max(top, scores[k, i])
        total = np.exp(max(-top, LOWEST_LOG)) if n_classes == 1 else 0.0
        for k in range(n_classes):
            odds = np.exp(max(scores[k, i] - top, LOWEST_LOG))
            probabilities[k, i] = odds
            total += odds
        own = scores[rows[i], i] if rows[i] >= 0 else 0.0
        loss += weights[i] * (np.log(total) + top - own)
        for k in range(n_classes):
            probability = min(probabilities[k, i] / total, 1.0)
            probabilities[k, i] = probability
            at.residuals[k, i] = weights[i] * ((rows[i] == k) - probability)
            at.variances[k, i] = weights[i] * (probability * (1 - probability) + DAMPING)
    return loss


def _aim_softmax(
    response: Codes, weights: np.ndarray, at: Expansion, change: np.ndarray, k: int, out: np.ndarray
) -> None:
    """Classes are coupled only through each sample's mean change of score in the others."""
    probabilities, others = at.shares, at.scratch[0]
    if k == 0:
        for i in range(len(out)):
            others[i] = 0
        for other in range(1, len(change)):
            for i in range(len(out)):
                others[i] += probabilities[other, i] * change[other, i]
    else:
        for i in range(len(out)):
            last = probabilities[k - 1, i] * change[k - 1, i]
            others[i] += last - probabilities[k, i] * change[k, i]
    for i in range(len(out)):
        out[i] = at.residuals[k, i] + weights[i] * probabilities[k, i] * others[i]


def _expand_squares(
    response: Values, weights: np.ndarray, scores: np.ndarray, at: Expansion
) -> float:
    loss = 0.0
    for i in range(len(weights)):
        error = response.values[i] - scores[0, i]
        at.residuals[0, i], at.variances[0, i] = weights[i] * error, weights[i]
        loss += 0.5 * weights[i] * error * error
    return loss


def _aim_squares(
    response: Values,
    weights: np.ndarray,
    at: Expansion,
    change: np.ndarray,
    k: int,
    out: np.ndarray,
) -> None:
    for i in range(len(out)):
        out[i] = at.residuals[0, i]


def _expand_cox(
    response: RiskSets, weights: np.ndarray, scores: np.ndarray, at: Expansion
) -> float:
    """Breslow's partial likelihood, by running sums.

    A risk set is held as the share of it that each newcomer takes, which cannot overflow.
    """
    order, shares, deaths = response.order, at.shares[0], at.scratch[0]
    loss = top = total = tied = 0.0
    for place in range(len(order)):
        weight, score, share = weights[order[place]], scores[0, order[place]], 0.0
        if response.opens_stratum[place]:
            total = 0.0
        if weight > 0:
            if total == 0 or score > top:
                total, top = total * np.exp(min(top - score, 0.0)), score
            hazard = weight * np.exp(max(score - top, LOWEST_LOG))
            total += hazard
            share = hazard / total
            if response.events[place]:
                tied += weight
                loss -= weight * score
        shares[place], deaths[place] = share, 0.0
        if response.closes_tie[place] and tied > 0:
            loss += tied * (np.log(total / tied) + top)
            deaths[place], tied = tied, 0.0
    unshared = 0.0
    for place in range(len(order) - 1, -1, -1):
        i = order[place]
        unshared += deaths[place]
        expected = shares[place] * unshared
        unshared -= expected
        expected = max(expected, weights[i] * np.exp(LOWEST_LOG))
        at.residuals[0, i] = weights[i] * response.events[place] - expected
        at.variances[0, i] = expected + weights[i] * DAMPING
    return loss


def _aim_cox(
    response: RiskSets,
    weights: np.ndarray,
    at: Expansion,
    change: np.ndarray,
    k: int,
    out: np.ndarray,
) -> None:
    """Samples are coupled through the mean change of score in each risk set."""
    order, shares, deaths, means = response.order, at.shares[0], at.scratch[0], at.scratch[1]
    mean = unshared = 0.0
    for place in range(len(order)):
        mean += shares[place] * (change[0, order[place]] - mean)
        means[place] = mean
    for place in range(len(order) - 1, -1, -1):
        unshared += deaths[place] * means[place]
        coupling = shares[place] * unshared
        unshared -= coupling
        out[order[place]] = at.residuals[0, order[place]] + coupling


_KERNELS = {
    Codes: (_expand_softmax, _aim_softmax),
    Values: (_expand_squares, _aim_squares),
    RiskSets: (_expand_cox, _aim_cox),
}

# Chosen by the response's type as the solver is compiled, so a run compiles its own family alone.
overload(expand, jit_options=INNER_OPTIONS, strict=False)(
    lambda response, *_: _KERNELS[response.instance_class][0]
)
overload(aim, jit_options=INNER_OPTIONS, strict=False)(
    lambda response, *_: _KERNELS[response.instance_class][1]
)
