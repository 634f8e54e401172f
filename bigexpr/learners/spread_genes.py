"""How closely each gene follows survival or a measurement, for many fits in one pass."""

from dataclasses import dataclass
from operator import add

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.path.moments import CONSTANT, means_and_deviations
from bigexpr.learners.ridge_designs import (
    Covariates,
    apart_from,
    orthonormal,
    reciprocals,
)
from bigexpr.outcomes.blocks import members, numbered

# Small, steady differences are the first to go in another laboratory, and the likeliest to be luck.
_FLOOR = 0.25  # added to each gene's variance, as a share of the median gene's
# A study's shift of a gene is shared by all of its samples, and does not average out as noise does.
_BETWEEN_STUDIES = 10.0
_REFERENCE_EVERY = 3


@dataclass(frozen=True, eq=False)
class Adjustment:
    """One fit's samples, with what the genes need not explain: studies and covariates.

    Attributes:
        rows: the samples' positions.
        roots: the square roots of their weights, by which `basis` and `targets` are multiplied.
        basis: (rank, row), orthonormal.
        targets: (row,) what least squares fits, less its regression on the basis.
    """

    rows: np.ndarray
    roots: np.ndarray
    basis: np.ndarray
    targets: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, training: np.ndarray, nuisance: np.ndarray) -> "Adjustment":
        rows = np.flatnonzero(training)
        outcome = cohort.outcome.take(rows)
        roots = np.sqrt(outcome.weights(cohort.donors[rows]) * cohort.copies[rows])
        basis = orthonormal(nuisance[rows] * roots[:, None])
        targets = outcome.targets(cohort.studies[rows])[:, 0] * roots
        return cls(rows, roots, basis, apart_from(basis, targets))


def nuisance_columns(cohort: Cohort) -> np.ndarray:
    """(sample, column): the scaled covariates, an intercept, and an indicator for each study."""
    studies = numbered(cohort.studies)
    indicators = studies[:, None] == np.arange(studies.max() + 1)
    return np.c_[Covariates.of(cohort).scaled, np.ones(len(cohort)), indicators]


def ignores_level(cohort: Cohort) -> bool:
    """Whether each sample's mean is taken out. Ranks have none to take, and one gene needs it."""
    return cohort.matrix.unit.name != "ranks" and cohort.matrix.n_genes > 1


@dataclass(frozen=True, eq=False)
class GeneEvidence:
    """Arrays are (fit, gene).

    Attributes:
        shifts: the variance of the gene's level between studies.
        factors: one over the gene's scale, or 0 if it is constant.
        strengths: its covariance with the targets, in that scale.
    """

    means: np.ndarray
    deviations: np.ndarray
    shifts: np.ndarray
    factors: np.ndarray
    strengths: np.ndarray

    def best(self, fit: int, most: int, with_references: bool) -> np.ndarray:
        """Genes that vary, the strongest first.

        Genes that all rise together say nothing once a sample's level is taken from them. So
        `with_references`, at least a third of every leading part of the list goes each way.
        """
        varying = np.flatnonzero(self.factors[fit])
        order = varying[np.argsort(-np.abs(self.strengths[fit, varying]), kind="stable")]
        if with_references:
            places, rises = np.arange(len(order), dtype=float), self.strengths[fit, order] > 0
            for side in (rises, ~rises):
                latest = _REFERENCE_EVERY * np.arange(side.sum()) + 0.5
                places[side] = np.minimum(places[side], latest)
            order = order[np.argsort(places, kind="stable")]
        return order[:most]


def strongest_genes(
    cohort: Cohort, trainings: np.ndarray, most: int, with_references: bool
) -> list[np.ndarray]:
    """For each row of the (fit, sample) mask, up to `most` genes, by that row's samples alone."""
    nuisance = nuisance_columns(cohort)
    evidence = weigh_genes(cohort, [Adjustment.of(cohort, row, nuisance) for row in trainings])
    return [evidence.best(fit, most, with_references) for fit in range(len(trainings))]


def weigh_genes(cohort: Cohort, fits: list[Adjustment]) -> GeneEvidence:
    weights, targets = np.zeros((2, len(fits), len(cohort)))
    for index, fit in enumerate(fits):
        weights[index, fit.rows] = fit.roots**2 / (fit.roots @ fit.roots)
        targets[index, fit.rows] = fit.targets * fit.roots
    per_sample, levelled = np.stack([weights.T, targets.T], axis=1), ignores_level(cohort)

    totals = np.zeros((5, len(fits), cohort.matrix.n_genes))
    explained = np.zeros(totals.shape[1:])
    for rows in members(numbered(cohort.studies)):
        matrix = cohort.matrix if len(rows) == len(cohort) else cohort.matrix.take_samples(rows)
        found = matrix.reduce_blocks(
            _moments, add, levelled, per_sample=per_sample[rows], description="Ranking genes"
        )
        totals += found
        explained += found[2] ** 2 * reciprocals(weights[:, rows].sum(axis=1, keepdims=True))

    means, squares, levelled_means, levelled_squares, covariances = totals
    within = np.maximum(levelled_squares - explained, 0)
    # Each further study explains about one sample's worth of the variance by chance.
    chance = [(len(set(cohort.studies[fit.rows])) - 1) / (fit.roots @ fit.roots) for fit in fits]
    between = np.maximum(explained - levelled_means**2 - within * np.c_[chance], 0)
    deviations = means_and_deviations(totals[:2])[1]
    varies, variances = deviations > 0, within + _BETWEEN_STUDIES * between
    for row, used in zip(variances, varies, strict=True):
        row += _FLOOR * np.median(row[used]) if used.any() else 0
    factors = reciprocals(np.sqrt(variances)) * (varies & (variances > CONSTANT * squares))
    return GeneEvidence(means, deviations, between, factors, covariances * factors)


def _moments(block: np.ndarray, per_sample: np.ndarray, levelled: bool) -> np.ndarray:
    """(5, fit, gene) weighted sums: of the values and their squares, of the same less each
    sample's level, and of those times the targets.
    """
    values = block.astype(float)
    weights, targets = per_sample.transpose(1, 2, 0)
    levels = values.mean(axis=1) * levelled
    sums, with_levels, products = np.split(np.r_[weights, weights * levels, targets] @ values, 3)
    squares = weights @ np.square(values, out=values)
    return np.stack(
        [
            sums,
            squares,
            sums - (weights @ levels)[:, None],
            squares - 2 * with_levels + (weights @ levels**2)[:, None],
            products - (targets @ levels)[:, None],
        ]
    )
