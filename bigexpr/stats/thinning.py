"""Counts as a shallower sequencing run would have given them."""

from collections.abc import Sequence

import numpy as np

from bigexpr.compiled import kernel

_EXACT_UP_TO = 10  # expected reads; above that a skewed normal is as good as the binomial
_MOST_EXACT_READS = 64  # the chance of more, given that expectation, is below 1e-25


def thin(
    counts: np.ndarray, shares: Sequence[float], random: np.random.Generator
) -> list[np.ndarray]:
    """For each share up to a half, binomial draws from float32 `counts`. NaN stays NaN.

    NumPy's own binomial sets itself up anew for every count, and would take half of `train`'s time.
    """
    if not shares:
        return []
    flat = counts.ravel()
    uniform = random.random(len(flat), np.float32)
    normal = random.standard_normal(len(flat), np.float32)
    return [_draw(flat, share, uniform, normal).reshape(counts.shape) for share in shares]


@kernel
def _draw(counts: np.ndarray, share: float, uniform: np.ndarray, normal: np.ndarray) -> np.ndarray:
    # The cumulative distribution for each small count, to look a uniform draw up in.
    n_small = int(_EXACT_UP_TO / share) + 1
    cumulative = np.ones((n_small, _MOST_EXACT_READS + 1))
    for reads in range(n_small):
        total, chance = 0.0, (1 - share) ** reads
        for kept in range(min(reads, _MOST_EXACT_READS)):
            total += chance
            cumulative[reads, kept] = total
            chance *= (reads - kept) / (kept + 1) * share / (1 - share)

    drawn = np.empty(len(counts), np.float32)
    for at in range(len(counts)):
        reads, z = np.rint(counts[at]), normal[at]
        skew = (1 - 2 * share) * (z * z - 1) / 6
        found = np.rint(reads * share + z * np.sqrt(reads * share * (1 - share)) + skew)
        drawn[at] = 0 if found < 0 else (reads if found > reads else found)
    for at in range(len(counts)):
        if counts[at] < n_small - 0.5:
            row, kept = cumulative[int(np.rint(counts[at]))], 0
            while row[kept] <= uniform[at]:
                kept += 1
            drawn[at] = kept
    return drawn
