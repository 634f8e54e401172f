"""The learner of `auto` for classes, on simulated cohorts whose truth is known."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from bigexpr import cluster
from bigexpr.cohort.cohort import Cohort
from bigexpr.learners import gene_sums, marker_ladder, marker_passes
from bigexpr.learners.marker_ladder import Problem
from bigexpr.learners.marker_ridge import MarkerRidge
from bigexpr.learners.markers import screened_genes, standard_covariates
from bigexpr.learners.study_folds import InnerFolds
from bigexpr.outcomes.classes import Classes
from bigexpr.outcomes.measurement import Measurement
from bigexpr.outcomes.survival import Survival
from bigexpr.stats.softmax import softmax
from bigexpr.store.matrix import Matrix
from bigexpr.store.unit import Unit


def cohort_of(values, outcome, studies=None, covariates=None, donors=None, unit="normalized"):
    samples, genes = (pd.DataFrame(index=range(n)) for n in values.shape)
    if isinstance(outcome, np.ndarray):
        outcome = Classes("label", tuple(map(str, range(outcome.max() + 1))), outcome)
    return Cohort.of(
        Matrix(values.astype(np.float32).T, genes, samples, Unit(unit)),
        outcome,
        donors,
        None if studies is None else studies.astype(str).astype(object),
        None if covariates is None else pd.DataFrame(covariates),
    )


def simulated(codes, n_genes=400, effect=1.0, studies=None, shift=1.0, seed=0):
    """Class k is higher in genes 10k to 10k + 9. Each study shifts every gene."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(len(codes), n_genes)) + 4 + np.arange(n_genes) % 7
    values += effect * (np.arange(n_genes) // 10 == codes[:, None])
    if studies is not None:
        values += shift * random.normal(size=(studies.max() + 1, n_genes))[studies]
    return values


def mixes(*sizes):
    """Class and study numbers, from each study's class sizes."""
    codes = [np.repeat(range(len(each)), each) for each in sizes]
    return np.concatenate(codes), np.repeat(range(len(sizes)), list(map(sum, sizes)))


def scored(fit, values, covariates=None):
    none = np.empty((len(values), 0))
    return fit.predictor.scores(values, none if covariates is None else covariates)


def balanced_accuracy(scores, codes):
    return pd.Series(scores.argmax(axis=1) == codes).groupby(codes).mean().mean()


def in_new_studies(fit, n_classes=2, **options):
    codes, studies = mixes(*[(5,) * n_classes] * 100)
    values = simulated(codes, studies=studies, seed=99, **options)
    return balanced_accuracy(scored(fit, values), codes)


@pytest.mark.parametrize("n_samples", [24, 150])
@pytest.mark.parametrize("unit", ["normalized", "log2-cpm"])
def test_a_rung_is_scikit_learns_ridge_with_the_covariates_free(n_samples, unit, monkeypatch):
    monkeypatch.setattr(marker_ladder, "_WORTH_IMPORTING_SCIPY", 40)
    codes = np.arange(n_samples) % 4 % 3
    covariates = np.random.default_rng(1).normal(size=(n_samples, 2)) + codes[:, None]
    cohort = cohort_of(simulated(codes), codes, covariates=covariates, unit=unit)
    covariates, everyone = standard_covariates(cohort), np.ones((1, n_samples), bool)
    (problem,) = gene_sums.map_gene_sums(
        lambda sums: Problem.of(sums, (20,), 3000, Unit(unit)), cohort, everyone, [covariates]
    )
    values = marker_passes.MarkerValues.of(cohort, [problem])
    (ladder,) = values.ladders([problem], (0.5,))
    added, alone = values.scores([ladder], np.zeros(n_samples, int))

    scales, genes = problem.scales[2:], cohort.features[:, problem.genes].astype(float)
    if unit == "normalized":
        genes = (genes - cohort.features[:, problem.references].mean(axis=1)[:, None]) / scales
    else:
        level = 1 / scales / np.linalg.norm(1 / scales)
        genes = genes / scales @ (np.eye(len(level)) - np.outer(level, level))
    weights = np.bincount(codes)[codes] ** -0.5
    weights /= weights.sum()
    left = genes - Ridge(1e-12).fit(covariates, genes, weights).predict(covariates)
    columns = np.hstack([1e4 * covariates, genes])
    ridge = Ridge(0.5 * (weights @ left**2).sum() / n_samples, solver="svd")
    expected = ridge.fit(columns, np.eye(3)[codes], weights).predict(columns)
    np.testing.assert_allclose(added[0, 0] + alone + problem.shares, expected, atol=1e-5)


@pytest.mark.parametrize(("n_samples", "screen"), [(60, None), (300, 100)])
@pytest.mark.parametrize("n_covariates", [0, 1])
def test_chunks_and_memory_change_nothing(n_samples, screen, n_covariates, monkeypatch):
    monkeypatch.setattr(gene_sums, "_BATCH_VALUES", 10_000)
    codes, studies = np.arange(n_samples) % 3, np.arange(n_samples) % 4
    covariates = np.random.default_rng(0).normal(size=(n_samples, n_covariates))
    cohort = cohort_of(simulated(codes, studies=studies), codes, studies, covariates)
    expected = MarkerRidge(screen).fit(cohort, 0)

    monkeypatch.setattr(marker_passes, "_MOST_HELD_BYTES", 0)
    monkeypatch.setattr(gene_sums, "_MOST_BYTES_A_PASS", 150_000)
    chunked = replace(cohort.matrix, values=da.from_array(cohort.matrix.values, (150, 17)))
    with cluster.connect(memory="610MB"):
        found = MarkerRidge(screen).fit(cohort.on(chunked), 0)
    for name, part in vars(expected.predictor).items():
        np.testing.assert_allclose(getattr(found.predictor, name), part, atol=1e-10)
    np.testing.assert_allclose(found.held_out, expected.held_out, atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 30])
