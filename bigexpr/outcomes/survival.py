"""Time to an event, as an outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bigexpr.errors import counted
from bigexpr.outcomes.blocks import members, numbered, quantile_bins, shares
from bigexpr.outcomes.hazards import martingale_residuals
from bigexpr.outcomes.outcome import Outcome, Performance, Readout


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """`times` is NaN where the sheet gives none; `events` is false where a sample is censored."""

    time_column: str
    event_column: str
    times: np.ndarray
    events: np.ndarray
    horizon: float | None = None

    kind = "survival"
    measures = ("c_index",)

    @property
    def columns(self) -> tuple[str, ...]:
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
        for side in (self.known & ~self.observed, self.observed):
            bins = quantile_bins(self.times[side], most=4, least_size=10)
            strata[side] = bins + strata.max(initial=-1) + 1
        return strata

    def targets(self, studies: np.ndarray) -> np.ndarray:
        residuals = np.zeros((len(self.times), 1))
        for rows in members(numbered(studies)):
            residuals[rows, 0] = martingale_residuals(self.times[rows], self.events[rows])
        return residuals

    def weights(self, donors: np.ndarray) -> np.ndarray:
        return shares(donors)

    def blind_scores(self) -> np.ndarray:
        return np.zeros(1)

    def truth(self) -> dict[str, np.ndarray]:
        return {"time": self.times, "event": np.where(self.known, self.events, np.nan)}

    def describe(self) -> str:
        n_events = int(self.observed.sum())
        return f"{n_events:,} with an event, {self.known.sum() - n_events:,} censored"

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

    def freeze(self, held_out: np.ndarray, donors: np.ndarray, studies: np.ndarray) -> Readout:
        raise NotImplementedError

    def measure(self, scores: np.ndarray, studies: np.ndarray) -> dict[str, float]:
        raise NotImplementedError

    def score(
        self,
        calls: pd.DataFrame,
        readout: Readout,
        donors: np.ndarray,
        studies: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> Performance:
        raise NotImplementedError
