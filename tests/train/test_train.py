import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import bigexpr
from bigexpr.model import file as model_file
from bigexpr.stats.splits import donor_folds
from tests import cohorts, definitions

RECIPES = ["auto", "lasso", "elastic-net", "ridge", "ranks", "kesling2019"]
THREE_CLASSES = {"a": 60, "b": 45, "rare": 12}


@pytest.fixture(scope="module")
def cohort():
    return cohorts.counts()


def model_bytes(result):
    return model_file.to_bytes(result.model.frozen)


def side(result, name):
    return result.split.loc[result.split["side"] == name, "sample"].tolist()


@pytest.mark.parametrize(
    "arguments",
    [
        *({"recipe": name} for name in [*RECIPES, "anova+forest30+svm-cost100-gamma0.01"]),
        {"screen": 50},
        {"max_genes": 5},
        {"threshold": "youden"},
    ],
    ids=str,
)
def test_noise_in_the_test_samples_leaves_the_model_identical(cohort, arguments):
    first = bigexpr.train(cohort.matrix(), "label", folds=0, **arguments)
    noisy, tested = cohort.table.copy(), side(first, "test")
    noisy[tested] = np.random.default_rng(0).integers(0, 5000, (len(noisy), len(tested)))
    second = bigexpr.train(cohort.matrix(noisy), "label", folds=0, **arguments)
    assert model_bytes(second) == model_bytes(first)
    assert second.metrics["accuracy"] < 0.8 < first.metrics["accuracy"]


def test_no_donor_or_repeated_name_is_on_both_sides(cohort):
    table = cohort.table.rename(columns={f"s{n}": f"s{n + 1}" for n in range(20, 50, 2)})
    for seed in range(5):
        split = bigexpr.train(cohort.matrix(table), "label", seed=seed, folds=0).split
        assert split["donor"].nunique() < len(split) - 15
        assert split.groupby("donor")["side"].nunique().max() == 1
        assert split.groupby("sample")["side"].nunique().max() == 1


def test_shuffled_labels_are_at_chance_and_it_says_so(cohort):
    matrix = cohort.matrix()
    matrix.samples["label"] = np.random.default_rng(1).permutation(matrix.samples["label"])
    result = bigexpr.train(matrix, "label")
    assert result.metrics["accuracy"] < 0.7
    assert any("not clearly above" in warning for warning in result.warnings)


@pytest.mark.parametrize("recipe", ["lasso", "kesling2019"])
def test_a_recipe_is_its_definition(recipe):
    weak = cohorts.counts(fold=1.3)
    result = bigexpr.train(weak.matrix(), "label", recipe=recipe, seed=3, folds=0)
    training, test = (
        weak.table[side(result, name)].to_numpy(float).T for name in ("train", "test")
    )
    kept = definitions.passes_filter(training)
    scale = definitions.log_cpm if recipe == "lasso" else definitions.printed_scaling
    rows = result.split[result.split["side"] == "train"]
    folds = donor_folds(rows["label"].to_numpy(), rows["donor"].to_numpy(), 10, seed=3)
    expected = bigexpr.LogisticPathCV(cv=PredefinedSplit(folds))
    expected.fit(scale(training[:, kept], training[:, kept]), rows["label"])
    assert result.metrics["n_genes_kept"] == kept.sum()
    assert result.metrics["lambda_1se"] == pytest.approx(expected.lambda_1se_, rel=1e-3)
    assert result.metrics["n_genes_selected"] == np.count_nonzero(expected.coef_) > 0
    probabilities = expected.predict_proba(scale(training[:, kept], test[:, kept]))
    np.testing.assert_allclose(result.predictions["p_tumor"], probabilities[:, 1], atol=2e-3)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_rare_class_is_learned_from_markers_that_only_it_has(recipe):
    cohort = cohorts.counts(THREE_CLASSES)
    markers, is_rare = cohort.table.index[40:60], (cohort.sheet["label"] == "rare").to_numpy()
    cohort.table.loc[markers, ~is_rare] = 0
    result = bigexpr.train(cohort.matrix(), "label", recipe=recipe, folds=0)
    assert result.metrics["recall"]["rare"] == 1
    assert result.metrics["balanced_accuracy"] > 0.9
    assert set(markers) <= set(result.model.frozen.genes.index)


