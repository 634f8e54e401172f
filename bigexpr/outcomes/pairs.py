"""The share of pairs that a score puts in the right order: the AUC, and Harrell's C.

Only samples of one block form a pair, and a tie in the score counts half. No pair gives NaN.
"""

import numpy as np

from bigexpr.outcomes.blocks import shares
from bigexpr.outcomes.evidence import Evidence
from bigexpr.outcomes.metrics import Estimate, auc_interval, wilson


def area_under_curve(
    is_positive: np.ndarray,
    scores: np.ndarray,
    blocks: np.ndarray,
    weights: np.ndarray | float = 1.0,
) -> float:
    positives, negatives = weights * is_positive, weights * ~is_positive
    by_block = np.bincount(blocks, negatives)
    n_pairs = positives @ by_block[blocks]
    if not n_pairs:
        return np.nan
    level = _levels(blocks, scores)
    tied = np.bincount(level, negatives)
    beaten = (tied.cumsum() - tied / 2)[level] - (by_block.cumsum() - by_block)[blocks]
    return min(max(float(positives @ beaten / n_pairs), 0.0), 1.0)


def auc_estimate(
    is_positive: np.ndarray, scores: np.ndarray, evidence: Evidence, weights: np.ndarray
) -> Estimate | None:
    """Rows of no weight are left out. A donor's samples on one side count as one."""
    used = weights > 0
    is_positive, weights, donors = is_positive[used], weights[used], evidence.donors[used]
    blocks = evidence.blocks[used]
    area = area_under_curve(is_positive, scores[used], blocks, weights)
    if np.isnan(area):
        return None
    # Blocks leave fewer pairs than the donors could form: widen by the ratio of chance variances.
    once, in_block = shares(donors, is_positive), shares(donors, is_positive, blocks)
    m, n = once @ is_positive, once @ ~is_positive
    ms, ns = (np.bincount(blocks, in_block * side) for side in (is_positive, ~is_positive))
    variance = (ms * ns) @ (ms + ns + 1) / (ms @ ns) ** 2 * in_block.sum() / (m + n)
    lost = max(variance / ((m + n + 1) / (m * n)), 1)
    return auc_interval(area, m, n, lost * evidence.inflation)


def concordance(
    times: np.ndarray, events: np.ndarray, risks: np.ndarray, blocks: np.ndarray
) -> float:
    """Of the pairs in which one is known to have had the event first, it has the higher risk."""
    pairs = _Pairs(times, events, risks, blocks)
    right, formed = pairs.as_earlier(np.ones(len(times)))
    return float(right.sum() / formed.sum()) if formed.any() else np.nan


def concordance_estimate(
    times: np.ndarray, events: np.ndarray, risks: np.ndarray, evidence: Evidence
) -> Estimate | None:
    """A donor's samples share the weight of one patient.

    The interval is Wilson's, at the sample size that matches the larger of two variances: the
    infinitesimal jackknife's, and that under chance, which does not vanish in small cohorts.
    """
    donors, pairs = evidence.donors, _Pairs(times, events, risks, evidence.blocks)
    weights = shares(donors, evidence.blocks)
    (right, formed), (right_later, formed_later) = (
        pairs.as_earlier(weights),
        pairs.as_later(weights),
    )
    n_pairs = formed.sum()
    if n_pairs < 1e-9:
        return None
    index = float(np.clip(right.sum() / n_pairs, 0, 1))
    leads = np.bincount(donors, formed - formed_later)
    repeats = weights.sum() / evidence.n_donors
    size = 3 * n_pairs**2 / (repeats * n_pairs + leads @ leads)
    influence = np.bincount(donors, right + right_later - index * (formed + formed_later)) / n_pairs
    if influence @ influence > 1e-15:
        size = min(size, index * (1 - index) / (influence @ influence))
    return wilson(index, size / evidence.inflation)


def _levels(blocks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Ranks from 0 by block and then by value, equal for ties."""
    level = np.unique(values, return_inverse=True)[1]
    if not blocks.any():
        return level
    return np.unique(blocks * len(values) + level, return_inverse=True)[1]


class _Pairs:
    """Samples in order of block and time, so that each one's partners are a run of the others.

    Its methods give, for each sample, the weight of its pairs in the right order, and of all.
    """

    def __init__(
        self, times: np.ndarray, events: np.ndarray, risks: np.ndarray, blocks: np.ndarray
    ) -> None:
        self._events, self._ranks = events.astype(bool), np.unique(risks, return_inverse=True)[1]
        # Whoever is censored at the time of an event has outlived it.
        turns = 2 * _levels(blocks, times) + ~self._events
        self._order = np.argsort(turns, kind="stable")
        self._turn, self._block = _runs(turns), _runs(blocks)

    def as_earlier(self, weights: np.ndarray) -> np.ndarray:
        found = self._below(self._ranks, weights, self._turn[1], self._block[1])
        return found * weights * self._events

    def as_later(self, weights: np.ndarray) -> np.ndarray:
        falling = self._ranks.max() - self._ranks
        return self._below(falling, weights * self._events, self._block[0], self._turn[0]) * weights

    def _below(
        self, ranks: np.ndarray, weights: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> np.ndarray:
        """The weight in each sample's run that ranks below it, and the whole run's.

        Ranks are split by one bit after another, as in a wavelet matrix, which takes n log n.
        """
        others, weights, runs = ranks[self._order], weights[self._order], np.array([starts, stops])

        def weigh(weights: np.ndarray) -> np.ndarray:
            ends = _running(weights)[runs]
            return ends[1] - ends[0]

        whole, below = weigh(weights), np.zeros(len(ranks))
        for bit in reversed(range(int(ranks.max(initial=0)).bit_length())):
            is_low, goes_high = others >> bit & 1 == 0, ranks >> bit & 1 == 1
            below += goes_high * weigh(weights * is_low)
            lows = _running(is_low)
            runs = np.where(goes_high, lows[-1] + runs - lows[runs], lows[runs])
            order = np.argsort(~is_low, kind="stable")
            others, weights = others[order], weights[order]
        return np.array([below + weigh(weights) / 2, whole])


def _running(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], values.cumsum()])


def _runs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the samples with each one's code start and stop, once sorted by it."""
    edges = _running(np.bincount(codes))
    return edges[codes], edges[codes + 1]
