"""How closely each gene follows survival or a measurement, for many fits at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.gene_sums import GeneSums, map_gene_sums
from bigexpr.learners.ridge_designs import apart_from, centred_covariates, orthonormal, reciprocals
from bigexpr.outcomes.blocks import numbered
from bigexpr.outcomes.outcome import Outcome
from bigexpr.outcomes.survival import Survival

# Small, steady differences are the first to go in another laboratory, and the likeliest to be luck.
_FLOOR = 0.25  # added to each gene's variance, as a share of the median gene's
# A study's shift of a gene is shared by all of its samples, and does not average out as noise does.
_BETWEEN_STUDIES = 10.0
_REFERENCE_EVERY = 3
_POWER = 0.5  # halfway from the log-rank test's scores to Wilcoxon's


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
    def of(cls, cohort: Cohort, training: np.ndarray, nuisance: np.ndarray) -> Adjustment:
        rows = np.flatnonzero(training)
        outcome = cohort.outcome.take(rows)
        roots = np.sqrt(outcome.weights(cohort.donors[rows]) * cohort.copies[rows])
        basis = orthonormal(nuisance[rows] * roots[:, None])
        targets = _targets(outcome, cohort.studies[rows]) * roots
        return cls(rows, roots, basis, apart_from(basis, targets))


def _targets(outcome: Outcome, studies: np.ndarray) -> np.ndarray:
    """Survival's are Harrington and Fleming's (1982) rank scores. At a power of 0 those are the
    martingale residuals, in which a few long survivors outweigh everybody else.
    """
    targets = outcome.targets(studies)[:, 0]
    if not isinstance(outcome, Survival):
        return targets
    surviving = np.exp(targets - outcome.events)
    return ((1 + _POWER * outcome.events) * surviving**_POWER - 1) / _POWER


def nuisance_columns(cohort: Cohort) -> np.ndarray:
    """(sample, column): the scaled covariates, an intercept, and an indicator for each study."""
    studies = numbered(cohort.studies)
    indicators = studies[:, None] == np.arange(studies.max() + 1)
    return np.c_[centred_covariates(cohort), np.ones(len(cohort)), indicators]


def ignores_level(cohort: Cohort) -> bool:
    """Whether each sample's mean is taken out. Ranks have none to take, and one gene needs it."""
    return cohort.matrix.unit.name != "ranks" and cohort.matrix.n_genes > 1


@dataclass(frozen=True, eq=False)
class GeneEvidence:
    """What one fit's samples say of each gene. Arrays are (gene,).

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

    @classmethod
    def of(cls, sums: GeneSums) -> GeneEvidence:
        """From sums by study, whose columns are the samples' levels and the targets."""
        n_samples, squares = sums.sizes.sum(), sums.squares.sum(axis=0)
        shares, present = sums.sizes / n_samples, sums.means[sums.sizes > 0]
        means = shares @ sums.means
        deviations = np.sqrt(squares / n_samples + shares @ (sums.means - means) ** 2)
        varies = (squares > 0) | (np.ptp(present, axis=0) > 1e-9 * np.abs(means))

        # From here on, of the values less each sample's level.
        with_levels, with_targets = sums.products
        within = np.maximum(squares - 2 * with_levels + sums.column_products[0, 0], 0) / n_samples
        offsets = sums.means - sums.column_means[:, :1]
        by_chance = within * (len(present) - 1) / n_samples
        shifts = np.maximum(shares @ (offsets - shares @ offsets) ** 2 - by_chance, 0)
        variances = within + _BETWEEN_STUDIES * shifts
        variances += _FLOOR * np.median(variances[varies]) if varies.any() else 0
        factors = reciprocals(np.sqrt(variances)) * (varies & (variances > 1e-9 * deviations**2))
        covariances = with_targets - sums.column_products[0, 1]
        return cls(means, deviations, shifts, factors, covariances * factors)

    def best(self, most: int, with_references: bool) -> np.ndarray:
        """Genes that vary, the strongest first.

        Genes that all rise together say nothing once a sample's level is taken from them. So
        `with_references`, at least a third of every leading part of the list goes each way.
        """
        varying = np.flatnonzero(self.factors)
        order = varying[np.argsort(-np.abs(self.strengths[varying]), kind="stable")]
        if with_references:
            places, rises = np.arange(len(order), dtype=float), self.strengths[order] > 0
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
    fits = [Adjustment.of(cohort, training, nuisance) for training in trainings]
    return weigh_genes(
        partial(GeneEvidence.best, most=most, with_references=with_references), cohort, fits
    )


def weigh_genes[T](
    use: Callable[[GeneEvidence], T], cohort: Cohort, fits: list[Adjustment]
) -> list[T]:
    """`use` each fit's evidence. Two passes serve them all."""
    trainings, columns = (
        np.zeros((len(fits), len(cohort)), bool),
        np.zeros((len(fits), len(cohort), 2)),
    )
    if ignores_level(cohort):
        levels = cohort.matrix.map_blocks(_levels, description="Finding each sample's level")
        columns[:, :, 0] = np.concatenate(list(levels))
    for index, fit in enumerate(fits):
        trainings[index, fit.rows], columns[index, fit.rows, 1] = True, fit.targets * fit.roots
    return map_gene_sums(lambda sums: use(GeneEvidence.of(sums)), cohort, trainings, list(columns))


def _levels(block: np.ndarray) -> np.ndarray:
    return block.mean(axis=1, dtype=float)
