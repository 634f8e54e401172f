"""Whether two samples are one specimen, judged from their two sketches and nothing else.

Every function takes (pair, set) arrays for the two sides, and answers for each pair.
"""

from dataclasses import dataclass

import numpy as np

from bigexpr.stats.chi_squared import chi_squared_ratio
from bigexpr.store.scales import to_linear
from bigexpr.store.unit import Unit

_FEWEST_VALUES = 24
_FEWEST_RANKS = 100  # among fewer, two people's genes may fall in one order
_LEAST_SPREAD = 0.76  # of the variance of untied ranks, which two levels cannot reach
_ROUNDING = 0.01  # of the interquartile range
# How close two people come, in public cohorts of blood and of healthy organs. A pair must be
# closer than this beyond doubt, which for a whole sketch means by about a third.
_PEOPLE_RANK_SHIFT = 0.027
_PEOPLE_LOG_RATIO, _PEOPLE_SHARE_OF_SPREAD = 0.09, 0.15
_PEOPLE_BEYOND_COUNTING = 0.15
_BEYOND_DOUBT = 5.0  # as a normal deviate, since a compendium has millions of pairs
_FEWEST_READS = 12  # below this, counting noise hides the difference between people
_COUNTING_FLOOR = 0.03  # what rounding, and reads shared between genes, add to the noise
_LEAST_CORRELATION = 0.7
_LARGEST_SQUARE = 25  # so that a gene that only one of the two lacks does not decide


@dataclass(frozen=True)
class Sketches:
    """Samples' sketches, and the ranks within each."""

    values: np.ndarray
    ranks: np.ndarray

    def take(self, rows: np.ndarray) -> Sketches:
        return Sketches(self.values[rows], self.ranks[rows])

    @property
    def is_seen(self) -> np.ndarray:
        """Above the lowest value, which zeros and a background share in every sample."""
        return self.ranks > self.ranks.min(axis=1, keepdims=True)

    @property
    def is_spread(self) -> np.ndarray:
        untied = self.ranks.shape[1] ** 2 / 12
        return self.ranks.var(axis=1, dtype=np.float32) > _LEAST_SPREAD * untied

    @property
    def n_levels(self) -> np.ndarray:
        return 1 + np.count_nonzero(np.diff(np.sort(self.ranks.astype(np.int16))), axis=1)


def are_copies(one: Sketches, other: Sketches, unit: Unit) -> np.ndarray:
    """The same measurement, perhaps rescaled, shifted, logged or rounded."""
    by_first = np.sort(one.ranks.astype(np.int32) << 8 | other.ranks)
    found = (np.diff(by_first & 255) >= 0).all(axis=1)
    if not found.any():
        return found
    one, other = one.take(found), other.take(found)
    coarser, finer = np.sort([one.n_levels, other.n_levels], axis=0)
    n_seen = np.minimum(one.is_seen.sum(axis=1), other.is_seen.sum(axis=1))
    # Two people who are both rounded may have no two genes in opposite orders.
    is_proof = (finer >= _FEWEST_RANKS) | (one.ranks == other.ranks).all(axis=1)
    is_proof &= one.is_spread & other.is_spread & (n_seen >= _FEWEST_RANKS)
    if (few := ~is_proof & (coarser >= _FEWEST_VALUES)).any():
        is_proof[few] = _lie_on_a_line(one.values[few], other.values[few])
    found[found] = is_proof
    return found


def are_replicates(one: Sketches, other: Sketches, unit: Unit) -> np.ndarray:
    """Copies, or two measurements that agree as those of two people do not."""
    with np.errstate(all="ignore"):
        found = are_copies(one, other, unit) | _ranks_agree(one, other)
        if unit.is_sequencing:
            x, y = to_linear(one.values, unit), to_linear(other.values, unit)
            both = (x > 0) & (y > 0)
            logs = np.log(np.where(both, x, 1)), np.log(np.where(both, y, 1))
            close = _ratios_agree(*logs, both & _upper_half(one, other)[0])
            if unit.base == "counts":
                close |= _counts_agree(np.nan_to_num(x), np.nan_to_num(y))
            # Without this, any two samples of a featureless simulation would agree.
            found[close] |= _are_correlated(*(each[close] for each in (*logs, both)))
    return found


