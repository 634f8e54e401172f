"""Small cohorts of each kind, and a plain ridge regression to cross-validate on them."""

import numpy as np

from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival
from bigexpr.stats.splits import donor_folds

KINDS = ("classes", "measurement", "survival")


def two_classes(codes, **settings):
    return Classes("y", ("a", "b"), np.asarray(codes, dtype=int), "b", **settings)


def outcome_of(kind, cause, random):
    n = len(cause)
    if kind == "classes":
        return two_classes(cause + random.logistic(size=n) > 0)
    if kind == "measurement":
        return Measurement("y", cause + random.normal(size=n))
    death, last_seen = random.exponential(np.exp(-cause)), random.uniform(0, 3, n)
    return Survival("t", "e", np.minimum(death, last_seen), death < last_seen)


def ridge(outcome, genes, covariates, training, test):
    """Scores of the test samples. Covariates are not penalised."""
    y = outcome.take(training).targets(np.zeros(len(training)))
    fixed = np.c_[np.ones(len(genes)), covariates]
    x = np.c_[fixed, genes]
    penalty = np.r_[np.full(fixed.shape[1], 1e-9), np.full(genes.shape[1], genes.shape[1])]
    slopes = np.linalg.solve(x[training].T @ x[training] + np.diag(penalty), x[training].T @ y)
    return x[test] @ slopes * (2 if outcome.kind == "classes" else 1)


def cross_validate(outcome, genes, covariates=None, n_folds=5, repeats=1, donors=None):
    """Stacked over folds: the samples' positions, their fold numbers and their scores."""
    n = len(genes)
    covariates = np.empty((n, 0)) if covariates is None else covariates
    donors = np.arange(n) if donors is None else donors
    tests = [
        np.flatnonzero(folds == fold)
        for folds in (donor_folds(outcome.strata, donors, n_folds, s) for s in range(repeats))
        for fold in range(n_folds)
    ]
    scores = [ridge(outcome, genes, covariates, np.delete(np.arange(n), t), t) for t in tests]
    folds = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    return np.concatenate(tests), folds, np.vstack(scores)


def scored(outcome, scores, rows=None, folds=None, donors=None, studies=None, readout=None):
    """The performance of scores, which are those of the samples `rows`."""
    n = len(outcome.known)
    rows = np.arange(n) if rows is None else rows
    donors = (np.arange(n) if donors is None else donors)[rows]
    studies = (np.zeros(n) if studies is None else studies)[rows]
    outcome = outcome.take(rows)
    readout = readout or outcome.freeze(scores, donors, studies)
    return outcome.score(readout.calls(scores).set_axis(rows), readout, donors, studies, folds)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high
