"""Groups of like samples, for splits to balance. Each function gives (sample,) numbers from 0."""

from typing import Any

import numpy as np


def quantile_bins(values: np.ndarray, most: int, least_size: int) -> np.ndarray:
    """Bins of about equal size. Equal values share a bin."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    n_bins = max(min(most, len(values) // least_size), 1)
    middles = counts.cumsum() - counts / 2
    bins = np.unique(middles * n_bins // max(len(values), 1), return_inverse=True)[1][level]
    while len(sizes := np.bincount(bins)) > 1 and sizes.min() < least_size:
        bins -= bins >= max(int(sizes.argmin()), 1)
    return bins


def value_strata(values: np.ndarray) -> np.ndarray:
    return quantile_bins(values, most=5, least_size=5)


def survival_strata(times: np.ndarray, events: np.ndarray) -> np.ndarray:
    """The censored and those with an event, each in bins of time."""
    strata = np.full(len(times), -1)
    for side in (events == 0, events != 0):
        strata[side] = (
            quantile_bins(times[side], most=4, least_size=10) + strata.max(initial=-1) + 1
        )
    return strata


def target_strata(y: Any) -> np.ndarray:
    """For scikit-learn's `y`: classes, a measurement, or survival.

    Survival is (sample, 2) times and events, or scikit-survival's records of event and time.
    """
    y = np.asarray(y)
    if y.dtype.names:
        event, time = y.dtype.names
        return survival_strata(y[time], y[event])
    if y.ndim == 2 and y.shape[1] == 2:
        return survival_strata(*y.astype(float).T)
    y = y.reshape(len(y))
    levels, codes = np.unique(y, return_inverse=True)
    is_measured = y.dtype.kind in "iuf" and (2 * len(levels) > len(y) or (levels % 1).any())
    return value_strata(y) if is_measured and len(levels) > 2 else codes
