"""The selectors and learners beside scikit-learn and SciPy: a fit, and its use on new samples."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.stats import iqr, rankdata
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFpr
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bigexpr
from benchmarks.harness import Row
from bigexpr.datasets.leukaemia import all_matrix
from bigexpr.datasets.simulated import simulate_matrix


def scipy_clusters(X):
    distances = squareform(1 - np.corrcoef(rankdata(X, axis=0).T) ** 2, checks=False)
    return fcluster(linkage(distances, "complete"), 30, "maxclust")


def scaled(classifier):
    return make_pipeline(StandardScaler(), classifier)


def pairs(X, y):
    """Ours and its peer, by name. Classifiers are fitted to two thirds and call the rest."""
    seen = np.arange(len(y)) % 3 > 0
    drawn, left = X[seen], X[~seen]
    forest = RandomForestClassifier(500, n_jobs=-1, random_state=0)

    def calls(model):
        return lambda: model.fit(drawn, y[seen]).predict(left)

    def fits(model):
        return lambda: model.fit(X, y)

    yield (
        "NonSpecificFilter",
        fits(bigexpr.NonSpecificFilter()),
        "`scipy.stats.iqr`",
        lambda: iqr(X, axis=0),
    )
    yield "AnovaFilter", fits(bigexpr.AnovaFilter()), "`SelectFpr`", fits(SelectFpr(alpha=0.01))
    yield (
        "ForestRanking",
        fits(bigexpr.ForestRanking()),
        "`RandomForestClassifier`, no permuting",
        fits(forest),
    )
    yield (
        "GeneClusters",
        fits(bigexpr.GeneClusters()),
        "SciPy's `linkage`",
        lambda: scipy_clusters(X),
    )
    yield (
        "SVMClassifier",
        calls(bigexpr.SVMClassifier()),
        "`StandardScaler`, `SVC`",
        calls(scaled(SVC(gamma="auto"))),
    )
    yield (
        "KNNClassifier",
        calls(bigexpr.KNNClassifier()),
        "`StandardScaler`, `KNeighborsClassifier`",
        calls(scaled(KNeighborsClassifier())),
    )
    yield (
        "ForestClassifier",
        calls(bigexpr.ForestClassifier()),
        "`RandomForestClassifier`",
        calls(forest),
    )


def run(bench):
    cohorts = [
        (all_matrix(b_cell=True), "mol.biol", 1_000),
        (simulate_matrix(600, 12_000, seed=bench.seed), "label", 4_000),
    ]
    for matrix, label, n_genes in cohorts:
        widest = np.argsort(-matrix.values.var(axis=1), kind="stable")[:n_genes]
        X = np.ascontiguousarray(matrix.values[widest].T, np.float64)
        for name, ours, peer_name, peer in pairs(X, matrix.samples[label].to_numpy(str)):
            job = f"`{name}`, {len(X):,} samples × {n_genes:,} genes"
            yield Row(
                job, bench.call(ours), peer_name, bench.call(peer, 1 if "Forest" in name else None)
            )
