"""`train`, `compare` and `bigexpr.pipeline` fit the same model."""

import numpy as np
import pytest
import sklearn
from distributed import Client, LocalCluster
from sklearn.model_selection import cross_validate

import bigexpr
from bigexpr.datasets.simulated import simulate_matrix
from bigexpr.recipes.catalogue import RECIPES
from bigexpr.stats.softmax import softmax
from tests import cohorts


@pytest.mark.parametrize(
    ("recipe", "kind"),
    [(name, "counts") for name in RECIPES]
    + [(name, "arrays") for name in RECIPES if name != "kesling2019"],
)
def test_one_split_gives_the_same_calls_in_all_three(recipe, kind):
    made = cohorts.counts(n_genes=300, fold=1.4) if kind == "counts" else cohorts.arrays(signal=1.2)
    made.table = made.table.astype(float)
    made.table.iloc[3, ::9] = np.nan
    trials = bigexpr.compare(
        made.matrix(), "label", grid=recipe, resampling="kfold", folds=3, reps=1
    ).comparison.trials
    tested, (scores,) = next(trials.by_draw())
    compared = softmax(scores.astype(float))
    assert compared.std() > 0.05

    held = {"sample": trials.samples[tested]}
    trained = bigexpr.train(made.matrix(), "label", recipe=recipe, test_where=held)
    np.testing.assert_allclose(trained.predictions.filter(regex="^p_"), compared, atol=1e-6)

    X, y, rows = made.table.T, made.sheet["label"], np.delete(np.arange(len(made.sheet)), tested)
    pipeline = bigexpr.pipeline(recipe, made.unit)
    pipeline.fit(X.iloc[rows], y[rows], learner__groups=trials.donors[rows])
    np.testing.assert_allclose(pipeline.predict_proba(X.iloc[tested]), compared, atol=1e-6)
    assert pipeline.predict(X.iloc[tested]).tolist() == trained.predictions["predicted"].tolist()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("pipeline") / "store.zarr"
    bigexpr.convert(simulate_matrix(90, 1200, signal=3, clinical=True), path)
    return bigexpr.open(path)


def test_donors_reach_the_splitter_and_the_inner_folds(store):
    X, y = store["expression"].T.to_numpy(), store["label"].to_numpy().astype(np.str_)
    donors = np.arange(len(y)) // 3
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            bigexpr.pipeline(),
            X,
            y,
            cv=bigexpr.DonorKFold(3),
            params={"groups": donors},
            scoring="roc_auc",
            return_indices=True,
            return_estimator=True,
            error_score="raise",
        )
    train, test = (found["indices"][side][0] for side in ("train", "test"))
    assert not set(donors[train]) & set(donors[test])
    assert found["test_score"].mean() > 0.9
    by_hand = bigexpr.pipeline().fit(X[train], y[train], learner__groups=donors[train])
    np.testing.assert_array_equal(found["estimator"][0].predict_proba(X), by_hand.predict_proba(X))


def test_dask_ml_tunes_it_on_a_cluster_and_applies_it_to_a_store(store):
    from dask_ml.model_selection import GridSearchCV
    from dask_ml.wrappers import ParallelPostFit

    X, y = store["expression"].T.to_numpy(), store["label"].to_numpy()
    grid = {"learner__l1_ratio": [0.5, 1.0], "keepexpressed__min_expression": [0.2, 11.0]}
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 1,
        "threads_per_worker": 2,
    }
    with LocalCluster(**local) as cluster, Client(cluster):
        search = GridSearchCV(bigexpr.pipeline("lasso"), grid, cv=bigexpr.DonorKFold(3), iid=False)
        search.fit(X, y, groups=np.arange(len(y)) // 2)
    assert search.best_params_["keepexpressed__min_expression"] == 0.2
    assert len(set(search.cv_results_["mean_test_score"])) > 1
    parallel = ParallelPostFit(search.best_estimator_, predict_proba_meta=np.empty((1, 2)))
    chunks = store["expression"].T.data.rechunk({0: 25, 1: -1})
    expected = search.best_estimator_.predict_proba(X)
    np.testing.assert_array_equal(parallel.predict_proba(chunks).compute(), expected)


def test_a_pipeline_takes_a_dataset_and_any_outcome(store):
    values = store["expression"]
    assert bigexpr.pipeline().fit(values, store["label"]).score(values, store["label"]) > 0.9
    purity = store["purity"].to_numpy().astype(float)
    assert (
        bigexpr.pipeline("ridge", outcome="measurement").fit(values, purity).score(values, purity)
        > 0.5
    )
    fates = np.column_stack([store[name].to_numpy().astype(float) for name in ("time", "event")])
    assert bigexpr.pipeline(outcome="survival").fit(values, fates).score(values, fates) > 0.6
