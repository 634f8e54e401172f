import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import rel_entr
from scipy.stats import entropy
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, trustworthiness
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from bigexpr import cluster
from bigexpr.stats import neighbours, pca, tsne


def cohort(n_samples, n_genes, seed=0):
    """Five groups, on genes of very different levels and spreads."""
    random = np.random.default_rng(seed)
    groups = np.arange(n_samples) % 5
    values = random.normal(size=(5, n_genes))[groups] + random.normal(size=(n_samples, n_genes))
    return values * random.gamma(2, 1, n_genes) + random.uniform(0, 15, n_genes), groups


def assert_as_scikit_learn(found, values):
    exact = PCA(found.scores.shape[1], svd_solver="full")
    scores = exact.fit_transform(np.nan_to_num(StandardScaler().fit_transform(values)))
    np.testing.assert_allclose(found.scores, scores, atol=1e-7)
    np.testing.assert_allclose(found.shares, exact.explained_variance_ratio_)


@pytest.mark.parametrize("shape", [(40, 5000), (200, 30)])
def test_wide_components_are_exact_with_constant_genes_and_gaps(shape):
    values, _ = cohort(*shape)
    values[:, 3] = 0.1
    values[::7, 5] = np.nan
    assert_as_scikit_learn(pca.wide_pca(values, pca.inner_products(values), 20), values)


@pytest.mark.parametrize("workers", [None, 2])
def test_tall_components_over_chunks_are_exact(workers):
    values, _ = cohort(3500, 80)
    with cluster.connect(workers=workers):
        assert_as_scikit_learn(pca.tall_pca(pca.standardized(values), 30), values)


def test_both_searches_find_the_planted_copies_and_the_stranger():
    values, _ = cohort(300, 400)
    random = np.random.default_rng(1)
    values[10] = values[200]
    values[20] = values[21] + 0.2 * values.std(axis=0) * random.normal(size=400)
    values[30] += 3 * values.std(axis=0) * random.normal(size=400)
    standard, products = pca.standardized(values), pca.inner_products(values)
    distances = np.sort(cdist(standard, standard), axis=1)[:, 1:4] / 20
    for found in (
        neighbours.product_neighbours(products, 400),
        neighbours.blockwise_neighbours(standard),
    ):
        np.testing.assert_allclose(found.distances, distances, atol=1e-6)
        assert found.near_duplicates()[0].tolist() == [[10, 200], [20, 21]]
        assert np.flatnonzero(found.isolation > found.outlier_limit).tolist() == [30]


def divergence(scores, positions):
    """Kullback-Leibler, from the definition."""
    near, shares = tsne.affinities(scores)
    p = np.zeros((len(scores), len(scores)))
    np.put_along_axis(p, near, shares, axis=1)
    p = (p + p.T) / p.sum() / 2
    q = 1 / (1 + cdist(positions, positions, "sqeuclidean")) - np.eye(len(p))
    return rel_entr(p, q / q.sum()).sum()


@pytest.mark.parametrize(("n_samples", "seed"), [(40, 0), (150, 1), (300, 2)])
def test_the_map_is_as_good_as_scikit_learns(n_samples, seed):
    scores, _ = cohort(n_samples, 20, seed)
    wanted = tsne.perplexity(n_samples)
    np.testing.assert_allclose(np.exp(entropy(tsne.affinities(scores)[1].T)), wanted, rtol=1e-3)
    with threadpool_limits(1):
        ours, theirs = tsne.tsne(scores, seed), TSNE(perplexity=wanted).fit_transform(scores)
    assert divergence(scores, ours) < divergence(scores, theirs) + 0.05
    assert trustworthiness(scores, ours) > trustworthiness(scores, theirs) - 0.02


def test_samples_that_are_placed_on_the_map_land_with_their_kind(monkeypatch):
    monkeypatch.setattr(tsne, "MOST_FITTED", 150)
    values, groups = cohort(600, 200)
    scores = pca.wide_pca(values, pca.inner_products(values), 10).scores
    positions = tsne.tsne(scores, seed=0)
    assert cross_val_score(KNeighborsClassifier(), positions, groups).min() == 1
    assert len(np.unique(positions, axis=0)) == 600
    np.testing.assert_array_equal(tsne.tsne(scores * (1 + 1e-13), seed=0), positions)
