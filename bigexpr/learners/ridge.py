"""The `ridge` recipe: every gene, with glmnet's objective at alpha = 0, for any outcome."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.fit import Tuning
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.learners.markers import screened_genes
from bigexpr.learners.ridge_designs import (
    Chunks,
    Components,
    Covariates,
    Design,
    Standardised,
    orthonormal,
    reciprocals,
)
from bigexpr.learners.ridge_loss import Loss
from bigexpr.learners.ridge_solver import Solutions, solve
from bigexpr.learners.spread_genes import strongest_genes

N_FOLDS = 10
MOST_FOR_GRAM = 3000  # samples. Past this, five folds and passes over the genes.
_STEPS_A_DECADE = 3
_PATIENCE = 3  # steps past the least deviance
_ROWS_AT_ONCE = 48  # fits times scores; about as many as cost what reading the matrix does


@dataclass(frozen=True)
class Ridge(Learner):
    """With `screen`, each fit uses only that many genes, chosen on its own samples."""

    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        folds = cohort.folds(N_FOLDS if len(cohort) <= MOST_FOR_GRAM else N_FOLDS // 2, seed)
        trainings = folds != np.arange(-1, folds.max() + 1)[:, None]
        if self.screen is None or self.screen >= cohort.matrix.n_genes:
            problems = [Problem(cohort, trainings)]
        else:
            lists = screened_genes(cohort, trainings, self.screen)
            problems = [
                Problem(cohort, training[None], np.sort(genes))
                for training, genes in zip(trainings, lists, strict=True)
            ]
        whole = problems[0]
        penalties = whole.penalties()
        steps, deviances = [], []
        for parts in zip(*(problem.path(penalties) for problem in problems), strict=True):
            scores = np.concatenate([part.scores for part in parts])
            deviances.append(whole.deviances(scores[1:], trainings[1:]))
            held_out = (scores - whole.centres(scores, trainings))[folds + 1, :, range(len(folds))]
            steps.append((parts[0].take(np.array([0])), held_out))
            sizes = ~trainings[1:] @ whole.weights
            if _is_past_best(np.array(deviances), sizes):
                break

        cv_mean, cv_se = _mean_and_error(np.array(deviances), sizes)
        best = int(cv_mean.argmin())
        slopes = whole.slopes([solution for solution, _ in steps])
        predictor = whole.predictor(slopes[best], steps[best][0].scores[0])
        tuning = Tuning(
            parameter="λ",
            values=penalties[: len(steps)] * whole.outcome_scale,
            n_genes=np.full(len(steps), len(predictor.genes)),
            cv_mean=cv_mean,
            cv_se=cv_se,
            index_best=best,
            index_chosen=best,
            n_folds=len(sizes),
            genes=predictor.genes,
            coefficients=_for_every_class(slopes[..., whole.varying], cohort, axis=1),
        )
        held_out = _for_every_class(steps[best][1], cohort, axis=1)
        return Fit(predictor, _method(cohort, tuning, len(problems) > 1), tuning, held_out)

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        ranking = screened_genes if cohort.outcome.kind == "classes" else strongest_genes
        return ranking(cohort, trainings, min(most, self.screen or most))


class Problem:
    """Fits that share their genes, one for each row of the (fit, sample) mask `trainings`."""

    def __init__(
        self, cohort: Cohort, trainings: np.ndarray, genes: np.ndarray | None = None
    ) -> None:
        self.cohort, self.trainings, self.loss = cohort, trainings, Loss(cohort)
        self.weights = cohort.outcome.weights(cohort.donors) * cohort.copies
        self.genes = np.arange(cohort.matrix.n_genes) if genes is None else genes
        matrix = cohort.matrix if genes is None else cohort.matrix.take_genes(genes)
        self.standardised = Standardised.of(matrix, self.weights)
        self.varying = np.flatnonzero(self.standardised.factors)
        self.has_intercept = cohort.outcome.kind != "survival"
        self.covariates = Covariates.of(cohort)
        intercept = np.ones((len(cohort), int(self.has_intercept)))
        free = orthonormal(np.c_[intercept, self.covariates.scaled])
        form = Components if len(cohort) <= MOST_FOR_GRAM else Chunks
        self.design: Design = form(free, self.standardised)
        self.offsets = np.repeat(self.loss.start()[:, None], len(cohort), axis=1)

    @property
    def outcome_scale(self) -> float:
        """glmnet divides a measurement's ridge penalty by its deviation."""
        if self.cohort.outcome.kind != "measurement":
            return 1.0
        values = self.cohort.outcome.targets(self.cohort.studies)[:, 0]
        return float(np.sqrt(np.cov(values, aweights=self.weights, ddof=0))) or 1.0

    def penalties(self) -> np.ndarray:
        """From ten times the largest that an eigenvalue can be to a thousandth of their mean.

        glmnet's own grid often ends before the best penalty where there are many genes.
        """
        _, _, curvatures = self.loss.evaluate(self.offsets[None], self.weights[None])
        curvature = curvatures.mean() / self.weights.mean() or 1.0
        n_steps = int(_STEPS_A_DECADE * np.log10(1e4 * len(self.cohort))) + 1
        largest = 10 * curvature * max(len(self.varying), 1)
        return largest / 10 ** (np.arange(n_steps) / _STEPS_A_DECADE)

    def path(self, penalties: np.ndarray) -> Iterator[Solutions]:
        """The fits at each penalty in turn. Several penalties share each pass over the genes."""
        n_fits = len(self.trainings)
        latest = Solutions.at(self.offsets, self.design, n_fits)
        remaining, width = iter(penalties), max(_ROWS_AT_ONCE // (n_fits * len(self.offsets)), 1)
        while batch := list(islice(remaining, min(width, 8))):
            fits = np.tile(np.arange(n_fits), len(batch))
            weights = self.trainings[fits] * self.weights
            found = solve(
                self.loss, self.design, weights, np.repeat(batch, n_fits), latest.take(fits)
            )
            for rows in np.arange(len(fits)).reshape(len(batch), n_fits):
                latest = found.take(rows)
                yield latest

    def deviances(self, scores: np.ndarray, trainings: np.ndarray) -> np.ndarray:
        """(fit,) that of all samples less that of its own (Verweij and van Houwelingen, 1993)."""
        everyone = self.loss.evaluate(scores, np.broadcast_to(self.weights, trainings.shape))[0]
        return 2 * (everyone - self.loss.evaluate(scores, trainings * self.weights)[0])

    def centres(self, scores: np.ndarray, trainings: np.ndarray) -> np.ndarray:
        """(fit, k, 1) what to take from the scores, so that a risk is 0 on average in training."""
        weights = (trainings * self.weights)[:, None]
        means = (scores * weights).sum(axis=2, keepdims=True) / weights.sum(axis=2, keepdims=True)
        return means * (not self.has_intercept)

    def slopes(self, solutions: list[Solutions]) -> np.ndarray:
        """(solution, k, gene) coefficients of the genes as they were given."""
        rows = np.concatenate([solution.parameters[0] for solution in solutions])
        slopes = self.design.coefficients(rows[:, len(self.design.free) :])
        return (slopes * self.standardised.factors).reshape(len(solutions), len(self.offsets), -1)

    def predictor(self, slopes: np.ndarray, scores: np.ndarray) -> Linear:
        """What the genes leave of the (k, sample) training scores is the unpenalised columns'."""
        genes, used = self.standardised, self.varying
        standard = slopes * reciprocals(genes.factors)
        rest = scores - self.centres(scores[None], self.trainings[:1])[0] - genes.times(standard)
        adjusted = rest @ np.linalg.pinv(self.covariates.scaled.T) * self.covariates.factors
        intercepts = (rest - adjusted @ self.covariates.values.T).mean(axis=1)
        intercepts -= slopes @ genes.means
        return Linear(
            self.genes[used],
            _for_every_class(slopes[:, used], self.cohort, axis=0),
            _for_every_class(intercepts, self.cohort, axis=0),
            1 / genes.factors[used],
            _for_every_class(adjusted, self.cohort, axis=0),
        )


def _for_every_class(values: np.ndarray, cohort: Cohort, axis: int) -> np.ndarray:
    missing = len(cohort.outcome.blind_scores()) - values.shape[axis]
    return np.insert(values, 0, 0, axis=axis) if missing else values


def _mean_and_error(deviances: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, from (step, fold) totals and the folds' sizes."""
    means = deviances.sum(axis=1) / sizes.sum()
    spreads = (deviances / sizes - means[:, None]) ** 2 @ sizes / sizes.sum()
    return means, np.sqrt(spreads / max(len(sizes) - 1, 1))


def _is_past_best(deviances: np.ndarray, sizes: np.ndarray) -> bool:
    best = deviances.sum(axis=1).argmin()
    (rise,), (error,) = _mean_and_error(deviances[-1:] - deviances[best], sizes)
    is_clear = rise > max(2 * error, 0.005 * deviances[best].sum() / sizes.sum())
    return bool(is_clear and len(deviances) - best > _PATIENCE)


def _method(cohort: Cohort, tuning: Tuning, is_screened: bool) -> str:
    kind, n_scores = cohort.outcome.kind, tuning.coefficients.shape[1]
    family = {"measurement": "linear", "survival": "Cox"}.get(
        kind, "logistic" if n_scores == 2 else "multinomial"
    )
    baselines = " and a baseline hazard for each study" * (cohort.n_studies > 1)
    return (
        f"A ridge {family} regression was fitted to {len(tuning.genes):,} standardised genes"
        + f", with Breslow's ties{baselines}" * (kind == "survival")
        + ". The covariates were not penalised" * (cohort.covariates.shape[1] > 0)
        + f". Within the training samples, {tuning.n_folds}-fold cross-validation chose the λ of "
        f"least deviance ({tuning.values[tuning.index_chosen]:.3g})"
        + ", with the genes screened again in each fold" * is_screened
        + "."
    )
