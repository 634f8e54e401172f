"""The path's objective and optimality conditions, from their definitions, in float64."""

import numpy as np
from scipy.special import log_softmax, logsumexp

from bigexpr.learners.path import Cox, Gaussian, Logistic

KINDS = ["binomial", "multinomial", "gaussian", "cox"]


def family_of(kind, truth):
    """`truth` is the codes, the values, or rows of times, events and strata."""
    if kind == "cox":
        return Cox(*truth)
    return Gaussian(truth) if kind == "gaussian" else Logistic(truth)


def simulate(kind, n_samples=60, n_genes=150, seed=0):
    """Correlated genes, of which the first few bear on the outcome; times have ties and zeros."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n_samples, n_genes))
    features += rng.normal(size=(n_samples, 3)) @ rng.normal(0, 0.5, (3, n_genes))
    values = features[:, :4].sum(axis=1) + rng.normal(size=n_samples)
    ranks = values.argsort().argsort()
    truth = {
        "binomial": ranks * 2 // n_samples,
        "multinomial": ranks * 3 // n_samples,
        "gaussian": 1000 + 30 * values,
        "cox": np.array(
            [ranks // 3, rng.random(n_samples) < 0.7, rng.integers(0, 1 + seed % 3, n_samples)]
        ),
    }[kind]
    return (features + 6).astype(np.float32), truth, np.arange(n_samples) % 5


def loss_and_residuals(kind, truth, scores, weights):
    """Half the deviance, and minus its (sample, k) gradient."""
    if kind == "gaussian":
        errors = truth - scores[:, 0]
        return weights @ errors**2 / 2, (weights * errors)[:, None]
    if kind == "cox":
        times, events, strata = truth
        deaths = weights * events
        loss, residuals = -deaths @ scores[:, 0], deaths.copy()
        for time, stratum in set(zip(times[deaths > 0], strata[deaths > 0], strict=True)):
            at_risk = (strata == stratum) & (times >= time) & (weights > 0)
            tied = deaths[at_risk & (times == time)].sum()
            logs = scores[at_risk, 0] + np.log(weights[at_risk])
            total = logsumexp(logs)
            loss += tied * (total - np.log(tied))
            residuals[at_risk] -= tied * np.exp(logs - total)
        return loss, residuals[:, None]
    logs = log_softmax(np.pad(scores, [(0, 0), (int(kind == "binomial"), 0)]), axis=1)
    seen = np.eye(logs.shape[1])[truth]
    residuals = weights[:, None] * (seen - np.exp(logs))
    return -weights @ (seen * logs).sum(axis=1), residuals[:, -scores.shape[1] :]


def examine(path, problem, kind, truth, features, every=1):
    """At every so many λ: the objective, and the worst breach of a condition of optimality.

    A breach is a gradient in units of the outcome's spread, less a thousandth of the penalty's.
    """
    weights = problem.weights / problem.weights.sum()
    columns = np.hstack([features, problem.covariates]).astype(float)
    centred = columns - weights @ columns
    deviations = np.sqrt(weights @ centred**2) * (np.ptp(columns, axis=0) > 0)
    standard = centred / np.where(deviations > 0, deviations, np.inf)
    spread = np.sqrt(np.cov(truth, aweights=weights, bias=True)) if kind == "gaussian" else 1
    factors = np.minimum(problem.factors, 1e30)
    found = []
    for step in range(0, len(path.lambdas), every):
        slopes = np.zeros((path.intercepts.shape[1], features.shape[1]))
        slopes[:, path.genes] = path.coefficients[step]
        slopes = np.hstack([slopes, path.covariate_coefficients[step]])
        scores = columns @ slopes.T + path.intercepts[step]
        loss, residuals = loss_and_residuals(kind, truth, scores, weights)
        beta, strength = slopes * deviations, path.lambdas[step] * factors
        l1, l2 = strength * problem.l1_ratio, strength * (1 - problem.l1_ratio) / spread
        left = residuals.T @ standard - l2 * beta
        excess = np.where(beta == 0, np.abs(left) - l1, np.abs(left - l1 * np.sign(beta)))
        breach = max((excess - 1e-3 * l1).max(), np.abs(residuals.sum(axis=0)).max())
        found.append([loss + (l1 * np.abs(beta) + l2 * beta**2 / 2).sum(), breach / spread])
    return np.transpose(found)
