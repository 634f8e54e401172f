"""The probability from which the positive class is called."""

import numpy as np

from bigexpr.errors import InputError
from bigexpr.outcomes.quantiles import predictive_quantile

# Vote shares of 0 and 1 have infinite log odds, which no threshold could lie beyond.
_MOST_LOG_ODDS = 20.0
# Keeps samples that tie with the limit on the side that was asked for.
_NUDGE = 1e-5


def parse_rule(rule: str | float) -> str | float:
    """A probability as a number, or 'youden', 'sensitivity=0.9' or 'specificity=0.9'."""
    text = "".join(str(rule).split()).casefold()
    if text == "youden":
        return text
    name, _, number = text.rpartition("=")
    try:
        share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        share = np.nan
    if name not in ("", "sensitivity", "specificity") or not 0 < share < 1:
        raise InputError(
            f"Cannot read --threshold {rule!r}. Write a probability such as 0.3, youden, "
            "sensitivity=0.9 or specificity=0.9, with a number above 0 and below 1."
        )
    return f"{name}={share:.10g}" if name else share


def margins(log_odds: np.ndarray, threshold: float) -> np.ndarray:
    """How far each sample lies on the positive side, in log odds."""
    return _bounded(log_odds) - np.log(threshold / (1 - threshold))


def choose_threshold(
    rule: str | float, log_odds: np.ndarray, is_positive: np.ndarray, weights: np.ndarray
) -> float:
    """The probability that follows the rule on these held-out samples."""
    rule, log_odds = parse_rule(rule), _bounded(log_odds)
    if not isinstance(rule, str):
        return rule
    if is_positive.all() or not is_positive.any():
        return 0.5
    name, _, share = rule.partition("=")
    if name == "youden":
        cut = _youden(log_odds, is_positive, weights)
    else:
        rows, sign = (is_positive, -1) if name == "sensitivity" else (~is_positive, 1)
        limit = predictive_quantile(sign * log_odds[rows], weights[rows], float(share))
        cut = sign * (_bounded(np.array(limit)) + _NUDGE)
    return float(1 / (1 + np.exp(-cut)))


def _bounded(log_odds: np.ndarray) -> np.ndarray:
    return np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)


def _youden(log_odds: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> float:
    """The middle of the gap with the largest sum of sensitivity and specificity."""
    levels, level = np.unique(log_odds, return_inverse=True)
    if len(levels) == 1:
        return float(levels[0])
    negatives, positives = (np.bincount(level, weights * s) for s in (~is_positive, is_positive))
    gains = np.cumsum(negatives / negatives.sum() - positives / positives.sum())[:-1].round(12)
    best = np.flatnonzero(gains == gains.max())
    gap = best[len(best) // 2]
    return float(levels[gap : gap + 2].mean())
