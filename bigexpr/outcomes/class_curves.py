"""What would follow from each threshold, and how far probabilities can be believed."""

import numpy as np
import pandas as pd

from bigexpr.outcomes.blocks import thinned
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.metrics import wilson_limits
from bigexpr.stats.strata import quantile_bins

_MOST_BINS = 5
_LEAST_BIN_SIZE = 10


def threshold_curves(
    is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, sizes: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ROC and precision-recall curves, from calling all at or above each threshold.

    `sizes` counts the independent negatives and positives. The band is pointwise, and joins the
    doubt about the sensitivity with what the doubt about the specificity does to it.
    """
    falling, level = np.unique(-probabilities, return_inverse=True)
    false, true = (np.bincount(level, weights * s).cumsum() for s in (~is_positive, is_positive))
    x, y = np.r_[0, false / false[-1]], np.r_[0, true / true[-1]]
    (left, right), (low, high) = wilson_limits(x, sizes[0]), wilson_limits(y, sizes[1])
    earlier = y[np.minimum(np.searchsorted(x, left, "right") - 1, np.arange(len(x)))]
    later = y[np.searchsorted(x, right, "right") - 1]
    roc = {
        "false_positive_rate": x,
        "true_positive_rate": y,
        "threshold": np.r_[np.inf, -falling],
        "low": np.maximum.accumulate(np.maximum(y - np.hypot(y - low, y - earlier), 0)),
        "high": np.maximum.accumulate(np.minimum(y + np.hypot(high - y, later - y), 1)),
    }
    precision = {"recall": y[1:], "precision": true / (true + false), "threshold": -falling}
    return thinned(pd.DataFrame(roc)), thinned(pd.DataFrame(precision))


def decision_curve(
    is_positive: np.ndarray, probabilities: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    """The net benefit of treating by the model, and of treating all (Vickers and Elkin, 2006)."""
    thresholds = np.arange(1, 100) / 100
    passed = np.searchsorted(thresholds, probabilities, "right")
    false, true = (
        np.bincount(passed, weights * side, 100)[::-1].cumsum()[::-1] / weights.sum()
        for side in (~is_positive, is_positive)
    )
    harm = thresholds / (1 - thresholds)
    benefits = {"net_benefit": true[1:] - harm * false[1:], "treat_all": true[0] - harm * false[0]}
    return pd.DataFrame({"threshold": thresholds, **benefits})


def calibration_bins(chances: np.ndarray, happened: np.ndarray, evidence: Evidence) -> pd.DataFrame:
    """`predicted`, `observed`, `samples`, `low` and `high`, in bins of ten samples or more."""
    bins = quantile_bins(chances, _MOST_BINS, round(_LEAST_BIN_SIZE * evidence.repeats))
    samples, expected, seen = (
        np.bincount(bins, evidence.weights * v) for v in (1, chances, happened)
    )
    independent = samples * evidence.n_donors / evidence.n_samples / evidence.inflation
    low, high = wilson_limits(seen / samples, independent)
    shares = {"predicted": expected / samples, "observed": seen / samples}
    return pd.DataFrame(shares | {"samples": whole_numbers(samples), "low": low, "high": high})


def whole_numbers(counts: np.ndarray) -> np.ndarray:
    """Mean counts, rounded so that they keep their sum."""
    whole = np.floor(counts + 1e-9).astype(np.int64)
    whole[np.argsort(whole - counts, kind="stable")[: round(counts.sum()) - whole.sum()]] += 1
    return whole
