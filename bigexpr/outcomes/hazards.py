"""Risk sets, and the estimates that are read from them."""

import numpy as np


def risk_sets(
    times: np.ndarray, events: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times, the events at each, and the weight of those still followed then."""
    distinct, level = np.unique(times, return_inverse=True)
    at_risk = np.bincount(level, weights)[::-1].cumsum()[::-1]
    return distinct, np.bincount(level, events), at_risk


def martingale_residuals(times: np.ndarray, events: np.ndarray) -> np.ndarray:
    """Each sample's event, less the Nelson-Aalen hazard that it lived through."""
    distinct, deaths, at_risk = risk_sets(times, events)
    return events - np.cumsum(deaths / at_risk)[np.searchsorted(distinct, times)]
