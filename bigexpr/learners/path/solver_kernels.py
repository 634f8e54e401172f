"""One fit at one λ, on its candidate coefficients: proximal Newton steps by coordinate descent.

Arrays over samples are (class, sample), with one row for two classes. They end in padding: samples
of weight 0 whose genes are all 0, so that the score of the last one is the intercept.
"""

from typing import NamedTuple

import numpy as np

from bigexpr.compiled import vector_kernel

TOLERANCE = 1e-7
LEAST_OBJECTIVE = 1e-6  # that of a fit with one class is 0, which no tolerance is a share of
MAX_NEWTON_STEPS = 100
MAX_SWEEPS = 500
MAX_HALVINGS = 30
LOWEST_LOG = -30.0  # of a probability; products of smaller ones underflow float32, which is slow
DAMPING = 1e-9  # added to p(1 − p), which vanishes where a class is absent or separated
NEAR = 0.97  # a zero coefficient is swept if its gradient is this share of what would move it


class Candidates(NamedTuple):
    """The coefficients that may be non-zero. Those of class k are `bounds[k]:bounds[k + 1]`."""

    bounds: np.ndarray
    slots: np.ndarray  # the gene's row in `columns`
    l1: np.ndarray  # the penalty is l1 |β| + l2 β² / 2
    l2: np.ndarray
    values: np.ndarray


class Quadratic(NamedTuple):
    """The loss to second order about the present scores."""

    probabilities: np.ndarray  # (class, sample)
    residuals: np.ndarray  # weight × (outcome − probability)
    variances: np.ndarray  # weight × probability × (1 − probability)
    centres: np.ndarray  # (candidate,) the gene's mean under its class's variances
    curvatures: np.ndarray  # and its sum of squares about that
    movers: np.ndarray  # the candidates worth sweeping, class by class
    mover_bounds: np.ndarray


@vector_kernel
def solve(
    columns: np.ndarray,
    outcomes: np.ndarray,
    weights: np.ndarray,
    candidates: Candidates,
    scores: np.ndarray,
    residuals: np.ndarray,
) -> float:
    """Minimise over `candidates.values`, update `scores` and `residuals`, and return the loss.

    It starts from the values given and the intercepts in `scores`, and stops when moving each
    coefficient alone would, in sum, gain less than `TOLERANCE` times the objective.
    """
    values, count = candidates.values, len(candidates.values)
    model = Quadratic(
        np.empty(scores.shape, np.float32),
        residuals,
        np.empty(scores.shape, np.float32),
        np.empty(count, np.float64),
        np.empty(count, np.float64),
        np.empty(count, np.int64),
        np.empty(len(scores) + 1, np.int64),
    )
    start = np.empty(count, np.float64)
    change = np.empty(scores.shape, np.float32)
    _score(columns, candidates, scores)
    loss = _expand(scores, outcomes, weights, model)
    objective = loss + _penalty(candidates)
    for _ in range(MAX_NEWTON_STEPS):
        enough = TOLERANCE * max(objective, LEAST_OBJECTIVE)
        gain = _survey(columns, candidates, model)
        if gain <= enough:
            break
        for c in range(count):
            start[c] = values[c]
        _descend(columns, weights, candidates, model, change, max(0.3 * enough, 1e-4 * gain))
        before, step = objective, 1.0
        for _ in range(MAX_HALVINGS):
            for k in range(len(scores)):
                for i in range(len(weights)):
                    scores[k, i] += step * change[k, i]
            loss = _expand(scores, outcomes, weights, model)
            objective = loss + _penalty(candidates)
            if objective <= before + enough:
                break
            step = -0.5 * abs(step)
            for c in range(count):
                values[c] = 0.5 * (values[c] + start[c])
    return loss


@vector_kernel
def _score(columns: np.ndarray, candidates: Candidates, scores: np.ndarray) -> None:
    for k in range(len(scores)):
        intercept = scores[k, -1]
        for i in range(scores.shape[1]):
            scores[k, i] = intercept
        for c in range(candidates.bounds[k], candidates.bounds[k + 1]):
            slot, value = candidates.slots[c], candidates.values[c]
            if value != 0:
                for i in range(scores.shape[1]):
                    scores[k, i] += value * columns[slot, i]


@vector_kernel
def _penalty(candidates: Candidates) -> float:
    total = 0.0
    for c in range(len(candidates.values)):
        size = abs(candidates.values[c])
        total += size * (candidates.l1[c] + 0.5 * candidates.l2[c] * size)
    return total


@vector_kernel
def _expand(
    scores: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, model: Quadratic
) -> float:
    """Fill in the model's arrays over samples, and return the loss.

    `outcomes` is each sample's row; with two classes, -1 is the other class, whose score is 0.
    """
    n_classes, n_samples = scores.shape
    probabilities, residuals, variances = model.probabilities, model.residuals, model.variances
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
        own = scores[outcomes[i], i] if outcomes[i] >= 0 else 0.0
        loss += weights[i] * (np.log(total) + top - own)
        for k in range(n_classes):
            probability = min(probabilities[k, i] / total, 1.0)
            probabilities[k, i] = probability
            residuals[k, i] = weights[i] * ((outcomes[i] == k) - probability)
            variances[k, i] = weights[i] * (probability * (1 - probability) + DAMPING)
    return loss


@vector_kernel
def _minimise(
    value: float, slope: float, curvature: float, l1: float, l2: float
) -> tuple[float, float]:
    """One coefficient's best value with the others held, and what moving there gains."""
    target = slope + curvature * value
    best = np.copysign(max(abs(target) - l1, 0.0), target) / (curvature + l2)
    move = best - value
    added_penalty = l1 * (abs(best) - abs(value)) + 0.5 * l2 * move * (best + value)
    return best, move * (slope - 0.5 * curvature * move) - added_penalty


