"""The `auto` recipe for survival and measurements: ridge fits to lists of genes, stacked.

Prognosis is usually spread thinly over many genes, so ridge on all of them is most of the model to
begin with. Short lists take over as far as inner cross-validation shows that a few genes carry
the signal. Survival is fitted through its rank scores, so every fit is least squares;
a Cox regression on the held-out scores then makes the result a log hazard ratio.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bigexpr import cluster
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.learners.markers import covariate_scales
from bigexpr.learners.path import Family
from bigexpr.learners.penalised import family_of
from bigexpr.learners.ridge import inner_folds
from bigexpr.learners.ridge_designs import Design, apart_from, orthonormal, reciprocals
from bigexpr.learners.ridge_solver import Solutions, solve
from bigexpr.learners.spread_genes import (
    Adjustment,
    GeneEvidence,
    ignores_level,
    nuisance_columns,
    strongest_genes,
    weigh_genes,
)
from bigexpr.learners.spread_lists import ListFits, Pool
from bigexpr.learners.spread_stacking import stack
from bigexpr.outcomes.blocks import numbered

LENGTHS = (4, 16, 64, 256, 1024)
N_FOLDS = 5
MOST_VALUES = 100_000_000  # samples times the genes of the longest list
_LARGEST_GRAM = 3000  # past this many samples, the longest list has no more genes than this
_LEAST_SLOPE = 1e-3  # scores that did no better than chance are muted, never reversed
_SLOPE_VARIANCE = 4.0  # a prior that keeps the hazard ratio finite if a few samples fall in order


@dataclass(frozen=True)
class SpreadRidge(Learner):
    """With `screen`, each fit uses only that many genes, chosen on its own samples."""

    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        folds, trainings = inner_folds(cohort, N_FOLDS, seed)
        family, nuisance = family_of(cohort), nuisance_columns(cohort)
        fits = [Adjustment.of(cohort, training, nuisance) for training in trainings]
        evidence = weigh_genes(lambda found: found, cohort, fits)
        pool, lists, scores = _fit_lists(cohort, fits, evidence, self._longest(cohort))

        # Each fit's scores, less what its own samples' studies and covariates explain of them.
        explained = np.stack(list(map(partial(_regressed, nuisance), scores, fits, strict=True)))
        held_out = np.empty(scores.shape[1:])
        for fit, rows in enumerate(~trainings[1:], start=1):
            held_out[rows] = scores[fit, rows] - nuisance[rows] @ explained[fit]
        whole = fits[0]
        weighted = (held_out * whole.roots[:, None]).reshape(len(cohort), len(lists), -1)
        shares = stack(weighted, whole.targets, whole.roots @ whole.roots)
        carried = np.linalg.norm(np.einsum("slp,lp->sl", weighted, shares), axis=0)
        shares *= _slope(family, held_out @ shares.ravel(), whole, nuisance)

        covariates, mixed = cohort.covariates.to_numpy(float), shares.ravel()
        effects = -explained @ mixed
        if covariates.size:
            effects += _effects(family, held_out @ mixed, trainings * whole.roots**2, nuisance)
        effects = effects[:, : covariates.shape[1]] / covariate_scales(cohort)
        totals = scores @ mixed + effects @ covariates.T
        intercepts = np.array(list(map(partial(_intercept, cohort), totals, fits, strict=True)))

        parts = (fitted.coefficients(pool, row) for fitted, row in zip(lists, shares, strict=True))
        weights = pool.unscaled(sum(parts, np.zeros(len(pool.genes))))
        intercept = intercepts[:1] - weights @ pool.means.astype(np.float32)
        deviations = evidence[0].deviations[pool.genes]
        predictor = Linear(pool.genes, weights[None], intercept, deviations, effects[:1])
        out_of_fold = (totals + intercepts[:, None])[folds + 1, range(len(cohort)), None]
        return Fit(predictor, _method(cohort, pool, carried, len(fits) - 1), None, out_of_fold)

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        most = min(most, self.screen or most)
        return strongest_genes(cohort, trainings, most, with_references=True)

    def _longest(self, cohort: Cohort) -> int:
        most = min(self.screen or cohort.matrix.n_genes, max(MOST_VALUES // len(cohort), 100))
        return most if len(cohort) <= _LARGEST_GRAM else min(most, _LARGEST_GRAM)


def _fit_lists(
    cohort: Cohort, fits: list[Adjustment], evidence: list[GeneEvidence], longest: int
) -> tuple[Pool, list[ListFits], np.ndarray]:
    """The whole cohort's pool and fits, and (fit, sample, list and penalty) scores.

    Scales know nothing of the outcome, so the folds share them. Where no gene is left out they
    share the pool and its Gram matrix too.
    """
    varying = np.flatnonzero(evidence[0].factors)
    is_shared, levelled = len(varying) <= longest, ignores_level(cohort)
    orders = [own.best(longest, levelled and not is_shared) for own in evidence]
    union = varying if is_shared else np.unique(np.concatenate(orders))
    width = min(longest, len(varying))
    each = 8 * len(cohort) * min(width, _LARGEST_GRAM) + 24 * min(len(cohort), width) ** 2
    held = 4 * len(cohort) * (len(union) + width * (not is_shared))
    cluster.require_memory(held + each, "The auto recipe", "use fewer genes with --screen")
    if cohort.matrix.in_memory:
        values = cohort.matrix.values.T.take(union, axis=1)
    else:
        values = cohort.matrix.take_genes(union).load().values.T

    shared = Pool.of(union, values, evidence[0], levelled) if is_shared else None
    lengths = _lengths(width)

    def fit_one(index: int) -> tuple[Pool | None, list[ListFits]]:
        genes = np.sort(orders[index])
        places = np.searchsorted(union, genes)
        pool = shared or Pool.of(genes, values.take(places, axis=1), evidence[0], levelled)
        strongest = np.argsort(-np.abs(evidence[index].strengths[pool.genes]), kind="stable")
        lists: list[np.ndarray | slice] = [*(strongest[:n] for n in lengths[:-1]), slice(None)]
        return None if index else pool, [ListFits.of(pool, part, fits[index]) for part in lists]

    with cluster.threads_within(each, held):
        found = list(cluster.map_threads(fit_one, range(len(fits))))
    pool, lists = found[0]
    assert pool is not None
    return pool, lists, np.array([np.hstack([f.scores for f in row]) for _, row in found], float)


def _lengths(longest: int) -> list[int]:
    return [*(length for length in LENGTHS if 2 * length <= longest), longest]


def _regressed(nuisance: np.ndarray, scores: np.ndarray, fit: Adjustment) -> np.ndarray:
    roots = fit.roots[:, None]
    return np.linalg.pinv(nuisance[fit.rows] * roots, 1e-9) @ (scores[fit.rows] * roots)


def _slope(family: Family, held_out: np.ndarray, whole: Adjustment, nuisance: np.ndarray) -> float:
    """The outcome's regression on the held-out scores, shrunk by the share that may be chance."""
    free, weights = orthonormal(nuisance), whole.roots**2
    column = apart_from(free, held_out)
    factor = float(reciprocals(column.std(keepdims=True))[0])
    design = Design(free, factor * column[None])
    start = Solutions.blind(family, design, weights[None])
    penalty = np.array([1 / (_SLOPE_VARIANCE * weights.sum())])
    slope = solve(family, design, weights[None], penalty, start).parameters[0, 0, -1]

    weighted = apart_from(whole.basis, held_out * whole.roots)
    sizes = (weighted @ weighted) * (whole.targets @ whole.targets)
    share = (weighted @ whole.targets) ** 2 / (sizes or 1.0)
    # Two degrees of freedom: the slope's, and about one that the stacking spent.
    chance = 2 * (1 - share) / max(weights.sum() - len(free) - 1, 1)
    kept = max(1 - chance / share, 0) if share else 0
    return factor * family.unit * max(kept * slope, _LEAST_SLOPE)


