"""The kernels against scikit-learn, SciPy and plain transcriptions, on seeded random inputs."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr
from sklearn.svm import SVC

from bigexpr import InputError
from bigexpr.learners.classic.forest import Forest, forest_importance
from bigexpr.learners.classic.gene_clusters import cluster_genes
from bigexpr.learners.classic.neighbours import Knn
from bigexpr.learners.classic.scaling import SCALINGS
from bigexpr.learners.classic.svm import Svm
from bigexpr.learners.classic.training import TrainingSet


def random_training(seed, n_samples=None, decimals=12):
    random = np.random.default_rng(seed)
    n, n_classes = n_samples or random.integers(12, 90), random.integers(2, 6)
    codes = random.permutation(n) % n_classes
    features = random.normal(size=(n, 12)) + random.normal(size=(n_classes, 12))[codes]
    return TrainingSet(features.round(decimals), codes, random.integers(1, 4, n), n_classes, seed)


def written_out(training):
    return TrainingSet.of(
        training.features[training.owners], training.codes[training.owners], training.seed
    )


@pytest.mark.parametrize("seed", range(12))
def test_svm_decisions_are_those_of_libsvm(seed):
    training, new = random_training(seed), np.random.default_rng(99).normal(size=(40, 12))
    cost, gamma = [0.1, 1, 100][seed % 3], [0.5, 0.05, 0.01, 0.001][seed % 4]
    rows = written_out(training)
    mean, spread = rows.features.mean(axis=0), rows.features.std(axis=0, ddof=1)
    peer = SVC(C=cost, gamma=gamma, decision_function_shape="ovo", tol=1e-6)
    expected = peer.fit((rows.features - mean) / spread, rows.codes).decision_function(
        (new - mean) / spread
    )
    expected = -expected[:, None] if training.n_classes == 2 else expected
    np.testing.assert_allclose(Svm(cost, gamma).fit(training).decisions(new), expected, atol=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_svm_shares_follow_the_margin_and_keep_the_winner_of_the_vote(seed):
    training, new = random_training(seed), np.random.default_rng(0).normal(size=(3000, 12))
    fitted = Svm(100, 0.02).fit(training)
    winners = np.where(fitted.decisions(new) > 0, *fitted.pairs.T)
    shares = fitted.probabilities(new)
    assert shares.argmax(axis=1).tolist() == [np.bincount(row).argmax() for row in winners]
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares.max(axis=1).min() < 0.55
    assert fitted.probabilities(training.features).max(axis=1).min() > 0.95


def test_all_neighbours_tied_with_the_kth_vote():
    features = np.array([[0.1], [0.3], [0.3], [0.0], [5.0]]) + 1000
    training = TrainingSet(features, np.array([0, 1, 1, 0, 0]), np.array([1, 1, 2, 1, 1]), 3, 0)
    shares = Knn(1, "unscaled").fit(training).probabilities(np.array([[1000.29], [1000.0]]))
    np.testing.assert_array_equal(shares, [[0, 1, 0], [1, 0, 0]])
    shares = Knn(2, "standardised").fit(training).probabilities(np.array([[1000.11]]))
    np.testing.assert_array_equal(shares, [[1, 0, 0]])
    shares = Knn(3, "robust").fit(training).probabilities(np.array([[1000.11]]))
    np.testing.assert_allclose(shares, [[0.4, 0.6, 0]])


LEARNERS = [Svm(10, 0.05), *(Knn(3, scaling) for scaling in SCALINGS), Forest(30, 4)]


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_copies_count_as_repeated_rows(learner):
    training, new = random_training(1), np.random.default_rng(0).normal(size=(50, 12))
    np.testing.assert_allclose(
        learner.fit(training).probabilities(new),
        learner.fit(written_out(training)).probabilities(new),
        atol=0.001,  # the SVM solver's tolerance
    )


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_a_sample_is_called_alike_alone_and_in_company(learner):
    training = random_training(2, decimals=0)
    fitted = learner.fit(training)
    alone = np.vstack([fitted.probabilities(row[None]) for row in training.features])
    np.testing.assert_array_equal(alone, fitted.probabilities(training.features))


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_constant_genes_and_a_lone_class_do_no_harm(learner):
    features = np.column_stack([np.full(12, 0.1), np.arange(12.0) // 6])
    training = TrainingSet(features, np.arange(12) // 6 * 2, np.full(12, 2), 4, 0)
    assert (
        learner.fit(training).probabilities(features).argmax(axis=1).tolist() == [0] * 6 + [2] * 6
    )
    lone = TrainingSet(features, np.full(12, 2), np.full(12, 2), 4, 0)
    assert (learner.fit(lone).probabilities(features) == [0, 0, 1, 0]).all()


def gini_left(codes, goes_left):
    sides = [np.bincount(codes[side]) for side in (goes_left, ~goes_left)]
    return sum(side.sum() - (side**2).sum() / side.sum() for side in sides)


def bag_of_first_tree(training):
    state, n = int(np.random.PCG64(training.seed).random_raw()), len(training.owners)
    rows = []
    for _ in range(n):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        rows.append((state >> 32) * n >> 32)
    return training.owners[rows]


@pytest.mark.parametrize("n_samples", [10, 63, 64, 65, 128, 200])
@pytest.mark.parametrize("decimals", [0, 12])
def test_every_split_is_the_best_and_every_leaf_is_pure(n_samples, decimals):
    training = random_training(n_samples, n_samples, decimals)
    tree = Forest(1, 12).fit(training)
    waiting = [(0, bag_of_first_tree(training))]
    while waiting:
        node, rows = waiting.pop()
        values, codes = training.features[rows], training.codes[rows]
        if tree.lefts[node] == node:
            assert set(codes) == {tree.calls[node]}
            continue
        column = values[:, tree.genes[node]]
        left = column <= tree.thresholds[node]
        cuts = (gene <= cut for gene in values.T for cut in np.unique(gene)[:-1])
        assert gini_left(codes, left) == pytest.approx(min(gini_left(codes, cut) for cut in cuts))
        assert tree.thresholds[node] == (column[left].max() + column[~left].min()) / 2
        waiting += [(tree.lefts[node], rows[left]), (tree.lefts[node] + 1, rows[~left])]


def test_a_forest_is_the_same_alone_and_as_the_start_of_a_larger_one():
    shared = random_training(3)
    Forest(50, 3).fit(shared)
    start, alone = Forest(20, 3).fit(shared), Forest(20, 3).fit(random_training(3))
    for first, second in zip(start.arrays, alone.arrays, strict=True):
        np.testing.assert_array_equal(first, second)
    assert len(Forest(70, 3).fit(shared).starts) == 71


@pytest.mark.parametrize(
    ("array", "value"), [("genes", 12), ("lefts", 0), ("lefts", 999), ("calls", 9), ("starts", 999)]
)
def test_damaged_trees_are_refused_before_they_are_walked(array, value):
    training = random_training(0)
    trees = Forest(3).fit(training)
    getattr(trees, array)[1] = value
    with pytest.raises(InputError, match="damaged"):
        trees.probabilities(training.features)


def test_importance_finds_the_genes_that_matter():
    features = np.random.default_rng(0).normal(size=(150, 40))
    features[:, 0] = 1
    codes = (features[:, 7] + features[:, 21] > 0).astype(int)
    importance = forest_importance(TrainingSet.of(features, codes, 0))
    assert set(np.argsort(-importance)[:2]) == {7, 21}
    assert importance[0] == 0


@pytest.mark.parametrize(("n_samples", "n_genes"), [(150, 40), (300, 270), (500, 120)])
def test_clusters_are_those_of_scipy(n_samples, n_genes):
    random = np.random.default_rng(n_samples)
    shared = random.normal(size=(n_samples, 8)) @ random.normal(size=(8, n_genes))
    features = (shared + random.normal(size=shared.shape)).round(1)
    tree = linkage(squareform(1 - spearmanr(features)[0] ** 2, checks=False), "complete")
    for n_clusters in (1, 7, 30):
        expected = cut_tree(tree, n_clusters)[:, 0]
        np.testing.assert_array_equal(cluster_genes(features, n_clusters), expected)


def test_constant_and_identical_genes_still_give_the_clusters_asked_for():
    features = np.column_stack([np.zeros((9, 4)), *[np.arange(9)] * 5, -np.arange(9)])
    assert cluster_genes(features, 5).tolist() == [0, 1, 2, 3, 4, 4, 4, 4, 4, 4]
    assert cluster_genes(features, 8).max() == 7
    assert cluster_genes(features, 30).tolist() == list(range(10))
