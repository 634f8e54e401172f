"""Panels: a few genes, chosen by a learner, that are normalised and weighed by themselves alone."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.auto import Auto
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.steps.panel_scaling import PanelScale
from bigexpr.steps.ranking import Rank
from bigexpr.steps.step import Block, Progress, apply_steps, fit_steps, group_moments
from bigexpr.store.unit import RANKS

N_FOLDS = 5
SIZES = (2, 5, 10, 20, 50)
_SPARE_GENES = 10
_LEAST_TRUST = 1e-3
_Candidates = tuple[np.ndarray, np.ndarray]  # a learner's best genes in order, and steady ones


@dataclass(frozen=True)
class Panel:
    """`genes` are positions among the features that the learner was given.

    Attributes:
        levels: those genes after their own normalising. A lone gene has none, and keeps the
            recipe's steps; its predictor counts positions among all the features.
    """

    genes: np.ndarray
    levels: Progress | None
    fit: Fit

    def scores(self, test: Cohort) -> np.ndarray:
        """For other samples of the cohort that it was fitted to."""
        block = Block(test.features.take(self.genes, axis=1), test.matrix.unit)
        block = apply_steps(self.levels.frozen if self.levels else (), block)
        return self.fit.predictor.scores(block.values, test.covariates.to_numpy(float))


def fit_panel(learner: Learner, cohort: Cohort, n_genes: int, seed: int) -> Panel:
    """The genes are chosen again in each inner fold, which shows how far to trust their scores."""
    trainings = _trainings(cohort, seed)
    whole = np.ones((1, len(cohort)), bool)
    read, (own, *others) = _candidates(learner, cohort, np.vstack([whole, trainings]), n_genes)
    few = cohort.on(cohort.matrix.take_genes(read).load())
    panel = _fit_alone(Auto(), few, own, n_genes, seed)
    linear, blind = panel.fit.predictor, _blind(cohort)
    held_out = np.tile(blind, (len(cohort), 1))
    for rows, listed in zip(trainings, others, strict=True):
        if sides := _sides(few, rows):
            held_out[~rows] = _fit_alone(Auto(), sides[0], listed, n_genes, seed).scores(sides[1])
    assert isinstance(linear, Linear)

    # What is left without the genes: the blind scores, and the covariates about their means.
    covariates, slopes = cohort.covariates.to_numpy(float), linear.covariate_coefficients
    intercepts = blind - slopes @ covariates.mean(axis=0)
    base = intercepts + covariates @ slopes.T
    trust = _trust(cohort, base, held_out - base)
    genes = read[panel.genes]
    linear = replace(
        linear,
        genes=linear.genes if panel.levels else genes[linear.genes],
        coefficients=trust * linear.coefficients,
        intercepts=intercepts + trust * (linear.intercepts - intercepts),
    )
    method = (
        f"The recipe's best {len(genes):,} genes made a panel. "
        + " ".join(
            filter(None, [*(panel.levels.methods if panel.levels else ()), panel.fit.method])
        )
        + f" Its scores were then multiplied by {trust:.2g}, as found by {len(trainings)}-fold "
        "cross-validation in which the panel was chosen again in each fold."
    )
    return replace(
        panel, genes=genes, fit=Fit(linear, method, None, base + trust * (held_out - base))
    )


def panel_curve(learner: Learner, cohort: Cohort, seed: int) -> pd.DataFrame:
    """`genes`, then the outcome's measures for a panel of that size: means over inner folds.

    Every `train` draws this, so the panels get a plain ridge in place of a tuned one.
    """
    trainings = _trainings(cohort, seed)
    read, lists = _candidates(learner, cohort, trainings, SIZES[-1])
    few, sizes = (
        cohort.on(cohort.matrix.take_genes(read).load()),
        sorted({min(n, len(read)) for n in SIZES}),
    )
    rows = []
    for trained, listed in zip(trainings, lists, strict=True):
        if (sides := _sides(few, trained)) is None:
            continue
        training, test = sides
        for size in sizes:
            scores = _fit_alone(_PlainRidge(), training, listed, size, seed).scores(test)
            rows.append({"genes": size, **test.outcome.measure(scores, test.studies)})
    table = pd.DataFrame(rows, columns=["genes", *cohort.outcome.measures])
    return table.groupby("genes", as_index=False).mean()


@dataclass(frozen=True)
class _PlainRidge(Learner):
    """Least squares on the outcome's targets, with weights that sum to zero."""

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        targets, covariates = (
            cohort.outcome.targets(cohort.studies),
            cohort.covariates.to_numpy(float),
        )
        n_genes, groups = cohort.matrix.n_genes, cohort.outcome.groups
        apart = np.eye(n_genes) - (n_genes > 1) / n_genes
        values = np.hstack([cohort.features @ apart, covariates])
        # Halfway to balanced classes, as `auto` weighs them.
        emphasis = np.bincount(groups)[groups] ** -0.5
        emphasis /= emphasis.sum()
        centre, usual = emphasis @ values, emphasis @ targets
        centred = values - centre
        gram = (centred.T * emphasis) @ centred
        penalties = 1e-9 * gram.diagonal() + 1e-12
        penalties[:n_genes] += gram.diagonal()[:n_genes].sum() / len(cohort)
        slopes = np.linalg.solve(gram + np.diag(penalties), (centred.T * emphasis) @ targets).T
        parts = slopes[:, :n_genes] @ apart, usual - slopes @ centre, np.ones(n_genes)
        return Fit(Linear(np.arange(n_genes), *parts, slopes[:, n_genes:]), "")


