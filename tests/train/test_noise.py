"""Noise must score as noise, and its calls must be no surer than chance."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import bigexpr
from tests import cohorts

RECIPES = ["auto", "lasso", "elastic-net", "ridge", "ranks", "kesling2019"]


def noise(sizes, n_genes=1500, seed=0, prefix="s"):
    made = cohorts.counts(sizes, n_genes, seed, fold=1, prefix=prefix)
    return cohorts.Counts(made.table, made.sheet.drop(columns="patient"))


@pytest.fixture(scope="module")
def replicated():
    """Each tumour twice, the second time sequenced again under an unrelated name."""
    once = noise({"a": 30, "b": 30})
    again = pd.DataFrame(np.random.default_rng(0).poisson(once.table), *once.table.axes)
    sheet = once.sheet.assign(sample="again-" + once.sheet["sample"])
    return cohorts.joined([once, cohorts.Counts(again.add_prefix("again-"), sheet)]).matrix()


@pytest.mark.parametrize("recipe", [*RECIPES, "anova+knn-k1-standardised"])
def test_replicates_earn_nothing(replicated, recipe):
    result = bigexpr.train(replicated, "label", recipe=recipe, folds=2)
    assert result.split["donor"].nunique() == 60
    assert result.metrics["cross_validation"]["accuracy"] < 0.65


def test_replicates_do_not_flatter_a_comparison(replicated):
    result = bigexpr.compare(replicated, "label", grid=["auto", "anova+knn-k1-robust"], reps=10)
    assert result.ranking["accuracy"].max() < 0.62


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("narrowing", [{}, {"screen": 40}, {"max_genes": 12}], ids=str)
def test_calls_on_noise_are_no_surer_than_chance(recipe, narrowing):
    sizes = dict.fromkeys("abcde", 24)
    model = bigexpr.train(noise(sizes).matrix(), "label", recipe=recipe, folds=0, **narrowing).model
    calls = model.predict(noise(sizes, seed=1, prefix="n").matrix()).predictions
    assert calls.filter(regex="^p_").max(axis=1).mean() < 0.28


def test_genes_that_tell_a_coin_toss_are_not_stable():
    tossed = bigexpr.train(noise({"a": 50, "b": 50}, 4000).matrix(), "label", folds=0)
    real = bigexpr.train(cohorts.counts(n_genes=4000).matrix(), "label", folds=0)
    top, sound = tossed.coefficients.head(10), real.coefficients.head(10)
    assert top["stability"].mean() < 0.5
    assert top["stability"].mean() == pytest.approx(top["stability_shuffled"].mean(), abs=0.3)
    assert sound["stability"].mean() > 0.9 > 0.5 > sound["stability_shuffled"].mean()


def test_the_label_is_never_a_gene(tmp_path, run_bigexpr):
    made = cohorts.arrays(signal=0)
    table = made.table.T.assign(response=(made.sheet["label"] == "sick").astype(int).to_numpy())
    table.to_csv(tmp_path / "data.csv", index_label="sample")
    for sheet in (None, tmp_path / "data.csv"):
        result = bigexpr.train(tmp_path / "data.csv", "response", samples=sheet, unit="normalized")
        assert "response" not in result.model.frozen.genes.index
        assert result.metrics["cross_validation"]["auc"] < 0.7
        assert result.metrics["positive"] == "1"
    run_bigexpr("train", tmp_path / "data.csv", "--label", "response", "--out", tmp_path / "out")


def test_an_estimator_gets_a_signature_only_from_its_own_weights():
    matrix = cohorts.counts().matrix()
    blind = bigexpr.train(matrix, "label", estimator=KNeighborsClassifier(), folds=0)
    assert blind.coefficients.empty
    assert blind.model.signature.empty
    assert (blind.predictions["top_genes"] == "").all()
    linear = bigexpr.train(matrix, "label", estimator=LogisticRegression(), folds=0)
    assert linear.coefficients["gene"].head(20).isin(matrix.genes.index[:40]).all()


def test_a_gene_is_named_for_the_class_in_which_it_is_high():
    """One gene only cancels another's noise, so its coefficient has the other sign."""
    made, random = cohorts.arrays((150, 150), 60, signal=0), np.random.default_rng(0)
    sick, shared = (made.sheet["label"] == "sick").to_numpy(), random.normal(0, 2, 300)
    made.table.iloc[0] += shared + 3 * sick
    made.table.iloc[1] += shared + 1 * sick
    genes = bigexpr.train(made.matrix(), "label", recipe="lasso").coefficients.set_index("gene")
    assert genes.loc["G1", "coefficient"] < 0 < genes.loc["G1", "log2_fold_change"]
    assert genes.loc["G1", "high_in"] == "sick"
