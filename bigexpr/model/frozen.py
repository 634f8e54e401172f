"""A trained model: every step from raw values to a call, frozen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bigexpr.cohort.covariates import Terms
from bigexpr.learners.learner import Linear, Predictor
from bigexpr.model.guards import Guards
from bigexpr.outcomes.outcome import Readout
from bigexpr.steps.filling import Filled
from bigexpr.steps.ranking import Ranked
from bigexpr.steps.step import Block, FrozenStep, apply_steps, narrowed
from bigexpr.store.unit import Unit


@dataclass(frozen=True, eq=False)
class FrozenModel:
    """Everything that `predict` needs, and nothing of the test samples.

    Values pass through `normalising` to become *levels*, a column for each of `genes`, and on
    through `shaping`, one of whose steps fills gaps, to become the predictor's *features*.

    Attributes:
        method: how it was made, as sentences for a methods section.
        genes: those that it reads, as `Matrix.genes`.
        quantile: with `min_expression`, the filter's settings, for `--adapt all`.
        watching: what more the levels need before the guards can judge them.
        guards: None in a model that was fitted only to be scored.
        calibrations: a sentence on each time that `calibrate` moved it.
    """

    recipe: str
    method: str
    unit: Unit
    genes: pd.DataFrame
    quantile: float
    min_expression: float
    normalising: tuple[FrozenStep, ...]
    watching: tuple[FrozenStep, ...]
    shaping: tuple[FrozenStep, ...]
    terms: Terms
    predictor: Predictor
    readout: Readout
    guards: Guards | None = None
    calibrations: tuple[str, ...] = ()

    @property
    def steps(self) -> tuple[FrozenStep, ...]:
        return self.normalising + self.shaping

    @property
    def linear(self) -> Linear | None:
        return self.predictor if isinstance(self.predictor, Linear) else None

    @property
    def crosses_platforms(self) -> bool:
        return any(isinstance(step, Ranked) for step in self.normalising)

    @cached_property
    def feature_genes(self) -> np.ndarray:
        """Each feature's position among `genes`."""
        return narrowed(self.shaping, np.arange(len(self.genes)))

    @cached_property
    def weights(self) -> np.ndarray:
        """(feature,) each one's share of the predictor's weight."""
        weights = self.predictor.gene_weights(len(self.feature_genes))
        return weights / (weights.sum() or 1.0)

    @property
    def signature(self) -> np.ndarray:
        """Positions among `genes` of those that the predictor may use."""
        return self.feature_genes[self.weights > 0]

    @cached_property
    def filling_at(self) -> int:
        return [isinstance(step, Filled) for step in self.shaping].index(True)

    @cached_property
    def usual_features(self) -> Filled:
        """What each feature was like in training."""
        filled, *later = self.shaping[self.filling_at :]
        assert isinstance(filled, Filled)
        means = np.vstack([filled.means, filled.group_means])
        means = apply_steps(later, Block(means, self.unit)).values
        return Filled(means[1:], means[0], narrowed(later, filled.deviations))

    def scores(self, values: np.ndarray, unit: Unit, covariates: np.ndarray) -> np.ndarray:
        """(sample, k) from (sample, model gene) values and (sample, term) covariates."""
        block = apply_steps(self.steps, Block(values.astype(np.float32, copy=False), unit))
        return self.predictor.scores(block.values, covariates)

    def calls(self, scores: np.ndarray) -> pd.DataFrame:
        return self.readout.calls(scores, self.linear is not None)
