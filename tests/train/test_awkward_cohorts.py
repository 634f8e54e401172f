"""Cohorts and calls unlike the usual: copies, replicates, many classes, NumPy arguments."""

import json
import os

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.svm import SVC

import bigexpr
from tests import cohorts


@pytest.fixture(scope="module")
def cohort():
    return cohorts.counts(n_genes=300)


@pytest.fixture(scope="module")
def copied(cohort):
    """No signal, and every sample twice under unrelated names."""
    table = cohort.table.iloc[2 * cohorts.N_MARKERS :]
    again = cohort.sheet.assign(sample="copy-" + cohort.sheet["sample"])
    sheet = pd.concat([cohort.sheet, again]).drop(columns="patient")
    return cohorts.Counts(pd.concat([table, table.add_prefix("copy-")], axis=1), sheet).matrix()


def test_copies_of_a_sample_stay_on_one_side(copied):
    result = bigexpr.train(copied, "label")
    sides = result.split.groupby(result.split["sample"].str.removeprefix("copy-"))["side"]
    assert (sides.nunique() == 1).all()
    assert result.run.changes()["change"].str.contains("same values").sum() == 120


def test_copies_of_a_sample_do_not_flatter_a_comparison(copied):
    result = bigexpr.compare(copied, "label", grid="anova1+knn-k1-standardised", reps=20)
    assert result.ranking["accuracy"][0] < 0.65


def test_plain_samples_are_not_taken_for_copies(cohort):
    result = bigexpr.train(cohort.matrix(cohort.table.iloc[[0, 20]] // 200 + 1), "label")
    assert result.split["donor"].nunique() == cohort.sheet["patient"].nunique()


def test_a_class_of_empty_samples_is_named(cohort):
    table = cohort.table * (cohort.sheet["label"] == "tumor").to_numpy()
    with pytest.raises(bigexpr.InputError, match="Every labelled sample is 'tumor'"):
        bigexpr.compare(cohort.matrix(table), "label")


def test_replicates_are_not_independent_evidence(cohort):
    patients = np.arange(120) // 8
    sheet = cohort.sheet.assign(patient=patients.astype(str), sex=np.where(patients < 9, "f", "m"))
    result = bigexpr.train(cohorts.Counts(cohort.table, sheet).matrix(), "label")
    assert not any("confounded" in warning for warning in result.warnings)
    assert result.metrics["headline"] == "cross_validation"


def test_a_dozen_classes_are_summarised():
    many = cohorts.counts({str(number): 9 for number in range(12)}, 400)
    assert "most often mistaken for" in bigexpr.train(many.matrix(), "label").summary()


def test_the_methods_are_true_of_the_run(cohort):
    paired = bigexpr.train(cohorts.counts({"a": 4, "b": 4}, 300).matrix(), "label", max_genes=6)
    assert "4-fold cross-validation of all 8 samples, 3 times over" in paired.summary()
    assert "best 6 genes made a panel" in paired.to_html()
    held = bigexpr.train(cohort.matrix(), "label", test_where={"sample": ["s100", "s101"]})
    assert "those with sample=s100,s101" in held.to_html()
    assert any("No test sample is of 'normal'" in warning for warning in held.warnings)


def test_positive_is_not_ignored_in_silence():
    three = cohorts.counts({"a": 35, "b": 35, "c": 35}, 300).matrix()
    assert "--positive does nothing" in bigexpr.train(three, "label", positive="b").warnings[0]
    merged = bigexpr.train(three, "label", classes=["b=b", "rest=*"], positive="b")
    assert merged.model.classes == ("b", "rest")


def test_low_variance_reaches_a_recipe_when_given(cohort):
    matrix = cohort.matrix(np.log2(cohort.table + 1), "normalized")
    plain, filtered = (bigexpr.train(matrix, "label", low_variance=share) for share in (None, 0.9))
    assert (plain.metrics["n_genes_kept"], filtered.metrics["n_genes_kept"]) == (300, 30)


def test_numpy_numbers_serve_as_arguments(cohort, tmp_path):
    sheet = cohort.sheet.assign(label=(cohort.sheet["label"] == "tumor").astype(int))
    arguments = {"samples": sheet, "seed": np.int64(3), "classes": {"no": 0, "yes": [1]}}
    bigexpr.train(cohort.table, "label", max_genes=np.int64(5), out=tmp_path / "a", **arguments)
    record = json.loads((tmp_path / "a" / "run.json").read_text())
    assert (record["seed"], record["options"]["max_genes"]) == (3, 5)
    folding = {"resampling": "kfold", "folds": np.int64(2), "reps": np.int64(1), "grid": "auto"}
    bigexpr.compare(cohort.table, "label", out=tmp_path / "b", **folding, **arguments)
    assert len(bigexpr.rank(tmp_path / "b").scores) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"label": pd.Series(["a", "b"])}, "name of a column"),
        ({"label": "patient"}, "like an id or a measurement"),
        ({"seed": None}, "whole number"),
        ({"estimator": SVC}, "needs a scikit-learn classifier"),
        ({"estimator": LinearRegression()}, "needs a scikit-learn classifier"),
    ],
)
def test_slips_are_explained(cohort, arguments, message):
    with pytest.raises(bigexpr.InputError, match=message):
        bigexpr.train(cohort.matrix(), **{"label": "label"} | arguments)


def test_a_shell_may_spell_out_the_files(cohort, run_bigexpr, tmp_path):
    parts = [tmp_path / "first.tsv", tmp_path / "second.tsv"]
    cohort.table.iloc[:, :50].to_csv(parts[0], sep="\t")
    cohort.table.iloc[:, 50:].to_csv(parts[1], sep="\t")
    assert "120 samples" in run_bigexpr("normalize", *parts, "--out", tmp_path / "out").stdout


def test_a_comparison_keeps_the_markers_of_a_rare_class():
    rare = cohorts.counts({"common": 88, "rare": 12}, 300, fold=1)
    rare.table.iloc[:5, :88] = 0
    result = bigexpr.compare(rare.matrix(), "label", grid="auto", reps=5)
    assert result.ranking["recall_rare"][0] > 0.9
    assert (
        "0.91 quantile" in bigexpr.train(rare.matrix(), "label", test_fraction=0, folds=0).to_html()
    )


def test_a_terminal_without_the_letters_gets_escapes(run_bigexpr, tmp_path):
    matrix, sheet = cohorts.counts({"健康": 50, "é": 50}, 300).write(tmp_path)
    arguments = "--samples", sheet, "--label", "label", "--figures", "pdf", "--out", tmp_path / "o"
    narrow = {"env": os.environ | {"PYTHONIOENCODING": "latin-1"}, "encoding": "latin-1"}
    done = run_bigexpr("train", matrix, *arguments, **narrow)
    assert r"called é  called \u5065\u5eb7" in done.stdout
    assert "UserWarning" not in done.stderr
    assert "Warning: Glyph" in done.stderr


def test_a_lasso_panel_has_a_gene_for_every_class():
    many = cohorts.counts({f"c{number}": 18 for number in range(6)}, 300)
    many.table.iloc[:20, :18] *= 8
    result = bigexpr.train(many.matrix(), "label", recipe="lasso", max_genes=6)
    marked = many.table.index.get_indexer(result.coefficients["gene"]) // cohorts.N_MARKERS
    assert sorted(marked) == list(range(6))
