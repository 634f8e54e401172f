import dataclasses
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax

from bigexpr import InputError, cluster
from bigexpr.learners.path import Logistic, Problem, cross_validate_path
from bigexpr.learners.path.fits import Fits

GLMNET = Path(__file__).parents[1] / "data" / "glmnet"
CASES = pd.read_table(GLMNET / "answers.tsv.gz").groupby(["cohort", "l1_ratio", "weighted"])


def cohort(n_samples=60, n_genes=150, n_classes=2, effect=1.0, seed=0):
    """Correlated genes, of which the first five differ between classes."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n_samples) % n_classes
    features = rng.normal(size=(n_samples, n_genes))
    features += rng.normal(size=(n_samples, 3)) @ rng.normal(size=(3, n_genes))
    features[:, :5] += effect * rng.normal(size=(n_classes, min(n_genes, 5)))[codes]
    return (features + 6).astype(np.float32), codes, np.arange(n_samples) // n_classes % 5


def logistic_path(features, codes, folds, l1_ratio=1.0, weights=None, **limits):
    problem = Problem.of(features, Logistic(codes), l1_ratio=l1_ratio, weights=weights)
    return cross_validate_path(problem, folds, **limits)


def scores_of(path, features):
    """(λ, sample, class or 1)"""
    return features[:, path.genes] @ path.coefficients.mT + path.intercepts[:, None]


def log_probabilities(scores):
    if scores.shape[-1] == 1:
        scores = np.concatenate([np.zeros_like(scores), scores], axis=-1)
    return log_softmax(scores, axis=-1)


def deviations_of(features, weights):
    centred = features - features[0].astype(float)
    centred -= np.average(centred, axis=0, weights=weights)
    return np.sqrt(np.average(centred**2, axis=0, weights=weights))


def assert_optimal(path, features, codes, l1_ratio=1.0, weights=None):
    """The Karush-Kuhn-Tucker conditions, in float64, at every λ and for every gene."""
    weights = np.ones(len(codes)) if weights is None else weights
    deviations = deviations_of(features, weights)
    centred = features - np.average(features.astype(float), axis=0, weights=weights)
    standard = centred / np.where(deviations > 0, deviations, np.inf)
    residuals = np.eye(codes.max() + 1)[codes] - np.exp(
        log_probabilities(scores_of(path, features))
    )
    residuals = residuals[..., -path.intercepts.shape[1] :] * (weights / weights.sum())[:, None]
    beta = np.zeros((*path.intercepts.shape, features.shape[1]))
    beta[..., path.genes] = path.coefficients * deviations[path.genes]
    lambdas = path.lambdas[:, None, None]
    gradient = residuals.mT @ standard - lambdas * (1 - l1_ratio) * beta
    held = lambdas * l1_ratio
    excess = np.where(beta == 0, np.abs(gradient) - held, np.abs(gradient - held * np.sign(beta)))
    # Gaining 1e-7 of an objective near 1, at a curvature of 1/4, takes a slope of 2e-4.
    assert (excess < 3e-4 + 1e-3 * lambdas).all()
    assert np.abs(residuals.sum(axis=1)).max() < 3e-4
    assert np.isfinite([path.cv_mean, path.cv_se]).all()
    assert np.isfinite(path.held_out_scores).all()


def assert_follows(path, alone, features, test):
    """Held-out scores are those of the training samples' own path, interpolated between its λ."""
    inside = (path.lambdas < alone.lambdas[0]) & (path.lambdas > alone.lambdas[-1])
    expected = np.apply_along_axis(
        lambda along: np.interp(-path.lambdas[inside], -alone.lambdas, along),
        0,
        log_probabilities(scores_of(alone, features[test])),
    )
    assert inside.sum() > 50
    found = log_probabilities(path.held_out_scores[inside][:, test])
    np.testing.assert_allclose(found, expected, atol=0.05)


def assert_identical(one, other):
    for field in dataclasses.fields(one):
        np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name))