def _trainings(cohort: Cohort, seed: int) -> np.ndarray:
    folds = cohort.folds(N_FOLDS, seed)
    return folds != np.unique(folds)[:, None]


def _candidates(
    learner: Learner, cohort: Cohort, trainings: np.ndarray, n_genes: int
) -> tuple[np.ndarray, list[_Candidates]]:
    """The genes that any fit may want, and each fit's candidates as positions among them."""
    lists = learner.best_genes(cohort, trainings, n_genes + _SPARE_GENES)
    # Well-measured genes that vary least. That is a fact of the values, whatever the outcome.
    moments = group_moments(cohort)
    means, deviations = moments.pooled_means(), moments.pooled_deviations()
    bright = np.flatnonzero((means >= np.median(means)) & (deviations > 0))
    spreads = deviations[bright] / (
        1 if cohort.matrix.unit.is_log else np.maximum(np.abs(means[bright]), 1)
    )
    steady = bright[np.argsort(spreads.astype(np.float32), kind="stable")[: _other_way(n_genes)]]
    read = np.unique(np.concatenate([*lists, steady]))
    return read, [(np.searchsorted(read, own), np.searchsorted(read, steady)) for own in lists]


def _other_way(n_genes: int) -> int:
    return max(n_genes // 3, 1)


def _blind(cohort: Cohort) -> np.ndarray:
    scores = cohort.outcome.blind_scores()
    return scores - scores[0] * (len(scores) == 2)


def _sides(cohort: Cohort, rows: np.ndarray) -> tuple[Cohort, Cohort] | None:
    """A fold's training and test samples, unless it leaves too little to train on."""
    training, test = (cohort.take(np.flatnonzero(side)) for side in (rows, ~rows))
    is_whole = len(training.outcome.present()[1]) == len(cohort.outcome.present()[1])
    can_learn = is_whole and training.outcome.varies and len(set(training.donors)) > 1
    return (training, test) if can_learn else None


def _fit_alone(
    learner: Learner, cohort: Cohort, listed: _Candidates, n_genes: int, seed: int
) -> Panel:
    genes = np.sort(_balanced(cohort, *listed, n_genes))
    own = cohort.on(cohort.matrix.take_genes(genes))
    if len(genes) == 1:
        return Panel(genes, None, learner.fit(own, seed))
    levels = fit_steps([Rank() if own.matrix.unit == RANKS else PanelScale()], own)
    return Panel(genes, levels, learner.fit(levels.cohort, seed))


def _balanced(cohort: Cohort, listed: np.ndarray, steady: np.ndarray, n_genes: int) -> np.ndarray:
    """The first of the list, but with a third that go the other way, or else are steady.

    A panel sees only how its genes stand to each other, and genes that rise together hide that.
    """
    targets = cohort.outcome.targets(cohort.studies)
    if targets.shape[1] <= 2 and n_genes > 1:
        rises = (targets[:, -1] - targets[:, -1].mean()) @ cohort.features.take(listed, axis=1) > 0
        places = np.where(rises, np.cumsum(rises), np.cumsum(~rises))
        listed = listed[places <= n_genes - _other_way(n_genes)]
    return pd.unique(np.concatenate([listed, steady]))[:n_genes]


def _trust(cohort: Cohort, base: np.ndarray, gained: np.ndarray) -> float:
    """The multiple of `gained`, up to 1, at which the held-out likelihood is greatest."""
    studies = np.unique(cohort.studies, return_inverse=True)[1]
    weights = cohort.outcome.weights(cohort.donors)
    low, high = _LEAST_TRUST, 1.0
    for _ in range(12):
        middle = (low + high) / 2
        residuals = cohort.outcome.residuals(base + middle * gained, studies)
        low, high = (
            (middle, high) if weights @ (residuals * gained).sum(axis=1) > 0 else (low, middle)
        )
    return high
