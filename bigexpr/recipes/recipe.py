"""A recipe, and fitting one. Nothing here is ever given a test sample."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import defaults, journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.covariates import Terms
from bigexpr.errors import InputError
from bigexpr.learners.learner import Fit, Learner
from bigexpr.learners.panel import fit_panel
from bigexpr.model.calls import Caller
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.guards import USUAL_DEPTH, Guards
from bigexpr.model.prediction import Prediction, call_blocks, tabulate
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.filling import Fill
from bigexpr.steps.keeping import Kept
from bigexpr.steps.levelling import Level
from bigexpr.steps.step import Block, Memo, Step, Stepped, apply_steps, fit_steps, narrowed
from bigexpr.store.matrix import Matrix
from bigexpr.store.scales import take_columns

GENE_NAMES = ["symbol", "entrez_id", "ensembl_id", "aliases"]
_OWN_RECIPES = "Use the recipe auto, lasso, elastic-net, ridge or ranks."
_DEPTH_SAMPLES = 25


@dataclass(frozen=True)
class Recipe:
    """Steps and a learner, under a name. The steps' three parts are as in `FrozenModel`."""

    name: str
    normalising: tuple[Step, ...]
    shaping: tuple[Step, ...]
    learner: Learner
    watching: tuple[Step, ...] = ()
    max_genes: int | None = None
    gene_filter: GeneFilter = GeneFilter()  # noqa: RUF009

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.normalising + self.shaping

    def fit(
        self, cohort: Cohort, seed: int, guarded: bool = True, memo: Memo | None = None
    ) -> Fitted:
        """Every sample must be usable, and every class must have one."""
        terms = self._terms(cohort)
        levels = fit_steps((*self.normalising, _Load()), cohort, memo)
        shaped = fit_steps(self.shaping, levels.cohort, memo)
        features, watching = _with_terms(shaped.cohort, terms), self.watching
        columns = narrowed(levels.frozen, np.arange(cohort.matrix.n_genes))
        feature_columns, methods = narrowed(shaped.frozen, columns), levels.methods + shaped.methods
        with journal.stage("fit"):
            panel = (
                fit_panel(self.learner, features, self.max_genes, seed) if self.max_genes else None
            )
            fit = panel.fit if panel else self.learner.fit(features, seed)
        if panel and panel.levels:
            # The steps so far served only to choose the genes.
            columns, watching = feature_columns[panel.genes], ()
            levels = fit_steps([Level()], panel.levels.cohort)
            levels = replace(levels, frozen=panel.levels.frozen + levels.frozen)
            shaped = fit_steps([Fill()], levels.cohort)
        held_out = self._held_out(fit, levels.cohort, features, seed)
        readout = cohort.outcome.freeze(held_out, cohort.donors, cohort.studies)
        methods += terms.method(), fit.method, readout.method()
        watched = fit_steps(watching if guarded else (), levels.cohort)
        model = FrozenModel(
            recipe=self.name,
            method=" ".join(filter(None, methods)),
            unit=cohort.matrix.unit,
            genes=cohort.matrix.genes.filter(GENE_NAMES).iloc[columns],
            quantile=self.gene_filter.quantile,
            min_expression=self.gene_filter.min_expression,
            # Genes that are dropped first need not be read at all.
            normalising=tuple(step for step in levels.frozen if not isinstance(step, Kept)),
            watching=watched.frozen,
            shaping=shaped.frozen,
            terms=terms,
            predictor=fit.predictor,
            readout=readout,
        )
        if guarded:
            with journal.stage("profile"):
                depth = _usual_depth(model, columns, cohort.matrix)
                guards = Guards.fit(watched.cohort, held_out, model.linear is not None, depth)
            model = replace(model, guards=guards)
        return Fitted(model, columns, fit, watched.cohort, features, feature_columns)

    def __post_init__(self) -> None:
        if self.max_genes and not self.learner.ranks_genes:
            raise InputError(f"--max-genes cannot make a panel with {self.name}. {_OWN_RECIPES}")

    def _terms(self, cohort: Cohort) -> Terms:
        if len(cohort.covariates.columns) and not self.learner.takes_covariates:
            raise InputError(f"{self.name} takes no --covariates. {_OWN_RECIPES}")
        return Terms.fit(cohort.covariates)

    def _held_out(self, fit: Fit, levels: Cohort, features: Cohort, seed: int) -> np.ndarray:
        """A learner with no folds of its own gets some, if the model's calls depend on them."""
        if fit.held_out is not None:
            return fit.held_out
        scores = fit.predictor.scores(features.features, np.empty((len(features), 0)))
        if levels.outcome.tunes_readout:
            folds = levels.folds(defaults.FOLDS, seed)
            for tested in np.equal.outer(np.unique(folds), folds):
                training, test = (levels.take(np.flatnonzero(side)) for side in (~tested, tested))
                with journal.muted():
                    shaped = fit_steps(self.shaping, training)
                    predictor = self.learner.fit(shaped.cohort, seed).predictor
                block = apply_steps(shaped.frozen, Block(test.features, test.matrix.unit))
                scores[tested] = predictor.scores(block.values, np.empty((len(test), 0)))
        return scores


