"""The lasso on every gene of a store, then its conditions of optimality in a plain pass."""

import time

import numpy as np
from scipy.special import softmax

from benchmarks.harness import Row, Timing
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.penalised import Path
from bigexpr.outcomes.classes import Classes
from bigexpr.steps.normalization import fit_normalization, normalized_matrix
from bigexpr.store.reading import open_store

FULL_SIZE = 19_109
MOST_BREACH = 1e-3


def breaches(cohort, fit):
    """(class, gene) how far each standardised gradient is from where the lasso's must be."""
    linear, matrix, n = fit.predictor, cohort.matrix, len(cohort)
    seen = np.eye(len(linear.intercepts))[cohort.outcome.codes]

    def sums(block, seen):
        values = block.astype(float)
        scores = values[:, linear.genes] @ linear.coefficients.T + linear.intercepts
        residuals = seen - softmax(scores, axis=1)
        return residuals.T @ values, residuals.sum(0), values.sum(0), np.square(values).sum(0)

    totals = [0.0] * 4
    for parts in matrix.map_blocks(sums, per_sample=seen, description="Checking"):
        totals = [total + part / n for total, part in zip(totals, parts, strict=True)]
    products, imbalances, means, squares = totals
    deviations = np.sqrt(np.maximum(squares - means**2, 1e-12))
    gradients = (products - np.outer(imbalances, means)) / deviations
    signs = np.zeros(gradients.shape)
    signs[:, linear.genes] = np.sign(linear.coefficients)
    penalty = fit.tuning.values[fit.tuning.index_chosen]
    found = np.where(signs, np.abs(gradients - penalty * signs), np.abs(gradients) - penalty)
    return found[1:] if len(found) == 2 else found


def check(store, label):
    stored = open_store(store)
    normalization = fit_normalization(stored)
    matrix = normalized_matrix(normalization.matrix, normalization)
    names, codes = np.unique(matrix.samples[label].to_numpy(), return_inverse=True)
    cohort = Cohort.of(matrix, Classes(label, tuple(names), codes))
    start = time.perf_counter()
    fit = Path().fit(cohort, 0)
    timing = Timing(time.perf_counter() - start)
    worst, penalty = breaches(cohort, fit).max(), fit.tuning.values[fit.tuning.index_chosen]
    if worst > MOST_BREACH:
        raise AssertionError(f"A gradient is {worst:.2g} from optimal, at λ = {penalty:.2g}.")
    return Row(
        f"Lasso path from chunks, {len(cohort):,} samples × {matrix.n_genes:,} genes, "
        f"{len(names)} classes: every gradient within {worst:.1g} of optimal at λ = {penalty:.2g}",
        timing,
    )


def run(bench):
    yield check(bench.store(2000), "label")
    if bench.full:
        yield from (check(bench.store(FULL_SIZE), label) for label in ("label", "_primary_site"))
