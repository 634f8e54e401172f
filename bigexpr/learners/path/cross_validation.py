"""Scoring the path on held-out samples, and choosing λ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bigexpr import cluster, journal
from bigexpr.errors import InputError
from bigexpr.learners.path.crew import Crew
from bigexpr.learners.path.descent import N_LAMBDAS, Descent, Step
from bigexpr.learners.path.design import Design

LEAST_PROBABILITY = 1e-5  # as in cv.glmnet, so that one confident mistake cannot decide λ
LEAST_FOLD_SIZE = 3  # with smaller folds, the standard error is taken over samples
LEAST_WORK_FOR_THREADS = 2_000_000  # samples × genes × classes

Folds = np.ndarray | Sequence[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class PathFit:
    """The path fitted on all samples, and its cross-validation.

    With two classes the class axis has length 1, and scores are the log odds of class 1. With more,
    a softmax of the scores gives the probabilities.
    """

    lambdas: np.ndarray  # (λ,) falling
    cv_mean: np.ndarray  # (λ,) held-out deviance per sample
    cv_se: np.ndarray  # (λ,) its standard error
    index_min: int  # the λ of least deviance
    index_1se: int  # the largest λ within one standard error of that
    genes: np.ndarray  # (active gene,) rising positions of the genes that are ever non-zero
    coefficients: np.ndarray  # (λ, class, active gene) on the features' own scale
    intercepts: np.ndarray  # (λ, class)
    n_genes: np.ndarray  # (λ,) genes that are non-zero for any class
    means: np.ndarray  # (gene,) of every gene, weighted
    deviations: np.ndarray  # (gene,) likewise, with divisor n; 0 for a constant gene
    held_out_scores: np.ndarray  # (λ, sample, class) from the last fold to hold the sample out
    fold_shares: np.ndarray  # (λ, active gene) the share of folds in which it is non-zero


def cross_validate_path(
    features: np.ndarray,
    codes: np.ndarray,
    folds: Folds,
    *,
    l1_ratio: float = 1.0,
    weights: np.ndarray | None = None,
    max_genes: int | None = None,
    patience: int | None = None,
) -> PathFit:
    """Fit the penalised logistic path as glmnet defines it, and cross-validate its deviance.

    At each λ this minimises, over free intercepts and the coefficients β of standardised genes,

        weighted mean log-loss + λ Σ (l1_ratio |β| + (1 − l1_ratio) β² / 2).

    More than two classes have one vector of coefficients each (glmnet's ungrouped multinomial).
    The 100 values of λ are log-spaced from the least that zeroes every coefficient down to 0.01 of
    it, or 0.0001 unless genes outnumber samples. The path ends sooner once it explains 99.9% of the
    deviance or a step adds under 0.001%. Each fold is standardised by itself, on the same grid.

    Each solution is found by proximal Newton steps on the likely genes, until single coefficients
    could gain under 1e-7 of the objective in all; every other gene's optimality condition is then
    checked. Results do not depend on the number of threads.

    Args:
        features: (sample, gene). C-contiguous float32 is read in place; only the genes that come
            near to entering a fit are copied.
        codes: (sample,) classes, numbered from 0.
        folds: (sample,) the fold that holds each sample out; or any list of training and test
            positions, in which case a sample that is never tested has NaN for its scores.
        l1_ratio: 1 for the lasso; less, down to 0.001, for the elastic net.
        weights: (sample,) relative weights, in the fit and in the deviance.
        max_genes: end the path before the fit on all samples uses more genes than this.
        patience: end the path once this many values of λ in a row have not lowered the deviance.
    """
    codes = np.asarray(codes, np.int64)
    weights = np.ones(len(codes)) if weights is None else np.array(weights, np.float64)
    _check(features, codes, weights, l1_ratio)
    training, testing = _memberships(folds, weights)
    work = features.size * codes.max()
    threads = cluster.resources().threads if work >= LEAST_WORK_FOR_THREADS else 1
    held_out = _HeldOut(testing, codes, weights)
    steps: list[Step] = []
    with Crew(threads) as crew, journal.progress("Fitting the path", N_LAMBDAS) as advance:
        design = Design(features, weights, training, crew)
        descent = Descent(design, codes, training * weights, l1_ratio, crew)
        for step in descent.steps():
            if max_genes is not None and len(step.genes) > max_genes:
                break
            steps.append(step)
            advance(1)
            held_out.add(descent.scores[1:])
            if patience is not None and len(steps) - 1 - np.argmin(held_out.means) >= patience:
                break
    return _gather(steps, held_out, design, len(testing))


def _check(features: np.ndarray, codes: np.ndarray, weights: np.ndarray, l1_ratio: float) -> None:
    if not 0.001 <= l1_ratio <= 1:
        raise InputError(f"l1_ratio is {l1_ratio}. Give a number from 0.001 to 1 (the lasso).")
    if features.ndim != 2 or not features.size or not len(features) == len(codes) == len(weights):
        raise InputError(
            f"The features have shape {features.shape}, with {len(codes):,} classes and "
            f"{len(weights):,} weights. Give one row, class and weight for each sample."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(
            "A sample's weight is negative or not a number. Give weights of 0 or more."
        )
    if np.count_nonzero(np.bincount(codes, weights)) < 2:
        raise InputError("The samples are all of one class. Give at least two classes.")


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
    """The held-out scores and deviance at each λ so far."""

    def __init__(self, testing: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> None:
        self._splits, self._samples = np.nonzero(testing)
        self._codes = codes[self._samples]
        self._weights = (testing * weights)[self._splits, self._samples]
        by_fold = len(testing) > 1 and len(self._samples) >= LEAST_FOLD_SIZE * len(testing)
        self._units = self._splits if by_fold else np.arange(len(self._samples))
        self._unit_weights = np.bincount(self._units, self._weights)
        n_scores = 1 if codes.max() == 1 else codes.max() + 1
        self.scores = np.empty((N_LAMBDAS, len(codes), n_scores), np.float32)
        self.means: list[float] = []
        self.errors: list[float] = []

    def add(self, scores: np.ndarray) -> None:
        """`scores` is (split, class, sample)."""
        tested = scores[self._splits, :, self._samples]
        self.scores[len(self.means)] = np.nan
        self.scores[len(self.means), self._samples] = tested
        totals = np.bincount(self._units, self._weights * _deviances(tested, self._codes))
        counted = self._unit_weights > 0
        weights = self._unit_weights[counted]
        mean = totals.sum() / weights.sum()
        variance = (weights * (totals[counted] / weights - mean) ** 2).sum() / weights.sum()
        self.means.append(mean)
        self.errors.append(np.sqrt(variance / max(len(weights) - 1, 1)))


def _deviances(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    right = odds[np.arange(len(codes)), codes] / odds.sum(axis=1)
    return -2 * np.log(right.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


def _gather(steps: list[Step], held_out: _HeldOut, design: Design, n_splits: int) -> PathFit:
    genes = np.unique(np.concatenate([step.genes for step in steps]))
    intercepts = np.array([step.intercepts for step in steps])
    coefficients = np.zeros((*intercepts.shape, len(genes)))
    for at_lambda, step in zip(coefficients, steps, strict=True):
        at_lambda[:, np.searchsorted(genes, step.genes)] = step.coefficients
    means, errors = np.array(held_out.means), np.array(held_out.errors)
    best = int(np.argmin(means))
    return PathFit(
        lambdas=np.array([step.penalty for step in steps]),
        cv_mean=means,
        cv_se=errors,
        index_min=best,
        index_1se=int(np.argmax(means <= means[best] + errors[best])),
        genes=genes,
        coefficients=coefficients,
        intercepts=intercepts,
        n_genes=np.array([len(step.genes) for step in steps]),
        means=design.means,
        deviations=design.deviations,
        held_out_scores=held_out.scores[: len(steps)],
        fold_shares=np.array([step.uses[genes] for step in steps]) / n_splits,
    )
