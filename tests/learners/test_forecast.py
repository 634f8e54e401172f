import numpy as np
import pytest

from bigexpr.learners.path import Problem, cross_validate_path, in_memory
from bigexpr.learners.path.forecast import Forecast
from tests.learners.optimality import KINDS, examine, family_of, simulate


@pytest.mark.parametrize("kind", KINDS)
def test_a_path_that_skips_passes_is_the_path_that_makes_them_all(kind, monkeypatch):
    features, truth, folds = simulate(kind, 200, 4000, seed=1)
    rng = np.random.default_rng(0)
    problem = Problem.of(
        features,
        family_of(kind, truth),
        weights=rng.integers(0, 4, 200),
        covariates=rng.normal(size=(200, 1)),
        penalty_factor=rng.choice([0.5, 1, 2, np.inf], 4000),
    )
    passes, by_sample = [], in_memory.by_sample
    monkeypatch.setattr(in_memory, "by_sample", lambda rows: passes.append(1) or by_sample(rows))
    foretold, n_passes = cross_validate_path(problem, folds, max_genes=60), len(passes)
    monkeypatch.setattr(in_memory, "LEAST_SAMPLES_TO_FORECAST", 10**9)
    measured = cross_validate_path(problem, folds, max_genes=60)

    assert n_passes < 0.8 * (len(passes) - n_passes)
    assert examine(foretold, problem, kind, truth, features)[1].max() < 1e-3
    np.testing.assert_allclose(foretold.cv_mean, measured.cv_mean, rtol=2e-3)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("n_passes", [0, 2, 7])
def test_the_bound_holds_for_the_gene_that_is_worst_foretold(seed, n_passes):
    rng = np.random.default_rng(seed)
    weights, row = rng.integers(0, 3, 50) / 50, np.array([0])
    curve = rng.normal(size=(6, 50)) * weights
    residuals = np.vander(np.linspace(0, 1, 8), 6) @ curve
    blind = Forecast(weights[None], 1)
    for earlier in residuals[:n_passes]:
        blind.learn(row, earlier[None], np.zeros((1, 1)))
    (mixture,), (error,) = blind.mixtures(row, residuals[-1:])
    latest = sorted(range(n_passes)[-4:], key=lambda step: step % 4)
    left = residuals[-1] - mixture[: len(latest)] @ residuals[latest]
    gene = left / np.where(weights > 0, weights, 1)
    gene /= np.sqrt(weights @ gene**2)

    forecast, foretold = Forecast(weights[None], 1), np.empty(1, np.float32)
    for earlier in residuals[:n_passes]:
        forecast.learn(row, earlier[None], [[earlier @ gene]])
    forecast.gradients(0, mixture, foretold)
    assert 0.9 * error < left @ gene <= error * (1 + 1e-9)
    assert abs(abs(residuals[-1] @ gene) - foretold[0]) <= error * (1 + 1e-9)
