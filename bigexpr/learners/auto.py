"""The default learner: a few markers tell classes apart, where prognosis is spread thin."""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.learners.learner import Fit, Learner
from bigexpr.learners.marker_ridge import MarkerRidge
from bigexpr.learners.spread_ridge import SpreadRidge
from bigexpr.outcomes.classes import Classes


@dataclass(frozen=True)
class Auto(Learner):
    screen: int | None = None

    def fit(self, cohort: Cohort, seed: int) -> Fit:
        return self._suited(cohort).fit(cohort, seed)

    def best_genes(self, cohort: Cohort, trainings: np.ndarray, most: int) -> list[np.ndarray]:
        return self._suited(cohort).best_genes(cohort, trainings, most)

    def _suited(self, cohort: Cohort) -> Learner:
        kind = MarkerRidge if isinstance(cohort.outcome, Classes) else SpreadRidge
        return kind(screen=self.screen)