def test_calls_on_noise_are_no_surer_than_chance(n_classes):
    codes = np.arange(300) % n_classes
    fit = MarkerRidge(300).fit(cohort_of(simulated(codes, 3000, effect=0), codes), 0)
    sureness = softmax(scored(fit, simulated(codes, 3000, effect=0, seed=1))).max(axis=1)
    assert sureness.mean() < 1.25 / n_classes


@pytest.mark.parametrize("unit", ["normalized", "log2-cpm"])
@pytest.mark.parametrize("screen", [None, 2, 20])
def test_a_brighter_sample_gets_the_same_scores(unit, screen):
    codes = np.arange(80) % 2
    fit = MarkerRidge(screen).fit(cohort_of(simulated(codes, effect=2), codes, unit=unit), 0)
    values = simulated(codes, effect=2, seed=1)
    np.testing.assert_allclose(scored(fit, values + 1), scored(fit, values), atol=1e-9)
    assert balanced_accuracy(scored(fit, values), codes) > 0.85
    assert len(fit.predictor.genes) <= (screen or 400)
    chosen = fit.tuning.coefficients[fit.tuning.index_chosen]
    np.testing.assert_allclose(
        values[:, fit.tuning.genes] @ chosen.T + fit.predictor.intercepts, scored(fit, values)
    )


def test_an_arrays_markers_may_all_go_one_way():
    codes = np.arange(80) % 2
    raised = codes[:, None] * (np.arange(3000) < 1200)
    values, new = (simulated(codes, 3000, effect=0, seed=seed) + raised for seed in (0, 1))
    fit = MarkerRidge().fit(cohort_of(values, codes), 0)
    assert balanced_accuracy(scored(fit, new), codes) > 0.95


def with_age(seed, effect):
    """Genes 100 to 199 only echo the age, which goes with the class."""
    codes = np.arange(200) % 2
    age = np.random.default_rng([seed, 1]).normal(size=(200, 1)) + 1.5 * codes[:, None]
    values = simulated(codes, effect=effect, seed=seed)
    values[:, 100:200] += 3 * age * (-1) ** np.arange(100)
    return values, codes, 50 + 10 * age


def test_markers_are_those_that_add_to_the_covariates():
    values, codes, age = with_age(0, effect=0.8)
    everyone = np.ones((1, 200), bool)
    assert MarkerRidge().best_genes(cohort_of(values, codes), everyone, 10)[0].min() >= 100
    cohort = cohort_of(values, codes, covariates=age)
    assert MarkerRidge().best_genes(cohort, everyone, 10)[0].max() < 20
    values, codes, age = with_age(1, effect=0.8)
    assert balanced_accuracy(scored(MarkerRidge().fit(cohort, 0), values, age), codes) > 0.9


def test_genes_that_add_nothing_leave_the_covariates_their_own_slope():
    values, codes, age = with_age(0, effect=0)
    twice_and_constant = np.hstack([age, 12 * age, np.ones_like(age)])
    fit = MarkerRidge().fit(cohort_of(values, codes, covariates=twice_and_constant), 0)
    values, codes, age = with_age(1, effect=0)
    odds = scored(fit, values, np.hstack([age, 12 * age, np.ones_like(age)]))[:, 1]
    assert np.abs(odds - 0.15 * (age[:, 0] - 57.5)).mean() < 0.5


