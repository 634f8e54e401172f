"""What the terminal and the pages say must be true of several studies, and with covariates."""

import html
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bigexpr
from bigexpr.commands.compare.trials import read_trials
from tests import cohorts


def laboratory(name, seed=0, shift=0.3, sizes=(20, 20), signal=1.0):
    return cohorts.arrays(sizes, seed=seed, signal=signal, study=name, shift=shift)


def page_of(result):
    return html.unescape(result.to_html())


@pytest.fixture(scope="module")
def screening():
    """The last study is so unlike the others that the flag's limit leaves it aside."""
    parts = [laboratory("x"), laboratory("y", 1), laboratory("z", 2, shift=3)]
    matrix = cohorts.joined(parts).matrix()
    return bigexpr.train(matrix, "label", threshold="sensitivity=0.9", prevalence=0.05)


@pytest.fixture(scope="module")
def clinic():
    """Age decides most of the risk, and the first gene a little."""
    cohort, random = cohorts.arrays((150,), n_genes=60), np.random.default_rng(0)
    age = random.normal(60, 10, 150).round()
    risk = 0.15 * (age - 60) + 1.5 * (cohort.table.iloc[0] - cohort.table.iloc[0].mean()).to_numpy()
    times = random.exponential(np.exp(-risk))
    sheet = cohort.sheet.assign(age=age, time=times, event=1).astype(str)
    return replace(cohort, sheet=sheet).matrix()


@pytest.fixture(scope="module")
def prognosis(clinic):
    options = {"covariates": "age", "where": "age>45", "horizon": 1, "folds": 0}
    return bigexpr.train(clinic, time="time", event="event", recipe="lasso", **options)


def test_predictive_values_over_studies_follow_from_the_mean_rates(screening):
    found = screening.metrics["studies"]
    hits, alarms = 0.05 * found["sensitivity"], 0.95 * (1 - found["specificity"])
    assert found["ppv_at_prevalence"] == pytest.approx(hits / (hits + alarms))
    assert found["npv_at_prevalence"] == pytest.approx((0.95 - alarms) / (1 - alarms - hits))
    low, high = found["intervals"]["ppv_at_prevalence"]
    assert 0 <= low < found["ppv_at_prevalence"] < high <= 1


def test_the_terminal_gives_the_threshold_and_says_which_figures_mix_studies(screening):
    said = screening.summary()
    threshold = f"calls sick above a probability of {screening.metrics['threshold']:.3g}"
    assert threshold in said
    assert threshold in screening.model.predict(laboratory("new", 5).matrix()).summary()
    headline, _, rest = said.partition("test samples (from the studies that it trained on)")
    assert "for sick" in headline
    assert "where 5% are positive" in headline
    assert "in folds that mix the studies" in rest


def test_a_cohort_that_is_all_flagged_is_said_to_have_shifted(screening):
    profile = screening.model.frozen.guards.profile
    limit, ninetieth = profile.distance_limit, profile.distance_percentiles[90]
    assert limit < ninetieth
    assert profile.has_shifted(np.full(10, (limit + ninetieth) / 2))
    assert not profile.has_shifted(np.full(10, profile.distance_percentiles[30]))


def test_each_input_is_judged_by_itself_and_its_missing_genes_are_named(tmp_path):
    trained = bigexpr.train(laboratory("x", signal=2).matrix(), "label", folds=0)
    heaviest = trained.coefficients["gene"][0]
    near, far = laboratory("x", 1, sizes=(40, 40), signal=2), laboratory("far", 2, 0.6, signal=0)
    near.table.drop(heaviest).to_csv(tmp_path / "near.csv")
    far.table.to_csv(tmp_path / "far.csv")
    inputs, sheet = sorted(tmp_path.iterdir()), pd.concat([near.sheet, far.sheet])
    result = trained.model.predict(inputs, samples=sheet, label="label", unit="normalized")
    (warning,) = result.warnings
    assert warning.startswith("'far.csv' has shifted")
    assert "the ranking is in doubt" in warning  # though it holds in most of the samples
    assert any("lacks most" in note and repr(heaviest) in note for note in result.run.journal.notes)


def test_groups_that_have_all_shifted_are_one_cohort_and_no_studies(screening):
    new = laboratory("new", 5, shift=3)
    new = replace(new, sheet=new.sheet.assign(sex=["F", "M"] * 20))
    result = screening.model.predict(new.matrix(), label="label", by="sex")
    assert result.warnings[0].startswith("This cohort has shifted")
    assert "\n  group   n" in result.summary()


def test_the_genes_behind_a_risk_group_favour_that_group(prognosis, clinic):
    calls, checked = prognosis.model.predict(clinic).predictions, 0
    slopes = prognosis.coefficients.set_index("symbol")["coefficient"]
    for group, genes in zip(calls["risk_group"], calls["top_genes"], strict=True):
        for symbol, level in map(str.split, filter(None, genes.split(", "))):
            assert ((slopes[symbol] > 0) == (level == "high")) == (group == "high")
            checked += 1
    assert checked > 50


def test_the_covariates_effects_are_shown(prognosis):
    slope = prognosis.model.formula.set_index("term")["coefficient"]["age"]
    assert slope == pytest.approx(0.15, abs=0.05)
    assert f"{np.exp(slope):.3f}" in prognosis.summary().partition("The covariates")[2]
    assert f"{np.exp(slope):.3f}" in page_of(prognosis).partition("The covariates")[2]


def test_the_parts_for_a_paper_are_in_order_and_say_each_thing_once(prognosis):
    page = page_of(prognosis)
    flow = page.partition("The flow of samples")[2]
    assert flow.index("<td>left out by --where") < flow.index("<td>given")
    methods = page.partition('id="methods-text"')[2]
    assert methods.count("no other cut was tried") == 1
    assert "`" not in methods
    rows = page.partition("What TRIPOD+AI asks")[2].partition("</table>")[0].split("<tr><td>")[1:]
    spans = [span.split("–") for row in rows for span in row.partition("<")[0].split(", ")]
    items = [n for span in spans for n in range(int(span[0]), int(span[-1]) + 1)]
    assert sorted(items) == list(range(1, 28))


def test_test_samples_that_a_panel_cannot_call_are_owned_up_to():
    cohort = cohorts.counts()
    first = bigexpr.train(cohort.matrix(), "label", max_genes=3, folds=0)
    silent = cohort.table.copy()
    silent.loc[first.coefficients["gene"], first.predictions["sample"][:2]] = 0
    again = bigexpr.train(cohort.matrix(silent), "label", max_genes=3, folds=0)
    said = f"Of the {len(first.predictions)} test samples, 2 could not be called"
    assert page_of(again).count(said) == 2  # under the headline, and in the methods
    assert "could not be called" not in page_of(first)
    assert f"from accuracy {first.stress['accuracy'][0]:.3f} on" in first.summary()


def test_a_calibration_plots_sizes_are_in_its_caption_and_hide_no_point(screening):
    assert not screening.figures["calibration"].axes[0].texts
    assert "Each point is a group of 24 samples" in page_of(screening)


def test_compare_does_not_credit_the_genes_with_the_covariates_work(clinic, tmp_path):
    options = {"covariates": "age", "grid": ["lasso", "ridge"], "reps": 2}
    result = bigexpr.compare(clinic, time="time", event="event", out=tmp_path / "c", **options)
    assert "include the covariates (age)" in result.verdict
    assert "no gene" not in page_of(result)
    assert "by_learner" not in result.figures
    assert read_trials(tmp_path / "c").covariates == ("age",)
