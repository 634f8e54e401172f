"""From scores to risks, risk groups and the chance of survival."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bigexpr import journal
from bigexpr.errors import counted
from bigexpr.outcomes.hazards import breslow_hazard
from bigexpr.outcomes.outcome import Readout
from bigexpr.outcomes.wording import event_counts

RISK_GROUPS = ("low", "high")
# With fewer, the standard error of a baseline hazard is over a third of the hazard itself.
FEWEST_EVENTS_TO_REFIT = 10


@dataclass(frozen=True)
class RiskReadout(Readout):
    """A frozen cut between the risk groups, and a baseline hazard if there is a horizon.

    Attributes:
        n_patients, n_events: in training, counting each donor once.
        cut: risks above it are in the high group.
        log_baseline: the log of the cumulative hazard at the horizon, for a risk of 0.
        is_refitted: whether that baseline is a new laboratory's own.
        event_values, censored_values: the training sheet's words for each.
    """

    time_column: str
    event_column: str
    n_patients: int
    n_events: int
    cut: float
    horizon: float | None = None
    log_baseline: float = 0.0
    is_refitted: bool = False
    event_values: tuple[str, ...] = ()
    censored_values: tuple[str, ...] = ()

    kind = "survival"
    figures = ("c_index", "n_events")

    @property
    def score_meaning(self) -> str:
        return self.method().replace("The risk is", "It is the risk,", 1)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.time_column, self.event_column)

    def calls(self, scores: np.ndarray, is_linear: bool = True) -> pd.DataFrame:
        risks = scores[:, 0].astype(float)
        groups = np.array(RISK_GROUPS, dtype=object)[(risks > self.cut).astype(int)]
        table = {"risk": risks, "risk_group": groups}
        if self.horizon is not None:
            with np.errstate(over="ignore"):
                table["survival"] = np.exp(-np.exp(risks + self.log_baseline))
        return pd.DataFrame(table)

    def recalibrated(
        self, scores: np.ndarray, outcome: Any, donors: np.ndarray | None = None
    ) -> RiskReadout:
        if self.horizon is None:
            return self
        known = outcome.known
        times, events, risks = outcome.times[known], outcome.events[known], scores[known, 0]
        weights = np.ones(len(times)) if donors is None else outcome.weights(donors[known])
        n_events = round(weights @ (events & (times <= self.horizon)))
        if n_events < FEWEST_EVENTS_TO_REFIT or times.max() < self.horizon:
            journal.note(
                f"The baseline hazard stays that of training. Refitting it takes "
                f"{FEWEST_EVENTS_TO_REFIT} events by the horizon and a patient followed that far; "
                f"these samples have {counted(n_events, 'event')}."
            )
            return self
        baseline = breslow_hazard(times, events, risks, weights, self.horizon)
        return replace(self, log_baseline=baseline, is_refitted=True)

    def describe(self) -> str:
        return event_counts(self.n_patients, self.n_events)

    def facts(self) -> dict[str, Any]:
        return {
            "time": self.time_column,
            "event": self.event_column,
            "n_events": self.n_events,
            "risk_cut": self.cut,
            "horizon": self.horizon,
        }

    def method(self) -> str:
        text = (
            f"The risk is a log hazard ratio. Risks above {self.cut:.4g}, the median of the "
            "training samples' out-of-fold risks, form the high-risk group; no other cut was tried."
        )
        if self.horizon is None:
            return text
        source = "calibration samples" if self.is_refitted else "pooled training samples"
        return (
            f"{text} Survival to {self.time_column} = {self.horizon:g} is exp(−H × exp(risk)), "
            f"with H = {np.exp(self.log_baseline):.6g}, Breslow's baseline in the {source}."
        )

    def tally(self, calls: pd.DataFrame) -> str:
        groups = calls["risk_group"]
        return ", ".join(f"{(groups == name).sum():,} at {name} risk" for name in RISK_GROUPS)
