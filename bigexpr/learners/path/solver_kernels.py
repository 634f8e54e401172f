"""One fit at one λ, on its candidate coefficients: proximal Newton steps by coordinate descent."""

from typing import NamedTuple

import numpy as np

from bigexpr.compiled import inner_kernel, vector_kernel
from bigexpr.learners.path.loss_kernels import Expansion, Response, aim, expand

LEAST_OBJECTIVE = 1e-6  # that of a fit with one class is 0, which no tolerance is a share of
MAX_NEWTON_STEPS = 100
MAX_SWEEPS = 500
MAX_HALVINGS = 30
NEAR = 0.97  # a zero coefficient is swept if its gradient is this share of what would move it


class Candidates(NamedTuple):
    """The coefficients that may be non-zero. Those of class k are `bounds[k]:bounds[k + 1]`."""

    bounds: np.ndarray
    slots: np.ndarray  # the gene's row in `columns`
    l1: np.ndarray  # the penalty is l1 |β| + l2 β² / 2
    l2: np.ndarray
    values: np.ndarray


class Workspace(NamedTuple):
    """What one Newton step keeps."""

    centres: np.ndarray  # (candidate,) the gene's mean under its class's variances
    curvatures: np.ndarray  # and its sum of squares about that
    earlier: np.ndarray  # (3, candidate) values: before the step, after a sweep, and pushed on
    movers: np.ndarray  # the candidates worth sweeping, class by class
    mover_bounds: np.ndarray
    change: np.ndarray  # (class, sample) what the step does to the scores
    last_change: np.ndarray
    target: np.ndarray  # (sample,)


def solve(
    columns: np.ndarray,
    response: Response,
    weights: np.ndarray,
    candidates: Candidates,
    scores: np.ndarray,
    residuals: np.ndarray,
    tolerance: float,
) -> tuple[float, bool]:
    """Minimise over `candidates.values`, and update `scores` and `residuals`.

    It starts from the values given and the intercepts in `scores`, and has converged when moving
    each coefficient alone would, in sum, gain less than `tolerance` times the objective.
    Returns the loss, and whether it converged.
    """
    count, (n_classes, n_samples) = len(candidates.values), scores.shape
    # Made here because arrays take long to compile in a kernel.
    single, double = np.empty((2, *scores.shape), np.float32), np.empty((5, count))
    at = Expansion.around(residuals)
    movers = np.empty(count, np.int64), np.zeros(n_classes + 1, np.int64)
    target = np.empty(n_samples, np.float32)
    work = Workspace(double[0], double[1], double[2:], *movers, single[0], single[1], target)
    return _newton(
        columns, response, weights, candidates, scores, at, work, tolerance, MAX_NEWTON_STEPS
    )


def loss_of(response: Response, weights: np.ndarray, scores: np.ndarray) -> float:
    return _loss(response, weights, scores, Expansion.around(np.empty(scores.shape, np.float32)))


@vector_kernel
def _loss(response: Response, weights: np.ndarray, scores: np.ndarray, at: Expansion) -> float:
    return expand(response, weights, scores, at)


@vector_kernel
def _newton(
    columns: np.ndarray,
    response: Response,
    weights: np.ndarray,
    candidates: Candidates,
    scores: np.ndarray,
    at: Expansion,
    work: Workspace,
    tolerance: float,
    most_steps: int,
) -> tuple[float, bool]:
    values, start = candidates.values, work.earlier[0]
    _score(columns, candidates, scores)
    loss = expand(response, weights, scores, at)
    objective = loss + _penalty(candidates)
    for _ in range(most_steps):
        enough = tolerance * max(objective, LEAST_OBJECTIVE)
        gain = _survey(columns, candidates, at, work)
        if gain <= enough:
            return loss, True
        for c in range(len(values)):
            start[c] = values[c]
        _descend(columns, response, weights, candidates, at, work, max(0.3 * enough, 1e-4 * gain))
        before, step = objective, 1.0
        for _ in range(MAX_HALVINGS):
            for k in range(len(scores)):
                for i in range(len(weights)):
                    scores[k, i] += step * work.change[k, i]
            loss = expand(response, weights, scores, at)
            objective = loss + _penalty(candidates)
            if objective <= before + enough:
                break
            step = -0.5 * abs(step)
            for c in range(len(values)):
                values[c] = 0.5 * (values[c] + start[c])
    return loss, False


@inner_kernel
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


