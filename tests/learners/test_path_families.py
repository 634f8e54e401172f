from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bigexpr import InputError
from bigexpr.learners.path import Problem, cross_validate_path, first_to_enter
from tests.learners.optimality import KINDS, examine, family_of, loss_and_residuals, simulate

GLMNET = Path(__file__).parents[1] / "data" / "glmnet"
CASES = pd.read_table(GLMNET / "families.tsv.gz").groupby(
    ["cohort", "family", "l1_ratio", "weighted", "factors", "strata"]
)
# Gaining 1e-7 of an objective of 2, at a curvature of 1, takes a slope of 6e-4.
SLACK = 1e-3


@pytest.mark.parametrize("case", CASES.groups, ids=str)
def test_agrees_with_glmnet(case):
    name, kind, l1_ratio, weighted, with_factors, stratified = case
    glmnet, table = CASES.get_group(case), pd.read_table(GLMNET / f"{name}.tsv.gz")
    outcomes = pd.read_table(GLMNET / "outcomes.tsv.gz").query("cohort == @name")
    truth = {
        "gaussian": outcomes["value"].to_numpy(),
        "cox": (outcomes[["time", "event", "stratum"]].to_numpy() * [1, 1, stratified]).T,
    }.get(kind, table["code"].to_numpy())
    features = table.iloc[:, 3:].to_numpy()
    factors = np.r_[0, 0, np.inf, np.resize([1, 2, 0.5], features.shape[1] - 3)]
    problem = Problem.of(
        features,
        family_of(kind, truth),
        l1_ratio=l1_ratio,
        weights=table["weight"] if weighted else None,
        penalty_factor=factors if with_factors else None,
    )
    path = cross_validate_path(problem, table["fold"])

    # With strata glmnet uses another solver, which is less exact and ends a few steps later.
    assert abs(len(path.lambdas) - len(glmnet)) <= (4 if stratified else 1)
    both = slice(min(len(path.lambdas), len(glmnet)))
    np.testing.assert_allclose(path.lambdas[both], glmnet["lambda"][both], rtol=2e-4)
    objectives, breaches = examine(path, problem, kind, truth, features)
    assert breaches.max() < SLACK
    assert (objectives[both] / glmnet["objective"][both]).between(1 - 5e-3, 1 + 1e-4).all()
    for name, rtol in [("cv_mean", 0.02), ("cv_se", 0.05)]:
        theirs = glmnet[name].to_numpy()[both]
        given = ~np.isnan(theirs)
        np.testing.assert_allclose(getattr(path, name)[both][given], theirs[given], rtol=rtol)
    if not stratified:
        assert abs(path.index_min - np.nanargmin(glmnet["cv_mean"])) <= 1


@settings(max_examples=40)
@given(
    kind=st.sampled_from(KINDS),
    n_samples=st.integers(12, 60),
    n_genes=st.sampled_from([1, 5, 200]),
    n_covariates=st.integers(0, 2),
    l1_ratio=st.sampled_from([1, 0.3]),
    seed=st.integers(0, 1000),
)
def test_every_solution_is_optimal(kind, n_samples, n_genes, n_covariates, l1_ratio, seed):
    features, truth, folds = simulate(kind, n_samples, n_genes, seed)
    rng = np.random.default_rng(seed)
    problem = Problem.of(
        features,
        family_of(kind, truth),
        l1_ratio=l1_ratio,
        weights=rng.uniform(0.2, 3, n_samples),
        covariates=rng.normal(60, 10, (n_samples, n_covariates)),
        penalty_factor=rng.uniform(0.5, 2, n_genes),
    )
    path = cross_validate_path(problem, folds)
    assert examine(path, problem, kind, truth, features, every=9)[1].max() < SLACK
    assert path.converged.all()
    assert path.n_genes[0] == 0
    assert np.isfinite([path.cv_mean, path.cv_se]).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["collinear", "constant", "in one fold", "the outcome"])
def test_awkward_covariates(kind, fault):
    features, truth, folds = simulate(kind)
    age, sex = np.random.default_rng(1).normal(60, 10, 60), np.arange(60) % 2
    covariates = {
        "collinear": [age, 12 * age, sex, 1 - sex],
        "constant": [age, np.full(60, 0.1)],
        "in one fold": [np.arange(60) == 7],
        "the outcome": [truth[0] if kind == "cox" else truth],
    }[fault]
    problem = Problem.of(features, family_of(kind, truth), covariates=np.transpose(covariates))
    path = cross_validate_path(problem, folds)
    assert path.converged.all()
    assert np.isfinite(path.held_out_scores).all()
    assert np.isfinite([path.cv_mean, path.cv_se]).all()
    assert examine(path, problem, kind, truth, features, every=9)[1].max() < SLACK


def test_cox_folds_are_centred_and_scored_by_what_they_add_to_the_deviance():
    features, truth, folds = simulate("cox", seed=2)
    weights = np.random.default_rng(0).uniform(0.5, 2, 60)
    problem = Problem.of(features, family_of("cox", truth), weights=weights)
    train, test = folds != 0, folds == 0
    path = cross_validate_path(problem, [(train, test)], max_genes=10)
    # The same fit, made to show its scores for every sample.
    scores = cross_validate_path(problem, [(train, folds >= 0)], max_genes=10).held_out_scores[-1]

    assert np.ptp(scores) > 1
    assert abs(np.average(scores[train, 0], weights=weights[train])) < 1e-6
    whole, trained = (loss_and_residuals("cox", truth, scores, weights * w)[0] for w in (1, train))
    events = (weights * truth[1])[test].sum()
    assert path.cv_mean[-1] == pytest.approx(2 * (whole - trained) / events, rel=1e-5)


@pytest.mark.parametrize("kind", ["binomial", "gaussian", "cox"])
def test_each_fits_genes_enter_as_on_its_samples_alone(kind):
    features, truth, folds = simulate(kind, 100)
    trainings = np.random.default_rng(0).random((4, 100)) < 0.6
    lists = first_to_enter(Problem.of(features, family_of(kind, truth)), trainings, 6)
    for rows, genes in zip(trainings, lists, strict=True):
        alone = Problem.of(features[rows], family_of(kind, truth[..., rows]))
        path = cross_validate_path(alone, folds[rows], max_genes=30)
        entry = dict(zip(path.genes, path.coefficients.any(axis=1).argmax(axis=0), strict=True))
        # Its own grid is half as fine.
        assert np.abs([entry[gene] for gene in genes] - np.sort([*entry.values()])[:6]).max() <= 2


def test_a_small_class_has_its_turn():
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2, 3], [60, 60, 60, 5])
    features = rng.normal(size=(185, 200)) + 4 * (codes[:, None] == np.arange(200) // 20)
    problem = Problem.of(features, family_of("multinomial", codes))
    (genes,) = first_to_enter(problem, np.ones((1, 185), bool), 8)
    assert sorted(genes // 20) == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("factors", [[1, 1], [0, 0, 0], [1, -1, 1], [1, np.nan, 1]])
def test_bad_penalty_factors_are_refused(factors):
    features, truth, _ = simulate("gaussian", n_genes=3)
    with pytest.raises(InputError, match="penalty_factor"):
        Problem.of(features, family_of("gaussian", truth), penalty_factor=factors)
