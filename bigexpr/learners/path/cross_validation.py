"""Scoring the path on held-out samples, and choosing λ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bigexpr import journal
from bigexpr.errors import InputError
from bigexpr.learners.path.descent import descend
from bigexpr.learners.path.design import Design
from bigexpr.learners.path.family import Family
from bigexpr.learners.path.fits import Step
from bigexpr.learners.path.problem import Problem

N_LAMBDAS = 100

Folds = np.ndarray | Sequence[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class PathFit:
    """The path fitted on all samples, and its cross-validation.

    The class axis has length 1, but for more than two classes. Scores are then the log odds of
    class 1, the prediction, or the log hazard ratio; with more, their softmax is the probabilities.
    """

    lambdas: np.ndarray  # (λ,) falling
    cv_mean: np.ndarray  # (λ,) held-out deviance per sample, or per event for survival
    cv_se: np.ndarray  # (λ,) its standard error
    index_min: int  # the λ of least deviance
    index_1se: int  # the largest λ within one standard error of that
    genes: np.ndarray  # (active gene,) rising positions of the genes that are ever non-zero
    coefficients: np.ndarray  # (λ, class, active gene) on the features' own scale
    covariate_coefficients: np.ndarray  # (λ, class, covariate)
    intercepts: np.ndarray  # (λ, class)
    n_genes: np.ndarray  # (λ,) genes that are non-zero for any class
    means: np.ndarray  # (gene,) of every gene, weighted
    deviations: np.ndarray  # (gene,) likewise, with divisor n; 0 for a constant gene
    held_out_scores: np.ndarray  # (λ, sample, class) from the last fold to hold the sample out
    fold_shares: np.ndarray  # (λ, active gene) the share of folds in which it is non-zero
    converged: np.ndarray  # (λ,) false where a fit stopped at the solver's limit of steps

    @property
    def caution(self) -> str:
        """A sentence if the solver fell short anywhere, or ''."""
        if self.converged.all():
            return ""
        return (
            f"The solver reached its limit of steps at {np.count_nonzero(~self.converged)} values "
            f"of λ, from {self.lambdas[np.argmin(self.converged)]:.3g} down, so the coefficients "
            "and the cross-validation there are approximate."
        )


def cross_validate_path(
    problem: Problem,
    folds: Folds,
    *,
    allowed: np.ndarray | None = None,
    max_genes: int | None = None,
    patience: int | None = None,
) -> PathFit:
    """Fit the penalised path as glmnet defines it, and cross-validate its deviance.

    The 100 values of λ are log-spaced from the least that zeroes every penalised coefficient down
    to 0.01 of it, or 0.0001 unless genes outnumber samples. The path ends sooner once it explains
    nearly all of the deviance, or hardly any more. Each fold is standardised by itself, on the same
    grid.

    Each solution is found by proximal Newton steps on the likely genes, until single coefficients
    could gain under 1e-7 of the objective in all; every other gene's optimality condition is then
    checked. Results do not depend on the number of threads.

    Args:
        folds: (sample,) the fold that holds each sample out; or any list of training and test
            positions, in which case a sample that is never tested has NaN for its scores.
        allowed: (1 + split, gene) the genes that the fit on all samples, then each split, may use.
        max_genes: end the path before the fit on all samples uses more genes than this.
        patience: end the path once this many values of λ in a row have not lowered the deviance,
            and it is more than a standard error above its least.
    """
    family, weights = problem.family, problem.weights
    training, testing = _memberships(folds, weights)
    held_out = _HeldOut(family, training[1:], testing, weights)

    def is_too_long(step: Step) -> bool:
        return max_genes is not None and len(_own_genes(problem, step)) > max_genes

    with journal.progress("Fitting the path", N_LAMBDAS) as advance:

        def observe(steps: list[Step], scores: np.ndarray) -> bool:
            last = len(steps) - 1
            advance(int(np.isnan(held_out.means[last])))
            held_out.record(last, scores[1:])
            best = np.argmin(held_out.means[: last + 1])
            has_risen = held_out.means[last] > held_out.means[best] + held_out.errors[best]
            is_past = patience is not None and last - best >= patience and has_risen
            return not (is_past or is_too_long(steps[last]))

        steps, design = descend(
            problem, training, observe, n_lambdas=N_LAMBDAS, led=True, allowed=allowed
        )
    if len(steps) > 1 and is_too_long(steps[-1]):
        steps.pop()
    return _gather(problem, steps, held_out, design)


def _memberships(folds: Folds, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How often each sample trains each fit (first that on all samples), and tests each split."""
    positions, splits = np.arange(len(weights)), list(folds)
    if splits and np.isscalar(splits[0]):
        if len(folds) != len(weights):
            raise InputError(f"There are {len(folds):,} fold numbers for {len(weights):,} samples.")
        splits = [(tested == 0, tested) for tested in np.equal.outer(np.unique(folds), splits)]
    counts = np.array(
        [[np.bincount(positions[side], minlength=len(weights)) for side in pair] for pair in splits]
    )
    if not len(splits) or not (counts * weights).any(axis=2).all():
        raise InputError(
            "Cross-validation needs samples on both sides of every split. Give two folds or more."
        )
    return np.vstack([np.ones_like(positions), counts[:, 0]]), counts[:, 1]