def _usual_depth(model: FrozenModel, columns: np.ndarray, matrix: Matrix) -> float:
    """The median library size, as the model will find it, of evenly spaced training samples."""
    if matrix.unit.base != "counts":
        return USUAL_DEPTH
    spaced = np.unique(np.linspace(0, matrix.n_samples - 1, _DEPTH_SAMPLES).astype(int))
    block = Block(take_columns(matrix.take_samples(spaced).load().values.T, columns), matrix.unit)
    depths = apply_steps(model.normalising + model.watching, block).depths
    return USUAL_DEPTH if depths is None else float(np.median(depths))


@dataclass(frozen=True)
class Fitted:
    """A model, and what it was made from.

    Attributes:
        columns: the position of each of the model's genes in the cohort's matrix.
        levels: the training samples as the guards saw them.
        features: the training samples as the learner saw them; `feature_columns` places its genes.
    """

    model: FrozenModel
    columns: np.ndarray
    fit: Fit
    levels: Cohort
    features: Cohort
    feature_columns: np.ndarray

    @property
    def named_columns(self) -> np.ndarray:
        """Those of the genes that the model is known to use."""
        return (
            self.columns[self.model.signature]
            if self.model.predictor.names_genes
            else self.columns[:0]
        )

    def caller(self, test: Cohort) -> Caller:
        covariates = self.model.terms.encode(test.covariates)
        return Caller(self.model, self.columns, test.matrix.unit, covariates)

    def scores(self, test: Cohort) -> np.ndarray:
        """(sample, k) for other samples of the same matrix."""
        rows, scorer = np.arange(len(test)), self.caller(test).scores
        return np.vstack([*test.matrix.map_blocks(scorer, per_sample=rows, description="Testing")])

    def predict(self, test: Cohort) -> Prediction:
        """As `scores`, with flags and reasons."""
        caller, lacking = self.caller(test), self.model.terms.lacking(test.covariates)
        calls = call_blocks(caller, test.matrix)
        return tabulate(caller, calls, test.matrix.samples.index, lacking).with_truth(test.outcome)


@dataclass(frozen=True)
class _Load(Step):
    def fit(self, cohort: Cohort) -> Stepped:
        matrix = cohort.matrix.loaded_if_small()
        return Stepped(cohort if matrix is cohort.matrix else cohort.on(matrix))


def _with_terms(cohort: Cohort, terms: Terms) -> Cohort:
    if not len(cohort.covariates.columns):
        return cohort
    encoded = pd.DataFrame(terms.encode(cohort.covariates), columns=list(terms.names))
    return replace(cohort, covariates=encoded)
