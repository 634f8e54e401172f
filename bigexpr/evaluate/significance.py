"""Whether one workflow really beats another, and how much of a winner's score is luck."""

import math

import numpy as np

from bigexpr.evaluate.splits import draw_donors
from bigexpr.outcomes.metrics import Estimate

_RESAMPLES = 1000


def wilcoxon_p(differences: np.ndarray) -> float:
    """Two-sided signed-rank test: zeros dropped, normal approximation, continuity correction."""
    differences = differences[differences != 0]
    n = len(differences)
    if n == 0:
        return 1.0
    _, level, tied = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(tied) - (tied - 1) / 2)[level]
    excess = abs(ranks[differences > 0].sum() - n * (n + 1) / 4)
    return math.erfc(max(excess - 0.5, 0) / math.sqrt(np.square(ranks).sum() / 2))


def corrected_error(scores: np.ndarray, test_to_training: float) -> float:
    """The standard error of a mean over draws that overlap (Nadeau and Bengio, 2003)."""
    if len(scores) < 2:
        return math.nan
    return math.sqrt(scores.var(ddof=1) * (1 / len(scores) + test_to_training))


def corrected_t_p(differences: np.ndarray, test_to_training: float) -> float:
    """Two-sided corrected resampled t test. One draw shows nothing, and gives 1."""
    from scipy.special import stdtr

    if len(differences) < 2 or not differences.any():
        return 1.0
    error = corrected_error(differences, test_to_training)
    t = abs(differences.mean()) / error if error else math.inf
    return float(2 * stdtr(len(differences) - 1, -t))


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def selection_corrected(
    earned: np.ndarray, offered: np.ndarray, strata: np.ndarray, donors: np.ndarray, seed: int
) -> Estimate:
    """What to expect of "take the best workflow", by bootstrap bias correction.

    Donors are resampled from the stored predictions; the workflow that is best on those drawn is
    scored on the rest (Tsamardinos, Greasidou and Borboudakis, 2018).

    `offered` is each sample's weight in the score, and `earned` (workflow, sample) how much of it
    a workflow won. The score is the mean over `strata` of earned over offered.
    """
    random = np.random.default_rng([seed, 1])
    donor_of = np.unique(donors, return_inverse=True)[1]
    drawn = np.array([draw_donors(donor_of, random) for _ in range(_RESAMPLES)], float)
    drawn = drawn[(drawn @ offered > 0) & ((drawn == 0) @ offered > 0)]
    if len(drawn) == 0:
        return Estimate(math.nan, math.nan, math.nan)

    def scores(weights: np.ndarray) -> np.ndarray:
        total, present = np.zeros((len(weights), len(earned))), np.zeros((len(weights), 1))
        for stratum in np.unique(strata):
            within = strata == stratum
            at_stake = weights[:, within] @ offered[within, None]
            total += weights[:, within] @ earned[:, within].T / np.where(at_stake, at_stake, 1)
            present += at_stake > 0
        return (total / present).round(12)

    winners = scores(drawn).argmax(axis=1)
    honest = scores(drawn == 0)[np.arange(len(drawn)), winners]
    return Estimate(float(honest.mean()), *np.quantile(honest, [0.025, 0.975]).tolist())