def test_auto_finds_the_markers_and_is_calibrated():
    result = bigexpr.train(cohorts.counts(fold=1.25, sizes={"a": 90, "b": 90}).matrix(), "label")
    fresh = cohorts.counts(fold=1.25, sizes={"a": 300, "b": 300}, seed=5, prefix="n")
    called = result.model.predict(fresh.matrix(), label="label")
    confidence = called.predictions[["p_a", "p_b"]].max(axis=1).mean()
    assert 0.75 < called.metrics["accuracy"] < 0.98
    assert confidence == pytest.approx(called.metrics["accuracy"], abs=0.06)
    best = result.coefficients.head(15)
    assert best["gene"].isin(fresh.table.index[:40]).mean() > 0.8
    assert best["stability"].mean() > best["stability_shuffled"].mean() + 0.2


@pytest.mark.parametrize("recipe", ["auto", "lasso", "elastic-net"])
def test_max_genes_bounds_the_panel(cohort, recipe):
    result = bigexpr.train(cohort.matrix(), "label", recipe=recipe, max_genes=6, folds=0)
    assert 0 < len(result.coefficients) <= 6
    assert result.metrics["accuracy"] > 0.9


def test_a_study_is_held_out_whole_and_confounding_is_named(cohort):
    matrix = cohort.matrix()
    matrix.samples["study"] = ["x"] * 4 + ["healthy"] * 36 + ["y"] * 60 + ["x"] * 20
    result = bigexpr.train(matrix, "label", test_where="study=x")
    assert side(result, "test") == matrix.samples.index[matrix.samples["study"] == "x"].tolist()
    assert result.split.groupby("donor")["side"].nunique().max() == 1
    assert {"s56", "s57", "s58", "s59"} <= set(result.run.changes()["name"])
    assert any("'study' is confounded" in warning for warning in result.warnings)


def test_a_small_cohort_is_judged_by_cross_validation():
    result = bigexpr.train(cohorts.counts({"a": 20, "b": 20}, fold=1.5).matrix(), "label")
    assert result.metrics["headline"] == "cross_validation"
    assert result.metrics["cross_validation"]["n_scored"] == 40
    assert (
        sum(sum(row.values()) for row in result.metrics["cross_validation"]["confusion"].values())
        == 40
    )
    assert sorted(result.out_of_fold["sample"]) == sorted(result.split["sample"])
    assert 0.7 < result.metrics["cross_validation"]["accuracy"] <= 1


def test_the_smallest_cohort_trains():
    for recipe in RECIPES:
        result = bigexpr.train(cohorts.counts({"a": 3, "b": 3}).matrix(), "label", recipe=recipe)
        assert result.metrics["n_train"] == 4


def test_stress_hurts_a_shallow_weak_signal():
    weak = cohorts.counts({"a": 150, "b": 150}, fold=1.6)
    thinned = pd.DataFrame(np.random.default_rng(0).binomial(weak.table, 0.02), *weak.table.axes)
    stress = bigexpr.train(weak.matrix(thinned), "label", test_fraction=0.5).stress
    accuracy = stress.set_index(["stress", "share"])["accuracy"]
    assert accuracy["depth", 0.05] < accuracy["none", 1] - 0.1
    assert accuracy["genes", 0.95] > accuracy["none", 1] - 0.1


def test_lambda_at_the_end_of_the_path_is_a_warning():
    for fold, warned in ((200, True), (1.5, False)):
        result = bigexpr.train(cohorts.counts(fold=fold).matrix(), "label", recipe="lasso", folds=0)
        assert any("end of the path" in warning for warning in result.warnings) == warned


def test_missing_values_and_repeated_gene_ids_are_reported(cohort):
    table = cohort.table.astype(float).rename(index={cohort.table.index[1]: cohort.table.index[0]})
    table.iloc[5, ::10] = np.nan
    result = bigexpr.train(cohort.matrix(table), "label")
    changes = result.run.changes().groupby("name")["change"].agg(" ".join)
    assert "repeated" in changes[table.index[0]]
    assert "missing" in changes[table.index[5]]
    again = result.model.predict(cohort.matrix(table)).predictions.set_index("sample")
    assert again["p_tumor"][side(result, "test")].tolist() == result.predictions["p_tumor"].tolist()


