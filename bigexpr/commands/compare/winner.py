"""What to expect of the best workflow, allowing for its having been picked."""

import numpy as np

from bigexpr.commands.compare.trials import Trials
from bigexpr.evaluate.significance import selection_corrected
from bigexpr.outcomes.metrics import Estimate, student, wilson
from bigexpr.outcomes.outcome import LOWER_IS_BETTER
from bigexpr.stats.splits import donor_folds

_SHARES_OF_CALLS = ("accuracy", "balanced_accuracy")
_SHARES = (*_SHARES_OF_CALLS, "auc", "c_index")
_JACKKNIFE_GROUPS = 20
_MOST_JACKKNIFED_DRAWS = 30


def expected_of_winner(trials: Trials, metric: str, measured: np.ndarray) -> Estimate:
    """`measured` is (workflow, draw). The score is shared out among units, which are resampled."""
    if trials.draws.method == "studies":
        found = _over_studies(trials, metric, measured)
    elif metric in _SHARES_OF_CALLS:
        found = _over_calls(trials, by_class=metric == "balanced_accuracy")
    else:
        values = _pseudo_values(trials, metric, measured.mean(axis=1))
        found = _over_units(values, metric, trials.seed)
    if metric not in _SHARES:
        return found
    # Resampling calls that are all right would give an interval of no width.
    least = wilson(found.value, len(set(trials.donors)))
    return Estimate(found.value, min(found.low, least.low), max(found.high, least.high))


def _over_calls(trials: Trials, by_class: bool) -> Estimate:
    codes, tested = trials.outcome.groups, trials.draws.tested
    strata = codes * by_class
    weights = tested / np.maximum((tested @ np.eye(strata.max() + 1)[strata])[:, strata], 1)
    earned = np.zeros((len(trials.scores), len(codes)))
    for own, (rows, scores) in zip(weights, trials.by_draw(), strict=True):
        earned[:, rows] += own[rows] * (scores.argmax(axis=2) == codes[rows])
    return selection_corrected(earned, weights.sum(axis=0), strata, trials.donors, trials.seed)


def _over_studies(trials: Trials, metric: str, measured: np.ndarray) -> Estimate:
    """Resampling a few studies shows little, so the interval is at least as wide as `train`'s."""
    found = _over_units(measured, metric, trials.seed)
    means = measured.mean(axis=1)
    best = measured[means.argmin() if metric in LOWER_IS_BETTER else means.argmax()]
    between = student(len(best) - 1) * best.std(ddof=1) / len(best) ** 0.5 if len(best) > 1 else 0
    within = _over_units(_pseudo_values(trials, metric, means), metric, trials.seed)
    # Those resamples are each scored on a third of the donors.
    half = max(between, (within.high - within.low) / 2 / 3**0.5)
    return _bounded(
        metric, found.value, min(found.low, found.value - half), max(found.high, found.value + half)
    )


def _bounded(metric: str, *figures: float) -> Estimate:
    least, most = (
        -np.inf if metric in ("r", "r2") else 0,
        np.inf if metric in LOWER_IS_BETTER else 1,
    )
    return Estimate(*np.clip(figures, least, most).tolist())


def _over_units(values: np.ndarray, metric: str, seed: int) -> Estimate:
    sign, units = -1 if metric in LOWER_IS_BETTER else 1, np.arange(values.shape[1])
    found = selection_corrected(sign * values, np.ones(len(units)), 0 * units, units, seed)
    return _bounded(metric, sign * found.value, *sorted([sign * found.low, sign * found.high]))


def _pseudo_values(trials: Trials, metric: str, means: np.ndarray) -> np.ndarray:
    """(workflow, group of donors): the jackknife's shares of a score that is no mean of samples."""
    groups = donor_folds(trials.outcome.strata, trials.donors, _JACKKNIFE_GROUPS, trials.seed)
    n_groups, changes = groups.max() + 1, []
    for (rows, scores), _ in zip(trials.by_draw(), range(_MOST_JACKKNIFED_DRAWS), strict=False):
        without = np.full((len(scores), n_groups + 1), np.nan)
        for group in range(n_groups + 1):
            if (kept := groups[rows] != group).any():
                outcome, studies = trials.outcome.take(rows[kept]), trials.studies[rows[kept]]
                without[:, group] = [outcome.measure(own[kept], studies)[metric] for own in scores]
        changes.append(np.nan_to_num(without[:, -1:] - without[:, :-1]))
    influence = (n_groups - 1) * np.mean(changes, axis=0)
    return means[:, None] + influence - influence.mean(axis=1, keepdims=True)
