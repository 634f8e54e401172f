"""Kernels for the trimmed mean of M values (Robinson and Oshlack, 2010).

`counts` is (sample, gene), float32, on the linear scale. A missing value counts as a gene that
was not seen: it adds nothing to the library and takes no part in the mean.

Trimming needs only the genes at four limits to be ranked. The leading bits of a positive float
sort as the float does, so a histogram of them finds the few genes near each limit.
"""

import numpy as np

from bigexpr.compiled import kernel, vector_kernel

TRIM_M = 0.3
TRIM_A = 0.05
_DROPPED_BITS = 16  # leaves 128 buckets to each doubling
_BUCKETS = 1 << 15
_SUM_STEP = 2.0**20


@vector_kernel
def library_sizes(counts: np.ndarray) -> np.ndarray:
    """(sample,) totals. Summing whole multiples of 2^-20 is exact, so gene order cannot matter."""
    totals = np.empty(len(counts))
    for sample in range(len(counts)):
        row = counts[sample]
        total = 0.0
        for gene in range(len(row)):
            total += np.rint(row[gene] * _SUM_STEP) if row[gene] > 0 else 0.0
        totals[sample] = total / _SUM_STEP
    return totals


def upper_quartiles(counts: np.ndarray) -> np.ndarray:
    """(sample,) 75th percentiles. One partition is several times faster than `np.quantile`."""
    position = (counts.shape[1] - 1) * 0.75
    lower = int(position)
    ordered = np.partition(counts, lower, axis=1)
    below = ordered[:, lower].astype(float)
    above = ordered[:, min(lower + 1, counts.shape[1] - 1) :].min(axis=1)
    quartiles = below + (position - lower) * (above - below)
    for row in np.flatnonzero(np.isnan(quartiles)):
        seen = counts[row, ~np.isnan(counts[row])]
        quartiles[row] = np.quantile(seen, 0.75) if len(seen) else 0.0
    return quartiles


@kernel
def raw_factors(
    counts: np.ndarray, sizes: np.ndarray, reference: np.ndarray, size: float, depth: float
) -> np.ndarray:
    """(sample,) factors against a reference of library `size`, before they are centred on 1.

    A positive `depth` weighs each sample's genes as if its library were that large.
    """
    n_genes = len(reference)
    ratios, products = np.empty(n_genes, np.float32), np.empty(n_genes, np.float32)
    survives, survivors = np.empty(n_genes, np.bool_), np.empty(n_genes + 1, np.uint32)
    factors = np.empty(len(counts))
    for sample in range(len(counts)):
        row, total = counts[sample], sizes[sample]
        for gene in range(n_genes):
            shared = (row[gene] > 0) & (reference[gene] > 0)
            survives[gene] = shared
            ratios[gene] = row[gene] / reference[gene] if shared else np.float32(0)
            products[gene] = row[gene] * reference[gene] if shared else np.float32(0)
        for is_m in (True, False):
            keys = (ratios if is_m else products).view(np.uint32)
            _trim(keys, is_m, row, total, reference, size, survives)

        n_survivors = 0
        for gene in range(n_genes):
            survivors[n_survivors] = gene
            n_survivors += survives[gene]
        stretch = total / depth if depth > 0 else 1.0
        weighted = weights = 0.0
        for gene in survivors[:n_survivors]:
            y, r = np.float64(row[gene]), np.float64(reference[gene])
            weight = 1 / (stretch * (1 / y - 1 / total) + 1 / r - 1 / size)
            weighted += weight * np.log(y / r)
            weights += weight
        factor = np.exp(weighted / weights) * size / total
        factors[sample] = factor if np.isfinite(factor) else 1.0
    return factors


@kernel
def _trim(
    keys: np.ndarray,
    is_m: bool,
    row: np.ndarray,
    total: float,
    reference: np.ndarray,
    size: float,
    survives: np.ndarray,
) -> None:
    """Clear `survives` for genes in either tail of M or of A. A key of 0 takes no part."""
    in_bucket = np.zeros(_BUCKETS, np.int32)
    for gene in range(len(keys)):
        in_bucket[keys[gene] >> _DROPPED_BITS] += 1
    n = len(keys) - in_bucket[0]
    if n == 0:
        return
    first = int(n * (TRIM_M if is_m else TRIM_A)) + 1
    last = n + 1 - first

    near_by_eights = np.zeros(len(keys) // 8 + 1, np.uint64)
    is_near = near_by_eights.view(np.uint8)
    bucket, before = 1, 0
    for limit in (first, last):
        while before + in_bucket[bucket] < limit:
            before += in_bucket[bucket]
            bucket += 1
        lowest = np.uint32(bucket << _DROPPED_BITS if limit == first else 0)
        beyond = np.uint32((bucket + 1 if limit == last else _BUCKETS) << _DROPPED_BITS)
        start = np.uint32(bucket << _DROPPED_BITS)
        stop = np.uint32((bucket + 1) << _DROPPED_BITS)
        for gene in range(len(keys)):
            key = keys[gene]
            survives[gene] &= (key >= lowest) & (key < beyond)
            is_near[gene] = (key >= start) & (key < stop)

        # Written as the definition is, so that rounding splits ties just as it does in edgeR.
        genes, exact = np.empty(in_bucket[bucket], np.int64), np.empty(in_bucket[bucket])
        found = 0
        for word in range(len(near_by_eights)):
            if near_by_eights[word]:
                for gene in range(8 * word, 8 * word + 8):
                    if is_near[gene]:
                        y, r = row[gene] / total, reference[gene] / size
                        genes[found] = gene
                        exact[found] = np.log2(y / r) if is_m else (np.log2(y) + np.log2(r)) / 2
                        found += 1
        at_limit = _order_statistic(exact, limit - before - 1)
        n_lower = n_tied = 0
        for value in exact:
            n_lower += value < at_limit
            n_tied += value == at_limit
        tied_survive = first <= before + n_lower + (n_tied + 1) / 2 <= last
        for index, value in enumerate(exact):
            outside = (limit == first and value < at_limit) or (limit == last and value > at_limit)
            if outside or (value == at_limit and not tied_survive):
                survives[genes[index]] = False


@kernel
def _order_statistic(values: np.ndarray, rank: int) -> float:
    """The value that sorting would put at `rank`. Numba's own partition is slow to compile."""
    low, high = -np.inf, np.inf
    candidate = 0
    while True:
        while not low < values[candidate] < high:
            candidate = (candidate + 1) % len(values)
        pivot = values[candidate]
        n_lower = n_tied = 0
        for value in values:
            n_lower += value < pivot
            n_tied += value == pivot
        if rank < n_lower:
            high = pivot
        elif rank >= n_lower + n_tied:
            low = pivot
        else:
            return pivot
        candidate = (candidate + len(values) * 5 // 8) % len(values)
