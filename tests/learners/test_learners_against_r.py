"""The answers are those of tests/data/all_learners.R, on the same draws and genes."""

from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from bigexpr.datasets.leukaemia import all_matrix
from bigexpr.learners.classic.forest import Forest, forest_importance
from bigexpr.learners.classic.gene_clusters import cluster_genes
from bigexpr.learners.classic.neighbours import Knn
from bigexpr.learners.classic.scaling import SCALINGS
from bigexpr.learners.classic.selection import anova_p_values
from bigexpr.learners.classic.svm import Svm
from bigexpr.learners.classic.training import TrainingSet

SEEDS = range(20)


@pytest.fixture(scope="module")
def cohort():
    matrix = all_matrix(b_cell=True)
    return matrix.values.T, np.unique(matrix.samples["mol.biol"], return_inverse=True)[1]


@pytest.fixture(scope="module", params="123")
def draw(request, cohort):
    lines = (Path(__file__).parents[1] / "data" / "all_learners.tsv").read_text().splitlines()
    r = {
        name: np.array(values.split(), float)
        for number, name, values in (line.split("\t") for line in lines[1:])
        if number == request.param
    }
    features, codes = cohort
    copies = np.bincount(r["rows"].astype(int), minlength=len(codes))
    drawn, best = copies > 0, features[:, r["genes"].astype(int)]
    return SimpleNamespace(
        r=r,
        training=lambda width, seed=0: TrainingSet(
            best[drawn, :width], codes[drawn], copies[drawn], 4, seed
        ),
        test=lambda width: best[~drawn, :width],
        truth=codes[~drawn],
    )


def test_anova_is_rowftests(draw):
    np.testing.assert_allclose(anova_p_values(draw.training(30)), draw.r["p"], rtol=1e-6)


def test_clusters_are_those_of_varclus(draw):
    training = draw.training(300)
    np.testing.assert_array_equal(
        cluster_genes(training.features[training.owners]), draw.r["clusters"]
    )


def test_svm_calls_are_those_of_e1071(draw):
    for width, cost, gamma in product([30, 300], [1, 100], ["0.01", "0.001", "1e-04"]):
        shares = Svm(cost, float(gamma)).fit(draw.training(width)).probabilities(draw.test(width))
        np.testing.assert_array_equal(shares.argmax(axis=1), draw.r[f"svm {width} {cost} {gamma}"])


def test_knn_votes_are_those_of_class(draw):
    for width, k, scaling in product([30, 300], [3, 5, 7], SCALINGS):
        shares = Knn(k, scaling).fit(draw.training(width)).probabilities(draw.test(width))
        theirs = draw.r[f"knn {width} {k} {scaling}"].astype(int)
        # R breaks a tied vote at random, so its call need only be one of our winners.
        assert (shares[np.arange(len(theirs)), theirs] == shares.max(axis=1)).all()
        share = draw.r[f"share {width} {k} {scaling}"]
        np.testing.assert_allclose(shares.max(axis=1), share, atol=0.001)


@pytest.mark.parametrize("mtry", [5, 15])
def test_forests_are_within_the_spread_of_randomforest(draw, mtry):
    forests = [Forest(500, mtry).fit(draw.training(30, seed)) for seed in SEEDS]
    shares = np.array([forest.probabilities(draw.test(30)) for forest in forests])
    accuracy, theirs = (shares.argmax(axis=2) == draw.truth).mean(), draw.r[f"accuracy {mtry}"]
    assert abs(accuracy - theirs.mean()) <= max(theirs.std(), 0.005)
    # One forest of 500 trees has a standard error of up to 0.022.
    np.testing.assert_allclose(shares[..., 3].mean(axis=0), draw.r[f"neg_share {mtry}"], atol=0.04)
    leaves = np.mean([np.isinf(forest.thresholds).sum() / 500 for forest in forests])
    assert leaves == pytest.approx(draw.r[f"leaves {mtry}"].mean(), rel=0.01)


def test_importance_is_within_the_spread_of_randomforest(draw):
    ours = np.array([forest_importance(draw.training(100, seed)) for seed in SEEDS])
    gaps = (ours.mean(axis=0) - draw.r["importance"]) / draw.r["importance_sd"]
    # Two means of 20 seeds differ by about 0.32 of one seed's deviation.
    assert np.sqrt(np.mean(gaps**2)) < 0.45
    assert abs(gaps.mean()) < 0.12
    assert ours.std(axis=0, ddof=1).mean() == pytest.approx(draw.r["importance_sd"].mean(), rel=0.1)
