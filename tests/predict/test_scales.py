"""New values at another level or on another scale, and panels measured by themselves."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bigexpr
from bigexpr import InputError
from tests import cohorts

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1"


@pytest.fixture(scope="module")
def new():
    return cohorts.arrays(seed=1)


@pytest.fixture(scope="module", params=["auto", "lasso", "ridge", "anova+svm-cost100-gamma0.001"])
def model(request):
    return bigexpr.train(cohorts.arrays().matrix(), "label", recipe=request.param, folds=0).model


@pytest.mark.parametrize("added", [1, -3, 0.4])
def test_a_brighter_array_gets_the_same_call(model, new, added):
    usual, brighter = (model.predict(new.matrix(new.table + x), label="label") for x in (0, added))
    assert usual.metrics["accuracy"] > 0.8
    assert (brighter.predictions["predicted"] == usual.predictions["predicted"]).mean() > 0.97


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.exp2, "not logged"),
        (lambda x: x * np.log(2), "natural"),
        (lambda x: x * 0.30103, "base 10"),
    ],
)
def test_another_scale_is_refused_with_its_cause(model, new, change, cause):
    with pytest.raises(InputError, match=cause):
        model.predict(new.matrix(change(new.table)))


def test_one_sample_on_another_scale_is_left_out_and_named(model, new):
    table = new.table.copy()
    table.iloc[:, 3] *= np.log(2)
    found = model.predict(new.matrix(table))
    assert set(table) - set(found.predictions["sample"]) == {table.columns[3]}
    assert table.columns[3] in found.warnings[0]


def test_an_array_is_not_taken_for_logged_counts():
    made = cohorts.counts(n_genes=2000)
    model = bigexpr.train(made.matrix(), "label", folds=0).model
    array = np.log2(made.table + 30) + np.random.default_rng(0).normal(0, 0.2, made.table.shape)
    with pytest.raises(InputError):
        model.predict(array)


def test_a_model_of_format_1_refuses_another_scale():
    model, table = (
        bigexpr.load_model(FORMAT_1 / "microarray.zip"),
        pd.read_table(FORMAT_1 / "new.tsv", index_col=0),
    )
    for wrong in (np.log2(table + 1), table * 50):
        with pytest.raises(InputError, match="another scale"):
            model.predict(wrong, unit="normalized")


@pytest.fixture(scope="module")
def tissues():
    sizes = {f"t{number}": 10 for number in range(13)}
    return cohorts.counts(sizes, fold=30), cohorts.counts(sizes, fold=30, seed=1, prefix="n")


@pytest.mark.parametrize(
    "recipe", ["auto", "lasso", "elastic-net", "ridge", "ranks", "kesling2019"]
)
def test_a_panel_calls_alike_with_and_without_other_genes(tissues, recipe):
    made, fresh = tissues
    model = bigexpr.train(made.matrix(), "label", recipe=recipe, max_genes=15, folds=0).model
    own = fresh.table.loc[model.frozen.genes.index]
    assert len(own) <= 15
    whole, alone = (model.predict(fresh.matrix(t), label="label") for t in (fresh.table, own))
    pd.testing.assert_frame_equal(alone.predictions, whole.predictions, check_exact=True)
    assert alone.metrics["accuracy"] > (
        0.4 if recipe == "ranks" else 0.75
    )  # fifteen ranks are coarse
    deeper = model.predict(fresh.matrix(own * 7)).predictions
    assert deeper["predicted"].tolist() == alone.predictions["predicted"].tolist()


@pytest.mark.parametrize("recipe", ["auto", "lasso"])
def test_a_panel_of_genes_that_all_rise_gets_some_to_compare_them_with(new, recipe):
    made = cohorts.arrays(signal=2).matrix()
    model = bigexpr.train(made, "label", recipe=recipe, max_genes=6, folds=0).model
    fresh = cohorts.arrays(seed=1, signal=2)
    found = model.predict(
        fresh.matrix(fresh.table.loc[model.frozen.genes.index] + 2), label="label"
    )
    assert found.metrics["accuracy"] > 0.85


@pytest.mark.parametrize(
    "arguments", [{"recipe": "lasso"}, {"screen": 20}, {"max_genes": 1}], ids=str
)
def test_any_other_model_refuses_data_too_small_for_its_tmm(arguments):
    made = cohorts.counts()
    result = bigexpr.train(made.matrix(), "label", folds=0, **arguments)
    assert result.metrics["accuracy"] > 0.85
    with pytest.raises(InputError, match="--max-genes"):
        result.model.predict(made.matrix(made.table.loc[result.coefficients["gene"]]))
