"""Each outcome's loss, for many fits at once.

Scores are (fit, k, sample) and weights (fit, sample). With two classes k is 1.
"""

from dataclasses import dataclass

import numpy as np

from bigexpr.cohort.cohort import Cohort
from bigexpr.outcomes.blocks import members, numbered
from bigexpr.outcomes.survival import Survival


@dataclass(frozen=True, eq=False)
class Loss:
    cohort: Cohort

    def start(self) -> np.ndarray:
        blind = self.cohort.outcome.blind_scores()
        return blind[1:] - blind[0] if len(blind) == 2 else blind

    def evaluate(
        self, scores: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (fit,) loss, with its gradient and curvature in the scores."""
        outcome, studies = self.cohort.outcome, self.cohort.studies
        if isinstance(outcome, Survival):
            return _cox(outcome, studies, scores[:, 0], weights)
        targets, weights = outcome.targets(studies).T, weights[:, None]
        if outcome.kind == "measurement":
            errors = scores - targets
            return (weights * errors**2).sum(axis=(1, 2)) / 2, weights * errors, weights
        k = scores.shape[1]
        logs = np.insert(scores, 0, 0, axis=1) if k == 1 else scores
        logs = logs - logs.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        fitted = np.exp(logs[:, -k:])
        loss = -(weights * targets * logs).sum(axis=(1, 2))
        return loss, weights * (fitted - targets[-k:]), weights * fitted * (1 - fitted)


def _cox(
    outcome: Survival, studies: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    loss, gradient, curvature = np.zeros(len(scores)), np.empty_like(scores), np.empty_like(scores)
    for rows in members(numbered(studies)):
        rows = rows[np.argsort(outcome.times[rows])]
        times, logs = outcome.times[rows], scores[:, rows]
        logs = np.maximum(logs - logs.max(axis=1, keepdims=True), -300)
        risks, deaths = weights[:, rows] * np.exp(logs), weights[:, rows] * outcome.events[rows]
        at_risk = risks[:, ::-1].cumsum(axis=1)[:, ::-1][:, np.searchsorted(times, times)] + 1e-150
        last = np.searchsorted(times, times, "right") - 1
        expected = risks * (deaths / at_risk).cumsum(axis=1)[:, last]
        loss += (deaths * (np.log(at_risk) - logs)).sum(axis=1)
        gradient[:, rows], curvature[:, rows] = expected - deaths, expected
    return loss, gradient[:, None], curvature[:, None]
