"""A recipe, and fitting one. Nothing here is ever given a test sample."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bigexpr import cluster, journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.cohort.covariates import Terms
from bigexpr.errors import InputError
from bigexpr.learners.learner import Fit, Learner, Linear
from bigexpr.learners.panel import fit_panel
from bigexpr.model.calls import Caller
from bigexpr.model.frozen import FrozenModel
from bigexpr.model.guards import USUAL_DEPTH, Guards
from bigexpr.model.prediction import Prediction, call_blocks, tabulate
from bigexpr.steps.expression_filter import GeneFilter
from bigexpr.steps.keeping import Kept
from bigexpr.steps.scaling import TmmScaled
from bigexpr.steps.step import Memo, Step, Stepped, fit_steps, narrowed
from bigexpr.store.matrix import Matrix

# Values within both of these are held in memory, not read again for each pass.
_MOST_LOADED_BYTES, _MOST_LOADED_SHARE_OF_MEMORY = 650_000_000, 1 / 8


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
    ) -> "Fitted":
        """Every sample must be usable, and every class must have one."""
        terms, unit = self._terms(cohort), cohort.matrix.unit
        normalised = fit_steps((*self.normalising, _Load()), cohort, memo)
        shaped = fit_steps(self.shaping, normalised.cohort, memo)
        # Genes that were dropped first need not be read at all.
        normalising = tuple(step for step in normalised.frozen if not isinstance(step, Kept))
        columns = narrowed(normalised.frozen, np.arange(cohort.matrix.n_genes))
        features, feature_columns = (
            _with_terms(shaped.cohort, terms),
            narrowed(shaped.frozen, columns),
        )
        levels, shaping, watching = normalised.cohort, shaped.frozen, self.watching
        with journal.stage("fit"):
            if self.max_genes is None:
                fit = self.learner.fit(features, seed)
            else:
                if not self.learner.ranks_genes:
                    raise InputError(
                        f"--max-genes needs a recipe that ranks genes, and {self.name} does not. "
                        "Use auto, lasso, elastic-net, ridge or ranks."
                    )
                panel = fit_panel(self.learner, features, self.max_genes, seed)
                fit = panel.fit
                if panel.levels:
                    columns = feature_columns[panel.genes]
                    levels, watching = panel.levels.cohort, ()
                    normalising, shaping = panel.levels.frozen, panel.shaping
        held_out = fit.held_out
        if held_out is None:
            if isinstance(getattr(cohort.outcome, "threshold", None), str):
                raise InputError(
                    f"{self.name} has no out-of-fold scores to choose a threshold on. Give "
                    "--threshold a number, or use the recipe auto, lasso, elastic-net or ridge."
                )
            held_out = fit.predictor.scores(features.features, features.covariates.to_numpy(float))
        readout = cohort.outcome.freeze(held_out, cohort.donors, cohort.studies)
        watched = fit_steps(watching if guarded else (), levels)
        guards = None
        if guarded:
            tmm = [
                step for step in normalised.frozen + watched.frozen if isinstance(step, TmmScaled)
            ]
            depth = tmm[0].normalization.depth if tmm and unit.base == "counts" else USUAL_DEPTH
            with journal.stage("profile"):
                is_linear = isinstance(fit.predictor, Linear)
                guards = Guards.fit(watched.cohort, held_out, is_linear, depth)
        methods = *normalised.methods, *shaped.methods, terms.method(), fit.method, readout.method()
        model = FrozenModel(
            recipe=self.name,
            method=" ".join(filter(None, methods)),
            unit=unit,
            genes=cohort.matrix.genes.filter(["symbol", "entrez_id", "ensembl_id", "aliases"]).iloc[
                columns
            ],
            quantile=self.gene_filter.quantile,
            min_expression=self.gene_filter.min_expression,
            normalising=normalising,
            watching=watched.frozen,
            shaping=shaping,
            terms=terms,
            predictor=fit.predictor,
            readout=readout,
            guards=guards,
        )
        return Fitted(model, columns, fit, watched.cohort, features, feature_columns)

    def _terms(self, cohort: Cohort) -> Terms:
        if len(cohort.covariates.columns) and not self.learner.takes_covariates:
            raise InputError(
                f"{self.name} takes no --covariates. Use the recipe auto, lasso, elastic-net, "
                "ridge or ranks."
            )
        return Terms.fit(cohort.covariates)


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


def loadable_bytes() -> int:
    return min(_MOST_LOADED_BYTES, int(_MOST_LOADED_SHARE_OF_MEMORY * cluster.resources().memory))


def loaded_if_small(matrix: Matrix) -> Matrix:
    return matrix.load() if matrix.in_memory or matrix.values.nbytes <= loadable_bytes() else matrix


@dataclass(frozen=True)
class _Load(Step):
    def fit(self, cohort: Cohort) -> Stepped:
        matrix = loaded_if_small(cohort.matrix)
        return Stepped(cohort if matrix is cohort.matrix else cohort.on(matrix))


def _with_terms(cohort: Cohort, terms: Terms) -> Cohort:
    if not len(cohort.covariates.columns):
        return cohort
    encoded = pd.DataFrame(terms.encode(cohort.covariates), columns=list(terms.names))
    return replace(cohort, covariates=encoded)
