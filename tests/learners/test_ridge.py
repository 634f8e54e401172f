"""`Ridge` and `SpreadRidge`: against glmnet and scikit-learn, on noise, and on awkward cohorts."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

from bigexpr import journal
from bigexpr.cohort.cohort import Cohort
from bigexpr.errors import InputError
from bigexpr.learners import ridge_designs, ridge_fits, ridge_solver, spread_lists, spread_ridge
from bigexpr.learners.penalised import family_of
from bigexpr.learners.ridge import Ridge
from bigexpr.learners.spread_genes import Adjustment, weigh_genes
from bigexpr.learners.spread_ridge import SpreadRidge
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.hazards import cox_slope
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit

GLMNET = Path(__file__).parents[1] / "data" / "glmnet"
ANSWERS = dict(
    iter(pd.read_csv(GLMNET / "ridge.tsv.gz", sep="\t").groupby(["cohort", "family", "adjusted"]))
)
KINDS = ("binomial", "multinomial", "gaussian", "cox")
FITS = [*((Ridge, kind) for kind in KINDS), (SpreadRidge, "gaussian"), (SpreadRidge, "cox")]


def matrix_of(features, unit="normalized"):
    samples, genes = (pd.DataFrame(index=range(n)) for n in features.shape)
    return Matrix(np.ascontiguousarray(features, np.float32).T, genes, samples, Unit(unit))


def outcome_of(kind, signal, rng):
    """`signal` is the true prediction, or the true log hazard ratio."""
    n = len(signal)
    if kind == "cox":
        death, seen = rng.exponential(np.exp(-signal)), rng.exponential(3, n)
        return Survival("time", "event", np.minimum(death, seen), death < seen)
    values = signal + rng.normal(size=n)
    if kind == "gaussian":
        return Measurement("value", 50 + values)
    names = ("a", "b") if kind == "binomial" else ("a", "b", "c")
    return Classes("label", names, values.argsort().argsort() * len(names) // n)


def simulated(kind, n=100, n_genes=200, n_causal=20, strength=1.0, seed=0):
    """Genes in five modules, of which the first `n_causal` add up to the signal."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(n, n_genes)) + rng.normal(size=(n, 5)) @ rng.normal(
        0, 0.3, (5, n_genes)
    )
    signal = features[:, :n_causal] @ (-1) ** np.arange(n_causal)
    return Cohort.of(
        matrix_of(8 + features), outcome_of(kind, strength * signal / signal.std(), rng)
    )


