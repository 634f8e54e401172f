"""Ridge fits that share their genes, along falling penalties."""

from collections.abc import Iterator

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.learner import Linear
from bigexpr.learners.markers import covariate_scales
from bigexpr.learners.path import Cox, Family
from bigexpr.learners.penalised import for_every_class
from bigexpr.learners.ridge_designs import (
    Chunks,
    Components,
    Design,
    Standardised,
    centred_covariates,
    orthonormal,
    reciprocals,
)
from bigexpr.learners.ridge_solver import Solutions, derivatives, solve

MOST_FOR_GRAM = 3000  # samples
_STEPS_A_DECADE = 3
_ROWS_AT_ONCE = 48  # fits times scores; about as many as cost what reading the matrix does
_MOST_STEPS_AT_ONCE = 8


class RidgeFits:
    """One fit for each row of the (fit, sample) mask `trainings`.

    All are standardised by the whole cohort, which tells them nothing of the outcome.
    """

    def __init__(
        self, cohort: Cohort, family: Family, trainings: np.ndarray, genes: np.ndarray | None = None
    ) -> None:
        self.weights = cohort.outcome.weights(cohort.donors) * cohort.copies
        self._family, self._trainings = family, trainings * self.weights
        self._positions = np.arange(cohort.matrix.n_genes) if genes is None else genes
        matrix = cohort.matrix if genes is None else cohort.matrix.take_genes(genes)
        self._cohort, self._genes = cohort, Standardised.of(matrix, self.weights)
        self.varying = np.flatnonzero(self._genes.factors)
        intercept = np.ones((len(cohort), 0 if isinstance(family, Cox) else 1))
        free = orthonormal(np.c_[intercept, centred_covariates(cohort)])
        form = Components if len(cohort) <= MOST_FOR_GRAM else Chunks
        self._design: Design = form(free, self._genes)
        self._blind = Solutions.blind(family, self._design, self._trainings)
        self._shares = self.weights[None] / self.weights.sum()

    @property
    def to_glmnet(self) -> float:
        """What turns a penalty into glmnet's λ, whose factors average 1 over all columns."""
        n_genes, family = len(self._positions), self._family
        share = n_genes / (n_genes + self._cohort.covariates.shape[1])
        return share * family.unit / family.ridge_factors(self._shares)[0]

    def penalties(self) -> np.ndarray:
        """From ten times the largest that an eigenvalue can be to a thousandth of their mean.

        Where there are many genes, glmnet's own grid often ends before the best penalty.
        """
        _, curvatures = derivatives(self._family.response(0), self._shares, self._blind.scores[:1])
        n_steps = int(_STEPS_A_DECADE * np.log10(1e4 * len(self.weights))) + 1
        largest = 10 * curvatures.sum(axis=2).mean() * max(len(self.varying), 1)
        return largest / 10 ** (np.arange(n_steps) / _STEPS_A_DECADE)

    def path(self, penalties: np.ndarray) -> Iterator[Solutions]:
        """The fits at each penalty in turn. Several penalties share each pass over the genes."""
        latest, n_fits = self._blind, len(self._trainings)
        width = np.clip(_ROWS_AT_ONCE // (n_fits * self._family.n_scores), 1, _MOST_STEPS_AT_ONCE)
        for batch in np.split(penalties, np.arange(width, len(penalties), width)):
            fits = np.tile(np.arange(n_fits), len(batch))
            weights, start = self._trainings[fits], latest.take(fits)
            found = solve(self._family, self._design, weights, batch.repeat(n_fits), start)
            for rows in np.arange(len(fits)).reshape(len(batch), n_fits):
                latest = found.take(rows)
                yield latest

    def slopes(self, steps: list[Solutions]) -> np.ndarray:
        """(step, k, gene) coefficients of each step's first fit, on the genes' own scale."""
        rows = np.concatenate([step.parameters[0] for step in steps])
        slopes = self._design.coefficients(rows[:, len(self._design.free) :])
        slopes = slopes * self._genes.factors * self._family.unit
        return slopes.reshape(len(steps), self._family.n_scores, -1)

    def predictor(self, slopes: np.ndarray, scores: np.ndarray) -> Linear:
        """Of a fit on all samples. What the (k, gene) slopes leave of its (1, k, sample) scores
        belongs to the intercepts and the covariates.
        """
        family, genes, cohort = self._family, self._genes, self._cohort
        scores, deviations = scores.copy(), reciprocals(genes.factors)
        family.level(scores, self._shares)
        rest = scores[0] * family.unit + family.origin - genes.times(slopes * deviations)
        centred = rest - rest.mean(axis=1, keepdims=True)
        effects = centred @ np.linalg.pinv(centred_covariates(cohort).T, 1e-9)
        effects /= covariate_scales(cohort)
        rest -= effects @ cohort.covariates.to_numpy(float).T
        intercepts = rest.mean(axis=1) - slopes @ genes.means
        slopes, intercepts, effects = (
            for_every_class(part[None], family)[0]
            for part in (slopes[:, self.varying], intercepts, effects)
        )
        used = self.varying
        return Linear(self._positions[used], slopes, intercepts, deviations[used], effects)