def _effects(
    family: Family, held_out: np.ndarray, weights: np.ndarray, nuisance: np.ndarray
) -> np.ndarray:
    """(fit, nuisance column) coefficients beside the genes' held-out scores, unpenalised."""
    design = Design(orthonormal(nuisance))
    start = Solutions.blind(family, design, weights, held_out / family.unit)
    found = solve(family, design, weights, np.ones(len(weights)), start)
    return family.unit * found.parameters[:, 0] @ design.free @ np.linalg.pinv(nuisance.T, 1e-9)


def _intercept(cohort: Cohort, scores: np.ndarray, fit: Adjustment) -> float:
    """Risk is 0 on average. A measurement is unbiased in the average study, not the largest."""
    weights, scores = fit.roots**2, scores[fit.rows]
    if cohort.outcome.kind == "survival":
        return -np.average(scores, weights=weights)
    studies = numbered(cohort.studies[fit.rows])
    errors = cohort.outcome.targets(cohort.studies)[fit.rows, 0] - scores
    return np.average(errors, weights=weights / (np.bincount(studies, weights) + 1)[studies])


def _method(cohort: Cohort, pool: Pool, carried: np.ndarray, n_folds: int) -> str:
    is_survival = cohort.outcome.kind == "survival"
    lengths = ", ".join(f"{length:,}" for length in _lengths(len(pool.genes)))
    shares = ", ".join(f"{share:.0%}" for share in carried / (carried.sum() or 1.0))
    return (
        f"Ridge regressions{' of weighted log-rank scores' * is_survival} were fitted"
        f"{' within studies' * (cohort.n_studies > 1)} to the best {lengths} genes, and added up "
        f"in shares of {shares}. The shares, the penalties and the calibration"
        f"{' to a log hazard ratio' * is_survival} came from {n_folds}-fold cross-validation "
        "within the training samples, with the genes ranked again in each fold."
        + " The covariates were not penalised."
        * (cohort.covariates.shape[1] > 0)
    )