@pytest.mark.parametrize(
    "sizes",
    [
        [(45, 5), (5, 45), (40, 10), (42, 8)],
        [(30, 30), (300, 0)],
        [(20, 20), (100, 0), (0, 100), (20, 20)],
        [(1, 1), (2, 0), (0, 2), (1, 0), (2, 1)] * 30,
        [(20, 20, 0), (0, 20, 20), (20, 0, 20), (10, 10, 10)],
    ],
    ids=["unequal", "one of controls", "two of one class", "tiny batches", "three classes"],
)
def test_classes_are_learned_within_studies(sizes):
    codes, studies = mixes(*sizes)
    values = simulated(codes, studies=studies)
    fit = MarkerRidge().fit(cohort_of(values, codes, studies), 0)
    leaned_on = np.argsort(-fit.predictor.gene_weights(400))[:15]
    assert (leaned_on < 10 * len(sizes[0])).mean() > 0.8
    assert in_new_studies(fit, len(sizes[0])) > 0.75


def test_the_cut_off_does_not_follow_the_studies_mix():
    codes, studies = mixes(*[(90, 10)] * 4)
    values = simulated(codes, effect=0.6, studies=studies, shift=0.2)
    fit = MarkerRidge().fit(cohort_of(values, codes, studies), 0)
    codes = np.arange(2000) % 2
    assert 0.4 < scored(fit, simulated(codes, effect=0.6, seed=1)).argmax(axis=1).mean() < 0.6


def test_a_marker_of_one_study_alone_comes_after_those_of_all():
    codes, studies = mixes(*[(60, 60)] * 4)
    values = simulated(codes, effect=0.7, studies=studies, shift=0.1)
    values[:, 100:120] += 4 * (codes * (studies == 0))[:, None] * (-1) ** np.arange(20)
    (genes,) = screened_genes(cohort_of(values, codes, studies), np.ones((1, 480), bool), 10)
    assert genes.max() < 20


def test_a_mix_that_follows_the_study_is_not_taken_for_signal():
    codes, studies = mixes((45, 5), (5, 45), (45, 5), (5, 45))
    values = simulated(codes, effect=0, studies=studies)
    values[:, :50] += 2 * (studies % 2)[:, None] * (-1) ** np.arange(50)
    fit = MarkerRidge().fit(cohort_of(values, codes, studies), 0)
    assert softmax(fit.held_out).max(axis=1).mean() < 0.6


def test_a_label_that_is_the_study_gives_the_difference_between_them():
    codes, studies = mixes((30, 0), (0, 30))
    values = simulated(codes)
    fit = MarkerRidge().fit(cohort_of(values, codes, studies), 0)
    assert balanced_accuracy(scored(fit, simulated(codes, seed=1)), codes) > 0.9
    assert "by study" not in fit.method


def test_inner_folds_leave_out_whole_studies_and_their_donors():
    codes, studies = mixes(*[(10, 10)] * 7)
    donors = np.arange(140) % 115
    folds = InnerFolds.of(cohort_of(simulated(codes), codes, studies, donors=donors), 0)
    assert folds.by_study
    for fold, training in enumerate(folds.trainings):
        for units in (studies, donors):
            assert not set(units[training]) & set(units[folds.numbers == fold])


@pytest.mark.parametrize("n_genes", [1, 2, 50])
@pytest.mark.parametrize("constant", [False, True])
def test_the_smallest_and_flattest_cohorts_give_finite_scores(n_genes, constant):
    codes = np.array([0, 0, 0, 1, 1, 2])
    values = simulated(codes, n_genes) * (not constant) + 0.1
    for studies in (None, np.arange(6), np.arange(6) % 3):
        fit = MarkerRidge().fit(cohort_of(values, codes, studies), 0)
        assert np.isfinite([scored(fit, values), fit.held_out]).all()
        assert (len(fit.predictor.genes) == 0) == constant


@pytest.mark.parametrize("kind", ["classes", "measurement", "survival"])
def test_a_screen_finds_the_signal_from_its_own_samples_alone(kind):
    random, (codes, studies) = np.random.default_rng(0), mixes((90, 30), (30, 90))
    values = simulated(codes, effect=1.5, studies=studies)
    outcome = {
        "classes": codes,
        "measurement": Measurement("y", codes + 3.0 * studies + random.normal(0, 0.3, 240)),
        "survival": Survival("t", "e", random.exponential(20.0**codes), random.random(240) < 0.9),
    }[kind]
    trainings = random.random((3, 240)) < 0.7
    lists = screened_genes(cohort_of(values, outcome, studies), trainings, 10)
    assert np.max(lists) < 20
    for rows, genes in zip(trainings, lists, strict=True):
        own = cohort_of(values, outcome, studies).take(np.flatnonzero(rows))
        assert screened_genes(own, rows[None, rows], 10)[0].tolist() == genes.tolist()
