"""The learner of the `lasso` and `elastic-net` recipes: glmnet's path, for any outcome."""

from dataclasses import dataclass, replace

import numpy as np

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.learners.markers import screened_genes
from bigexpr.learners.path import (
    Cox,
    Family,
    Gaussian,
    Logistic,
    PathFit,
    Problem,
    cross_validate_path,
    first_to_enter,
)
from bigexpr.learners.tuning import Tuning
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival

N_FOLDS = 10
# Most of a path's time goes on its overfitted tail. With many samples the deviance is a smooth
# curve, and its least is soon known.
_PATIENCE, _SHORT_PATIENCE, _MANY_SAMPLES = 10, 3, 2000


@dataclass(frozen=True)
class Path(Learner):
    """The lasso or elastic net. With `screen`, each fit may use only that many genes."""

    l1_ratio: float = 1.0
    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        folds = cohort.folds(N_FOLDS, seed)
        n_folds = int(folds.max()) + 1
        tested = np.equal.outer(np.arange(n_folds), folds)
        # A lone donor can check no gene, so its path ends at the first step.
        trained = ~tested if n_folds > 1 else tested
        trainings = np.vstack([np.ones(len(cohort), bool), trained])
        problem, genes, allowed = self._problem(cohort, trainings)
        path = cross_validate_path(
            problem,
            list(zip(trained, tested, strict=True)),
            allowed=allowed,
            max_genes=None if n_folds > 1 else 0,
            patience=_PATIENCE if len(cohort) < _MANY_SAMPLES else _SHORT_PATIENCE,
        )
        if path.caution:
            journal.warn(path.caution)
        family = problem.family
        step = path.index_min if family.keeps_minimum else path.index_1se
        used = path.coefficients[step].any(axis=0)
        linear = Linear(
            genes[path.genes[used]],
            for_every_class(path.coefficients, family)[step].compress(used, axis=1),
            for_every_class(path.intercepts, family)[step],
            path.deviations[path.genes[used]],
            for_every_class(path.covariate_coefficients, family)[step],
        )
        return Fit(
            linear,
            self._method(path, family, n_folds, step),
            _tuning(replace(path, genes=genes[path.genes]), family, n_folds, step),
            for_every_class(path.held_out_scores[step].astype(float), family),
        )

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        problem, genes, allowed = self._problem(cohort, trainings)
        return [genes[first] for first in first_to_enter(problem, trainings, most, allowed)]

    def _problem(
        self, cohort: Cohort, trainings: np.ndarray
    ) -> tuple[Problem, np.ndarray, np.ndarray | None]:
        """With the positions of its genes in the cohort, and which of them each fit may use."""
        genes, allowed = np.arange(cohort.matrix.n_genes), None
        if self.screen is not None and self.screen < len(genes):
            lists = screened_genes(cohort, trainings, self.screen)
            # One gene stands in where no fit has any, as a problem needs a column.
            genes = np.unique(np.concatenate(lists)) if any(map(len, lists)) else genes[:1]
            allowed = np.array([np.isin(genes, own) for own in lists])
            cohort = cohort.on(cohort.matrix.take_genes(genes))
        problem = Problem.of(
            cohort.features if cohort.matrix.in_memory else cohort.matrix,
            family_of(cohort),
            l1_ratio=self.l1_ratio,
            weights=cohort.outcome.weights(cohort.donors),
            covariates=cohort.covariates.to_numpy(float),
        )
        return problem, genes, allowed

    def _method(self, path: PathFit, family: Family, n_folds: int, step: int) -> str:
        lasso = self.l1_ratio == 1
        penalty = "A lasso" if lasso else f"An elastic-net (mixing {self.l1_ratio:g})"
        rule = (
            "the λ at which it was least ({:.3g}); with signal as weak as survival's, the "
            "one-standard-error rule often leaves no gene."
            if family.keeps_minimum
            else "the largest λ within one standard error of the minimum ({:.3g})."
        )
        sentences = [
            f"{penalty} {family.name} was fitted to standardised genes along "
            f"{len(path.lambdas)} values of λ.",
            "The covariates were not penalised." if path.covariate_coefficients.size else "",
            f"The fit, and each of its folds, could use only the {self.screen:,} genes most "
            "related to the outcome in its own training samples."
            if self.screen
            else "",
            f"Within the training samples, {n_folds}-fold cross-validation of the deviance chose "
            + rule.format(path.lambdas[step]),
            path.caution,
        ]
        return " ".join(filter(None, sentences))


def family_of(cohort: Cohort) -> Family:
    outcome = cohort.outcome
    if isinstance(outcome, Survival):
        return Cox(outcome.times, outcome.events, cohort.studies)
    if isinstance(outcome, Measurement):
        return Gaussian(outcome.values)
    return Logistic(outcome.groups, len(outcome.blind_scores()))


def for_every_class(values: np.ndarray, family: Family) -> np.ndarray:
    """With two classes the path has only the second's log odds on axis 1; the first's are zero."""
    is_binomial = isinstance(family, Logistic) and family.n_scores == 1
    return np.insert(values, 0, 0, axis=1) if is_binomial else values


def _tuning(path: PathFit, family: Family, n_folds: int, step: int) -> Tuning:
    return Tuning(
        parameter="λ",
        values=path.lambdas,
        n_genes=path.n_genes,
        cv_mean=path.cv_mean,
        cv_se=path.cv_se,
        index_best=path.index_min,
        index_chosen=step,
        n_folds=n_folds,
        genes=path.genes,
        coefficients=for_every_class(path.coefficients, family),
    )
