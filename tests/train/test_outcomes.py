"""Survival, measurements, covariates and thresholds, through the commands."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import bigexpr
from bigexpr import InputError
from bigexpr.datasets.simulated import simulate_matrix, write_simulated_cohort
from tests import cohorts

SURVIVAL = {"time": "time", "event": "event"}


def with_columns(matrix, **columns):
    return replace(matrix, samples=matrix.samples.assign(**columns))


@pytest.fixture(scope="module")
def clinic():
    return simulate_matrix(500, 1500, signal=8, clinical=True)


@pytest.fixture(scope="module")
def halves(clinic):
    tumours = np.flatnonzero(clinic.samples["label"] == "tumor")
    return clinic.take_samples(tumours[::2]), clinic.take_samples(tumours[1::2])


@pytest.mark.parametrize("recipe", ["auto", "lasso", "elastic-net", "ridge", "ranks"])
@pytest.mark.parametrize(
    ("outcome", "figure", "least"), [(SURVIVAL, "c_index", 0.57), ({"value": "purity"}, "r", 0.6)]
)
def test_each_recipe_learns_each_outcome(halves, tmp_path, recipe, outcome, figure, least):
    result = bigexpr.train(halves[0], recipe=recipe, test_fraction=0, folds=0, **outcome)
    result.model.save(tmp_path / "model.zip")
    found = bigexpr.predict(tmp_path / "model.zip", halves[1], **outcome)
    assert found.metrics[figure] > least
    one = result.model.predict(halves[1].take_samples(np.array([5])), **outcome).predictions
    pd.testing.assert_frame_equal(
        one, found.predictions[5:6].reset_index(drop=True), check_exact=True
    )


@pytest.mark.parametrize("outcome", [SURVIVAL, {"value": "purity"}], ids=str)
def test_a_panel_and_a_store_serve_every_outcome(halves, tmp_path, outcome):
    bigexpr.convert(halves[0], tmp_path / "store")
    settings = {"max_genes": 8, "folds": 0, **outcome}
    stored, loaded = (bigexpr.train(data, **settings) for data in (tmp_path / "store", halves[0]))
    pd.testing.assert_frame_equal(stored.predictions, loaded.predictions)
    own = halves[1].take_genes(halves[1].genes.index.get_indexer(loaded.model.frozen.genes.index))
    assert own.n_genes == 8
    pd.testing.assert_frame_equal(
        *(loaded.model.predict(data).predictions for data in (own, halves[1]))
    )


def test_genes_add_to_age_and_nothing_to_what_they_echo(clinic):
    tumours = clinic.take_samples(np.flatnonzero(clinic.samples["label"] == "tumor"))
    found = bigexpr.train(tumours, covariates="age,stage", folds=3, **SURVIVAL).metrics
    assert found["added_value_p"] < 0.01
    assert found["cross_validation"]["c_index"] > found["covariates_only"]["c_index"] > 0.55
    purity = tumours.samples["purity"].astype(float)
    echo = purity + np.random.default_rng(0).normal(0, 0.1, len(purity))
    tumours = with_columns(tumours, echo=echo.astype(str))
    found = bigexpr.train(tumours, value="echo", covariates=["purity"], folds=3).metrics
    assert found["genes_only"]["r"] > 0.5
    assert found["added_value_p"] > 0.05


def test_predict_takes_covariates_from_its_sheet(halves):
    model = bigexpr.train(halves[0], covariates="age,stage", folds=0, **SURVIVAL).model
    assert {"age", "stage=III"} < set(model.formula["term"])
    new = with_columns(
        halves[1].take_samples(np.arange(3)), age=["70", "", "70"], stage=["I", "I", "IV"]
    )
    flags = model.predict(new).predictions["flags"]
    assert flags.str.contains("covariate-missing").tolist() == [False, True, True]
    del new.samples["age"]
    with pytest.raises(InputError, match="'age'"):
        model.predict(new)


def test_calibrate_corrects_a_measurements_level(halves):
    model = bigexpr.train(halves[0], value="purity", folds=0).model
    new = with_columns(
        halves[1], purity=(halves[1].samples["purity"].astype(float) + 0.3).astype(str)
    )
    moved = model.calibrate(new.take_samples(np.arange(8)), value="purity").model
    before, after = (each.predict(new, value="purity").metrics["mae"] for each in (model, moved))
    assert after < before / 2


@pytest.mark.parametrize(("outcome", "rank_by"), [(SURVIVAL, None), ({"value": "purity"}, "mae")])
def test_compare_and_rank_take_every_outcome(halves, tmp_path, outcome, rank_by):
    result = bigexpr.compare(halves[0], reps=3, rank_by=rank_by, out=tmp_path / "a", **outcome)
    scores = result.ranking[rank_by or "c_index"]
    assert set(result.ranking["workflow"]) == {"auto", "lasso", "elastic-net", "ridge", "ranks"}
    assert scores.is_monotonic_increasing if rank_by else scores.is_monotonic_decreasing
    assert result.corrected.low < scores[0] < result.corrected.high
    pd.testing.assert_frame_equal(
        bigexpr.rank(tmp_path / "a", rank_by=rank_by).ranking, result.ranking
    )


def test_a_threshold_is_frozen_and_meets_its_aim():
    fresh = cohorts.arrays((900, 300), seed=99, signal=0.45).matrix()
    reached = []
    for seed in range(8):
        made = cohorts.arrays((120, 40), seed=seed, signal=0.45).matrix()
        result = bigexpr.train(made, "label", threshold="sensitivity=0.9", folds=0, seed=seed)
        found = result.model.predict(fresh, label="label")
        called = found.predictions["p_sick"] > result.metrics["threshold"]
        assert called.tolist() == (found.predictions["predicted"] == "sick").tolist()
        reached.append(found.metrics["sensitivity"])
    assert np.mean(reached) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Say what to predict"),
        ({"label": "purity"}, "--value"),
        ({"value": "stage"}, "holds text"),
        ({"value": "purity", "covariates": "purity"}, "outcome"),
        ({"recipe": "anova+knn-k3-robust", **SURVIVAL}, "are for classes"),
        ({"label": "sex", "recipe": "anova+knn-k3-robust", "covariates": "age"}, "no --covariates"),
        ({"label": "sex", "folds": 1}, "--folds"),
    ],
)
def test_what_does_not_suit_the_outcome_is_refused(halves, arguments, message):
    with pytest.raises(InputError, match=message):
        bigexpr.train(halves[0], **arguments)


def test_the_commands_take_survival(run_bigexpr, tmp_path):
    files = write_simulated_cohort(tmp_path / "data", 260, 800, signal=3, clinical=True)
    data = [files.matrix, "--samples", files.sheet, "--time", "time", "--event", "event"]
    done = run_bigexpr(
        "train", *data, "--where", "age>40", "--horizon", 36, "--out", tmp_path / "m"
    )
    assert "C index" in done.stdout
    assert json.loads((tmp_path / "m" / "metrics.json").read_text())["n_events"] > 10
    run_bigexpr("calibrate", tmp_path / "m" / "model.zip", *data, "--out", tmp_path / "c")
    run_bigexpr(
        "predict", tmp_path / "c" / "model.zip", files.matrix, "--report", "--out", tmp_path / "p"
    )
    columns = pd.read_csv(tmp_path / "p" / "predictions.tsv", sep="\t").columns
    assert columns[:5].tolist() == ["sample", "risk", "risk_group", "survival", "flags"]


def test_an_estimator_that_fits_its_samples_exactly_gets_honest_intervals(halves):
    model = bigexpr.train(
        halves[0], value="purity", estimator=KNeighborsRegressor(1), folds=0
    ).model
    assert model.predict(halves[1], value="purity").metrics["coverage"] > 0.8
