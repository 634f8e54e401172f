import numpy as np
import pytest
from dask_ml.wrappers import ParallelPostFit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import bigexpr
from bigexpr import ExpressionFilter, LogisticPathCV, TMMNormalizer
from tests import cohorts, definitions


@parametrize_with_checks([ExpressionFilter(), TMMNormalizer(), TMMNormalizer(unit="counts")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("logged", [False, True])
def test_a_pipeline_follows_the_definition_on_counts_and_on_their_logarithms(logged):
    table = cohorts.counts().table.T
    given = np.log2(table + 1).round(4) if logged else table
    steps = make_pipeline(ExpressionFilter(), TMMNormalizer()).set_output(transform="pandas")
    found = steps.fit(given[:100]).transform(given[100:101])
    counts = table.to_numpy(float)
    kept = definitions.passes_filter(counts[:100])
    assert found.columns.tolist() == table.columns[kept].tolist()
    expected = definitions.log_cpm(counts[:100, kept], counts[100:101, kept])
    np.testing.assert_allclose(found, expected, atol=2e-3 if logged else 1e-5)


@pytest.mark.parametrize("step", [ExpressionFilter, TMMNormalizer])
def test_logarithms_are_never_taken_for_counts(step):
    counts = cohorts.counts().table.T.to_numpy()
    with pytest.raises(bigexpr.InputError, match="look like logarithms"):
        step(unit="counts").fit(np.log2(counts + 1))
    with pytest.raises(bigexpr.InputError, match="Pass unit="):
        step().fit(np.log2(counts * np.random.default_rng(0).random(800) + 1))


def test_a_normalizer_of_counts_refuses_logarithms_later():
    counts = cohorts.counts().table.T.to_numpy()
    with pytest.raises(bigexpr.InputError, match="look like logarithms"):
        TMMNormalizer().fit(counts).transform(np.log2(counts + 1))


def test_dask_ml_applies_a_pipeline_to_a_whole_store(tmp_path):
    cohort = cohorts.counts(fold=1.5)
    bigexpr.convert(cohort.table, tmp_path / "store.zarr")
    pipeline = make_pipeline(ExpressionFilter(), TMMNormalizer(), LogisticPathCV())
    pipeline.fit(cohort.table.T.to_numpy(), cohort.sheet["label"])
    chunks = bigexpr.open(tmp_path / "store.zarr")["expression"].T.data.rechunk((25, -1))
    found = ParallelPostFit(pipeline, predict_proba_meta=np.empty((1, 2))).predict_proba(chunks)
    np.testing.assert_allclose(found.compute(), pipeline.predict_proba(cohort.table.T.to_numpy()))