def adjusted(cohort, seed=0):
    """With two studies and two covariates, and some donors who gave two samples."""
    rng, n = np.random.default_rng(seed), len(cohort)
    covariates = pd.DataFrame({"age": rng.normal(60, 10, n), "male": rng.integers(0, 2, n)})
    studies = rng.choice(np.array(["x", "y"], object), n)
    return replace(cohort, studies=studies, covariates=covariates, donors=np.arange(n) * 9 // 10)


def scores_of(fit, cohort):
    return fit.predictor.scores(cohort.features, cohort.covariates.to_numpy(float))


def parted(cohort, n):
    return cohort.take(np.arange(n)), cohort.take(np.arange(n, len(cohort)))


def leading(cohort, scores):
    figures = cohort.outcome.measure(scores, cohort.studies)
    return figures["c_index" if "c_index" in figures else "r"]


def in_chunks(cohort):
    values = da.from_array(cohort.matrix.values, chunks=(-1, 40))
    return cohort.on(replace(cohort.matrix, values=values))


def assert_same_scores(found, expected, share):
    assert np.abs(found - expected).max() <= share * expected.std(axis=0).max()


@pytest.mark.parametrize("most_for_gram", [3000, 0])
@pytest.mark.parametrize(("name", "kind", "is_adjusted"), ANSWERS)
def test_ridge_has_glmnets_scores_at_its_lambda(
    name, kind, is_adjusted, most_for_gram, monkeypatch
):
    monkeypatch.setattr(ridge_fits, "MOST_FOR_GRAM", most_for_gram)
    data = pd.read_csv(GLMNET / f"{name}.tsv.gz", sep="\t")
    truth = pd.read_csv(GLMNET / "outcomes.tsv.gz", sep="\t").query("cohort == @name")
    outcome = {
        "gaussian": Measurement("value", truth["value"].to_numpy()),
        "cox": Survival("time", "event", truth["time"].to_numpy(float), truth["event"].values > 0),
    }.get(kind, Classes("code", tuple("abcd"[: data["code"].max() + 1]), data["code"].to_numpy()))
    first_gene = 5 if is_adjusted else 3
    cohort = Cohort.of(matrix_of(data.iloc[:, first_gene:].to_numpy()), outcome)
    if is_adjusted:
        cohort = replace(
            cohort,
            covariates=data.iloc[:, 3:5],
            studies=truth["stratum"].to_numpy(),
            copies=data["weight"].to_numpy(),
        )
    answers = ANSWERS[name, kind, is_adjusted].groupby("lambda", sort=False)
    fits = ridge_fits.RidgeFits(cohort, family_of(cohort), np.ones((1, len(cohort)), bool))
    penalties = np.array([value for value, _ in answers]) / fits.to_glmnet
    for step, (_, answer) in zip(fits.path(penalties), answers, strict=True):
        predictor = fits.predictor(fits.slopes([step])[0], step.scores)
        expected = answer.iloc[:, 4:].to_numpy().T
        found = predictor.scores(cohort.features, cohort.covariates.to_numpy(float))[:10]
        found = found[:, -expected.shape[1] :]
        if axis := {"cox": (0,), "multinomial": (1,)}.get(kind):
            found, expected = (s - s.mean(axis, keepdims=True) for s in (found, expected))
        assert_same_scores(found, expected, 0.005)


def test_ridges_held_out_scores_and_deviance_are_those_of_refits():
    cohort = simulated("binomial")
    fit, folds, codes = Ridge().fit(cohort, 3), cohort.folds(10, 3), cohort.outcome.codes
    features = cohort.features.astype(float)
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    penalty, expected = fit.tuning.values[fit.tuning.index_chosen], np.empty(len(cohort))
    for rows in folds == np.arange(10)[:, None]:
        model = linear_model.LogisticRegression(alpha=penalty * (~rows).sum(), tol=1e-9)
        expected[rows] = model.fit(features[~rows], codes[~rows]).decision_function(features[rows])
    assert not fit.held_out[:, 0].any()
    assert_same_scores(fit.held_out[:, 1], expected, 0.005)
    deviance = 2 * np.logaddexp(0, expected * (1 - 2 * codes)).mean()
    assert fit.tuning.cv_mean.min() == pytest.approx(deviance, rel=1e-3)
    assert 0 < fit.tuning.index_chosen < len(fit.tuning.values) - 1
    chosen = fit.tuning.coefficients[fit.tuning.index_chosen]
    np.testing.assert_array_equal(chosen, fit.predictor.coefficients)


@pytest.mark.parametrize("kind", KINDS)
def test_ridge_is_the_same_by_bands_and_by_passes(kind, monkeypatch):
    cohort = adjusted(simulated(kind))
    monkeypatch.setattr("bigexpr.learners.ridge.N_FOLDS", 5)
    expected = Ridge().fit(cohort, 0)
    monkeypatch.setattr(ridge_designs, "band_bytes", lambda: 30_000)
    monkeypatch.setattr(ridge_designs, "_SKETCHED", 10)
    for most_for_gram in (3000, 0):
        monkeypatch.setattr(ridge_fits, "MOST_FOR_GRAM", most_for_gram)
        found = Ridge().fit(in_chunks(cohort), 0)
        assert_same_scores(scores_of(found, cohort), scores_of(expected, cohort), 0.005)
        assert_same_scores(found.held_out, expected.held_out, 0.01)


@pytest.mark.parametrize("most_values", [10**8, 12_000])
def test_spread_ridge_is_the_same_in_chunks(most_values, monkeypatch):
    monkeypatch.setattr(spread_ridge, "MOST_VALUES", most_values)
    cohort = adjusted(simulated("cox"))
    found, expected = (SpreadRidge().fit(given, 0) for given in (in_chunks(cohort), cohort))
    assert len(found.predictor.genes) == min(200, most_values // 100)
    assert_same_scores(scores_of(found, cohort), scores_of(expected, cohort), 1e-3)


@pytest.mark.parametrize("n_genes", [200, 330, 1000])
def test_a_lists_fits_are_scikit_learns(n_genes):
    cohort = simulated("gaussian", n=400, n_genes=n_genes)
    training, values = np.arange(400) < 320, cohort.outcome.values
    fit = Adjustment.of(cohort, training, np.ones((400, 1)))
    (evidence,) = weigh_genes(lambda found: found, cohort, [fit])
    pool = spread_lists.Pool.of(np.arange(n_genes), cohort.features.copy(), evidence, False)
    found = spread_lists.ListFits.of(pool, slice(None), fit).scores
    features = pool.values.astype(float)
    unit = np.sum(features[training] ** 2) / 400
    for scores, penalty in zip(found.T, spread_lists.PENALTIES, strict=True):
        model = linear_model.Ridge(penalty * unit).fit(features[training], values[training])
        assert_same_scores(scores, features @ model.coef_, 0.01)


def test_the_solver_says_when_it_stops_short(monkeypatch):
    monkeypatch.setattr(ridge_solver, "MOST_ITERATIONS", 2)
    with journal.recording() as kept:
        Ridge().fit(simulated("binomial"), 0)
    assert "stopped after 2 iterations" in kept.warnings[0]


@pytest.mark.parametrize("screen", [None, 10])
@pytest.mark.parametrize(("learner", "kind"), FITS)
def test_noise_gives_scores_that_are_nearly_but_not_quite_constant(learner, kind, screen):
    spreads = []
    for seed in range(6):
        cohort, new = parted(simulated(kind, n=120, n_genes=500, strength=0, seed=seed), 80)
        fit = learner(screen).fit(cohort, seed)
        assert len(fit.predictor.genes) == (screen or 500)
        spreads.append(scores_of(fit, new).std(axis=0).max())
    assert min(spreads) > 0
    assert np.median(spreads) < 0.15


@pytest.mark.parametrize("n_causal", [2, 200])
@pytest.mark.parametrize("kind", ["gaussian", "cox"])
def test_spread_ridge_is_calibrated_and_keeps_up_with_ridge(kind, n_causal):
    slopes, figures = [], []
    for seed in range(12):
        cohort, new = parted(simulated(kind, 700, n_causal=n_causal, strength=1.3, seed=seed), 200)
        fit, outcome = SpreadRidge().fit(cohort, seed), new.outcome
        scores = scores_of(fit, new)[:, 0]
        if kind == "cox":
            alike = np.ones(len(new), np.int64)
            slopes.append(cox_slope(outcome.times, outcome.events, scores, alike, 0 * alike)[0])
        else:
            slopes.append(np.polyfit(scores, outcome.values, 1)[0])
        ridge = leading(new, scores_of(Ridge().fit(cohort, seed), new))
        figures.append([leading(new, scores[:, None]), leading(cohort, fit.held_out), ridge])
    found, promised, ridge = np.mean(figures, axis=0)
    assert np.mean(slopes) == pytest.approx(1, abs=0.2)
    assert promised == pytest.approx(found, abs=0.05)
    assert found > ridge + (0.05 if n_causal == 2 else -0.02)


@pytest.mark.parametrize("screen", [None, 6])
def test_spread_ridge_ignores_a_samples_level(screen):
    cohort = simulated("gaussian", n_causal=4)
    levels = np.random.default_rng(0).normal(size=(len(cohort), 1))
    brighter = cohort.on(matrix_of(cohort.features + levels))
    fit = SpreadRidge(screen).fit(cohort, 0)
    assert_same_scores(scores_of(fit, brighter), scores_of(fit, cohort), 1e-4)
    refit = SpreadRidge(screen).fit(brighter, 0)
    assert_same_scores(scores_of(refit, cohort), scores_of(fit, cohort), 1e-3)


def test_a_panel_of_genes_that_all_rise_is_given_references():
    rng = np.random.default_rng(0)
    features, signal = rng.normal(size=(300, 400)), 2 * rng.normal(size=300)
    features[:, :20] += signal[:, None]
    cohort, new = parted(Cohort.of(matrix_of(features), outcome_of("gaussian", signal, rng)), 100)
    (panel,) = SpreadRidge().best_genes(cohort, np.ones((1, 100), bool), 6)
    assert (panel < 20).sum() == 4
    cohort, new = (part.on(part.matrix.take_genes(panel)) for part in (cohort, new))
    assert leading(new, scores_of(SpreadRidge().fit(cohort, 0), new)) > 0.75


@pytest.mark.parametrize("learner", [Ridge, SpreadRidge])
def test_each_list_of_best_genes_rests_on_its_own_samples(learner):
    cohort = adjusted(simulated("gaussian", n=200, n_causal=2, strength=3))
    trainings = np.arange(200) % 2 == np.arange(2)[:, None]
    for training, genes in zip(trainings, learner().best_genes(cohort, trainings, 20), strict=True):
        (alone,) = learner().best_genes(cohort.take(training), np.ones((1, 100), bool), 20)
        np.testing.assert_array_equal(genes, alone)
        assert {0, 1} <= set(genes[:5])


@pytest.mark.parametrize("kind", ["gaussian", "cox"])
@pytest.mark.parametrize("learner", [Ridge, SpreadRidge])
def test_a_covariate_keeps_its_effect_where_the_genes_only_echo_it(learner, kind):
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, 400)
    features = rng.normal(size=(400, 100)) + np.outer(age, rng.normal(0, 0.05, 100))
    outcome = outcome_of(kind, (age - 60) / 10, rng)
    cohort = Cohort.of(matrix_of(features), outcome, covariates=pd.DataFrame({"age": age}))
    fit = learner().fit(cohort, 0)
    for scores in (scores_of(fit, cohort)[:, 0], fit.held_out[:, 0]):
        assert np.polyfit(age, scores, 1)[0] == pytest.approx(0.1, abs=0.015)
        assert scores.mean() == pytest.approx(
            0 if kind == "cox" else outcome.values.mean(), abs=0.02
        )
    assert fit.predictor.covariate_coefficients[0, 0] == pytest.approx(0.1, abs=0.03)


def test_spread_ridge_learns_within_studies_and_shuns_genes_that_shift():
    """Genes 0 to 9 follow the value and hold their level; 10 to 19 follow it and do not."""
    rng, studies = np.random.default_rng(0), np.arange(360) // 60
    signal = rng.normal(size=360)
    features = rng.normal(size=(360, 100))
    features[:, :20] += np.outer(signal, (-1) ** np.arange(20))
    features[:, 10:40] += rng.normal(0, 3, (6, 30))[studies]
    outcome = Measurement("value", signal + rng.normal(0, 0.3, 360))
    cohort, new = parted(Cohort.of(matrix_of(features, "ranks"), outcome, studies=studies), 240)
    fit = SpreadRidge().fit(cohort, 0)
    sizes = np.abs(fit.predictor.coefficients[0])
    assert sizes[:10].min() > 5 * sizes[10:40].max()
    assert np.abs(scores_of(fit, new)[:, 0] - new.outcome.values).mean() < 0.45


def awkward(kind, seed):
    rng = np.random.default_rng(seed)
    n, n_genes = rng.choice([3, 5, 12, 30]), rng.choice([1, 2, 40])
    features = rng.normal(size=(n, n_genes)) * rng.choice([1e-3, 1, 1e3])
    signal = features[:, 0] / features[:, 0].std() * rng.choice([0, 30])
    features[:, rng.random(n_genes) < rng.choice([0, 0.5, 1])] = 3.3
    outcome = outcome_of(kind, signal, rng)
    if kind == "cox":
        times = outcome.times.argsort().argsort() // rng.choice([1, 3]).astype(float)
        outcome = replace(outcome, times=times, events=rng.random(n) < rng.choice([0.1, 1]))
    cohort = Cohort.of(matrix_of(features), outcome)
    if rng.random() < 0.5:
        separating = adjusted(cohort, seed).covariates.assign(sick=signal > 0)
        cohort = replace(adjusted(cohort, seed), covariates=separating)
    return cohort, rng.choice([None, 1])


@pytest.mark.parametrize(("learner", "kind"), FITS)
def test_awkward_cohorts_give_finite_scores_and_no_warning(learner, kind):
    for seed in range(20):
        cohort, screen = awkward(kind, seed)
        with journal.recording() as kept:
            fit = learner(screen).fit(cohort, seed)
        assert not kept.warnings
        assert np.isfinite([fit.held_out, scores_of(fit, cohort)]).all()
        assert np.ptp(cohort.features[:, fit.predictor.genes], axis=0).all()


@pytest.mark.parametrize("learner", [Ridge, SpreadRidge])
def test_one_donor_is_refused(learner):
    with pytest.raises(InputError, match="one donor"):
        learner().fit(replace(simulated("gaussian"), donors=np.zeros(100)), 0)


def test_the_learners_import_no_heavy_library():
    heavy = "{'sklearn', 'dask', 'scipy.linalg', 'scipy.stats'} & set(sys.modules)"
    code = f"import sys, bigexpr.learners.spread_ridge; assert not {heavy}"
    subprocess.run([sys.executable, "-c", code], check=True)