@inner_kernel
def _penalty(candidates: Candidates) -> float:
    total = 0.0
    for c in range(len(candidates.values)):
        size = abs(candidates.values[c])
        total += size * (candidates.l1[c] + 0.5 * candidates.l2[c] * size)
    return total


@inner_kernel
def _minimise(
    value: float, slope: float, curvature: float, l1: float, l2: float
) -> tuple[float, float]:
    """One coefficient's best value with the others held, and what moving there gains."""
    target = slope + curvature * value
    best = np.copysign(max(abs(target) - l1, 0.0), target) / (curvature + l2)
    move = best - value
    added_penalty = l1 * (abs(best) - abs(value)) + 0.5 * l2 * move * (best + value)
    return best, move * (slope - 0.5 * curvature * move) - added_penalty


@inner_kernel
def _survey(columns: np.ndarray, candidates: Candidates, at: Expansion, work: Workspace) -> float:
    """Choose the movers and find their curvatures; return what moving each alone would gain."""
    residuals, variances = at.residuals, at.variances
    n_classes, n_samples = residuals.shape
    gain, n_movers = 0.0, 0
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
            work.centres[c], work.curvatures[c], work.movers[n_movers] = centre, curvature, c
            n_movers += 1
        work.mover_bounds[k + 1] = n_movers
    return gain


@inner_kernel
def _descend(
    columns: np.ndarray,
    response: Response,
    weights: np.ndarray,
    candidates: Candidates,
    at: Expansion,
    work: Workspace,
    enough: float,
) -> None:
    """Minimise the penalised quadratic, leaving in `work.change` what that does to the scores.

    Sweeps are joined by Nesterov's momentum, which starts afresh whenever a sweep undoes it.
    """
    values, last_values, pushed = candidates.values, work.earlier[1], work.earlier[2]
    change, last_change = work.change, work.last_change
    n_classes, n_samples = change.shape
    for c in range(len(values)):
        last_values[c] = pushed[c] = values[c]
    for k in range(n_classes):
        for i in range(n_samples):
            change[k, i] = last_change[k, i] = 0
    run = 0
    for sweep in range(MAX_SWEEPS):
        gain = 0.0
        for k in range(n_classes):
            aim(response, weights, at, change, k, work.target)
            gain += _sweep(columns, candidates, at.variances[k], work, k, sweep)
        if gain <= enough or sweep == MAX_SWEEPS - 1:
            break
        agreement = 0.0
        for position in range(work.mover_bounds[-1]):
            c = work.movers[position]
            agreement += work.curvatures[c] * (values[c] - pushed[c]) * (values[c] - last_values[c])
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


@inner_kernel
def _sweep(
    columns: np.ndarray,
    candidates: Candidates,
    variances: np.ndarray,
    work: Workspace,
    k: int,
    seed: int,
) -> float:
    """Minimise over each mover of class k in turn, its intercept moving with it; return the gain.

    The order is shuffled: in a fixed one, correlated genes take many times as many sweeps.
    """
    change, target, movers = work.change[k], work.target, work.movers
    imbalance = mass = np.float32(0)
    for i in range(len(change)):
        imbalance += target[i] - variances[i] * change[i]
        mass += variances[i]
    shift = imbalance / mass
    gain = 0.5 * np.float64(imbalance * shift)
    for i in range(len(change)):
        change[i] += shift
    end = work.mover_bounds[k + 1]
    # A move is made in the next gene's loop, where it hides the wait for that gene's values.
    moved, moved_centre, move = target, np.float32(0), np.float32(0)
    for position in range(work.mover_bounds[k], end):
        seed = (seed * 1664525 + 1013904223) & 0xFFFFFFFF
        drawn = position + (seed * (end - position) >> 32)
        c = movers[drawn]
        movers[drawn], movers[position] = movers[position], c
        column, centre = columns[candidates.slots[c]], np.float32(work.centres[c])
        slope = np.float32(0)
        for i in range(len(change)):
            change[i] += move * (moved[i] - moved_centre)
            slope += (column[i] - centre) * (target[i] - variances[i] * change[i])
        value, l1, l2 = candidates.values[c], candidates.l1[c], candidates.l2[c]
        best, gained = _minimise(value, np.float64(slope), work.curvatures[c], l1, l2)
        moved, moved_centre, move = column, centre, np.float32(best - value)
        candidates.values[c] = best
        gain += gained
    for i in range(len(change)):
        change[i] += move * (moved[i] - moved_centre)
    return gain
