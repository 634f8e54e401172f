"""The path estimators beside the fastest peer: the fit alone, on the same folds and cores."""

import re

import numpy as np
from sklearn.model_selection import PredefinedSplit

from benchmarks.harness import PEERS, Row, Timing
from bigexpr import CoxPathCV, LinearPathCV, LogisticPathCV, cluster
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.stats.splits import donor_folds

ESTIMATORS = {"gaussian": LinearPathCV, "cox": CoxPathCV}
# Each one's own Python and packages: adelie does not run on NumPy 2, nor NumPy 1 past Python 3.12.
PYTHON_PEERS = {
    "adelie": ["3.12", "adelie", "numpy<2", "threadpoolctl"],
    "scikit-survival": ["3.14", "scikit-survival"],
}
# Samples, genes, the outcome or a number of classes, l1_ratio. Two classes are tumour and normal,
# which differ little; more are tissues, which are separable.
CASES = [
    (150, 20_000, 2, 1.0),
    (400, 30_000, 2, 1.0),
    (1_500, 30_000, 2, 1.0),
    (400, 30_000, 2, 0.5),
    (400, 30_000, 2, 0.1),
    (150, 20_000, 4, 1.0),
    (400, 20_000, 4, 0.5),
    *((n, 20_000, family, 1.0) for family in ESTIMATORS for n in (150, 400)),
]
FULL_CASES = [
    (1_500, 30_000, 2, 0.1),
    (400, 20_000, 10, 0.1),
    (600, 20_000, 30, 1.0),
    *((1_500, 20_000, family, 1.0) for family in ESTIMATORS),
]
MOST_FOR_GLMNET_COX = 400  # samples; it is the slowest peer by far, and takes minutes already


def cohort(n_samples, n_genes, outcome, seed):
    """Log2 CPM of a simulated cohort's best expressed genes, the outcome and the folds."""
    tissues = outcome if outcome not in (2, *ESTIMATORS) else 1
    matrix = simulate_matrix(
        n_samples, seed=seed, n_tissues=tissues, clinical=outcome in ESTIMATORS
    )
    kept = np.argsort(-matrix.values.mean(axis=1), kind="stable")[:n_genes]
    counts = np.exp2(matrix.values[np.sort(kept)].T, order="C") - 1
    features = np.log2(1e6 * counts / counts.sum(axis=1, keepdims=True) + 1)
    if outcome == "cox":
        y = matrix.samples[["time", "event"]].to_numpy(float)
        y[:, 0] += 1  # glmnet refuses a time of 0
        codes = y[:, 1]
    elif outcome == "gaussian":
        y, codes = matrix.samples["purity"].to_numpy(float), np.zeros(n_samples)
    else:
        labels = matrix.samples["_primary_site" if tissues > 1 else "label"].to_numpy()
        y = codes = np.unique(labels, return_inverse=True)[1]
    return features, y, donor_folds(codes, np.arange(n_samples), 10, seed)


def peer_results(bench, family, n_samples, *arguments):
    """Each peer's seconds, then the positions of any λ that it chose."""
    runs = {}
    if family != "cox" or n_samples <= MOST_FOR_GLMNET_COX:
        runs["cv.glmnet"] = bench.r("cv_glmnet.R", family, *arguments)
    for name in {"gaussian": ["adelie"], "cox": PYTHON_PEERS}.get(family, []):
        python = bench.environment(name, *PYTHON_PEERS[name])
        runs[name] = bench.best(python, PEERS / "cv_path.py", name, family, *arguments, repeats=1)
    return {
        name: [float(cell) for cell in re.search(r"(?m)^result (.*)", run.output)[1].split()]
        for name, run in runs.items()
    }


def compare(bench, n_samples, n_genes, outcome, l1_ratio):
    features, y, folds = cohort(n_samples, n_genes, outcome, bench.seed)
    model = ESTIMATORS.get(outcome, LogisticPathCV)(l1_ratio, cv=PredefinedSplit(folds))
    ours = bench.call(lambda: model.fit(features, y))

    files = bench.out("path-features.f32"), bench.out("path-samples.txt")
    features.tofile(files[0])
    np.savetxt(files[1], np.column_stack([folds, y]))
    family = outcome if outcome in ESTIMATORS else "binomial" if outcome == 2 else "multinomial"
    results = peer_results(bench, family, n_samples, *files, l1_ratio, cluster.resources().threads)
    fastest, *others = sorted(results, key=results.get)
    notes = [f"`{name}` {results[name][0]:.3g} s" for name in others]
    if "cv.glmnet" in results:
        chosen = [model.path_.index_min, model.path_.index_1se]
        apart = np.abs(np.subtract(results["cv.glmnet"][1:], chosen)).max()
        notes.append(f"steps from glmnet's chosen λ: {apart:.0f}")

    job = f"`{type(model).__name__}(l1_ratio={l1_ratio:g})`, "
    job += f"{n_samples:,} samples × {n_genes:,} genes"
    job += "" if outcome in ESTIMATORS else f", {y.max() + 1} classes"
    return Row(job, ours, f"`{fastest}` ({'; '.join(notes)})", Timing(results[fastest][0]))


def run(bench):
    for case in CASES + (FULL_CASES if bench.full else []):
        yield compare(bench, *case)