@vector_kernel
def _survey(columns: np.ndarray, candidates: Candidates, model: Quadratic) -> float:
    """Choose the movers and find their curvatures; return what moving each alone would gain."""
    residuals, variances = model.residuals, model.variances
    n_classes, n_samples = residuals.shape
    gain, n_movers = 0.0, 0
    model.mover_bounds[0] = 0
    for k in range(n_classes):
        imbalance, mass = 0.0, 0.0
        for i in range(n_samples):
            imbalance += residuals[k, i]
            mass += variances[k, i]
        gain += 0.5 * imbalance * imbalance / mass
        for c in range(candidates.bounds[k], candidates.bounds[k + 1]):
            slot, value = candidates.slots[c], candidates.values[c]
            product = moment = squares = np.float32(0)
            for i in range(n_samples):
                product += columns[slot, i] * residuals[k, i]
                moment += columns[slot, i] * variances[k, i]
            centre = np.float32(moment / mass)
            slope = np.float64(product) - centre * imbalance
            if value == 0 and abs(slope) < NEAR * candidates.l1[c]:
                continue
            for i in range(n_samples):
                squares += variances[k, i] * (columns[slot, i] - centre) ** 2
            curvature = np.float64(squares)
            gain += _minimise(value, slope, curvature, candidates.l1[c], candidates.l2[c])[1]
            model.centres[c], model.curvatures[c], model.movers[n_movers] = centre, curvature, c
            n_movers += 1
        model.mover_bounds[k + 1] = n_movers
    return gain


@vector_kernel
def _descend(
    columns: np.ndarray,
    weights: np.ndarray,
    candidates: Candidates,
    model: Quadratic,
    change: np.ndarray,
    enough: float,
) -> None:
    """Minimise the penalised quadratic, leaving in `change` what that does to the scores.

    Sweeps are joined by Nesterov's momentum, which starts afresh whenever a sweep undoes it.
    """
    values, (n_classes, n_samples) = candidates.values, change.shape
    last_values, pushed = np.empty(len(values), np.float64), np.empty(len(values), np.float64)
    last_change = np.empty(change.shape, np.float32)
    scratch = np.empty((2, n_samples), np.float32)
    for c in range(len(values)):
        last_values[c] = pushed[c] = values[c]
    for k in range(n_classes):
        for i in range(n_samples):
            change[k, i] = last_change[k, i] = 0
    run = 0
    for sweep in range(MAX_SWEEPS):
        gain = _sweep(columns, weights, candidates, model, change, scratch, sweep)
        if gain <= enough or sweep == MAX_SWEEPS - 1:
            break
        agreement = 0.0
        for position in range(model.mover_bounds[-1]):
            c = model.movers[position]
            agreement += (
                model.curvatures[c] * (values[c] - pushed[c]) * (values[c] - last_values[c])
            )
        run = run + 1 if agreement > 0 else 0
        momentum = np.float32(run / (run + 3))
        for c in range(len(values)):
            pushed[c] = values[c] + momentum * (values[c] - last_values[c])
            last_values[c], values[c] = values[c], pushed[c]
        for k in range(n_classes):
            for i in range(n_samples):
                now = change[k, i]
                change[k, i] += momentum * (now - last_change[k, i])
                last_change[k, i] = now


@vector_kernel
def _sweep(
    columns: np.ndarray,
    weights: np.ndarray,
    candidates: Candidates,
    model: Quadratic,
    change: np.ndarray,
    scratch: np.ndarray,
    seed: int,
) -> float:
    """Minimise over each mover in turn, its intercept moving with it; return the gain.

    The order is shuffled: in a fixed one, correlated genes take many times as many sweeps.
    """
    probabilities, variances, movers = model.probabilities, model.variances, model.movers
    n_classes, n_samples = change.shape
    mean_change, target = scratch[0], scratch[1]
    for i in range(n_samples):
        mean_change[i] = 0
    for k in range(n_classes):
        for i in range(n_samples):
            mean_change[i] += probabilities[k, i] * change[k, i]
    gain = 0.0
    for k in range(n_classes):
        # The Hessian couples the classes only through each sample's mean change of score.
        for i in range(n_samples):
            mean_change[i] -= probabilities[k, i] * change[k, i]
            coupling = np.float32(weights[i]) * probabilities[k, i] * mean_change[i]
            target[i] = model.residuals[k, i] + coupling
        imbalance = mass = np.float32(0)
        for i in range(n_samples):
            imbalance += target[i] - variances[k, i] * change[k, i]
            mass += variances[k, i]
        shift = imbalance / mass
        gain += 0.5 * np.float64(imbalance * shift)
        for i in range(n_samples):
            change[k, i] += shift
        end = model.mover_bounds[k + 1]
        for position in range(model.mover_bounds[k], end):
            seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
            drawn = position + (seed * (end - position) >> 32)
            c = movers[drawn]
            movers[drawn], movers[position] = movers[position], c
            slot, centre, slope = candidates.slots[c], np.float32(model.centres[c]), np.float32(0)
            for i in range(n_samples):
                slope += (columns[slot, i] - centre) * (target[i] - variances[k, i] * change[k, i])
            value, l1, l2 = candidates.values[c], candidates.l1[c], candidates.l2[c]
            best, gained = _minimise(value, np.float64(slope), model.curvatures[c], l1, l2)
            if best != value:
                candidates.values[c], move = best, np.float32(best - value)
                gain += gained
                for i in range(n_samples):
                    change[k, i] += move * (columns[slot, i] - centre)
        for i in range(n_samples):
            mean_change[i] += probabilities[k, i] * change[k, i]
    return gain