def _lie_on_a_line(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    def scaled(values: np.ndarray) -> np.ndarray:
        low, middle, high = np.nanquantile(values, [0.25, 0.5, 0.75], axis=1, keepdims=True)
        return (values - middle) / np.where(high > low, high - low, 1)

    return np.nanmean(np.square(scaled(x) - scaled(y)), axis=1) < _ROUNDING**2


def _upper_half(one: Sketches, other: Sketches) -> tuple[np.ndarray, np.ndarray]:
    """The better-measured half of the sets that either has seen, and how many were seen."""
    n_seen = (one.is_seen | other.is_seen).sum(axis=1, keepdims=True)
    places = one.ranks.astype(np.int16) + other.ranks
    return places >= (2 * one.ranks.shape[1] - n_seen).astype(np.int16), n_seen[:, 0]


def _ranks_agree(one: Sketches, other: Sketches) -> np.ndarray:
    upper, n_seen = _upper_half(one, other)
    # A saturated array has the same largest value in many sets.
    highest = (side.ranks == side.ranks.max(axis=1, keepdims=True) for side in (one, other))
    upper &= ~np.logical_and(*highest)
    shifts = one.ranks.astype(np.float32) - other.ranks
    shifts /= (_PEOPLE_RANK_SHIFT * n_seen[:, None]).astype(np.float32)
    return _is_below_one(np.square(shifts), upper) & (2 * upper.sum(axis=1) >= _FEWEST_RANKS)


def _ratios_agree(x: np.ndarray, y: np.ndarray, used: np.ndarray) -> np.ndarray:
    """From logarithms. The genes' own spread bounds the limit, in case they were logged twice."""
    x, y = _centred(x, used), _centred(y, used)
    spread = (x * y).sum(axis=1, keepdims=True) / used.sum(axis=1, keepdims=True)
    limit = np.clip(_PEOPLE_SHARE_OF_SPREAD**2 * spread, 0, _PEOPLE_LOG_RATIO**2)
    return _is_below_one(np.square(x - y) / limit.astype(np.float32), used)


def _counts_agree(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Counting noise explains their differences, and would not have hidden those of two people.

    Of one specimen, each gene's reads fall into the two samples as binomial draws.
    """
    total = x + y
    share = x.sum(axis=1, keepdims=True) / total.sum(axis=1, keepdims=True)
    noise = total * (share * (1 - share))
    squares, used = np.square(x - share * total) / noise, noise >= _FEWEST_READS
    found = _mean_square(squares / (1 + _COUNTING_FLOOR**2 * noise), used)
    is_explained = found < chi_squared_ratio(used.sum(axis=1), _BEYOND_DOUBT)
    return is_explained & _is_below_one(squares / (1 + _PEOPLE_BEYOND_COUNTING**2 * noise), used)


def _are_correlated(x: np.ndarray, y: np.ndarray, used: np.ndarray) -> np.ndarray:
    x, y = _centred(x, used), _centred(y, used)
    lengths = np.linalg.norm(x, axis=1) * np.linalg.norm(y, axis=1)
    return (x * y).sum(axis=1) > _LEAST_CORRELATION * lengths


def _is_below_one(squares: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Whether the variance that these squares are drawn from is under 1, beyond doubt."""
    n = used.sum(axis=1)
    is_below = _mean_square(squares, used) < chi_squared_ratio(n - 1, -_BEYOND_DOUBT)
    return is_below & (n >= _FEWEST_VALUES)


def _mean_square(squares: np.ndarray, used: np.ndarray) -> np.ndarray:
    return (np.fmin(squares, _LARGEST_SQUARE) * used).sum(axis=1) / used.sum(axis=1)


def _centred(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    n = used.sum(axis=1, keepdims=True, dtype=np.float32)
    return (values - (values * used).sum(axis=1, keepdims=True) / n) * used
