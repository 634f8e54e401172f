"""LogisticPathCV beside cv.glmnet with its folds in parallel: the fit alone, on the same folds."""

import re

import numpy as np
from sklearn.model_selection import PredefinedSplit

from benchmarks.harness import Row, Timing
from bigexpr import LogisticPathCV, cluster
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.stats.splits import donor_folds

# Samples, genes, classes, l1_ratio. Two classes are tumour and normal, which differ little;
# more are tissues, which are separable.
CASES = [
    (150, 20_000, 2, 1.0),
    (400, 30_000, 2, 1.0),
    (1_500, 30_000, 2, 1.0),
    (400, 30_000, 2, 0.5),
    (400, 30_000, 2, 0.1),
    (150, 20_000, 4, 1.0),
    (400, 20_000, 4, 0.5),
]
FULL_CASES = [(1_500, 30_000, 2, 0.1), (400, 20_000, 10, 0.1), (600, 20_000, 30, 1.0)]


def cohort(n_samples, n_genes, n_classes, seed):
    """Log2 CPM of a simulated cohort's best expressed genes, the classes and the folds."""
    matrix = simulate_matrix(n_samples, seed=seed, n_tissues=n_classes if n_classes > 2 else 1)
    kept = np.argsort(-matrix.values.mean(axis=1), kind="stable")[:n_genes]
    counts = np.exp2(matrix.values[np.sort(kept)].T, order="C") - 1
    features = np.log2(1e6 * counts / counts.sum(axis=1, keepdims=True) + 1)
    labels = matrix.samples["_primary_site" if n_classes > 2 else "label"].to_numpy()
    codes = np.unique(labels, return_inverse=True)[1]
    return features, codes, donor_folds(codes, np.arange(n_samples), 10, seed)


def compare(bench, n_samples, n_genes, n_classes, l1_ratio):
    features, codes, folds = cohort(n_samples, n_genes, n_classes, bench.seed)
    model = LogisticPathCV(l1_ratio, cv=PredefinedSplit(folds))
    ours = bench.call(lambda: model.fit(features, codes))

    files = bench.out("path-features.f32"), bench.out("path-samples.txt")
    features.tofile(files[0])
    np.savetxt(files[1], np.column_stack([codes, folds]), "%d")
    output = bench.r("cv_glmnet.R", *files, l1_ratio, cluster.resources().threads).output
    seconds, *chosen = map(float, re.search(r"^result (.*)", output, re.MULTILINE)[1].split())
    apart = np.abs(np.subtract(chosen, [model.path_.index_min, model.path_.index_1se])).max()

    job = (
        f"`LogisticPathCV(l1_ratio={l1_ratio:g})`, {n_samples:,} samples × {n_genes:,} genes, "
        f"{codes.max() + 1} classes"
    )
    return Row(job, ours, f"`cv.glmnet` (steps between the chosen λ: {apart:.0f})", Timing(seconds))


def run(bench):
    for case in CASES + (FULL_CASES if bench.full else []):
        yield compare(bench, *case)
