"""Panels: a few genes, chosen by a learner, that are normalised and weighed by themselves alone."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import cluster
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.auto import Auto
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.steps.filling import Fill
from bigexpr.steps.levelling import Level
from bigexpr.steps.panel_scaling import PanelScale
from bigexpr.steps.ranking import RANKS, Rank
from bigexpr.steps.step import Block, FrozenStep, Progress, apply_steps, fit_steps, group_moments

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
    shaping: tuple[FrozenStep, ...]
    fit: Fit

    def scores(self, features: np.ndarray, cohort: Cohort) -> np.ndarray:
        """`features` is (sample, panel gene), for the samples of `cohort`."""
        block = apply_steps(
            self.levels.frozen if self.levels else (), Block(features, cohort.matrix.unit)
        )
        return self.fit.predictor.scores(block.values, cohort.covariates.to_numpy(float))


def fit_panel(learner: Learner, cohort: Cohort, n_genes: int, seed: int) -> Panel:
    """The genes are chosen again in each inner fold, which shows how far to trust their scores."""
    trainings = _trainings(cohort, seed)
    whole = np.ones((1, len(cohort)), bool)
    read, (own, *others) = _candidates(learner, cohort, np.vstack([whole, trainings]), n_genes)
    few = cohort.on(cohort.matrix.take_genes(read).load())
    panel = _fit_alone(few, own, n_genes, seed)
    held_out = _held_out(n_genes, few, trainings, others, seed)
    linear, blind = panel.fit.predictor, _blind(cohort)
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
    """`genes`, then the outcome's measures for a panel of that size: means over inner folds."""
    trainings = _trainings(cohort, seed)
    read, lists = _candidates(learner, cohort, trainings, SIZES[-1])
    few, rows = cohort.on(cohort.matrix.take_genes(read).load()), []
    sizes = sorted({min(size, len(read)) for size in SIZES})
    for size, scores in zip(
        sizes, cluster.map_threads(_held_out, sizes, few, trainings, lists, seed), strict=True
    ):
        tests = (np.flatnonzero(~training) for training in trainings)
        each = [cohort.outcome.take(t).measure(scores[t], cohort.studies[t]) for t in tests]
        rows.append({"genes": size, **pd.DataFrame(each)[list(cohort.outcome.measures)].mean()})
    return pd.DataFrame(rows)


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


def _held_out(
    n_genes: int, cohort: Cohort, trainings: np.ndarray, lists: list[_Candidates], seed: int
) -> np.ndarray:
    scores = np.tile(_blind(cohort), (len(cohort), 1))
    for rows, listed in zip(trainings, lists, strict=True):
        training, test = (cohort.take(np.flatnonzero(side)) for side in (rows, ~rows))
        is_whole = len(training.outcome.present()[1]) == scores.shape[1]
        if is_whole and training.outcome.varies and len(set(training.donors)) > 1:
            panel = _fit_alone(training, listed, n_genes, seed)
            scores[~rows] = panel.scores(test.features.take(panel.genes, axis=1), test)
    return scores


def _fit_alone(cohort: Cohort, listed: _Candidates, n_genes: int, seed: int) -> Panel:
    genes = np.sort(_balanced(cohort, *listed, n_genes))
    own = cohort.on(cohort.matrix.take_genes(genes))
    if len(genes) == 1:
        return Panel(genes, None, (), Auto().fit(own, seed))
    levels = fit_steps([Rank()] if own.matrix.unit == RANKS else [PanelScale(), Level()], own)
    filled = fit_steps([Fill()], levels.cohort)
    return Panel(genes, levels, filled.frozen, Auto().fit(filled.cohort, seed))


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
