"""The filter and TMM as estimators, beside NumPy's quantile and, if it is installed, RNAnorm."""

import importlib.util

import numpy as np

from benchmarks.harness import Row
from bigexpr import ExpressionFilter, TMMNormalizer
from bigexpr.datasets.simulated import simulate_matrix


def compare(bench, n_samples):
    logs = simulate_matrix(n_samples, seed=bench.seed).values.T
    ours = bench.call(lambda: ExpressionFilter().fit(logs))
    peer = bench.call(lambda: np.quantile(logs, 0.75, axis=0) >= 0.2, repeats=1)
    yield Row(f"`ExpressionFilter`, {n_samples:,} samples", ours, "`numpy.quantile`", peer)

    counts = np.exp2(ExpressionFilter().fit_transform(logs), dtype=float, order="C").round() - 1
    ours, peer = bench.call(lambda: TMMNormalizer("cpm").fit_transform(counts)), None
    if importlib.util.find_spec("rnanorm"):
        from rnanorm import TMM

        peer = bench.call(lambda: TMM().fit_transform(counts), repeats=1)
    yield Row(f"`TMMNormalizer`, {n_samples:,} samples", ours, "RNAnorm" * bool(peer), peer)


def run(bench):
    for n_samples in (100, 400):
        yield from compare(bench, n_samples)
