"""Time to an event, as an outcome."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bigexpr.errors import InputError, counted
from bigexpr.outcomes.blocks import members, numbered, shares
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.hazards import breslow_hazard, martingale_residuals
from bigexpr.outcomes.outcome import Outcome
from bigexpr.outcomes.pairs import concordance
from bigexpr.outcomes.quantiles import predictive_quantile
from bigexpr.outcomes.risk_readout import RiskReadout
from bigexpr.outcomes.survival_performance import SurvivalPerformance, score_survival
from bigexpr.outcomes.wording import event_counts
from bigexpr.stats.strata import survival_strata


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """`times` is NaN where the sheet gives none; `events` is false where a sample is censored.

    `event_values` and `censored_values` are the sheet's words for each.
    """

    time_column: str
    event_column: str
    times: np.ndarray
    events: np.ndarray
    horizon: float | None = None
    event_values: tuple[str, ...] = ()
    censored_values: tuple[str, ...] = ()

    kind = "survival"
    measures = ("c_index",)

    @property
    def columns(self) -> tuple[str, str]:
        return (self.time_column, self.event_column)

    @property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.times)

    @property
    def observed(self) -> np.ndarray:
        """(sample,) whether the event was seen, at a known time."""
        return self.known & self.events.astype(bool)

    @property
    def strata(self) -> np.ndarray:
        strata = np.full(len(self.times), -1)
        strata[self.known] = survival_strata(self.times[self.known], self.events[self.known])
        return strata

    def targets(self, studies: np.ndarray) -> np.ndarray:
        return self.residuals(np.zeros((len(self.times), 1)), studies)

    def weights(self, donors: np.ndarray) -> np.ndarray:
        return shares(donors)

    def residuals(self, scores: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        residuals = np.zeros((len(self.times), 1))
        for rows in members(numbered(blocks)):
            own = self.times[rows], self.events[rows], scores[rows, 0]
            residuals[rows, 0] = martingale_residuals(*own)
        return residuals

    def blind_scores(self) -> np.ndarray:
        return np.zeros(1)

    def truth(self) -> dict[str, np.ndarray]:
        return {"time": self.times, "event": np.where(self.known, self.events, np.nan)}

    def describe(self) -> str:
        return event_counts(int(self.known.sum()), int(self.observed.sum()))

    def shortfall(self, donors: np.ndarray, fewest: int) -> str:
        n_events = len(set(donors[self.observed]))
        if n_events < fewest:
            return (
                f"The column {self.event_column!r} gives {counted(n_events, 'donor')} an event, "
                f"and survival needs {fewest} to be both learned and tested. "
                "Check --event, --where and --group."
            )
        if not self.varies:
            return (
                f"Nobody was followed beyond an event in {self.time_column!r}, so there is no "
                "order to learn. Check --time and --where."
            )
        return ""

    @property
    def varies(self) -> bool:
        first = self.times[self.observed].min(initial=np.inf)
        return bool(np.where(self.observed, self.times > first, self.times >= first).any())

    def checked(self, donors: np.ndarray) -> Survival:
        fates = pd.DataFrame({"donor": donors, "time": self.times, "event": self.events})
        fates = fates[self.known].drop_duplicates()
        torn = fates[fates["donor"].duplicated(keep=False)]
        if torn.empty:
            return self
        donor = torn["donor"].iloc[0]
        own = torn[torn["donor"] == donor].head(2).itertuples()
        both = " and ".join(f"{'an event' if f.event else 'censoring'} at {f.time:g}" for f in own)
        raise InputError(
            f"Survival belongs to a donor, but {self.time_column!r} and {self.event_column!r} "
            f"differ between the samples of {counted(torn['donor'].nunique(), 'donor')}: "
            f"{str(donor)!r} has {both}. Correct the sheet, keep one sample of each with --where, "
            "or name the right column of donors with --group."
        )

    def freeze(self, held_out: np.ndarray, donors: np.ndarray, studies: np.ndarray) -> RiskReadout:
        risks, weights = held_out[:, 0].astype(float), shares(donors)
        n_events = round(weights @ self.events)
        cut = predictive_quantile(risks, weights, 0.5)
        readout = RiskReadout(*self.columns, round(weights.sum()), n_events, cut)
        readout = replace(
            readout, event_values=self.event_values, censored_values=self.censored_values
        )
        if self.horizon is None:
            return readout
        baseline = breslow_hazard(self.times, self.events, risks, weights, self.horizon)
        return replace(readout, horizon=self.horizon, log_baseline=baseline)

    def measure(self, scores: np.ndarray, studies: np.ndarray) -> dict[str, float]:
        return {"c_index": concordance(self.times, self.events, scores[:, 0], numbered(studies))}

    def score(
        self,
        calls: pd.DataFrame,
        readout: Any,
        donors: np.ndarray,
        studies: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> SurvivalPerformance:
        evidence = Evidence.of(calls, donors, studies, folds)
        return score_survival(self.times, self.events.astype(bool), calls, readout, evidence)
