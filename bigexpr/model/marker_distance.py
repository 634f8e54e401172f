"""How far a sample's most extreme genes are from the nearest group of training samples.

Another tissue differs hugely in a few marker genes, another laboratory a little in all. Losses
count double, since protocols add stray RNA more often than they remove a gene.
"""

import numpy as np

from bigexpr.compiled import inner_kernel, vector_kernel

EXTREME_SHARE = 0.001


def marker_distances(
    levels: np.ndarray, means: np.ndarray, level_counts: bool = False
) -> np.ndarray:
    """(sample,) from (sample, gene) levels and (group, gene) means; infinite if all are missing.

    A sample's overall level is taken away, unless it counts.
    """
    if levels.shape[1:] != means.shape[1:] or not len(means):  # Compiled code trusts this.
        raise ValueError("its arrays do not fit its genes")
    distances = np.full(len(levels), np.inf)
    tails = np.empty((2, int(levels.shape[1] * EXTREME_SHARE) + 1), np.float32)
    levels, means = (np.require(each, np.float32, ["C", "W"]) for each in (levels, means))
    _measure(levels, means, level_counts, tails, distances)
    return distances


@vector_kernel
def _measure(
    levels: np.ndarray,
    means: np.ndarray,
    level_counts: bool,
    tails: np.ndarray,
    distances: np.ndarray,
) -> None:
    for sample in range(len(levels)):
        row, nearest, least, level, n_seen = levels[sample], 0, np.inf, 0.0, 0
        for group in range(len(means)):
            count = total = squares = np.float32(0)
            for gene in range(len(row)):
                gap = row[gene] - means[group, gene]
                seen = not np.isnan(gap)
                count += np.float32(seen)
                total += gap if seen else np.float32(0)
                squares += gap * gap if seen else np.float32(0)
            shift = 0.0 if level_counts else float(total / count)
            left = float(squares - shift * total)
            if count and left < least:
                nearest, least, level, n_seen = group, left, shift, int(count)
        if n_seen:
            last = int(n_seen * EXTREME_SHARE)
            for place in range(last + 1):
                tails[0, place] = tails[1, place] = -np.inf
            for gene in range(len(row)):
                gap = row[gene] - means[nearest, gene]
                if gap > tails[0, last]:
                    _insert(tails, 0, last, gap)
                if -gap > tails[1, last]:
                    _insert(tails, 1, last, -gap)
            gain, loss = tails[0, last] - level, tails[1, last] + level
            distances[sample] = (2 * (loss if loss > 0 else 0) + (gain if gain > 0 else 0)) / 3


@inner_kernel
def _insert(tails: np.ndarray, side: int, place: int, value: np.float32) -> None:
    """Keep the largest values in falling order."""
    while place and tails[side, place - 1] < value:
        tails[side, place] = tails[side, place - 1]
        place -= 1
    tails[side, place] = value