@pytest.mark.parametrize("case", CASES.groups, ids=str)
def test_agrees_with_glmnet(case):
    name, l1_ratio, weighted = case
    glmnet, table = CASES.get_group(case), pd.read_table(GLMNET / f"{name}.tsv.gz")
    features, codes = table.iloc[:, 3:].to_numpy(), table["code"].to_numpy()
    weights = table["weight"].to_numpy() if weighted else np.ones(len(codes))
    path = logistic_path(features, codes, table["fold"], l1_ratio=l1_ratio, weights=weights)

    # Where a path ends for gaining too little, rounding can decide the last step.
    assert 0 <= len(glmnet) - len(path.lambdas) <= name.startswith("tall")
    glmnet = glmnet[: len(path.lambdas)]
    np.testing.assert_allclose(path.lambdas, glmnet["lambda"], rtol=1e-5)
    assert abs(path.index_min - glmnet["index_min"].iloc[0]) <= 1
    assert abs(path.index_1se - glmnet["index_1se"].iloc[0]) <= 1
    np.testing.assert_allclose(path.cv_mean, glmnet["cv_mean"], rtol=5e-3)
    np.testing.assert_allclose(path.cv_se, glmnet["cv_se"], rtol=1e-2, atol=1e-4)

    right = log_probabilities(scores_of(path, features))[:, np.arange(len(codes)), codes]
    beta = path.coefficients * deviations_of(features, weights)[path.genes]
    penalty = (l1_ratio * np.abs(beta) + (1 - l1_ratio) * beta**2 / 2).sum(axis=(1, 2))
    objective = path.lambdas * penalty - np.average(right, axis=1, weights=weights)
    ratios = (objective / glmnet["objective"]).dropna()
    assert ratios.between(1 - 1e-3, 1 + 1e-5).all()