@pytest.mark.parametrize(
    ("estimator", "name", "values"),
    [(GaussianNB(), "var_smoothing", [1e4, 1e-9, 1e6]), (SVC(), "C", [1e-5, 1e-3, 10.0])],
    ids=["probabilities", "votes"],
)
def test_an_own_estimator_is_tuned_as_scikit_learn_would(estimator, name, values):
    weak, grid = cohorts.counts(fold=1.5), {name: values}
    result = bigexpr.train(weak.matrix(), "label", estimator=estimator, param_grid=grid, folds=0)
    training, test = (
        weak.table[side(result, name)].to_numpy(float).T for name in ("train", "test")
    )
    kept, rows = definitions.passes_filter(training), result.split[result.split["side"] == "train"]
    folds = PredefinedSplit(donor_folds(rows["label"].to_numpy(), rows["donor"].to_numpy(), 5, 0))
    expected = GridSearchCV(estimator, grid, cv=folds)
    expected.fit(definitions.log_cpm(training[:, kept], training[:, kept]), rows["label"])
    called = expected.predict(definitions.log_cpm(training[:, kept], test[:, kept]))
    assert (
        getattr(result.model.frozen.predictor.estimator, name)
        == expected.best_params_[name]
        != values[0]
    )
    assert result.predictions["predicted"].tolist() == called.tolist()


def test_the_command_writes_the_documented_files(cohort, tmp_path, run_bigexpr):
    matrix, sheet = cohort.write(tmp_path)
    out = tmp_path / "out"
    done = run_bigexpr("train", matrix, "--samples", sheet, "--label", "label", "--out", out)
    for said in ("sensitivity", "specificity", "AUC", "called tumor", "largest class"):
        assert said in done.stdout
    assert "'patient'" in done.stderr
    headers = {
        "coefficients.tsv": ["gene", "symbol"],
        "split.tsv": ["sample", "donor", "side"],
        "predictions.tsv": ["sample", "predicted", "p_normal", "p_tumor", "flags"],
    }
    for name, header in headers.items():
        assert pd.read_csv(out / name, sep="\t").columns[: len(header)].tolist() == header
    metrics = json.loads((out / "metrics.json").read_text())
    assert (metrics["n_train"], metrics["n_test"], metrics["positive"]) == (90, 30, "tumor")
    assert json.loads((out / "run.json").read_text())["command"] == "train"
    assert (out / "report.html").exists()
    with zipfile.ZipFile(out / "model.zip") as archive:
        assert b'"s1' not in archive.read("model.json")
    facts = json.loads(run_bigexpr("info", out / "model.zip", "--json").stdout)
    assert facts["n_genes_selected"] == metrics["n_genes_selected"]


def test_training_on_everything_leaves_the_scores_empty(cohort, tmp_path):
    result = bigexpr.train(cohort.matrix(), "label", test_fraction=0, out=tmp_path / "out")
    assert (result.metrics["n_train"], result.metrics["accuracy"]) == (120, None)
    assert pd.read_csv(tmp_path / "out" / "predictions.tsv", sep="\t").empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--label", "lable"], "Did you mean 'label'"),
        (["--label", "label", "--where", "label=tumor"], "needs two classes"),
        (["--label", "label", "--recipe", "laso"], "Did you mean 'lasso'"),
        (["--label", "label", "--test-where", "label=tumor"], "left to train on"),
        (["--label", "label", "--memory", "100MB"], "--memory"),
        (["--label", "label", "--min-expression", "50"], "lower --min-expression"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(
    cohort, tmp_path, run_bigexpr, arguments, message
):
    matrix, sheet = cohort.write(tmp_path)
    done = run_bigexpr(
        "train", matrix, "--samples", sheet, "--out", tmp_path / "out", *arguments, status=2
    )
    assert message in done.stderr
    assert done.stderr.count("Error:") == 1
    assert sorted(tmp_path.iterdir()) == [matrix, sheet]
