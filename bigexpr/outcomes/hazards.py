"""Risk sets, and the estimates that are read from them. Ties are handled as Breslow does."""

import numpy as np
import pandas as pd

from bigexpr.outcomes.blocks import members
from bigexpr.outcomes.metrics import Z

_MOST_STEPS = 50
_LARGEST_SLOPE = 15  # for one deviation; beyond it the likelihood has no maximum
_LEAST_HAZARD = 1e-300  # keeps the logarithm finite where nobody has had an event


class RiskSets:
    """Sums at each distinct time, over the samples that end then or are still followed."""

    def __init__(self, times: np.ndarray) -> None:
        self.times, self.level = np.unique(times, return_inverse=True)

    def ending(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.level, values)

    def followed(self, values: np.ndarray) -> np.ndarray:
        return self.ending(values)[::-1].cumsum()[::-1]


def martingale_residuals(times: np.ndarray, events: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Each sample's event, less the hazard that it lived through."""
    sets, ratios = RiskSets(times), _ratios(risks)
    return events - ratios * np.cumsum(sets.ending(events) / sets.followed(ratios))[sets.level]


def breslow_hazard(
    times: np.ndarray, events: np.ndarray, risks: np.ndarray, weights: np.ndarray, horizon: float
) -> float:
    """The log of the cumulative hazard at the horizon, for a risk of 0."""
    sets = RiskSets(times)
    steps = sets.ending(weights * events) / sets.followed(weights * _ratios(risks))
    return float(np.log(max(steps[sets.times <= horizon].sum(), _LEAST_HAZARD)) - risks.max())


def _ratios(risks: np.ndarray) -> np.ndarray:
    """Hazards beside the highest, never quite zero."""
    return np.exp(np.maximum(risks.astype(float) - risks.max(), -300))


def kaplan_meier(
    times: np.ndarray, events: np.ndarray, weights: np.ndarray, inflation: float = 1
) -> pd.DataFrame:
    """`time`, `survival`, `low`, `high`, `at_risk`, `events` and `censored` at each distinct time.

    The limits are from Greenwood's variance, on the scale of the logarithm.
    """
    sets = RiskSets(times)
    at_risk, ended = sets.followed(weights), sets.ending(weights * events)
    left = np.maximum(at_risk - ended, 0)
    survival = np.cumprod(left / at_risk)
    steps = np.divide(ended, at_risk * left, out=np.zeros(len(left)), where=left > 1e-9)
    reach = np.exp(Z * np.sqrt(inflation * steps.cumsum()))
    return pd.DataFrame(
        {
            "time": sets.times,
            "survival": survival,
            "low": survival / reach,
            "high": np.minimum(survival * reach, 1),
            "at_risk": at_risk,
            "events": ended,
            "censored": sets.ending(weights * ~events),
        }
    )


def log_rank(
    times: np.ndarray,
    events: np.ndarray,
    in_group: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
) -> tuple[float, float]:
    """A group's events beyond those expected, and their variance, summed over blocks."""
    excess = variance = 0.0
    for rows in members(blocks):
        sets, weight, group = RiskSets(times[rows]), weights[rows], in_group[rows]
        at_risk, ended = sets.followed(weight), sets.ending(weight * events[rows])
        share = sets.followed(weight * group) / at_risk
        excess += weight @ (events[rows] & group) - ended @ share
        variance += ended * share * (1 - share) @ ((at_risk - ended) / np.maximum(at_risk - 1, 1))
    return float(excess), float(variance)


def cox_slope(
    times: np.ndarray,
    events: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    blocks: np.ndarray,
) -> tuple[float, float] | None:
    """The log hazard ratio of standardised values and its variance, with a baseline for each block.

    None if the values order the events perfectly, or not at all.
    """
    parts = [(RiskSets(times[rows]), rows) for rows in members(blocks)]
    slope, low, high = 0.0, -np.inf, np.inf
    for _ in range(_MOST_STEPS):
        gradient = information = 0.0
        for sets, rows in parts:
            x, deaths = values[rows], weights[rows] * events[rows]
            hazards, ended = weights[rows] * _ratios(slope * x), sets.ending(deaths)
            total, first, second = (sets.followed(hazards * x**power) for power in range(3))
            gradient += deaths @ x - ended @ (first / total)
            information += ended @ (second / total - (first / total) ** 2)
        if information < 1e-10 or abs(slope) > _LARGEST_SLOPE:
            return None
        step = gradient / information
        if abs(step) < 1e-9:
            return float(slope), float(1 / information)
        # Newton's steps can leap to and fro over the maximum, so they are kept to a bracket.
        low, high = (slope, high) if step > 0 else (low, slope)
        slope += np.clip(step, -1, 1)
        if not low < slope < high:
            slope = (low + high) / 2
    return None