class _HeldOut:
    """The held-out scores and deviance at each λ."""

    def __init__(
        self, family: Family, training: np.ndarray, testing: np.ndarray, weights: np.ndarray
    ) -> None:
        self._family, self._sides = family, (training * weights, testing * weights)
        self._splits, self._samples = np.nonzero(testing)
        self.scores = np.empty((N_LAMBDAS, family.n_samples, family.n_scores), np.float32)
        self.means, self.errors = np.full((2, N_LAMBDAS), np.nan)

    def record(self, step: int, scores: np.ndarray) -> None:
        """`scores` is (split, class, sample)."""
        self.scores[step] = np.nan
        self.scores[step, self._samples] = scores[self._splits, :, self._samples]
        parts = self._family.held_out(scores, *self._sides)
        self.means[step], self.errors[step] = mean_and_error(*parts)


def mean_and_error(totals: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean deviance and its standard error, from what `Family.held_out` gives."""
    counted, weight = weights > 0, weights.sum() or 1.0
    mean = totals.sum() / weight
    variance = ((totals - mean * weights)[counted] ** 2 / weights[counted]).sum() / weight
    return mean, np.sqrt(variance / max(np.count_nonzero(counted) - 1, 1))


def _own_genes(problem: Problem, step: Step) -> np.ndarray:
    """Those that the fit on all samples uses."""
    n_columns = len(problem.factors)
    own = step.places[: np.searchsorted(step.places, problem.family.n_scores * n_columns)]
    columns = np.unique(own % n_columns)
    return columns[columns < problem.n_genes]


def _gather(problem: Problem, steps: list[Step], held_out: _HeldOut, design: Design) -> PathFit:
    family, (n_fits, n_classes) = problem.family, steps[0].intercepts.shape
    each_steps_genes = [_own_genes(problem, step) for step in steps]
    genes = np.unique(np.concatenate(each_steps_genes))
    columns = np.append(genes, np.arange(design.n_genes, design.n_columns))
    positions = np.full(design.n_columns, -1)
    positions[columns] = np.arange(len(columns))
    slopes = np.zeros((len(steps), n_classes, len(columns)))
    used = np.zeros((len(steps), n_fits, len(columns) + 1), bool)
    for at, step in enumerate(steps):
        fit, k, column = np.unravel_index(step.places, (n_fits, n_classes, design.n_columns))
        used[at, fit, positions[column]], own = True, fit == 0
        slopes[at, k[own], positions[column[own]]] = (
            step.values[own] / design.deviations[column[own]]
        )
    intercepts = np.array([step.intercepts[0] for step in steps]) - slopes @ design.centres[columns]
    if n_classes > 1:
        intercepts -= intercepts.mean(axis=1, keepdims=True)
    slopes *= family.unit
    scores = held_out.scores[: len(steps)]
    if (family.origin, family.unit) != (0, 1):
        scores = scores.astype(float) * family.unit + family.origin
    means, errors = held_out.means[: len(steps)], held_out.errors[: len(steps)]
    best = int(np.argmin(means))
    return PathFit(
        lambdas=np.array([step.penalties[0] for step in steps]) * family.unit,
        cv_mean=means,
        cv_se=errors,
        index_min=best,
        index_1se=int(np.argmax(means <= means[best] + errors[best])),
        genes=genes,
        coefficients=slopes[:, :, : len(genes)],
        covariate_coefficients=slopes[:, :, len(genes) :],
        intercepts=intercepts * family.unit + family.origin,
        n_genes=np.array([len(own) for own in each_steps_genes]),
        means=design.means[: design.n_genes],
        deviations=design.deviations[: design.n_genes],
        held_out_scores=scores,
        fold_shares=used[:, 1:, : len(genes)].mean(axis=1),
        converged=np.array([step.converged for step in steps]),
    )