@settings(max_examples=60)
@given(
    n_samples=st.integers(12, 70),
    n_genes=st.sampled_from([1, 3, 40, 1100]),
    n_classes=st.integers(2, 6),
    effect=st.sampled_from([0, 1, 30]),
    l1_ratio=st.sampled_from([1, 0.5, 0.1]),
    weighted=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_every_solution_is_optimal(n_samples, n_genes, n_classes, effect, l1_ratio, weighted, seed):
    features, codes, folds = cohort(n_samples, n_genes, n_classes, effect, seed)
    weights = np.random.default_rng(seed).uniform(0.1, 5, n_samples) if weighted else None
    path = logistic_path(features, codes, folds, l1_ratio=l1_ratio, weights=weights)
    assert_optimal(path, features, codes, l1_ratio, weights)
    assert path.n_genes[0] == 0
    np.testing.assert_array_equal(path.n_genes, path.coefficients.any(axis=1).sum(axis=1))


def test_genes_that_the_strong_rule_misses_are_recovered(monkeypatch):
    advance = Fits.advance

    def foresee_nothing(self, *arguments):
        self.design.gradients[:] = 0
        return advance(self, *arguments)

    monkeypatch.setattr(Fits, "advance", foresee_nothing)
    features, codes, folds = cohort(n_classes=3)
    assert_optimal(logistic_path(features, codes, folds), features, codes)


AWKWARD = {
    "constant genes": lambda x: np.where(np.arange(x.shape[1]) % 3, x, np.float32(0.1)),
    "duplicated genes": lambda x: np.hstack([x, x[:, :20], -2 * x[:, :20]]),
    "large mean, small spread": lambda x: x / 100 + 10_000,
    "raw counts": lambda x: np.round(4**x),
    "mostly zeros": lambda x: np.maximum(x - 10, 0),
    "far apart in scale": lambda x: x * np.logspace(-20, 20, x.shape[1], dtype=np.float32),
    "whole numbers": lambda x: x.astype(np.int32),
    "column-major": np.asfortranarray,
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
def test_awkward_features(spoil, n_classes):
    features, codes, folds = cohort(n_classes=n_classes)
    features = spoil(features)
    before = features.copy()
    path = logistic_path(features, codes, folds)
    assert_optimal(path, features, codes)
    assert np.ptp(features[:, path.genes], axis=0).all()
    np.testing.assert_array_equal(features, before)


def test_float64_keeps_digits_that_float32_lacks():
    features, codes, folds = cohort()
    plain = logistic_path(features, codes, folds)
    shifted = logistic_path(features.astype(float) + 1e9, codes, folds)
    np.testing.assert_allclose(shifted.cv_mean, plain.cv_mean, rtol=5e-3)
    np.testing.assert_allclose(shifted.means - 1e9, features.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(shifted.deviations, features.std(axis=0), rtol=1e-5)


def test_only_constant_genes_give_the_class_shares():
    codes = np.array([0, 0, 0, 1] * 5)
    path = logistic_path(np.full((20, 4), 3.3), codes, np.arange(20) // 4)
    assert path.genes.size == 0
    np.testing.assert_allclose(path.intercepts, np.log(1 / 3))


@pytest.mark.parametrize("codes", [[0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 1], [0, 0, 1, 1, 1, 2]])
def test_six_samples_and_folds_that_lack_a_class(codes):
    features, codes = cohort(6, 40)[0], np.array(codes)
    path = logistic_path(features, codes, np.arange(6))
    assert_optimal(path, features, codes)
    if np.count_nonzero(codes == codes[-1]) == 1:
        assert log_probabilities(path.held_out_scores)[:, -1, -1].max() < np.log(1e-5)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_fold_learns_nothing_from_the_samples_that_it_holds_out(n_classes):
    features, codes, folds = cohort(n_classes=n_classes)
    relabelled = np.where(folds == 0, 0, codes)
    train, test = np.flatnonzero(folds != 0), np.flatnonzero(folds == 0)
    path = logistic_path(features, relabelled, [(train, test)], l1_ratio=0.5)
    alone = logistic_path(features[train], codes[train], folds[train], l1_ratio=0.5)
    assert_follows(path, alone, features, test)
    assert np.isnan(path.held_out_scores[:, train]).all()


@pytest.mark.parametrize("size", [1e2, 1e4, 1e5])
def test_an_outlier_does_not_upset_the_fold_that_holds_it_out(size):
    features, codes, _ = cohort(15, 30, 3)
    features[7] *= size
    train, test = np.flatnonzero(np.arange(15) % 5 != 2), np.array([2, 7, 12])
    path = logistic_path(features, codes, [(train, test)], l1_ratio=0.5)
    alone = logistic_path(features[train], codes[train], np.arange(12) % 2, l1_ratio=0.5)
    assert_follows(path, alone, features, np.array([2, 12]))


def test_fold_shares_count_the_folds_that_use_a_gene():
    features, codes, folds = cohort()
    features[:, 9] = np.where(folds == 2, 50 * (2 * codes - 1), 0)  # constant without fold 2
    features[:, 0] += 3 * codes
    path = logistic_path(features, codes, folds, l1_ratio=0.1)
    shares = dict(zip(path.genes, path.fold_shares[-1], strict=True))
    assert (shares[0], shares[9]) == (1.0, 0.8)


def test_a_weight_is_a_number_of_copies():
    features, codes, folds = cohort(n_classes=3)
    copies = np.arange(len(codes)) % 4
    weighted = logistic_path(features, codes, folds, weights=copies)
    repeated = logistic_path(*(part.repeat(copies, 0) for part in (features, codes, folds)))
    np.testing.assert_allclose(weighted.lambdas, repeated.lambdas, rtol=1e-5)
    np.testing.assert_allclose(weighted.cv_mean, repeated.cv_mean, rtol=5e-3)


@pytest.mark.parametrize("most", [0, 1, 10])
def test_max_genes_ends_the_path_just_in_time(most):
    whole = logistic_path(*cohort())
    short = logistic_path(*cohort(), max_genes=most)
    length = np.argmax(whole.n_genes > most)
    np.testing.assert_array_equal(short.cv_mean, whole.cv_mean[:length])
    np.testing.assert_array_equal(short.n_genes, whole.n_genes[:length])


def test_patience_ends_the_path_after_the_minimum():
    whole = logistic_path(*cohort(effect=0.5))
    short = logistic_path(*cohort(effect=0.5), patience=20)
    assert whole.index_min + 21 <= len(short.lambdas) < len(whole.lambdas)
    assert short.cv_mean[-1] > (short.cv_mean + short.cv_se)[short.index_min]
    assert (short.index_min, short.index_1se) == (whole.index_min, whole.index_1se)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_threads_change_nothing(n_classes, monkeypatch):
    data = cohort(300, 14_000 // (n_classes - 1), n_classes)
    paths = []
    for threads in (1, 3):
        monkeypatch.setattr(cluster, "resources", partial(cluster.Resources, threads))
        paths.append(logistic_path(*data, l1_ratio=0.5, max_genes=60))
    assert_identical(*paths)


def test_calls_from_several_threads_agree():
    data = cohort(14, 40, 3)
    first, *others = cluster.map_threads(lambda _: logistic_path(*data), range(8))
    for other in others:
        assert_identical(first, other)


def test_float32_features_are_not_copied():
    features, codes, folds = cohort(1000, 8000)
    logistic_path(*cohort())
    tracemalloc.start()
    logistic_path(features, codes, folds, max_genes=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < features.nbytes / 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": np.where(np.arange(150) == 7, np.nan, cohort()[0])}, "Column 7"),
        ({"features": np.where(np.arange(150) == 8, np.inf, cohort()[0])}, "Column 8"),
        ({"features": np.zeros((59, 3))}, "one row, outcome and weight"),
        ({"folds": np.zeros(60, int)}, "two folds"),
        ({"folds": np.arange(59) % 5}, "59 fold numbers"),
        ({"weights": np.linspace(-1, 1, 60)}, "negative"),
        ({"l1_ratio": 0}, "l1_ratio is 0"),
    ],
)
def test_bad_input_is_refused(change, message):
    arguments = dict(zip(["features", "codes", "folds"], cohort(), strict=True))
    with pytest.raises(InputError, match=message):
        logistic_path(**arguments | change)


def test_imports_no_heavy_library():
    code = "import sys, bigexpr.learners.path; print({'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
