import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import bigexpr
from bigexpr.learners.classic.workflow import parse_workflow
from tests import cohorts

ESTIMATORS = [
    bigexpr.NonSpecificFilter(low_variance=0),
    bigexpr.AnovaFilter(),
    bigexpr.ForestRanking(n_genes=2, n_trees=20),
    bigexpr.GeneClusters(n_clusters=2),
    bigexpr.SVMClassifier(),
    bigexpr.KNNClassifier(),
    bigexpr.ForestClassifier(n_trees=20),
    bigexpr.ClusterEnsemble(n_members=3),
]


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    y = np.repeat(["a", "b", "c"], 20)
    X = random.normal(size=(60, 200)) * random.uniform(0.5, 2, 200)
    X[:20, :20] += 2
    X[40:, 20:40] -= 2
    return X, y


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_passes_the_checks_of_scikit_learn(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize(
    ("name", "learner"),
    [
        ("anova+svm-cost100-gamma0.01", bigexpr.SVMClassifier(100, 0.01)),
        ("anova+knn-k3-robust", bigexpr.KNNClassifier(3, "robust")),
        (
            "anova+clusters5x7+knn-k3-unscaled",
            bigexpr.ClusterEnsemble(bigexpr.KNNClassifier(3, "unscaled"), 5, 7),
        ),
    ],
)
def test_a_pipeline_calls_as_the_named_workflow_does(data, name, learner):
    X, y = data
    new = np.random.default_rng(1).normal(size=(200, 200)) * 2
    pipeline = make_pipeline(bigexpr.AnovaFilter(), learner).fit(X, y)
    cohort = cohorts.of_features(X, np.unique(y, return_inverse=True)[1])
    shares = parse_workflow(name).fit(cohort, 0).predictor.scores(new, None)
    assert len(set(pipeline.predict(new))) == 3
    assert (pipeline.predict(new) == pipeline.classes_[shares.argmax(axis=1)]).all()


def test_the_ensemble_takes_any_classifier(data):
    X, y = data
    model = make_pipeline(bigexpr.AnovaFilter(), bigexpr.ClusterEnsemble(RidgeClassifier(), 10, 5))
    assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.8


@pytest.mark.parametrize("selector", [bigexpr.NonSpecificFilter(), bigexpr.AnovaFilter()])
def test_chunked_values_give_the_same_genes_and_stay_lazy(data, selector):
    X, y = data
    expected = selector.fit_transform(X, y)
    chunked = da.from_array(X, chunks=(7, 33))
    stored = xr.DataArray(chunked.T, {"gene": [f"g{n}" for n in range(200)]}, ("gene", "sample"))
    for lazy in (chunked, stored):
        kept = selector.fit_transform(lazy, y)
        assert kept.chunks
        np.testing.assert_array_equal(kept, expected)


def test_the_non_specific_filter_logs_each_step():
    spreads = {"a": 1, "b": 5, "c": 4, "AFFX-d": 9, "e": 9, "f": 2}
    X = pd.DataFrame({probe: np.arange(8.0) * spread for probe, spread in spreads.items()})
    entrez = {"a": 1, "b": 1, "c": 2, "AFFX-d": 3, "f": 4}
    fitted = bigexpr.NonSpecificFilter(0.25, entrez).fit(X)
    assert list(fitted.get_feature_names_out()) == ["b", "c"]
    assert list(fitted.log_.values()) == [1, 1, 1, 1]
    stored = xr.DataArray(X, dims=("sample", "gene")).assign_coords(
        entrez_id=("gene", ["1", "1", "2", "3", "", "4"])
    )
    assert bigexpr.NonSpecificFilter(0.25).fit(stored).log_ == fitted.log_
    with pytest.raises(bigexpr.InputError, match="names no column"):
        bigexpr.NonSpecificFilter(0.25, entrez).fit(X.to_numpy())


@pytest.mark.parametrize(
    "estimator",
    [
        bigexpr.SVMClassifier(cost=0),
        bigexpr.SVMClassifier(gamma=-1),
        bigexpr.KNNClassifier(k=0),
        bigexpr.KNNClassifier(scaling="z"),
        bigexpr.ForestClassifier(mtry=0),
        bigexpr.GeneClusters(0),
        bigexpr.NonSpecificFilter(1),
    ],
    ids=repr,
)
def test_impossible_settings_are_refused(data, estimator):
    with pytest.raises(ValueError, match=r"must be|no scaling|is a share"):
        estimator.fit(*data)
