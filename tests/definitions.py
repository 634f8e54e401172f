"""The methods as their definitions state them, with no thought for speed."""

import numpy as np
from scipy.stats import rankdata


def passes_filter(counts, quantile=0.75, least=0.2):
    return np.nanquantile(np.log2(counts + 1), quantile, axis=0) >= least


def tmm_reference(counts):
    quartiles = np.quantile(counts, 0.75, axis=1) / counts.sum(axis=1)
    if np.median(quartiles) == 0:
        return counts[np.sqrt(counts).sum(axis=1).argmax()]
    return counts[np.abs(quartiles - quartiles.mean()).argmin()]


def tmm_factor(sample, reference):
    total, size = sample.sum(), reference.sum()
    both = (sample > 0) & (reference > 0)
    if not both.any():
        return 1.0
    y, r = sample[both], reference[both]
    m = np.log2((y / total) / (r / size))
    a = (np.log2(y / total) + np.log2(r / size)) / 2
    v = 1 / y - 1 / total + 1 / r - 1 / size
    keep = np.ones(len(y), dtype=bool)
    for values, share in ((m, 0.3), (a, 0.05)):
        cut, ranks = np.floor(len(y) * share), rankdata(values)
        keep &= (ranks >= cut + 1) & (ranks <= len(y) - cut)
    return 2 ** np.average(m[keep], weights=1 / v[keep]) if keep.any() and v.all() else 1.0


def log_cpm(training, new):
    """`new` normalised with the reference and geometric mean of `training`."""
    reference = tmm_reference(training)
    centre = np.exp(np.mean([np.log(tmm_factor(row, reference)) for row in training]))
    factors = np.array([tmm_factor(row, reference) for row in new]) / centre
    return np.log2(1e6 * new / (new.sum(axis=1) * factors)[:, None] + 1)


def printed_scaling(training, new):
    """`new` scaled as Kesling (2019) printed it, against a reference from `training`."""
    quartiles = np.quantile(training, 0.75, axis=1) / training.sum(axis=1)
    reference = training[np.abs(quartiles - np.median(quartiles)).argmin()]
    scaled = []
    for sample in new:
        both = (sample > 0) & (reference > 0)
        y, r = sample[both], reference[both]
        m = np.log2((r / reference.sum()) / (y / sample.sum()))
        a = (np.log2(r / reference.sum()) + np.log2(y / sample.sum())) / 2
        keep = (m >= np.percentile(m, 30)) & (m <= np.percentile(m, 70))
        keep &= (a >= np.percentile(a, 5)) & (a <= np.percentile(a, 95))
        y, r = y[keep], r[keep]
        v = (y.sum() - y) / (y.sum() * y) + (r.sum() - r) / (r.sum() * r)
        scaled.append(sample / 2 ** (np.sum(v * m[keep]) / v.sum()))
    return np.array(scaled)
